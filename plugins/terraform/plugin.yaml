name: terraform
version: 0.1.0
description: Evaluates Terraform and OpenTofu configurations
generator:
  detect: ["*.tf", "*.tf.json", "*.tofu", "*.tofu.json"]
  precedence: 5
  variable-files: true
  unknown-params: true
  inherits: true
capabilities:
  clock: true
  declares-commands: true
  downloads: true
  reads-machine: true
  environment: [GOOGLE_CREDENTIALS, GOOGLE_PROJECT, GOOGLE_REGION, GOOGLE_ZONE, HOME, KUBE_*, TF_VAR_*]
