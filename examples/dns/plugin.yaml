name: dns
version: 0.1.0
description: Manages DNS records through a provider's HTTP API

capabilities:
  endpoints:
    api:
      field: api # each resource gives the URL, and the operator approves each URL
      methods: [POST, PATCH, DELETE] # a plan has only GET and HEAD
      headers: [Idempotency-Key]
      auth: { secret: dns-token, header: Authorization, prefix: "Bearer " }
