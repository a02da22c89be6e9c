# For couchbase-mcp-server. The catalog holds only the queries that passed its threshold, by default a second.
parameters:
  bucket: {meaning: set it to a bucket that the server's user may open}
  scope: {meaning: a scope of that bucket, default: _default}
reads:
  - tool: run_sql_plus_plus_query
    arguments:
      bucket_name: "{{bucket}}"
      scope_name: "{{scope}}"
      query: >-
        SELECT r.statement, COUNT(1) AS runs, ROUND(AVG(STR_TO_DURATION(r.serviceTime)) / 1000000) AS ms
        FROM system:completed_requests AS r
        WHERE STR_TO_MILLIS(r.requestTime) >= {{start_epoch}}000 AND STR_TO_MILLIS(r.requestTime) < {{end_epoch}}000
        GROUP BY r.statement ORDER BY ms DESC LIMIT 5
    subject: statement
    text: "during the test, {{statement}} was slow {{runs}} times, taking {{ms}} ms on average"
