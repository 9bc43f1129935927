# The beacons, with their settings and the paths that those grant, come from src/lib.rs.
name: PLUGIN_NAME
version: 0.1.0
description: Tells of new lines in a log
