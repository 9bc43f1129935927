# `saltern plugin test` starts each case's beacon in a scratch folder, and then runs its `drift`.
cases:
  - name: a new error
    files: { app.log: "ERROR old\n" }
    beacon: PLUGIN_NAME
    settings: { path: app.log, word: ERROR }
    drift: printf 'fine\nERROR new\n' >> app.log
    emits: { line: ERROR new }
