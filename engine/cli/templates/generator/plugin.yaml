name: PLUGIN_NAME
version: 0.1.0
description: Makes a greeting for each name in greetings.txt
generator:
  # A folder with such a file is this generator's.
  detect: [greetings.txt]
