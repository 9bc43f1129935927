base:
  'P@os:(deb|ubu)': [last]
