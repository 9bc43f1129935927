name: values
version: 0.1.0
description: Ids, random values and pauses that exist only on record
capabilities:
  clock: true
