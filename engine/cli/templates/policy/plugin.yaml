name: PLUGIN_NAME
version: 0.1.0
description: Denies files that anyone can write
policy: {}
