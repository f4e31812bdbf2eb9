# shellcheck shell=bash
# The stack's Postgres.

readonly POSTGRES_PORT=15432
readonly POSTGRES_DIR=$STATE/postgres

# Sets POSTGRES_RUN to a prefix that runs a server program with PGDATA set to the given folder.
postgres_prepare() {
    POSTGRES_RUN=(env "PGDATA=$1")
    ((EUID == 0)) || return 0

    # Postgres refuses to run as root, and another user may be unable to enter the folders above
    # the checkout. A descriptor that root opened leads to the data without passing through them.
    local user=postgres
    id "$user" &>/dev/null || user=nobody
    chown -R "$user:" "$1"
    # shellcheck disable=SC2016 # expanded by the inner shell
    POSTGRES_RUN=(bash -c 'cd / && exec "$@" 7<"$0"' "$1"
        setpriv --reuid="$user" --regid="$(id -g "$user")" --clear-groups
        env PGDATA=/proc/self/fd/7)
}

postgres_initialize() {
    # Made under another name, so that an interrupted run leaves nothing that looks finished.
    local draft=$POSTGRES_DIR.new log=$STATE/logs/initdb.log
    rm -rf "$draft"
    mkdir -p "$draft" "$STATE/logs"
    postgres_prepare "$draft"
    "${POSTGRES_RUN[@]}" "$(postgres_bin_dir)/initdb" --username=postgres --auth=trust \
        --encoding=UTF8 --locale=C.UTF-8 --no-sync &>"$log" || die_with_log "initdb failed" "$log"
    mv "$draft" "$POSTGRES_DIR"
}

postgres_start() {
    [[ -d $POSTGRES_DIR ]] || postgres_initialize
    postgres_prepare "$POSTGRES_DIR"
    # The port is free, so this lock is stale, though its pid may by now be another process's.
    rm -f "$POSTGRES_DIR/postmaster.pid"
    # Without fsync, since every test creates a database.
    daemon_start postgres "${POSTGRES_RUN[@]}" "$(postgres_bin_dir)/postgres" \
        -h 127.0.0.1 -p "$POSTGRES_PORT" -k '' -c max_connections=400 -c fsync=off \
        -c wal_level=logical -c max_slot_wal_keep_size=256MB -c max_replication_slots=30
}

postgres_sql() {
    "$(postgres_bin_dir)/psql" --no-psqlrc --quiet --set=ON_ERROR_STOP=1 \
        "postgres://postgres@127.0.0.1:$POSTGRES_PORT/postgres?sslmode=disable"
}

postgres_await() {
    daemon_await postgres "$(postgres_bin_dir)/pg_isready" -q -h 127.0.0.1 -p "$POSTGRES_PORT" -U postgres
    postgres_sql <<'SQL'
SELECT format('CREATE DATABASE %I', name)
FROM unnest(ARRAY['topicdesk', 'topicdesk_demo']) AS name
WHERE name NOT IN (SELECT datname FROM pg_database) \gexec
SQL
    say "Postgres is ready on 127.0.0.1:$POSTGRES_PORT"
}

postgres_stop() {
    # On TERM it would wait for every client to leave.
    daemon_stop INT postgres
}
