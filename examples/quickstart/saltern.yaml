# A small site in this folder's `out/`. Apply it, edit `out/motd`, and apply it again.
name: quickstart

vars:
  greeting: Hello # --var greeting=Hi overrides it

resources:
  out:
    kind: file.directory
    spec: { name: out, mode: "0755" }

  motd:
    kind: file.managed
    spec:
      name: out/motd
      contents: |
        ${{ vars.greeting }} from Saltern.
        This file is put back whenever it drifts.
      mode: "0644"

  # A reference is also an edge, so this goes after `motd`.
  checksum:
    kind: file.managed
    spec:
      name: out/motd.sha256
      contents: "${{ resources.motd.outputs.sha256 }}  motd\n"

  latest:
    kind: file.symlink
    spec: { name: out/latest, target: motd }

  verify:
    kind: cmd.run
    spec: { name: sha256sum --check motd.sha256, cwd: out }
    require: [checksum]
    onchanges: [motd]

outputs:
  motd-digest: ${{ resources.motd.outputs.sha256 }}
