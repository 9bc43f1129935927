# shellcheck shell=bash
rm /usr/bin/{apt-get,dpkg-query} /etc/{os-release,debian_version}
printf '%s\n' 'NAME="Rocky Linux"' ID=rocky 'ID_LIKE="rhel fedora"' VERSION_ID=9.3 > /etc/os-release
mkdir -p /etc/rpm /etc/dnf/{vars,plugins}
echo '%_dbpath /var/lib/rpm' > /etc/rpm/macros
echo 9 > /etc/dnf/vars/releasever
printf '[main]\nreposdir=/etc/yum.repos.d\n' > /etc/dnf/dnf.conf
printf '[main]\nenabled=1\nlocklist=/etc/dnf/plugins/versionlock.list\n' > /etc/dnf/plugins/versionlock.conf
touch /etc/dnf/plugins/versionlock.list
rpm --initdb
rpm_of library 1.0 && rpm_of needy 1.0 'Requires: library' && rpm_of served 3.0
for version in 1.0 2.0; do rpm_of pinned $version && rpm_of held $version 'Epoch: 3'; done
mv /srv/rpm/noarch/served-* /srv/salt/served.rpm
createrepo_c --quiet /srv/rpm

tree << 'END'
ours:
  pkgrepo.managed:
    - humanname: Our own
    - baseurl: file:///srv/rpm
    - gpgcheck: 0
    - metadata_expire: 6h
many:
  pkg.installed:
    - pkgs: [needy, {pinned: 1.0-1}]
held:
  pkg.installed:
    - version: '1.0'
    - hold: true
served:
  pkg.installed:
    - sources: [{served: salt://served.rpm}]
END
converge
is "$(rpms)" 'held=3:1.0-1 library=1.0-1 needy=1.0-1 pinned=1.0-1 served=3.0-1'
changes many '{"library":{"new":"1.0-1","old":""},"needy":{"new":"1.0-1","old":""},"pinned":{"new":"1.0-1","old":""}}'
is "$(sort /etc/yum.repos.d/ours.repo | xargs)" '[ours] baseurl=file:///srv/rpm enabled=1 gpgcheck=0 metadata_expire=6h name=Our own'
is "$(grep ^held /etc/dnf/plugins/versionlock.list)" 'held-3:1.0-1.*'

tree << 'END'
pinned: pkg.latest
held:
  pkg.installed:
    - version: '2.0'
    - update_holds: true
served: pkg.removed
unknown: pkg.installed
END
apply unknown=failed
is "$(rpms)" 'held=3:2.0-1 library=1.0-1 needy=1.0-1 pinned=2.0-1'
is "$(grep ^held /etc/dnf/plugins/versionlock.list)" 'held-3:2.0-1.*'

tree << 'END'
pinned:
  pkg.installed:
    - version: '1.0'
ours: pkgrepo.absent
END
converge
is "$(rpms) $(ls /etc/yum.repos.d)" 'held=3:2.0-1 library=1.0-1 needy=1.0-1 pinned=1.0-1 '
