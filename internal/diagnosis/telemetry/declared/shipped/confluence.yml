# For Atlassian's hosted MCP server.
parameters:
  cloud_id: {meaning: set it to the site's cloud id}
  scope: {meaning: CQL for the pages that may be shown, default: 'label in (runbook, postmortem, incident)'}
reads:
  - tool: [searchConfluence, searchConfluenceUsingCql]
    arguments:
      cloudId: "{{cloud_id}}"
      cql: 'type = page AND ({{scope}}) AND text ~ "{{service}}" ORDER BY lastmodified DESC'
    rows: results
    subject: title
    text: "the page {{title}} mentions this service"
