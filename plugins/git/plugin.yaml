name: git
version: 0.1.0
description: Checkouts of git repositories on this machine
capabilities:
  programs:
    - { argv: [git, ls-remote, --, "*"], read-only: true }
    - { argv: [git, -c, "*", ls-remote, --, "*"], read-only: true }
    - { argv: [git, -C, "*", rev-parse, "**"], read-only: true }
    - { argv: [git, -C, "*", merge-base, "**"], read-only: true }
    - { argv: [git, -C, "*", config, --get, "*"], read-only: true }
    - { argv: [git, -C, "*", branch, --show-current], read-only: true }
    - { argv: [git, -C, "*", --no-optional-locks, status, "**"], read-only: true }
    - { argv: [git, "**"] }
