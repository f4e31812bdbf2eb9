# shellcheck shell=bash
# axe-core, which the tests run on every page.

readonly AXE_VERSION=4.14.1
readonly AXE_DIR=$CACHE/axe-core-$AXE_VERSION

axe_download() {
    mkdir "$AXE_DIR" && cd "$AXE_DIR" && npm pack "axe-core@$AXE_VERSION" &&
        tar --extract --file "axe-core-$AXE_VERSION.tgz" --strip-components 1 package/axe.min.js
}

axe_install() {
    cached "${AXE_DIR##*/}" "axe-core" axe_download
    ln -sfn "$AXE_DIR" "$STATE/axe"
}
