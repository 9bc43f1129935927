# shellcheck shell=bash disable=SC2016
wheel base 1.0 && wheel my_app 1.0 base && wheel my_app 2.0 base && wheel listed 1.0
# The machine's own pip, and no time spent on a copy of it.
python3 -m venv --without-pip /srv/venv
printf '#!/srv/venv/bin/python\nimport sys; sys.path.append("/usr/lib/python3/dist-packages")\nfrom pip._internal.cli.main import main; sys.path.pop(); sys.exit(main())\n' > /srv/venv/bin/pip
chmod +x /srv/venv/bin/pip
echo listed > /srv/salt/requirements.txt
wheels() { (cd /srv/venv/lib/*/site-packages && echo *.dist-info | sed 's/.dist-info//g'); }

tree << 'END'
app:
  pip.installed:
    - name: My-App < 2
    - bin_env: /srv/venv
    - no_index: true
    - find_links: /srv/wheels
listed:
  pip.installed:
    - requirements: salt://requirements.txt
    - bin_env: /srv/venv/bin/pip
    - cwd: /srv
    - env_vars: {PIP_FIND_LINKS: wheels}
    - extra_args: [--no-index]
END
converge
is "$(wheels)" 'base-1.0 listed-1.0 my_app-1.0'

tree << 'END'
app:
  pip.installed:
    - name: my_app
    - upgrade: true
    - bin_env: /srv/venv
    - no_index: true
    - find_links: /srv/wheels
listed:
  pip.removed:
    - bin_env: /srv/venv
unknown:
  pip.installed:
    - bin_env: /srv/venv
    - no_index: true
nowhere:
  pip.installed:
    - bin_env: /srv/nowhere
END
apply unknown=failed nowhere=failed
says unknown 'No matching distribution'
says nowhere 'there is no pip at `/srv/nowhere`'
is "$(wheels)" 'base-1.0 my_app-2.0'
run 2 unknown=failed nowhere=failed
