# shellcheck shell=bash
# The stack's schema registry. It keeps its subjects in memory, so a restart empties it.

readonly REGISTRY_VERSION=2.3.1.Final
readonly REGISTRY_PORT=18181
readonly REGISTRY_URL=http://127.0.0.1:$REGISTRY_PORT/apis/ccompat/v6
readonly REGISTRY_DIR=$CACHE/apicurio-$REGISTRY_VERSION

registry_download() {
    maven --file "$ROOT/dev/kafka/pom.xml" dependency:copy -DoutputDirectory="$REGISTRY_DIR" \
        -Dartifact="io.apicurio:apicurio-registry-app:$REGISTRY_VERSION:tar.gz:all" &&
        tar -xzf "$REGISTRY_DIR"/*.tar.gz -C "$REGISTRY_DIR" --no-same-owner &&
        rm "$REGISTRY_DIR"/*.tar.gz
}

registry_start() {
    cached "${REGISTRY_DIR##*/}" "Apicurio Registry $REGISTRY_VERSION" registry_download
    # Its own default level is NONE, and that of Confluent's registry BACKWARD.
    daemon_start registry java -Xmx256m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData \
        -Dquarkus.http.host=127.0.0.1 -Dquarkus.http.port="$REGISTRY_PORT" \
        -Dregistry.rules.global.compatibility=BACKWARD \
        -jar "$REGISTRY_DIR/apicurio-registry-app-$REGISTRY_VERSION-runner.jar"
}

registry_await() {
    daemon_await registry url_answers "$REGISTRY_URL/subjects"
    say "The schema registry is ready at $REGISTRY_URL"
}
