cases:
  - name: a settings file
    kind: ini.managed
    create: { path: etc/app.ini, sections: { server: { port: "8080" } } }
    drift: sed -i s/8080/9090/ etc/app.ini
    update: { path: etc/app.ini, sections: { server: { port: "8080" }, log: { Level: debug } } }
