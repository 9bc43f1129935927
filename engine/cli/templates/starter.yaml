# `saltern plan` shows what this would do, `saltern apply` does it, and `saltern destroy` undoes it.
vars:
  greeting: Hello # --var greeting=Hi overrides it

resources:
  out:
    kind: file.directory
    spec: { name: out } # a relative path starts at this file's folder

  motd:
    kind: file.managed
    spec:
      name: out/motd
      contents: "${{ vars.greeting }}\n"
      mode: "0644"

outputs:
  motd-digest: ${{ resources.motd.outputs.sha256 }}
