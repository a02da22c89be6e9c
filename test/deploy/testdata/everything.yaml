# Every value of the chart that is off by default.
image: {repository: acme/loadgate, tag: 1.2.3, pullSecrets: [pull]}
githubAPIURL: https://github.example.com/api/v3/
owners: [acme, "1234"]
retention: 14d
removalGrace: 90d
sweepEvery: 12h
grants:
  repositories:
    acme/*: {secrets: {API_KEY: "${SHOP_KEY}"}}
sources:
  metrics: {kind: prometheus, url: "https://prometheus.example.com", token: "${METRICS_TOKEN}", repositories: [acme/*]}
env: [{name: LOADGATE_MODEL, value: small}]
envFrom: [{secretRef: {name: shop}}]
receiver:
  envFrom: [{secretRef: {name: operator}}]
  podAnnotations: {prometheus.io/scrape: "false"}
worker:
  image: acme/loadgate-java:1.2.3
  nodeSelector: {pool: loadgate}
  tolerations: [{key: loadgate, operator: Exists}]
  volumes: [{name: ca, configMap: {name: ca}}]
  volumeMounts: [{name: ca, mountPath: /etc/ca}]
  autoscaling: {enabled: true}
ingress: {enabled: true, host: loadgate.example.com, className: traefik, tlsSecret: tls, annotations: {a: b}}
networkPolicy:
  receiverFrom: [{namespaceSelector: {matchLabels: {role: ingress}}}]
  workerFrom: [{namespaceSelector: {matchLabels: {role: monitoring}}}]
  database: {port: 6432, to: [{ipBlock: {cidr: 10.1.0.0/24}}]}
  workerEgress: [{to: [{ipBlock: {cidr: 10.2.0.0/24}}], ports: [{port: 443}]}]
