base:
  '*': [two]
  'web*':
    - order: -1
    - one
