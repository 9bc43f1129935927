daemon:
  listen: 0.0.0.0:9420
  web: 8420
  log-format: json
stacks: {}
  # shop: { path: "https://git.example.org/shop.git//deploy?ref=main", namespace: shop }
