# The functions, with their arguments and the paths that those grant, come from src/lib.rs.
name: PLUGIN_NAME
version: 0.1.0
description: Counts the words in a file
