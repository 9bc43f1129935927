# shellcheck shell=bash
# Packages, repositories and services for the scenes, made on the spot.

# An apt that knows of no package but dpkg, and of no repository.
fresh_apt() {
  mkdir -p /etc/apt/{apt.conf,preferences,sources.list,trusted.gpg}.d /var/{lib/apt/lists,cache/apt/archives}/partial \
    /var/lib/dpkg/{alternatives,info,updates} /var/log/apt /srv/apt
  printf '%s\n' 'Package: dpkg' 'Status: install ok installed' "Architecture: $(dpkg --print-architecture)" \
    'Version: 1.21.22' 'Maintainer: nobody' 'Description: none' > /var/lib/dpkg/status
  echo 1 > /var/lib/dpkg/info/format
  touch /var/lib/dpkg/info/dpkg.list /etc/apt/sources.list
  echo 'DPkg::Use-Pty "false";' > /etc/apt/apt.conf.d/no-terminal
  rm -f /usr/sbin/policy-rc.d
}

# deb NAME VERSION [FIELD…]: builds /srv/apt/NAME_VERSION.deb, with what is in /srv/build/NAME.
deb() {
  local top=/srv/build/$1
  mkdir -p "$top"/{DEBIAN,etc}
  printf '%s\n' "Package: $1" "Version: $2" 'Architecture: all' 'Maintainer: nobody' "${@:3}" \
    'Description: none' > "$top/DEBIAN/control"
  echo "from $2" > "$top/etc/$1.conf"
  echo "/etc/$1.conf" > "$top/DEBIAN/conffiles"
  dpkg-deb -Znone --build "$top" "/srv/apt/$1_${2#*:}.deb" > /dev/null
}

# Makes a repository of /srv/apt.
index_debs() {
  (cd /srv/apt && apt-ftparchive packages . > Packages && apt-ftparchive release . > ../Release && mv ../Release .)
}

trust_debs() {
  index_debs
  echo 'deb [trusted=yes] file:/srv/apt ./' > /etc/apt/sources.list
}

# Each package that dpkg knows, but itself, as NAME=VERSION:STATUS.
debs() { dpkg-query --show --showformat '${Package}=${Version}:${db:Status-Abbrev}\n' | grep -v ^dpkg= | xargs; }

# rpm_of NAME VERSION [TAG…]: builds it in /srv/rpm/noarch.
rpm_of() {
  printf '%s\n' "Name: $1" "Version: $2" 'Release: 1' 'Summary: none' 'License: none' 'BuildArch: noarch' \
    "${@:3}" %description %files > package.spec
  rpmbuild --quiet -bb --define '_rpmdir /srv/rpm' --define "_topdir $PWD/rpmbuild" package.spec
}

rpms() { rpm --query --all --queryformat '%{NAME}=%{EVR}\n' | sort | xargs; }

# wheel NAME VERSION [REQUIREMENT]: builds it in /srv/wheels.
wheel() {
  local top=/srv/build/$1-$2 info=$1-$2.dist-info
  mkdir -p "$top/$info" /srv/wheels
  echo "version = '$2'" > "$top/$1.py"
  printf '%s\n' 'Metadata-Version: 2.1' "Name: $1" "Version: $2" ${3:+"Requires-Dist: $3"} > "$top/$info/METADATA"
  printf '%s\n' 'Wheel-Version: 1.0' 'Root-Is-Purelib: true' 'Tag: py3-none-any' > "$top/$info/WHEEL"
  printf '%s,,\n' "$1.py" "$info"/{METADATA,WHEEL,RECORD} > "$top/$info/RECORD"
  (cd "$top" && python3 -S -m zipfile -c "/srv/wheels/$1-$2-py3-none-any.whl" ./*)
}

# init_script NAME: prints one whose daemon holds its caller's pipes, as careless ones do. It logs
# each order in /var/log/NAME, and refuses it if /run/NAME.broken exists.
init_script() {
  sed "s/NAME/$1/g" << 'END'
#!/bin/sh
### BEGIN INIT INFO
# Provides: NAME
# Required-Start:
# Required-Stop:
# Default-Start: 2 3 4 5
# Default-Stop: 0 1 6
### END INIT INFO
runs() { [ -e /run/NAME.pid ] && kill -0 "$(cat /run/NAME.pid)"; }
start() { sleep 1000 & echo $! > /run/NAME.pid; }
stop() { ! runs || kill "$(cat /run/NAME.pid)"; rm -f /run/NAME.pid; }
[ "$1" != status ] || { runs && exit 0 || exit 3; }
[ ! -e /run/NAME.broken ] || { echo "NAME is broken" >&2; exit 1; }
echo "$1" >> /var/log/NAME
case $1 in
  start) start ;;
  stop) stop ;;
  restart) stop; start ;;
esac
END
}

# Serves /srv at http://127.0.0.1:8000, which only this root can reach.
serve() {
  ip link set lo up
  python3 -S -m http.server --bind 127.0.0.1 --directory /srv 8000 &> /dev/null &
  wait_until curl --silent http://127.0.0.1:8000
}
