name: fetcher
version: 0.1.0
description: Downloads what fetch.json lists

generator:
  detect: [fetch.json]

capabilities:
  downloads: true
