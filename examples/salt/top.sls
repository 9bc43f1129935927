base:
  'G@kernel:Linux':
    - site
