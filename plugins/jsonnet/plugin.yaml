name: jsonnet
version: 0.1.0
description: Reads folders of Jsonnet, and qbec apps
generator:
  detect: [qbec.yaml]
  fallback: ["*.jsonnet"]
  precedence: 30
capabilities:
  generators: [helm]
