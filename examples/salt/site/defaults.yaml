pages:
  index: Hello.
