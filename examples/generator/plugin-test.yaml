cases:
  - name: files at two depths
    files:
      overlay/etc/app/app.conf: "port = 8080\n"
      overlay/motd: "Welcome\n"
    yields: [etc/app/app.conf, motd]
