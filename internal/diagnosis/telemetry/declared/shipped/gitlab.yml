# For the MCP server that is built into GitLab, at /api/v4/mcp. A ticket's key is GL-123.
credentials: it takes only a token with the `mcp` scope
parameters:
  project: {meaning: set it to the project's id or path}
reads:
  - tool: [search, gitlab_search]
    arguments: {scope: issues, search: "{{service}}", project_id: "{{project}}", state: opened, confidential: false, per_page: 5}
    rows: items
    subject: title
    text: "the open issue {{iid}} mentions this service: {{title}}"
ticket:
  match: 'GL-([0-9]+)'
  tool: [get_work_item, get_issue]
  arguments: {project_id: "{{project}}", work_item_iid: "{{key_number}}"}
  arguments_for:
    get_issue: {id: "{{project}}", issue_iid: "{{key_number}}"}
  title: title
  text: description
