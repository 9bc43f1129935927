# `saltern plugin test` checks each spec, and expects `allow`, `warn` or `deny`.
cases:
  - name: a file that anyone can write
    kind: file.managed
    spec: { name: motd, mode: "0666" }
    expect: deny
  - name: an ordinary file
    kind: file.managed
    spec: { name: motd, mode: "0644" }
    expect: allow
