# For Konnect's analytics API, at https://REGION.api.konghq.com. Kong's hosted MCP server is no use here,
# since its one tool for calls can also write. The shortest range is 15 minutes, which `time` narrows to the test.
credentials: it takes a Konnect access token that may view analytics
parameters:
  service_ids: {meaning: "set it to the list of the gateway services, each as CONTROL_PLANE_ID:SERVICE_ID", list: true}
reads:
  - post: /v2/api-requests
    arguments:
      time_range: {type: relative, time_range: 15M}
      size: 200
      filters:
        - {field: status_code, operator: in, value: [429, 500, 502, 503, 504]}
        - {field: gateway_service, operator: in, value: "{{service_ids}}"}
    rows: results
    time: request_start
    side: header_host
    subject: request_uri
    value: latencies_response_ms
    unit: ms
    text: >-
      the gateway answered {{http_method}} {{request_uri}} with {{response_http_status}} after {{latencies_response_ms}} ms,
      of which {{latencies_upstream_ms}} ms were upstream
