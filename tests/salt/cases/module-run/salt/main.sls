{% set r = pillar.root -%}
old-style:
  module.run: [name: file.mkdir, dir_path: {{ r }}/made]
new-style:
  module.run:
    - file.touch: [name: {{ r }}/touched]
    - test.echo: [hello]
fails:
  module.run:
    - test.false: []
unknown:
  module.run: [name: no.such]
page:
  file.managed: [name: {{ r }}/page, contents: x]
waits:
  module.wait:
    - cmd.run: ['touch {{ r }}/notified']
    - watch: [file: page]
idle:
  module.wait: [name: test.ping]
grain:
  module.run:
    - grains.setval: [colour, red]
late:
  file.managed: [name: {{ r }}/colour, contents_grains: colour]
