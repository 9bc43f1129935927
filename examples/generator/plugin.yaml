name: overlay
version: 0.1.0
description: Lays the files in overlay/ over a folder, with parameters filled in
generator:
  detect: [overlay]
