image:
  repository: loadgate
  # The chart's appVersion when empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The names of two Secrets that you create. The chart holds no secret itself.
secrets:
  # For receivers alone: LOADGATE_GITHUB_APP_ID, LOADGATE_GITHUB_WEBHOOK_SECRET and loadgate.pem.
  app: loadgate-app
  # For receivers and workers: LOADGATE_DATABASE_URL and LOADGATE_WORKER_TOKEN.
  shared: loadgate-shared

# Where people reach the server. When empty, it follows from the Ingress.
publicURL: ""
# For GitHub Enterprise, such as https://HOST/api/v3/
githubAPIURL: ""
# The accounts to serve. When empty, all that install the App.
owners: []
retention: ""
# How long a removed repository's memory, lessons and acceptances are kept. When empty, 30d.
removalGrace: ""
# How often a default branch that has moved is swept. "0" is never. When empty, 1d.
sweepEvery: ""
# The contents of LOADGATE_GRANTS_FILE, and the telemetry sources by name. Write secrets as ${NAME},
# and supply those through env or envFrom.
grants: {}
sources: {}
# For both roles, as in a container's spec.
env: []
envFrom: []

receiver:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 512Mi}
  env: []
  envFrom: []
  volumes: []
  volumeMounts: []
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

worker:
  # An image with your toolchains, with its tag. When empty, the receiver's.
  image: ""
  replicas: 1
  # Runs at once in each pod.
  runs: 2
  # false runs pull requests' code with no sandbox, for a cluster that cannot grant what it needs.
  sandbox: true
  # No CPU limit, since throttling would be measured as the service's latency. Each command of a
  # pull request may use 40% of the memory limit, divided by `runs`.
  resources:
    requests: {cpu: "2", memory: 4Gi}
    limits: {memory: 16Gi}
  # Git mirrors and build caches.
  dataSize: 50Gi
  env: []
  envFrom: []
  volumes: []
  volumeMounts: []
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  # Workers are kept on separate nodes, unless this has a required podAntiAffinity of its own.
  affinity: {}
  # One fresh pod for each run, and none while the queue is empty, in place of the Deployment. It needs
  # KEDA, which must reach the database. Each pod starts with empty caches.
  jobs:
    enabled: false
    max: 20
    pollingSeconds: 5
  # Needs an adapter that serves the gauge as an external metric.
  autoscaling:
    enabled: false
    minReplicas: 1
    maxReplicas: 10
    metric: loadgate_queue_depth
    queuedRunsPerPod: 1
    # The queue is empty while the last runs are measured, so pods are kept for this long.
    scaleDownAfterSeconds: 900

ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  annotations: {}
  # The route that gives workers their tokens must stay inside the cluster.
  paths: [/webhook, /runs]

disruptionBudget:
  enabled: true

networkPolicy:
  enabled: true
  # Who may reach receivers, besides workers. When empty, anyone.
  receiverFrom: []
  # Who may reach workers, for /metrics. When empty, nobody.
  workerFrom: []
  # When `to` is empty, workers may reach this port at any address.
  database:
    port: 5432
    to: []
  # Workers reach DNS, the receivers, the database and public addresses. Add egress rules for what
  # else is private: GitHub Enterprise, package mirrors, a model, telemetry, a target.
  workerEgress: []
