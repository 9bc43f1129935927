name: settings
version: 0.1.0
description: Cron jobs, host names, kernel parameters and alternatives
capabilities:
  clock: true
  paths:
    - { path: /etc/hosts, grant: file }
    - { path: /etc/sysctl.conf, grant: file }
    - { path: /etc/sysctl.d, grant: tree }
    - { path: /proc/sys, grant: tree }
    - { path: /run/systemd/system, grant: read }
  programs:
    - { argv: [crontab, -u, "*", -l], read-only: true }
    - { argv: [crontab, -u, "*", "-"] }
    - { argv: [update-alternatives, --display, "*"], read-only: true }
    - { argv: [update-alternatives, "**"] }
