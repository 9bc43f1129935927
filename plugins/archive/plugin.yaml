name: archive
version: 0.1.0
description: Tar and zip archives, unpacked on this machine
capabilities:
  downloads: true
