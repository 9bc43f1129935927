vars:
  mode: "0600"

resources:
  key:
    kind: file.managed
    spec: { name: out/tls.key, contents: a key, mode: "${{ vars.mode }}", makedirs: true }

  certificate:
    kind: file.managed
    spec: { name: out/tls.crt, contents: a certificate, makedirs: true }

  chain:
    kind: file.managed
    spec: { name: out/chain.crt, contents: its issuers, makedirs: true }
