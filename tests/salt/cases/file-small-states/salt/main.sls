{% set r = pillar.root -%}
{{ r }}/touched: file.touch
{{ r }}/deep/touched:
  file.touch: [makedirs: true]
{{ r }}/there: file.exists
{{ r }}/not-there: file.exists
is-missing:
  file.missing: [name: {{ r }}/not-there]
is-not-missing:
  file.missing: [name: {{ r }}/there]
{{ r }}/moved:
  file.rename: [source: {{ r }}/mover]
{{ r }}/occupied:
  file.rename: [source: {{ r }}/stayer]
{{ r }}/sub/forced:
  file.rename: [source: {{ r }}/folder, makedirs: true]
{{ r }}/head:
  file.prepend: [text: [first, b]]
{{ r }}/new-head:
  file.prepend: [text: only]
commented:
  file.comment: [name: {{ r }}/conf, regex: ^port, backup: false]
uncommented:
  file.uncomment: [name: {{ r }}/conf, regex: ^debug]
unmatched:
  file.comment: [name: {{ r }}/conf, regex: ^nothing]
{{ r }}/values:
  file.keyvalue:
    - key_values: {Port: 2222, Root: 'no', New: thing}
    - separator: ' '
    - uncomment: '# '
    - append_if_not_found: true
{{ r }}/sysctl:
  file.keyvalue: [key: b, value: 2]
{{ r }}/relinked:
  file.symlink: [target: there]
{{ r }}/blocked:
  file.symlink: [target: there]
{{ r }}/replaced:
  file.symlink: [target: there, backupname: {{ r }}/replaced.old]
{{ r }}/x/y:
  file.symlink: [target: ../there, makedirs: true]
{{ r }}/tree:
  file.directory: [dir_mode: 750, file_mode: 640, recurse: [mode]]
{{ r }}/stayer: file.directory
{{ r }}/slash/: file.directory
{{ r }}/dirlink: file.directory
