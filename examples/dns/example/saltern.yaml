name: zone

vars:
  api: http://127.0.0.1:8053/v1

resources:
  apex:
    kind: dns.record
    spec: { api: "${{ vars.api }}", name: example.org, type: A, value: 192.0.2.1 }

  www:
    kind: dns.record
    spec: { api: "${{ vars.api }}", name: www.example.org, type: CNAME, value: example.org }

  mail-policy:
    kind: dns.record
    spec: { api: "${{ vars.api }}", name: example.org, type: TXT, value: v=spf1 -all, ttl: 3600 }

outputs:
  apex-id: ${{ resources.apex.outputs.id }}
