# `saltern plugin test` calls each case's function in a scratch folder.
cases:
  - name: long words
    files: { poem.txt: "the quick brown fox\n" }
    calls: [PLUGIN_NAME.count, poem.txt, shortest=4]
    returns: 2
