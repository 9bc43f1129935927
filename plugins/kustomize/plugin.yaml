name: kustomize
version: 0.1.0
description: Builds a kustomization as Kustomize 5.8 does
generator:
  detect: [kustomization.yaml, kustomization.yml, Kustomization]
  precedence: 20
capabilities:
  generators: [helm]
  downloads: true
