name: PLUGIN_NAME
version: 0.1.0
description: Turns the letters of files that start with ROT13 back
filter:
  # A file that starts so is this filter's. `attributes` would claim files by .gitattributes.
  magic: "ROT13\n"
  # With `true`, what is made from those files is never shown.
  sensitive: false
