# shellcheck shell=bash
# Starts named servers that outlive the shell, and stops those and no others.

daemon_log() {
    echo "$STATE/logs/$1.log"
}

# Prints what tells a live process from a later one with the same pid: its start time and the
# boot. The state folder's inode is added so that a copied checkout doesn't claim the original's.
process_identity() {
    local stat fields
    { stat=$(<"/proc/$1/stat"); } 2>/dev/null || return
    read -ra fields <<<"${stat##*) }"
    [[ ${fields[0]} != Z ]] || return
    echo "${fields[19]} $(</proc/sys/kernel/random/boot_id) $(stat -c %i "$STATE")"
}

# Prints the pid of a server that is running, and fails otherwise.
daemon_pid() {
    local file=$STATE/run/$1.pid pid identity
    [[ -f $file ]] && read -r pid identity <"$file" || return
    [[ -n $identity && $(process_identity "$pid") == "$identity" ]] && echo "$pid"
}

daemon_is_running() {
    daemon_pid "$1" >/dev/null
}

# Usage: daemon_start NAME COMMAND...
daemon_start() {
    local name=$1 log
    shift
    log=$(daemon_log "$name")
    mkdir -p "$STATE/run" "$STATE/logs"
    # Emptied before the fork, so that nobody reads the last run's "started".
    : >"$log"
    (
        # An inherited pipe or lock would keep the caller waiting for as long as the server lives.
        for path in "/proc/$BASHPID/fd"/*; do
            fd=${path##*/}
            ((fd <= 2)) || exec {fd}>&-
        done
        cd /
        exec setsid "$@"
    ) </dev/null &>>"$log" &
    echo "$! $(process_identity $!)" >"$STATE/run/$name.pid"
    disown $!
}

daemon_signal() {
    local pid
    pid=$(daemon_pid "$2") || return 0
    # The whole group, since a launcher script may be waiting for a child.
    kill "-$1" -- "-$pid" 2>/dev/null || kill "-$1" "$pid" 2>/dev/null || true
}

# Usage: daemon_stop SIGNAL NAME...
daemon_stop() {
    local signal=$1 name deadline=$((SECONDS + 30))
    shift
    for name; do
        daemon_signal "$signal" "$name"
    done
    for name; do
        while daemon_is_running "$name"; do
            ((SECONDS < deadline)) || daemon_signal KILL "$name"
            ((SECONDS < deadline + 10)) || die "could not stop $name. Did another user start it?"
            sleep 0.2
        done
        rm -f "$STATE/run/$name.pid"
    done
}

# Usage: daemon_await NAME CHECK...; returns once the check passes, and exits if the server dies.
daemon_await() {
    local name=$1 deadline=$((SECONDS + 600)) next_report=$((SECONDS + 20))
    shift
    until daemon_is_running "$name" && "$@"; do
        daemon_is_running "$name" || die_with_log "$name stopped" "$(daemon_log "$name")"
        ((SECONDS < deadline)) || die_with_log "$name did not get ready" "$(daemon_log "$name")"
        if ((SECONDS >= next_report)); then
            say "Waiting for $name"
            next_report=$((SECONDS + 20))
        fi
        sleep 0.5
    done
}
