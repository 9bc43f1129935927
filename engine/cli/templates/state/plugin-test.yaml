# `saltern plugin test` takes each case through create, no-op, drift, update and delete,
# in a scratch folder.
cases:
  - name: a note
    kind: PLUGIN_NAME.present
    create: { path: notes/todo.txt, text: "Buy milk\n" }
    drift: echo scribbled > notes/todo.txt
    update: { path: notes/todo.txt, text: "Buy bread\n" }
