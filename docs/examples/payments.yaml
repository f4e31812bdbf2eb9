# yaml-language-server: $schema=../topicdesk.schema.json
source:
  name: payments-topics
  link: https://git.example.com/payments/topics
team: payments
environments: [dev, staging, prod]

defaults:
  partitions: 3
  retention: 7 days
  overrides:
    prod: { replication_factor: 3, min_insync_replicas: 2 }

presets:
  state:
    cleanup: compact
    retention: default

topics:
  payments.orders:
    description: Every order that was paid for
    dead_letter: payments.orders.failed
    producers: [checkout]
    consumers:
      - billing
      - { user: ledger, group: "ledger-{env}" }
    overrides:
      prod: { partitions: 12, retention: 30 days }
  payments.orders.failed:
    partitions: 1
    size_limit: 1.5 GiB
  payments.balances:
    preset: state
    configs:
      min.cleanable.dirty.ratio: 0.1
      segment.ms: 12 hours
  payments.sandbox:
    environments: [dev]
  payments.legacy:
    exact: true
    active: false

users:
  checkout:
    quota: { producer_byte_rate: 5 MiB/s }
  billing: {}
  ledger:
    grants:
      - streams: ledger-{env}
        inputs: [payments.orders]
        outputs: [payments.balances]
        exactly_once: true

ignore: [payments.tmp.]
scope:
  prefixes: [payments.]
  principals: [checkout, billing, ledger]
