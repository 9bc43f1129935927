name: beacons
version: 0.1.0
description: Beacons on this machine's files, disks, load and memory
capabilities:
  disk-space: true
  paths:
    - { path: /proc/loadavg, grant: read }
    - { path: /proc/meminfo, grant: read }
    - { path: /proc/mounts, grant: read }
