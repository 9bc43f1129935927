# shellcheck shell=bash disable=SC2016
key=AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA
echo "ssh-ed25519 ${key}B from a file" > /srv/salt/keys.pub
hash=$(openssl passwd -6 -salt pepper hunter2)
tree << END
crew:
  group.present:
    - gid: 4100
deck: group.present
ada:
  user.present:
    - uid: 4101
    - gid: crew
    - groups: [deck]
    - optional_groups: [nowhere]
    - fullname: Ada L
    - roomnumber: 7
    - shell: /bin/bash
    - password: '$hash'
    - maxdays: 90
    - expire: 30000
bob:
  user.present:
    - uid: 4102
    - password: hunter2
    - hash_password: true
cook:
  user.present:
    - uid: 4103
    - gid: crew
    - shell: /bin/sh
    - createhome: false
    - expire: 30000
robot:
  user.present:
    - system: true
    - createhome: false
    - home: /var/lib/robot
key:
  ssh_auth.present:
    - name: ${key}A
    - user: ada
    - enc: ed25519
    - comment: laptop
    - options: [no-pty, 'from="10.0.0.1"']
keys:
  ssh_auth.present:
    - user: ada
    - source: salt://keys.pub
lost:
  user.present:
    - groups: [nowhere]
END
converge lost=would,failed,failed
changes crew '{"gid":4100,"members":[],"name":"crew","passwd":"x"}'
changes cook '{"expire":30000,"fullname":"","gid":4100,"groups":["crew"],"home":"","homephone":"","name":"cook","other":"","passwd":"x","roomnumber":"","shell":"/bin/sh","uid":4103,"workphone":""}'
is "$(result ada changes.shell)" '{"new":"/bin/bash","old":null}'
changes key "{\"${key}A\":\"New\"}"
is "$(getent passwd ada)" 'ada:x:4101:4100:Ada L,7:/home/ada:/bin/bash'
is "$(getent shadow ada | cut -d: -f2,5,8) $(id -Gn ada)" "$hash:90:30000 crew deck"
is "$(getent shadow bob | cut -c5-7) $(cd /home && echo *) $(($(id -u robot) < 1000))" '$6$ ada bob 1'
is "$(stat -c %U:%a /home/ada/.ssh{,/authorized_keys} | xargs)" 'ada:700 ada:600'
is "$(cat /home/ada/.ssh/authorized_keys)" "no-pty,from=\"10.0.0.1\" ssh-ed25519 ${key}A laptop
ssh-ed25519 ${key}B from a file"
is "$(grep -c -e hunter2 -e pepper applied.json)" 0
returns '["crew","deck"]' user.list_groups ada
returns '{"gid":4100,"members":[],"name":"crew","passwd":"x"}' group.info crew

tree << END
ada:
  user.present:
    - groups: []
    - shell: /bin/sh
    - home: /home/lovelace
    - persist_home: true
    - password_lock: true
renumbered:
  user.present:
    - name: bob
    - uid: 4200
crew:
  group.present:
    - addusers: [bob, robot]
key:
  ssh_auth.absent:
    - name: ${key}A
    - user: ada
only:
  ssh_auth.manage:
    - user: bob
    - ssh_keys: [ssh-ed25519 ${key}C new]
END
install -d -o bob /home/bob/.ssh
echo "ssh-ed25519 ${key}D old" | install -o bob /dev/fd/0 /home/bob/.ssh/authorized_keys
converge renumbered=failed
says renumbered allow_uid_change
changes ada '{"groups":["crew"],"home":"/home/lovelace","passwd":"XXX-REDACTED-XXX","shell":"/bin/sh"}'
changes key "{\"${key}A\":\"Removed\"}"
is "$(getent passwd ada | cut -d: -f6-) $(id -Gn ada) $(getent group crew)" '/home/lovelace:/bin/sh crew crew:x:4100:bob,robot'
is "$(getent shadow ada | cut -d: -f2)" "!$hash"
is "$(cat /home/{lovelace,bob}/.ssh/authorized_keys)" "ssh-ed25519 ${key}B from a file
ssh-ed25519 ${key}C new"

# A user's link leads to no file that they could not write themselves.
echo kept > /etc/precious
ln -sf /etc/precious /home/bob/.ssh/authorized_keys
tree << END
key:
  ssh_auth.present:
    - name: ssh-ed25519 ${key}A
    - user: bob
END
apply key=failed
is "$(cat /etc/precious)" kept

tree << 'END'
ada:
  user.absent:
    - purge: true
bob: user.absent
deck: group.absent
END
converge
changes bob '{"bob":"removed","bob group":"removed"}'
changes deck '{"deck":""}'
is "$(getent passwd ada bob; getent group deck; ls /home)" bob

# A name service that fails has not said that the user is absent.
printf '#!/bin/sh\necho the directory is down >&2; exit 1\n' > /usr/local/bin/getent
chmod +x /usr/local/bin/getent
echo 'ada: user.present' | tree
without_writing apply ada=failed
says ada 'the directory is down'
