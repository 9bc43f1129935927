c:
  test.nop:
    - require: [d]
d:
  test.succeed_with_changes:
    - use: [{test: e}]
e:
  test.nop:
    - comment: shared
    - prereq: [f]
f: test.succeed_with_changes
