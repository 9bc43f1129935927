# shellcheck shell=bash disable=SC2016
# A web server from nothing, on a machine with init scripts.
fresh_apt
rm -f /usr/bin/systemctl
mkdir -p /srv/build/web/etc/init.d
init_script web > /srv/build/web/etc/init.d/web
init_script proxy > /etc/init.d/proxy
chmod +x /srv/build/web/etc/init.d/web /etc/init.d/proxy
deb web 1.0
trust_debs
wheel greeter 1.0
printf '[global]\nno-index = true\nfind-links = /srv/wheels\n' > /etc/pip.conf
echo "<h1>Hello from {{ grains['id'] }}</h1>" > /srv/salt/index.html

web() {
  tree << END
web:
  pkg.installed: []
greeter:
  pip.installed: []
webmaster:
  user.present:
    - shell: /bin/sh
page:
  file.managed:
    - name: /srv/www/index.html
    - source: salt://index.html
    - template: jinja
    - makedirs: true
    - user: webmaster
    - require: [{user: webmaster}]
config:
  file.managed:
    - name: /etc/web.conf
    - contents: port $1
    - require: [{pkg: web}]
server:
  service.running:
    - name: web
    - enable: true
    - watch: [{file: config}]
proxy:
  service.running:
    - reload: true
    - watch: [{file: config}]
END
}

web 80
converge
changes web '{"web":{"new":"1.0","old":""}}'
changes greeter '{"greeter==1.0":"Installed"}'
changes server '{"web":true}'
is "$(debs)" 'web=1.0:ii'
is "$(/opt/saltern/venv/bin/python -Bc 'import greeter; print(greeter.version)')" 1.0
is "$(cat /srv/www/index.html) $(stat -c %U /srv/www/index.html)" '<h1>Hello from web1</h1> webmaster'
is "$(cat /var/log/web /var/log/proxy | xargs) $(ls /etc/rc3.d)" 'start start S01web'

web 81
rest=('*=same' {config,server,proxy}'=would,changed,same')
converge "${rest[@]}"
is "$(xargs < /var/log/web), $(xargs < /var/log/proxy)" 'start restart, start reload'
changes server '{"web":true}'

# A restart that failed stays owed, though the file now matches. Salt forgets it.
web 82
touch /run/web.broken
apply "${rest[@]}" server=failed
says server 'web is broken'
rm /run/web.broken
apply '*=same' server=changed
is "$(xargs < /var/log/web)" 'start restart restart'

tree << 'END'
web:
  service.dead:
    - enable: false
proxy:
  service.enabled: []
gone:
  service.dead: []
unknown:
  service.running: []
END
converge gone=would,same,same unknown=would,failed,failed
says unknown 'there is no service `unknown`'
is "$(tail -1 /var/log/web) $(cd /etc/rc3.d && echo *)" 'stop K01web S01proxy'
returns false service.status web
returns true service.enabled proxy
returns '["proxy","web"]' service.get_all
