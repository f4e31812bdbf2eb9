# shellcheck shell=bash
# The stack's Kafka clusters. A node is named after its cluster and its id, as in prod-int-2.

readonly KAFKA_DEV=$ROOT/dev/kafka
readonly KAFKA_LIBS=$STATE/kafka-libs
# A copy of the ACL list as it was last applied.
readonly KAFKA_APPLIED_ACLS=$STATE/kafka/applied-acls.txt

KAFKA_NODES=()
declare -A KAFKA_NODE_PORTS KAFKA_BOOTSTRAP

kafka_read_clusters() {
    local cluster controller_port ports port id
    while read -r cluster controller_port ports; do
        [[ $cluster == [a-z]* ]] || continue
        id=0
        for port in $ports; do
            id=$((id + 1))
            KAFKA_NODES+=("$cluster-$id")
            KAFKA_NODE_PORTS[$cluster-$id]=$port
            KAFKA_BOOTSTRAP[$cluster]+=${KAFKA_BOOTSTRAP[$cluster]:+,}127.0.0.1:$port
        done
        KAFKA_NODE_PORTS[$cluster-1]+=" $controller_port"
    done <"$KAFKA_DEV/clusters.txt"
}
kafka_read_clusters

kafka_install() {
    # Named after the pom's content, so that a changed pom gets its own jars.
    local download
    download=kafka-$(sha256sum <"$KAFKA_DEV/pom.xml" | cut -c 1-12)
    cached "$download" Kafka maven --file "$KAFKA_DEV/pom.xml" dependency:copy-dependencies \
        -DoutputDirectory="$CACHE/$download"
    [[ $KAFKA_LIBS -ef $CACHE/$download ]] || ln -sfn "$CACHE/$download" "$KAFKA_LIBS"
}

kafka_start_node() {
    rm -f "$KAFKA_APPLIED_ACLS"
    daemon_start "$1" env "CLASSPATH=$KAFKA_LIBS/*" KAFKA_BIND=127.0.0.1 \
        "$KAFKA_DEV/run-node" "${1%-*}" "${1##*-}" "$STATE/kafka/$1"
}

kafka_await() {
    local node cluster log=$STATE/logs/grant-portal.log
    for node in "${KAFKA_NODES[@]}"; do
        daemon_await "$node" grep -q 'Kafka Server started' "$(daemon_log "$node")"
    done

    if ! cmp --silent "$KAFKA_DEV/portal-acls.txt" "$KAFKA_APPLIED_ACLS"; then
        say "Giving the portal its ACLs"
        CLASSPATH="$KAFKA_LIBS/*" java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC \
            -Dorg.slf4j.simpleLogger.defaultLogLevel=warn "$KAFKA_DEV/GrantPortal.java" "$KAFKA_DEV" \
            &>"$log" || die_with_log "could not give the portal its ACLs" "$log"
        cp "$KAFKA_DEV/portal-acls.txt" "$KAFKA_APPLIED_ACLS"
    fi

    for node in "${KAFKA_NODES[@]}"; do
        [[ $node == *-1 ]] || continue
        cluster=${node%-1}
        say "Kafka $cluster is ready on ${KAFKA_BOOTSTRAP[$cluster]}"
    done
}

kafka_stop() {
    local node brokers=() controllers=()
    for node in "${KAFKA_NODES[@]}"; do
        if [[ $node == *-1 ]]; then controllers+=("$node"); else brokers+=("$node"); fi
    done
    # A broker can't shut down cleanly once its controller is gone.
    daemon_stop TERM "${brokers[@]}"
    daemon_stop TERM "${controllers[@]}"
}
