include: [more]
base:
  web:
    - match: nodegroup
    - a
  10.1.0.0/16:
    - match: ipcidr
    - lib.*
  'J@n:\d+ or ( db* )': [b]
