resources:
  greeting:
    kind: file.managed
    spec: { name: out/greeting.txt, source: greeting.txt, makedirs: true }
