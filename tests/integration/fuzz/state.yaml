# A kafka-gitops state file with every section, as a sample to damage.
settings:
  topics:
    defaults: {replication: 3}
    blacklist:
      prefixed: [_confluent]
  services:
    acls:
      describeTopicEnabled: true
topics:
  orders:
    partitions: 6
    configs:
      cleanup.policy: compact
      retention.ms: 86400000
  totals: {partitions: 1, replication: 1}
services:
  shop:
    type: application
    principal: User:shop
    group-id: shop-readers
    produces: [orders]
    consumes: [totals]
  adder:
    type: kafka-streams
    principal: User:adder
    application-id: adder-v1
    consumes: [orders]
    produces: [totals]
  connect:
    type: kafka-connect
    principal: User:connect
    storage-topics: {config: configs, offset: offsets, status: statuses}
    connectors:
      archive:
        consumes: [orders]
users:
  ops:
    principal: User:ops
    roles: [reader, writer, operator]
customServiceAcls:
  shop:
    read-all:
      name: shop.
      type: TOPIC
      pattern: PREFIXED
      host: "*"
      principal: User:shop
      operation: READ
      permission: ALLOW
