name: courier
version: 0.1.0
description: Sends the request that its spec describes

capabilities:
  endpoints:
    api:
      field: url
      methods: [POST, PUT]
      headers: [Idempotency-Key]
      auth: { secret: token, header: Authorization, prefix: "Bearer " }
