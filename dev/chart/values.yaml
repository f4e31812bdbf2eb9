# The chart with every part turned on, for the development stack. scripts/chart installs it.
image: { repository: example.com/topicdesk }
existingSecret: topicdesk
ingress: { enabled: true, host: kafka.example.com, className: nginx, tlsSecret: kafka-tls }
serviceMonitor: { enabled: true, labels: { release: prometheus } }
nodeSelector: { kubernetes.io/os: linux }
extraVolumes: [{ name: ca, secret: { secretName: kafka-ca } }]
extraVolumeMounts: [{ name: ca, mountPath: /etc/kafka }]
config:
  server: { contact: 'the "platform" team & <friends>' }
  oidc:
    issuer: http://127.0.0.1:8180/realms/topicdesk
    admin_groups: [/kafka-admins]
  teams: [{ name: payments }]
  profiles:
    all:
      limits: { topics: 100, storage: 10000000000 }
      prices: { currency: EUR, storage_gib_month: 0.1 }
      presets:
        log: { partitions: 3, configs: { retention.ms: 604800000 } }
  clusters:
    - name: test-int
      tier: test
      environments: [dev]
      profiles: [all]
      bootstrap_servers: 127.0.0.1:19092
      messages: { read: true }
      connection:
        protocol: SASL_PLAINTEXT
        mechanism: SCRAM-SHA-512
        username: topicdesk
        password: ${KAFKA_PASSWORD}
