{% set r = pillar.root -%}
{% for word in ['one', 'two'] %}
add-{{ word }}:
  file.accumulated:
    - name: words
    - filename: {{ r }}/page
    - text: {{ word }}
    - require_in: [file: page]
line-{{ word }}:
  file.accumulated:
    - filename: {{ r }}/block
    - text: ['{{ word }} a', '{{ word }} b']
    - require_in: [file: block]
{% endfor %}
orphan:
  file.accumulated: [filename: {{ r }}/page, text: lost]
page:
  file.managed: [name: {{ r }}/page, source: 'salt://page.j2', template: jinja]
block:
  file.blockreplace: [name: {{ r }}/block, content: own, append_if_not_found: true]
