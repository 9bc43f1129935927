#!/usr/bin/env bash
# root.sh SCENE INIT: plays a scene in a throw-away root, whose first process is `bash` or `systemd`.
#
# That root is an overlay over `/` whose changes are in memory, with its own mounts, processes,
# host name and network. Of this machine it can write only the working folder and $SALTERN_CACHE.
set -euo pipefail
scene=$1 init=$2 here=$(dirname "$(realpath "$0")")
namespaces() { readlink /proc/self/ns/{mnt,pid,net,uts,ipc}; }

outside() {
  local group code
  if [[ $init == systemd ]]; then
    group=$(findmnt -nf -t cgroup2 -o TARGET)$(sed -n 's/^0:://p' /proc/self/cgroup)/saltern-test-$$
    mkdir "$group"
  fi
  namespaces > outside
  exec 4>&1
  read -r code < <(
    [[ -z ${group-} ]] || echo "$BASHPID" > "$group/cgroup.procs"
    exec setpriv --pdeathsig KILL unshare --mount --pid --net --uts --ipc --cgroup --kill-child \
      bash "$here/root.sh" "$scene" "$init" build 3>&1 >&4
  ) || code=1
  kill -KILL $! 2> /dev/null || true
  if [[ -n ${group-} ]]; then
    while grep -q 'populated 1' "$group/cgroup.events"; do sleep 0.05; done
    find "$group" -depth -type d -delete
  fi
  exit "$code"
}

# share PATH [OPTION]: shows something of this machine at the same place.
share() {
  if [[ -d $1 ]]; then mkdir -p "$root$1"; else mkdir -p "$root${1%/*}" && touch "$root$1"; fi
  mount --bind -o "${2-rw}" "$1" "$root$1"
}

build() {
  [[ $$ == 1 ]]
  local layers=$PWD/layers folder device
  root=$layers/root
  mkdir -p "$layers" "$SALTERN_CACHE"
  mount -t tmpfs none "$layers"
  umask 022
  mkdir "$root" "$layers"/{upper,work}
  # These start empty, so that a scene goes the same way on every machine.
  for folder in home opt run srv var/{cache,log,lib/{apt,dnf,dpkg,rpm},spool/cron} \
    etc/{apt,dnf,init.d,rc{0..6}.d,rcS.d,salt,sysctl.d,systemd,yum.repos.d}; do
    mkdir -p "$layers/upper/$folder"
    setfattr -n trusted.overlay.opaque -v y "$layers/upper/$folder"
  done
  mount -t overlay throw-away -o "lowerdir=/,upperdir=$layers/upper,workdir=$layers/work" "$root"

  mount -t proc proc "$root/proc"
  mount --bind -o ro "$root"/proc/sys{,}
  mount --bind -o rw "$root"/proc/sys/net{,}
  mount -o remount,bind,rw "$root/proc/sys/net"
  mount -t sysfs -o ro sysfs "$root/sys"
  [[ $init != systemd ]] || mount -t cgroup2 none "$root/sys/fs/cgroup"
  mount -t tmpfs -o mode=755 none "$root/dev"
  for device in null zero full random urandom; do share "/dev/$device"; done
  mkdir -m 1777 "$root/dev/shm"
  ln -s /proc/self/fd "$root/dev/fd"
  share "$PWD"
  share "$SALTERN_CACHE"
  share "$SALTERN" ro
  share "$here" ro
  mkdir "$root"/.{changes,old}
  mount --bind -o ro "$layers/upper" "$root/.changes"

  local work=$PWD
  pivot_root "$root" "$root/.old"
  cd "$work"
  umount --lazy /.old
  exec env -i PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin HOME=/root \
    SALTERN="$SALTERN" SALTERN_CACHE="$SALTERN_CACHE" SALTERN_HOME=/var/cache/saltern CALL_WITH="${CALL_WITH-}" \
    setpriv --bounding-set -mknod,-sys_boot,-sys_module,-sys_rawio,-sys_time \
    bash "$here/root.sh" "$scene" "$init" inside
}

inside() {
  if [[ $$ != 1 || $(findmnt -no SOURCE /) != throw-away || ! -s outside || -w /proc/sys/vm/swappiness ]] ||
    namespaces | grep -qFf outside; then
    echo "this is not a throw-away root" >&2
    exit 1
  fi
  (
    code=0
    # shellcheck disable=SC2016 # It is for the inner shell.
    timeout 900 bash -euo pipefail -c 'for file; do source "$file"; done; finish' "$scene" \
      "$here"/{checks.sh,fixtures.sh,"scenes/$scene.sh"} 3>&- || code=$?
    echo "$code" >&3
  ) &
  exec 3>&-
  [[ $init == systemd ]] || { wait; exit; }
  # Nothing of the machine's own boot: a target with nothing in it, and no unit needs another.
  mkdir -p /etc/systemd/system/service.d /etc/systemd/system-generators
  printf '[Unit]\nDefaultDependencies=no\n' | tee /etc/systemd/system/{bare.target,service.d/bare.conf} > /dev/null
  for generator in /lib/systemd/system-generators/*; do
    ln -s /dev/null "/etc/systemd/system-generators/${generator##*/}"
  done
  container=throw-away exec /lib/systemd/systemd --system --unit=bare.target --log-target=null &> /dev/null
}

"${3-outside}"
