name: grains
version: 0.1.0
description: The grains, beacons and schedule that a Salt tree keeps on this machine
