n: 1
l: [a]
empty: ''
site: {b: 2}
