include: [only]
extend:
  one:
    test:
      - succeed_with_changes
      - name: uno
a:
  test.nop:
    - require_in: [{sls: lib.x.one}]
  file.exists:
    - name: /
    - watch: [{test: a}]
