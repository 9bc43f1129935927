id: {{ grains.id }}
base: &base [1]
again: *base
text: |
  one
  two
