# shellcheck shell=bash disable=SC2016
fresh_apt
mkdir -p /srv/build/{slow,broken}/DEBIAN
printf '#!/bin/sh\ntouch /run/began; until [ -e /run/go ]; do sleep 0.05; done\n' > /srv/build/slow/DEBIAN/postinst
printf '#!/bin/sh\necho no luck >&2; [ -e /run/mended ]\n' > /srv/build/broken/DEBIAN/postinst
chmod +x /srv/build/*/DEBIAN/postinst
for name in one two three slow broken; do deb $name 1.0; done
trust_debs
apt-get -qq update

tree << 'END'
unknown: pkg.installed
pattern:
  pkg.installed:
    - name: on.
version:
  pkg.installed:
    - name: one
    - version: '9'
option:
  pkg.installed:
    - name: --purge
END
apply '*=failed'
says unknown 'no repository has a package `unknown`'
says version 'no repository has `one` in version `9`'
is "$(debs)" ''

# Another apt holds the lock until ours has been refused.
apt-get -qq install slow > /dev/null &
wait_until test -e /run/began
printf '#!/bin/sh\n/usr/bin/apt-get "$@" || { code=$?; touch /run/go; exit $code; }\n' > /usr/local/bin/apt-get
chmod +x /usr/local/bin/apt-get
echo 'one: pkg.installed' | tree
apply
is "$(debs)" 'one=1.0:ii slow=1.0:ii'
rm /usr/local/bin/apt-get

# Saltern is told to stop in mid-transaction, which finishes all the same.
dpkg --purge slow > /dev/null
rm /run/{began,go}
echo 'slow: pkg.installed' | tree
"$SALTERN" call --local state.apply tree &> stopped &
wait_until test -e /run/began
kill -TERM $!
wait_until test -s stopped
touch /run/go
wait $! || true
is "$(debs)" 'one=1.0:ii slow=1.0:ii'

echo 'broken: pkg.installed' | tree
apply broken=failed
says broken 'no luck'
touch /run/mended
apply

# What a killed dpkg leaves.
touch /var/lib/dpkg/updates/0000
echo 'two: pkg.installed' | tree
apply two=failed
says two 'dpkg --configure -a'
dpkg --configure -a
apply
