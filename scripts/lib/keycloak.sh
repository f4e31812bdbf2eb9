# shellcheck shell=bash
# The stack's Keycloak.

readonly KEYCLOAK_VERSION=26.7.3
readonly KEYCLOAK_PORT=8180
readonly KEYCLOAK_ISSUER=http://127.0.0.1:$KEYCLOAK_PORT/realms/topicdesk
readonly KEYCLOAK_DIR=$STATE/keycloak-$KEYCLOAK_VERSION

# Keycloak writes into its own folder, so each checkout unpacks a copy.
keycloak_install() {
    local download=keycloak-$KEYCLOAK_VERSION draft=$KEYCLOAK_DIR.new
    cached "$download" "Keycloak $KEYCLOAK_VERSION" \
        maven --file "$ROOT/dev/kafka/pom.xml" dependency:copy -DoutputDirectory="$CACHE/$download" \
        -Dartifact="org.keycloak:keycloak-quarkus-dist:$KEYCLOAK_VERSION:tar.gz"
    rm -rf "$draft"
    mkdir -p "$draft"
    tar -xzf "$CACHE/$download"/*.tar.gz -C "$draft" --strip-components=1 --no-same-owner
    mv "$draft" "$KEYCLOAK_DIR"
}

keycloak_start() {
    local realm=$ROOT/dev/keycloak/topicdesk-realm.json data=$KEYCLOAK_DIR/data
    # A start that was cut short may have left the program half rebuilt or the realm half imported.
    [[ -e $KEYCLOAK_DIR/has-started ]] || rm -rf "$KEYCLOAK_DIR"
    [[ -d $KEYCLOAK_DIR ]] || keycloak_install

    # Keycloak imports a realm only into a database that lacks it.
    if ! cmp --silent "$realm" "$data/import/topicdesk-realm.json"; then
        rm -rf "$data" "$KEYCLOAK_DIR/has-started"
        mkdir -p "$data/import"
        cp "$realm" "$data/import/"
    fi

    daemon_start keycloak env JAVA="$ROOT/scripts/lib/keycloak-java" \
        JAVA_OPTS='-Xms256m -Xmx512m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData' \
        "$KEYCLOAK_DIR/bin/kc.sh" start-dev --import-realm \
        --http-host=127.0.0.1 --http-port="$KEYCLOAK_PORT"
}

keycloak_await() {
    daemon_await keycloak url_answers "$KEYCLOAK_ISSUER/.well-known/openid-configuration"
    touch "$KEYCLOAK_DIR/has-started"
    say "Keycloak is ready at $KEYCLOAK_ISSUER"
}

keycloak_stop() {
    daemon_stop TERM keycloak
}
