# shellcheck shell=bash
# Tiny packages for the scenes, made on the spot, so that none needs a network.

# The real apt and dpkg, with nothing installed and no repository.
fresh_apt() {
  mkdir -p /etc/apt/{apt.conf.d,keyrings,preferences.d,sources.list.d,trusted.gpg.d} /srv/apt \
    /var/{cache/apt/archives,lib/apt/lists}/partial /var/lib/dpkg/{alternatives,info,updates} /var/log/apt
  touch /var/lib/dpkg/status
}

# deb NAME VERSION [FIELD…]: puts in /srv/apt a package of /etc/NAME.conf and of /srv/build/NAME.
deb() {
  local folder=/srv/build/$1
  mkdir -p "$folder"/{DEBIAN,etc}
  echo "$2" > "$folder/etc/$1.conf"
  echo "/etc/$1.conf" > "$folder/DEBIAN/conffiles"
  printf '%s\n' "Package: $1" "Version: $2" 'Architecture: all' 'Maintainer: nobody' \
    'Description: for a test' "${@:3}" > "$folder/DEBIAN/control"
  dpkg-deb -Znone --build "$folder" "/srv/apt/$1_${2#*:}.deb" > /dev/null
}

index_debs() (
  cd /srv/apt || exit
  apt-ftparchive packages . > Packages
  apt-ftparchive release . > ../Release
  mv ../Release .
)

trust_debs() {
  index_debs
  echo 'deb [trusted=yes] copy:/srv/apt ./' > /etc/apt/sources.list
}

debs() { dpkg-query --show --showformat '${Package}=${Version}:${db:Status-Abbrev}\n' | xargs; }

# rpm_of NAME VERSION [TAG…]: puts an empty package in /srv/rpm/noarch.
rpm_of() {
  printf '%s\n' "Name: $1" "Version: $2" 'Release: 1' 'Summary: for a test' 'License: none' \
    'BuildArch: noarch' "${@:3}" %description %files > /srv/package.spec
  rpmbuild --quiet -bb --define '_topdir /srv/build' --define '_rpmdir /srv/rpm' /srv/package.spec
}

rpms() { rpm --query --all --queryformat '%{NAME}=%{EVR}\n' | sort | xargs; }

# wheel NAME VERSION [REQUIREMENT]: puts in /srv/wheels a module that knows its `version`.
wheel() (
  local about=$1-$2.dist-info
  mkdir -p /srv/wheels "/srv/build/$1-$2/$about"
  cd "/srv/build/$1-$2" || exit
  echo "version = '$2'" > "$1.py"
  printf '%s\n' 'Metadata-Version: 2.1' "Name: $1" "Version: $2" ${3+"Requires-Dist: $3"} > "$about/METADATA"
  printf '%s\n' 'Wheel-Version: 1.0' 'Root-Is-Purelib: true' 'Tag: py3-none-any' > "$about/WHEEL"
  printf '%s,,\n' "$1.py" "$about"/{METADATA,WHEEL,RECORD} > "$about/RECORD"
  zip --quiet --recurse-paths "/srv/wheels/$1-$2-py3-none-any.whl" .
)

# Shows /srv at http://127.0.0.1:8000, in the root's own network.
serve() {
  ip link set lo up
  busybox httpd -p 127.0.0.1:8000 -h /srv
}

# init_script NAME: prints one for a real daemon. It logs its orders, and fails while /run/NAME.broken exists.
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
daemon() { start-stop-daemon --quiet --pidfile /run/NAME.pid "$@"; }
start() { daemon --start --background --make-pidfile --startas /bin/sleep -- 1000; }
stop() { daemon --stop --remove-pidfile; }
[ "$1" != status ] || { daemon --status; exit; }
[ ! -e /run/NAME.broken ] || { echo NAME is broken >&2; exit 1; }
echo "$1" >> /var/log/NAME
case $1 in
  start | stop) "$1" ;;
  restart) stop && start ;;
esac
END
}
