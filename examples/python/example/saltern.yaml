resources:
  settings:
    kind: ini.managed
    spec:
      path: out/app.ini
      sections:
        server: { host: app.example.org, port: "8080" }
