# shellcheck shell=bash
# Finds the system packages that are missing, and installs them in one go.

MISSING_PACKAGES=()

# Usage: need PACKAGE CHECK...; the package is missing if the check fails.
need() {
    local package=$1
    shift
    "$@" &>/dev/null || MISSING_PACKAGES+=("$package")
}

# Debian keeps the server's programs off the PATH.
postgres_bin_dir() {
    local initdb
    initdb=$(compgen -G '/usr/lib/postgresql/*/bin/initdb' | sort -V | tail -n 1) ||
        initdb=$(command -v initdb) || return
    dirname "$(readlink -f "$initdb")"
}

has_jdk() {
    [[ $(java --list-modules) =~ jdk\.compiler@([0-9]+) ]] && ((BASH_REMATCH[1] >= 17))
}

jdk_package() {
    # The default JDK is too old on Ubuntu 22.04, and newer releases no longer have 17.
    if grep -qsx 'VERSION_CODENAME=jammy' /etc/os-release; then
        echo openjdk-17-jdk-headless
    else
        echo default-jdk-headless
    fi
}

need_stack_packages() {
    need curl has curl
    need "$(jdk_package)" has_jdk
    need maven has mvn
    need postgresql postgres_bin_dir
}

# librdkafka is compiled from source, against OpenSSL and zlib.
need_build_packages() {
    local tool
    for tool in gcc g++ make perl pkg-config; do
        need "$tool" has "$tool"
    done
    need libssl-dev pkg-config --exists openssl
    need zlib1g-dev pkg-config --exists zlib
}

need_test_packages() {
    need chromium has chromium
    need chromium-driver has chromedriver
    need npm has npm
    need openssl has openssl
    need prometheus has promtool
    need pgbouncer test -x /usr/sbin/pgbouncer
}

install_missing_packages() {
    ((${#MISSING_PACKAGES[@]} > 0)) || return 0
    local packages=${MISSING_PACKAGES[*]} as_root=()

    has apt-get || die "install your system's equivalent of these Debian packages:" "$packages"
    if ((EUID != 0)); then
        sudo -n true 2>/dev/null ||
            die "some packages are missing. Install them, then try again:" \
                "sudo apt-get update && sudo apt-get install -y --no-install-recommends $packages"
        as_root=(sudo -n)
    fi

    say "Installing $packages"
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive
        apt-get -qq -o DPkg::Lock::Timeout=300)
    # One unreachable source fails the update, yet the install may not need that source.
    "${apt[@]}" update </dev/null || true
    "${apt[@]}" install -y --no-install-recommends "${MISSING_PACKAGES[@]}" </dev/null >/dev/null ||
        die "could not install $packages"
    MISSING_PACKAGES=()
}
