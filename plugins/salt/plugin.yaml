name: salt
version: 0.1.0
description: Reads Salt state trees, with their pillar and grains
generator:
  detect: [top.sls]
  precedence: 30
capabilities:
  clock: true
  declares-commands: true
  downloads: true
  environment: ["*"]
  functions: ["*"]
  reads-machine: true
