# shellcheck shell=bash
# Keeps downloads outside the checkout, where every clone finds them.

# Usage: cached FOLDER WHAT COMMAND...
# Runs the command to fill $CACHE/FOLDER, unless an earlier run finished doing so.
cached() {
    local folder=$CACHE/$1 what=$2
    shift 2
    mkdir -p "$CACHE"
    (
        flock 8
        [[ ! -d $folder || ! -e $folder.complete ]] || exit 0
        say "Downloading $what (only once)"
        rm -rf "$folder" "$folder.complete"
        "$@" </dev/null &>"$folder.log" || die_with_log "could not download $what" "$folder.log"
        mv "$folder.log" "$folder.complete"
    ) 8>"$folder.lock"
}

maven() {
    MAVEN_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC ${MAVEN_OPTS:-}" \
        mvn --batch-mode --no-transfer-progress --strict-checksums "$@"
}
