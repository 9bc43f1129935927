# The kinds, with their schemas and the paths that they grant, come from src/lib.rs.
name: PLUGIN_NAME
version: 0.1.0
description: Keeps a piece of text in a file
