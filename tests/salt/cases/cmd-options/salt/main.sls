{% set r = pillar.root -%}
{% macro run(id, command) -%}
{{ id }}:
  cmd.run:
    - name: {{ command | json }}
    - cwd: {{ r }}
    {%- for key, value in kwargs.items() %}
    - {{ key }}: {{ value | json }}
    {%- endfor %}
{%- endmacro %}
{{ run('env', 'echo "$A $B" > env', env=[{'A': 'one'}, {'B': 2}]) }}
{{ run('env-mapping', 'echo "$A" > env2', env={'A': 'yes'}) }}
{{ run('stdin', 'cat > stdin', stdin='a\\nb') }}
{{ run('umask', 'echo > masked', umask=27) }}
{{ run('quiet', 'echo changed=no', stateful=true) }}
{{ run('loud', 'echo; echo changed=yes comment=done', stateful=true) }}
{{ run('json', 'echo \'{"changed": true}\'', stateful=true) }}
{{ run('garbled', 'echo what is this', stateful=true) }}
{{ run('tested', 'echo changed=no', stateful=[{'test_name': 'echo changed=yes'}]) }}
{{ run('accepted', 'exit 3', success_retcodes=[3]) }}
{{ run('slow', 'sleep 5', timeout=0.2) }}
{{ run('guard-in-cwd', 'touch made', unless='test -e made') }}
{{ run('guard-with-env', 'true', onlyif='test "$A" = 1', env={'A': '1'}) }}
{{ run('function-guard', 'touch made2', unless=[{'fun': 'file.file_exists', 'path': r ~ '/made2'}]) }}
{{ run('bash', '[[ a == a ]]', shell='/bin/bash') }}
{{ run('unknown', 'no-such-program') }}
{{ run('hidden', 'echo x', hide_output=true) }}
{{ run('boolean-guard', 'true', onlyif=false) }}
no-folder:
  cmd.run: [name: 'true', cwd: {{ r }}/nowhere]
echo by-id > {{ r }}/id: cmd.run
