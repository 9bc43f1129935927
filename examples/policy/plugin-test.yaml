cases:
  - name: a key that others can read
    kind: file.managed
    spec: { name: tls.key, mode: "0644" }
    expect: deny
  - name: a private key
    kind: file.managed
    spec: { name: tls.key, mode: "0600" }
    expect: allow
