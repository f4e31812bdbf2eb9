# shellcheck shell=bash
# Runs commands, and the stack, for no longer than the script that sources this.

JOBS=()
STOP_STACK_AT_EXIT=false

# Starts a command in the background, in a process group that can be stopped whole; sets JOB.
start_job() {
    setsid "$@" </dev/null &
    JOB=$!
    JOBS+=("$JOB")
}

# Waits for a job and returns its status. Unlike a foreground command, this yields to a signal.
finish_job() {
    local status=0 index
    wait "$1" || status=$?
    for index in "${!JOBS[@]}"; do
        [[ ${JOBS[index]} != "$1" ]] || unset 'JOBS[index]'
    done
    return "$status"
}

run_job() {
    start_job "$@"
    finish_job "$JOB"
}

job_is_running() {
    jobs -pr | grep -x "$1" >/dev/null
}

# Starts `scripts/stack up` as a job. A stack that was already running is left running at exit.
start_stack_job() {
    local status=0
    "$ROOT/scripts/stack" status >/dev/null || status=$?
    ((status != 3)) || STOP_STACK_AT_EXIT=true
    start_job "$ROOT/scripts/stack" up
}

stop_everything() {
    # Neither a second Ctrl-C nor a closed terminal may leave servers behind.
    trap '' INT TERM HUP PIPE
    set +e
    local job deadline=$((SECONDS + 30))
    for job in "${JOBS[@]}"; do
        kill -TERM -- "-$job" 2>/dev/null
    done
    for job in "${JOBS[@]}"; do
        while job_is_running "$job"; do
            ((SECONDS < deadline)) || kill -KILL -- "-$job" 2>/dev/null
            sleep 0.2
        done
    done
    if $STOP_STACK_AT_EXIT; then
        say "Stopping the stack"
        "$ROOT/scripts/stack" down
    fi
}

trap stop_everything EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 143' TERM
