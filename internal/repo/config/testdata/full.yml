openapi: backend/api/openapi.yaml
service:
  dir: ./backend/
  build: go build -o app .
  start: ./app --port $PORT
  ready: /healthz
  env: {LOG_LEVEL: info, WORKERS: 4, VERSION: 1.10, ZIP: 007, DEBUG: no, CITY: Zürich}
  postgres: true
  seed: |
    ./migrate
    ./seed
  needs:
    redis: redis-server --port $PORT
    mail-stub: ./stub
  build_timeout: 5m
  ready_timeout: 90s
auth:
  headers: {X-Api-Key: "${API_KEY}"}
  cookies: {theme: dark}
  basic: {username: proxy, password: 0123}
  bearer: ${TOKEN}
  api_key: ${API_KEY}
  login:
    request: post /v1/sessions
    body: {username: demo, password: "${PASSWORD}"}
    token: data.token
endpoints:
  always: get /api/orders
  never: ["* /admin/**", /debug/*]
requests:
  POST /orders/{id}:
    params: {id: 7, tags: [a, b]}
    headers: {X-Tenant: 12}
    body: {price: 1.10, zip: 007, day: 2024-01-31, gift: true, answer: yes, note: null, big: 12345678901234567890}
    function: checkout
    weight: 2.5
    budget: {p50: 20ms, p95: 0.1s}
script: load/functions.js
skip: {paths: "*.md", labels: [no-load, 2024], drafts: true}
load: {vus: 4, max_duration: 2m, rate: 200, timeout: 1s, max_warmup: 0}
thresholds:
  latency: 10%
  tail: 50%
  floor: 0.5ms
  errors: 0.5%
  memory: 200%
gate: false
strict: true
comment: changes
fix: true
runbooks: docs/runbooks
telemetry:
  otlp: false
  service: shop
  services: {api: shop-api}
  sources:
    splunk: {service: shop-web, index: web, fields: {path: uri_path, latency: took, latency_unit: s}}
data: {fill: false, rows: 5000}
traffic: [recorded.har, requests/*.http]
