# shellcheck shell=bash
# The Kafka Connect worker of test-int, with Debezium's Postgres connector and two sample connectors.

readonly CONNECT_DEV=$ROOT/dev/connect
readonly CONNECT_PORT=18083
readonly CONNECT_PLUGINS=$STATE/connect-plugins

connect_install() {
    local download services=$CONNECT_PLUGINS/samples/classes/META-INF/services
    download=debezium-$(sha256sum <"$CONNECT_DEV/pom.xml" | cut -c 1-12)
    cached "$download" Debezium maven --file "$CONNECT_DEV/pom.xml" dependency:copy-dependencies \
        -DincludeScope=runtime -DexcludeGroupIds=org.apache.kafka,org.slf4j -DoutputDirectory="$CACHE/$download"
    rm -rf "$CONNECT_PLUGINS"
    mkdir -p "$services"
    ln -s "$CACHE/$download" "$CONNECT_PLUGINS/debezium"
    javac -J-XX:TieredStopAtLevel=1 -proc:none -cp "$KAFKA_LIBS/*" -d "${services%/*/*}" "$CONNECT_DEV"/samples/*.java
    echo samples.Words >"$services/org.apache.kafka.connect.source.SourceConnector"
    echo samples.Log >"$services/org.apache.kafka.connect.sink.SinkConnector"
    jar --create --file "$CONNECT_PLUGINS/samples/samples.jar" -C "${services%/*/*}" .
    rm -r "${services%/*/*}"
}

# It stops unless its broker answers, so it starts after that.
connect_start() {
    connect_install
    daemon_start connect "$CONNECT_DEV/run-worker" "$STATE" "$STATE/test-int.properties" connect-workers "$CONNECT_PORT"
}

connect_await() {
    daemon_await connect url_answers "http://127.0.0.1:$CONNECT_PORT/health"
    say "Kafka Connect is ready at http://127.0.0.1:$CONNECT_PORT"
}
