context: shop
region: eu
projects:
  - name: sales
    consumers:
      - { principal: "User:billing", group: "billing-*" }
    producers:
      - { principal: "User:till", transactionId: till, idempotence: true }
    streams:
      - principal: "User:totals"
        applicationId: totals
        topics: { read: [orders], write: [sums] }
    topics:
      - name: orders
        dataType: avro
        config: { num.partitions: "6", replication.factor: 1, retention.ms: 604800000 }
        consumers:
          - principal: "User:audit"
platform:
  schema_registry:
    instances:
      - principal: "User:registry"
