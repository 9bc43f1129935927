name: yaml
version: 0.1.0
description: Reads saltern.yaml and plain Kubernetes manifests
generator:
  detect: [saltern.yaml, saltern.yml]
  fallback: ["*.yaml", "*.yml", "*.json"]
  precedence: 40
  documents: true
  unknown-params: true
capabilities:
  secrets: ["*"]
  declares-commands: true
