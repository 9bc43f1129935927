name: helm
version: 0.1.0
description: Renders Helm charts
generator:
  detect: [Chart.yaml]
  precedence: 10
  seeded: true
capabilities:
  clock: true
  downloads: true
  endpoints:
    cluster:
      provider: kubernetes
      read-only: [GET]
