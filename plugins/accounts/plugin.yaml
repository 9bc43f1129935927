name: accounts
version: 0.1.0
description: Users, groups and their SSH keys
capabilities:
  programs:
    - { argv: [getent, "*"], read-only: true }
    - { argv: [getent, "*", "*"], read-only: true }
    - { argv: [id, --groups, --name, "*"], read-only: true }
    - { argv: [test, -e, "*"], read-only: true }
    - { argv: [cat, "*"], read-only: true }
    - { argv: [openssl, passwd, "**"], read-only: true }
    - { argv: [useradd, "**"] }
    - { argv: [usermod, "**"] }
    - { argv: [userdel, "**"] }
    - { argv: [chpasswd, "**"] }
    - { argv: [chage, "**"] }
    - { argv: [groupadd, "**"] }
    - { argv: [groupmod, "**"] }
    - { argv: [groupdel, "*"] }
    - { argv: [gpasswd, --members, "*", "*"] }
    - { argv: [install, --directory, "**"] }
    - argv:
        - sh
        - -ec
        - 'umask "$2"; f=$(readlink -m "$1"); mkdir -p "${f%/*}"; t=$(mktemp -u "${f%/*}/.saltern-XXXXXX"); trap ''rm -f "$t"'' EXIT; [ ! -e "$f" ] || cp -a "$f" "$t"; cat > "$t"; sync "$t"; mv "$t" "$f"'
        - sh
        - "*"
        - "*"
