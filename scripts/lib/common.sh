# shellcheck shell=bash
# Where things are and how to report; every script sources this first.

ROOT=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
STATE=$ROOT/.stack
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/topicdesk
# shellcheck disable=SC2034 # used by the files that source this one
readonly ROOT STATE CACHE

say() {
    printf '[%3ds] %s\n' "$SECONDS" "$*" >&2
}

# Prints an error, with any further arguments as indented lines, and exits.
die() {
    printf 'error: %s\n' "$1" >&2
    shift
    (($# == 0)) || printf '  %s\n' "$@" >&2
    exit 1
}

# Usage: die_with_log MESSAGE LOG_FILE
die_with_log() {
    local lines
    mapfile -t lines < <(tail -n 20 "$2")
    die "$1. The end of $2:" "${lines[@]}"
}

has() {
    command -v "$1" >/dev/null
}

port_is_open() {
    (: <>"/dev/tcp/127.0.0.1/$1") 2>/dev/null
}

# Usage: require_free_port PORT WHO_NEEDS_IT
require_free_port() {
    if port_is_open "$1"; then
        die "port $1 on 127.0.0.1 is needed for $2, but something else holds it." \
            "Another checkout's stack or the Compose demo may be running. To see what it is:" \
            "ss -ltnp 'sport = :$1'"
    fi
}

url_answers() {
    curl --silent --fail --noproxy '*' --max-time 5 --output /dev/null "$1"
}

[[ $OSTYPE == linux* ]] || die "these scripts need Linux. Elsewhere, run: docker compose up --build"
