include: [.sub]
n: 2
l: [b, a]
sees: {{ pillar.get('n', 'nothing') }}
