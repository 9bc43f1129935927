n: 3
sub: {{ sls }}
