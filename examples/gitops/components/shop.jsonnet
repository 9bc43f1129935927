local secrets = std.native('parseYaml')(importstr '../secrets/values.yaml')[0];

std.native('expandHelmTemplate')(
  '../charts/shop',
  secrets { replicas: std.extVar('qbec.io/envProperties').replicas },
  { thisFile: std.thisFile, name: 'shop', namespace: std.extVar('qbec.io/defaultNs') },
)
