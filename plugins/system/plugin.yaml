name: system
version: 0.1.0
description: Files, folders, symlinks and commands on this machine
capabilities:
  downloads: true
