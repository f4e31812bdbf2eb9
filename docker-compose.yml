# The demo of scripts/demo in containers, from the same files under dev/. Not for production.
#
#   docker compose up --build     then open http://127.0.0.1:8080 as alice, password alice
#   docker compose down --volumes
#
# All services share one network namespace, whose ports are published under the same numbers.
# So 127.0.0.1 means the same inside and outside: the browser and the portal see one issuer,
# and Kafka clients on the host reach the brokers at the addresses that they advertise.
name: topicdesk

x-kafka: &kafka
  image: apache/kafka:4.4.0
  network_mode: service:network
  entrypoint: [bash, /kafka/run-node]
  environment:
    CLASSPATH: /opt/kafka/libs/*
    KAFKA_BIND: 0.0.0.0
  volumes:
    - ./dev/kafka:/kafka:ro,z
  stop_grace_period: 30s

x-portal: &portal
  build: .
  network_mode: service:network
  environment:
    TOPICDESK_LISTEN: 0.0.0.0:8080
  volumes:
    - ./dev:/etc/topicdesk:ro,z

x-patience: &patience
  interval: 5s
  timeout: 5s
  retries: 60

services:
  # Holds the namespace, so that any other service can restart without cutting off the rest.
  network:
    image: busybox:1.37
    init: true
    command: [tail, -f, /dev/null]
    ports:
      - 127.0.0.1:8080:8080 # portal
      - 127.0.0.1:8180:8180 # Keycloak
      - 127.0.0.1:19092:19092 # test-int
      - 127.0.0.1:19192-19194:19192-19194 # prod-int
      - 127.0.0.1:19292:19292 # test-ext
      - 127.0.0.1:19392:19392 # prod-ext

  postgres:
    image: postgres:15
    network_mode: service:network
    # It asks for no password, so it listens only inside the namespace.
    command: [postgres, -c, listen_addresses=127.0.0.1, -c, max_connections=400]
    environment:
      PGPORT: "15432"
      POSTGRES_DB: topicdesk
      POSTGRES_HOST_AUTH_METHOD: trust
    healthcheck:
      <<: *patience
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]

  keycloak:
    image: keycloak/keycloak:26.7.3
    network_mode: service:network
    command: [start-dev, --import-realm, --http-host=0.0.0.0, --http-port=8180]
    environment:
      JAVA_OPTS_KC_HEAP: -Xms256m -Xmx512m
    volumes:
      - ./dev/keycloak:/opt/keycloak/data/import:ro,z
    healthcheck:
      <<: *patience
      # The image has no curl.
      test:
        - CMD
        - bash
        - -c
        - >-
          exec 3<>/dev/tcp/127.0.0.1/8180 &&
          printf 'GET /realms/topicdesk HTTP/1.0\r\nHost: 127.0.0.1:8180\r\n\r\n' >&3 &&
          read -r _ status _ <&3 && test "$$status" = 200

  test-int-1:
    <<: *kafka
    command: [test-int, "1", /var/lib/kafka/data]

  prod-int-1:
    <<: *kafka
    command: [prod-int, "1", /var/lib/kafka/data]

  # These two stop before their controller, without which they can't shut down cleanly.
  prod-int-2:
    <<: *kafka
    command: [prod-int, "2", /var/lib/kafka/data]
    depends_on: [prod-int-1]

  prod-int-3:
    <<: *kafka
    command: [prod-int, "3", /var/lib/kafka/data]
    depends_on: [prod-int-1]

  test-ext-1:
    <<: *kafka
    command: [test-ext, "1", /var/lib/kafka/data]

  prod-ext-1:
    <<: *kafka
    command: [prod-ext, "1", /var/lib/kafka/data]

  # Ends once every cluster is up and has the portal's ACLs.
  grant-portal:
    build:
      context: dev/kafka
      dockerfile: grant-portal.Dockerfile
    network_mode: service:network
    depends_on: [test-int-1, prod-int-1, prod-int-2, prod-int-3, test-ext-1, prod-ext-1]

  portal:
    <<: *portal
    # Adds the demo's rules to each cluster, as scripts/demo does.
    entrypoint:
      - bash
      - -c
      - sed '/^password = /r demo-rules.toml' topicdesk.toml >/tmp/demo.toml && exec topicdesk serve --config /tmp/demo.toml
    depends_on:
      postgres:
        condition: service_healthy
      keycloak:
        condition: service_healthy
      grant-portal:
        condition: service_completed_successfully
    healthcheck:
      <<: *patience
      test: [CMD, curl, --silent, --fail, --noproxy, "*", "http://127.0.0.1:8080/readyz"]

  sample-data:
    <<: *portal
    entrypoint: [bash, sample-data, topicdesk.toml]
    depends_on:
      portal:
        condition: service_healthy
