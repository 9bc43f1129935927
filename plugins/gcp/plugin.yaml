name: gcp
version: 0.1.0
description: Google Cloud networks, GKE clusters and buckets, from Crossplane manifests
capabilities:
  endpoints:
    compute:
      provider: google
      url: https://compute.googleapis.com
      methods: [POST, PATCH, DELETE]
      headers: [Idempotency-Key]
      passing-errors: [rateLimitExceeded, userRateLimitExceeded, RATE_LIMIT_EXCEEDED]
    container:
      provider: google
      url: https://container.googleapis.com
      methods: [POST, PUT, DELETE]
      passing-errors: [rateLimitExceeded, userRateLimitExceeded, RATE_LIMIT_EXCEEDED]
    storage:
      provider: google
      url: https://storage.googleapis.com
      methods: [POST, PATCH, DELETE]
      passing-errors: [rateLimitExceeded, userRateLimitExceeded, RATE_LIMIT_EXCEEDED]
