resources:
  todo:
    kind: PLUGIN_NAME.present
    spec:
      path: out/todo.txt
      text: "Buy milk\n"
