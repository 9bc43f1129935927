# `saltern plugin test` reads a file of each case through the filter.
cases:
  - name: a greeting
    files:
      greeting.txt: "ROT13\nUryyb\n"
    reads: greeting.txt
    gives: "Hello\n"
