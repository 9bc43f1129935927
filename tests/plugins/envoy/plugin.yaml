name: envoy
version: 0.1.0
description: Sends the request that its spec describes to a cluster

capabilities:
  endpoints:
    cluster:
      provider: kubernetes
      methods: [PATCH, DELETE]
