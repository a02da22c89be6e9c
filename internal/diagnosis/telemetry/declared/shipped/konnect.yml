# For Kong's mcp-konnect, which Kong has deprecated: `kong` gives the same with no MCP server.
# Its shortest range is 15 minutes, which `time` narrows to the test.
parameters:
  service_ids: {meaning: set it to the list of the gateway services' ids, list: true}
reads:
  - tool: query_api_requests
    arguments: {timeRange: 15M, statusCodes: [429, 500, 502, 503, 504], serviceIds: "{{service_ids}}", maxResults: 200}
    rows: requests
    time: timestamp
    side: headers.host
    subject: uri
    value: latency.totalMs
    unit: ms
    text: "the gateway answered {{httpMethod}} {{uri}} with {{statusCode}} after {{latency.totalMs}} ms, of which {{latency.upstreamMs}} ms were upstream"
