# It needs no root, and writes only ~/saltern-site:
#   saltern apply examples/salt
#   saltern call --local --file-root examples/salt --pillar-root examples/salt/pillar state.apply
{% from 'site/map.jinja' import site %}

{{ site.root }}:
  file.directory

{% for name, text in site.pages.items() %}
page-{{ name }}:
  file.managed:
    - name: {{ site.root }}/{{ name }}.html
    - source: salt://site/files/page.html
    - template: jinja
    - context: { text: {{ text | json }} }
    - require: [file: {{ site.root }}]
{% endfor %}

checksums:
  cmd.run:
    - name: sha256sum *.html > SHA256SUMS
    - cwd: {{ site.root }}
    - onchanges: [file: page-*]
