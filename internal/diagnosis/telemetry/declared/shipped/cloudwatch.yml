# For awslabs.cloudwatch-mcp-server. Each entry under `accounts` names its own profile and region.
parameters:
  log_groups: {meaning: "set it to the list of log groups, in whose names {{service}} is filled in", list: true}
  region: {meaning: the AWS region, optional: true}
  profile: {meaning: the AWS profile of the account, optional: true}
reads:
  - tool: execute_log_insights_query
    arguments:
      log_group_names: "{{log_groups}}"
      start_time: "{{start}}"
      end_time: "{{end}}"
      query_string: >-
        filter @message like /(?i)(error|exception|fatal|panic|timed? ?out)/
        | fields substr(@message, 0, 1000) as line
        | stats count(*) as lines by line | sort lines desc | limit 5
      limit: 5
      max_timeout: 15
      region: "{{region}}"
      profile_name: "{{profile}}"
    require: {status: Complete}
    rows: results
    subject: line
    text: "during the test, {{lines}} log lines read {{line}}"
