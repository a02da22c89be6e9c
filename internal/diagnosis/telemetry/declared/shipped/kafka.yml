# For Confluent's server, @confluentinc/mcp-confluent. Kafka keeps no history of lag, so this is the lag just after the test.
parameters:
  group: {meaning: the consumer group's id, default: "{{service}}"}
  topics: {meaning: the topics to look at, list: true, optional: true}
  cluster_id: {meaning: the Confluent Cloud cluster, optional: true}
  environment_id: {meaning: the Confluent Cloud environment, optional: true}
reads:
  - tool: get-consumer-group-lag
    arguments: {groupId: "{{group}}", topics: "{{topics}}", cluster_id: "{{cluster_id}}", environment_id: "{{environment_id}}"}
    subject: groupId
    text: "after the test, the consumer group {{groupId}} was {{totalLag}} messages behind"
