# For Atlassian's hosted MCP server.
parameters:
  cloud_id: {meaning: set it to the site's cloud id}
  scope: {meaning: JQL for the issues that may be shown, default: "statusCategory != Done"}
reads:
  - tool: searchJiraIssuesUsingJql
    arguments:
      cloudId: "{{cloud_id}}"
      jql: '({{scope}}) AND text ~ "\"{{service}}\"" AND updated >= -14d ORDER BY updated DESC'
      maxResults: 5
    rows: issues
    subject: key
    text: "the ticket {{key}} mentions this service: {{fields.summary}}"
ticket:
  match: '[A-Z][A-Z0-9_]+-[0-9]+'
  tool: getJiraIssue
  arguments: {cloudId: "{{cloud_id}}", issueIdOrKey: "{{key}}"}
  title: fields.summary
  text: fields.description
