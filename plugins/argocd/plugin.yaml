name: argocd
version: 0.1.0
description: Turns Argo CD Applications into stacks
generator:
  objects: [argoproj.io/Application, argoproj.io/AppProject]
  seeded: true
capabilities:
  generators: [helm, jsonnet, kustomize]
  sources: true
  tools: true
  endpoints:
    cluster:
      provider: kubernetes
      methods: [PATCH]
