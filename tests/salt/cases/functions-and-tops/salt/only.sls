include: [lib.x.one]
