name: yaml
version: 0.1.0
description: Reads saltern.yaml
generator:
  detect: [saltern.yaml, saltern.yml]
  documents: true
  unknown-params: true
capabilities:
  secrets: ["*"]
  declares-commands: true
