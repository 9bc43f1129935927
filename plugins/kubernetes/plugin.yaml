name: kubernetes
version: 0.1.0
description: Any object in a Kubernetes cluster, by server-side apply
capabilities:
  endpoints:
    cluster:
      provider: kubernetes
      methods: [PATCH, DELETE]
      headers: [Idempotency-Key]
      # The server answers these with 500. Only a webhook may recover, and `apply` waits for that.
      lasting-errors:
        - failed to create typed
        - failed to create manager for existing fields
        - failed to convert
        - failed calling webhook
