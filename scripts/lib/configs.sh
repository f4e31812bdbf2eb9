# shellcheck shell=bash
# Writes the files through which the portal, the tests and Kafka's tools find the stack.

# Replaces a file in one step, since running tests may be reading it.
replace_file() {
    cat >"$1.new"
    mv "$1.new" "$1"
}

# Prints dev/topicdesk.toml for the given database, with every other variable at its default.
portal_config() {
    sed -E -e "s/[$]\{TOPICDESK_DATABASE:-[^}]*\}/$1/" -e 's/[$]\{[A-Z_]+:-([^}]*)\}/\1/g' \
        -e "/^# The stack adds/{r $ROOT/dev/connect/cluster.toml" -e 'd;}' "$ROOT/dev/topicdesk.toml"
}

write_configs() {
    portal_config topicdesk | replace_file "$STATE/topicdesk.toml"
    # A cluster's connection ends with its password.
    portal_config topicdesk_demo | sed -e "/^password = /r $ROOT/dev/demo-rules.toml" \
        -e '/^scan_interval = /a stuck_after = "20 seconds"' \
        -e "/^scan_interval = /a schema_registry.url = \"$REGISTRY_URL\"" | replace_file "$STATE/demo.toml"

    echo "$REGISTRY_URL" | replace_file "$STATE/registry.url"

    local cluster
    for cluster in "${!KAFKA_BOOTSTRAP[@]}"; do
        {
            cat "$KAFKA_DEV/admin.properties"
            echo "bootstrap.servers=${KAFKA_BOOTSTRAP[$cluster]}"
        } | replace_file "$STATE/$cluster.properties"
    done
}
