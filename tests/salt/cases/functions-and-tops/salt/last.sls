last:
  test.nop:
    - require: [{sls: only}]
    - listen: [a]
