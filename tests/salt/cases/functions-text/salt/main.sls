{% set r = pillar.root -%}
out:
  file.managed:
    - name: {{ r }}/out
    - contents: |
        {%- for path in ['/a/b/', '/a', '/', 'a', 'a//b', '', '../a/./b/..'] %}
        [{{ salt.file.dirname(path) }}] [{{ salt.file.basename(path) }}] [{{ salt.file.normpath(path) }}] [{{ salt.file.join('x', path, 'y') }}]
        {%- endfor %}
        {{ salt.file.get_user(r) == pillar.run_user }} {{ salt.file.get_group(r) == pillar.run_group }}
        {{ salt.network.calc_net('10.1.2.3', '255.255.0.0') }} {{ salt.network.calc_net('10.1.2.3/24') }} {{ salt.network.calc_net('2001:db8::5', 64) }}
        {{ salt.network.ip_in_subnet('10.1.2.3', '10.1.0.0/16') }} {{ salt.network.ip_in_subnet('10.2.2.3', '10.1.0.0/16') }}
        {{ salt.random.hash('a', 'md5') }} {{ salt.random.get_str(5, chars='z') }} {{ salt.random.rand_int(4, 4) }}
        {{ salt.random.get_str(9, punctuation=False, digits=False).isalpha() }} {{ salt.environ.has_value('LC_ALL') }}
