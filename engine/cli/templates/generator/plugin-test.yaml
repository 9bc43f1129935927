# `saltern plugin test` renders each case's files, and checks the resources that they yield.
cases:
  - name: two names
    files:
      greetings.txt: "world\nmoon\n"
    yields: [world, moon]
