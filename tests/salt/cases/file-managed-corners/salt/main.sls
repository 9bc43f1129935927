{% set r = pillar.root -%}
{% for id, arguments in [
  ('list', {'contents': ['a', 1, true]}), ('number', {'contents': 5}), ('empty', {'contents': ''}),
  ('bare', {}), ('no-newline', {'contents': 'x', 'contents_newline': false}), ('blank-lines', {'contents': 'x\n\n\n'}),
  ('crlf', {'contents': 'a\r\nb'}), ('kept', {'contents': 'new', 'replace': false, 'mode': 600}),
  ('uncreated', {'contents': 'x', 'create': false}), ('folder', {'contents': 'x'}), ('link', {'contents': 'through', 'mode': 640}),
  ('no/parent', {'contents': 'x'}), ('a/b/c', {'contents': 'x', 'makedirs': true, 'dir_mode': 711}),
  ('d/e', {'makedirs': true, 'mode': '0600'}), ('both', {'contents': 'x', 'source': 'salt://t.j2'}), ('lost', {'source': 'salt://nothing'}),
  ('local', {'source': r ~ '/target2'}), ('url', {'source': 'file://' ~ r ~ '/target2'}), ('grain', {'contents_grains': 'os'}),
  ('inline', {'contents': '{{ "{{ 1 + n }}" }}', 'template': 'jinja', 'context': {'n': 2}}), ('setuid', {'contents': 'x', 'mode': 4755}),
  ('stranger', {'contents': 'x', 'user': 'nobody-at-all'}),
  ('layers', {'source': 'salt://t.j2', 'template': 'jinja', 'defaults': {'a': {'x': 1}, 'b': 2}, 'context': {'a': {'y': 3}}}),
  ('broken', {'source': 'salt://t.j2', 'template': 'jinja'}), ('hidden', {'contents': 'x', 'show_changes': false}),
  ('no-pillar', {'contents_pillar': 'no:such'}), ('saved', {'contents': 'new', 'backup': 'minion'}),
  ('utf8', {'contents': 'é', 'encoding': 'utf-8'}),
] %}
{{ id }}:
  file.managed:
    - name: {{ r }}/{{ id }}
    {%- for key, value in arguments.items() %}
    - {{ key }}: {{ value | json }}
    {%- endfor %}
{% endfor %}
relative/path: file.managed
