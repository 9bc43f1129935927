include: [.sub]
n: 2
l: [b, a]
