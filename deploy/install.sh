#!/bin/sh
# Downloads a release's binary, checks it, and puts it into a folder.
#
# Usage: install.sh RELEASE_URL FOLDER [SHA256]
# Without the tarball's SHA256, the release's own list is trusted.
set -eu

release=${1%/} folder=$2 pinned=${3:-}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
fetch() {
    curl --fail --silent --show-error --location --retry 3 --output "$work/$1" "$release/$1"
}

fetch SHA256SUMS
line=$(grep "  topicdesk-[0-9A-Za-z.+-]*-linux-$(uname -m)\.tar\.gz\$" "$work/SHA256SUMS") || {
    echo "error: this release has no binary for Linux on $(uname -m)" >&2
    exit 1
}
file=${line#*  }
fetch "$file"
echo "${pinned:-${line%% *}}  $work/$file" | sha256sum --check --quiet
mkdir -p "$folder"
tar -xzf "$work/$file" -C "$folder" --strip-components=1 "${file%.tar.gz}/topicdesk"
