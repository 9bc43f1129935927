# shellcheck shell=bash
fresh_apt
install -d -m 1730 -g crontab /var/spool/cron/crontabs
echo '1 2 * * * mine' | crontab -
printf '127.0.0.1 localhost # mine\n10.0.0.9 db old\n' > /srv/hosts
# As in a container, where it cannot be replaced.
mount --bind /srv/hosts /etc/hosts
echo '# mine' > /etc/sysctl.conf
touch /opt/{ed,vi}

tree << 'END'
backup:
  cron.present:
    - name: dump --all
    - identifier: backup
    - minute: 5
    - hour: '*/2'
    - comment: Every other hour
boot:
  cron.present:
    - user: nobody
    - special: '@reboot'
MAILTO:
  cron.env_present:
    - value: ops
db:
  host.present:
    - ip: [10.0.0.1, 'fd00::1']
    - clean: true
ports:
  sysctl.present:
    - name: net.ipv4.ip_local_port_range
    - value: 20000 30000
forward:
  sysctl.present:
    - name: net.ipv4.ip_default_ttl
    - value: 99
    - config: /etc/sysctl.d/ttl.conf
refused:
  sysctl.present:
    - name: net.ipv4.tcp_syn_retries
    - value: many
{% for name, priority in [('ed', 10), ('vi', 20)] %}
{{ name }}:
  alternatives.install:
    - name: pen
    - link: /opt/pen
    - path: /opt/{{ name }}
    - priority: {{ priority }}
{% endfor %}
END
converge refused=would,failed,failed
changes backup '{"root":"dump --all"}'
changes db '{"added":{"10.0.0.1":["db"],"fd00::1":["db"]},"removed":{"10.0.0.9":["db"]}}'
changes forward '{"net.ipv4.ip_default_ttl":99}'
is "$(crontab -l)" '1 2 * * * mine
# Lines below here are managed by Salt, do not edit
MAILTO=ops
# Every other hour SALT_CRON_IDENTIFIER:backup
5 */2 * * * dump --all'
is "$(crontab -u nobody -l | tail -1)" '@reboot boot'
is "$(xargs < /srv/hosts)" '127.0.0.1 localhost # mine 10.0.0.9 old 10.0.0.1 db fd00::1 db'
is "$(cat /proc/sys/net/ipv4/ip_{local_port_range,default_ttl} | xargs)" '20000 30000 99'
is "$(cat /etc/sysctl.conf /etc/sysctl.d/ttl.conf)" '# mine
net.ipv4.ip_local_port_range = 20000 30000
net.ipv4.ip_default_ttl = 99'
is "$(realpath /opt/pen)" /opt/vi

tree << 'END'
backup:
  cron.present:
    - name: dump --some
    - identifier: backup
    - minute: random
boot:
  cron.absent:
    - user: nobody
    - special: '@reboot'
MAILTO: cron.env_absent
db:
  host.absent:
    - ip: 'fd00::1'
only:
  host.only:
    - name: 10.0.0.9
    - hostnames: [new, newer]
pen:
  alternatives.set:
    - path: /opt/ed
END
converge
changes db '{"host":"db"}'
changes only '{"10.0.0.9":{"new":"new newer","old":"old"}}'
is "$(crontab -l | tail -n +3 | sed 's/^[0-9]\+ /N /')" '# Every other hour SALT_CRON_IDENTIFIER:backup
N * * * * dump --some'
is "$(crontab -u nobody -l | grep -c boot) $(realpath /opt/pen)" '0 /opt/ed'
is "$(xargs < /srv/hosts)" '127.0.0.1 localhost # mine 10.0.0.9 new newer 10.0.0.1 db'
returns '"/opt/ed"' alternatives.show_current pen
returns false alternatives.show_current nothing
returns true alternatives.check_exists pen /opt/vi
returns false alternatives.check_installed pen /opt/vi

tree << 'END'
pen: alternatives.auto
vi:
  alternatives.remove:
    - name: pen
    - path: /opt/vi
END
converge
is "$(realpath /opt/pen)" /opt/ed
