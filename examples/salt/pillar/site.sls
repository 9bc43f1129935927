site:
  pages:
    about: Saltern runs this tree with no Python.
