cases:
  - name: an address
    kind: dns.record
    create: { api: "${{ vars.api }}", name: test.example.org, type: A, value: 192.0.2.1 }
    drift: |
      call() { curl --fail --silent --show-error --noproxy '*' --oauth2-bearer "$(cat "$SECRET_FILE_dns_token")" "$@"; }
      id=$(call "$VAR_api/records?name=test.example.org" | cut -d '"' -f 4)
      call --request PATCH --data '{"value": "192.0.2.99"}' "$VAR_api/records/$id"
    update: { api: "${{ vars.api }}", name: test.example.org, type: A, value: 192.0.2.2, ttl: 60 }
