name: rego
version: 0.1.0
description: Judges resources and plans by Rego policies, read as Conftest reads them
policy:
  files: ["*.rego"]
