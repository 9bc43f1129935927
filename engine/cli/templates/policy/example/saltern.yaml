vars:
  mode: "0644" # --var mode=0666 is denied

resources:
  motd:
    kind: file.managed
    spec: { name: out/motd, contents: Hello, mode: "${{ vars.mode }}", makedirs: true }
