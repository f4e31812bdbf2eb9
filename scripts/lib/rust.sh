# shellcheck shell=bash
# Checks the Rust toolchain. Source it before changing folder.

# rustup's folder joins the PATH only at the next login.
has cargo || PATH=${CARGO_HOME:-$HOME/.cargo}/bin:$PATH

# Cargo would take a relative folder as relative to the checkout, not to the caller.
if [[ ${CARGO_TARGET_DIR:-/} != /* ]]; then
    export CARGO_TARGET_DIR=$PWD/$CARGO_TARGET_DIR
fi

require_cargo() {
    local wanted found remedy
    wanted=$(sed -n 's/^rust-version *= *"\(.*\)"/\1/p' "$ROOT/Cargo.toml")
    remedy=("rustup toolchain install $wanted && rustup default $wanted")
    has rustup || remedy=("Install rustup as https://rustup.rs describes, then:" "${remedy[@]}")

    found=$(cargo --version 2>/dev/null | cut -d ' ' -f 2) ||
        die "Rust $wanted or later is needed, and there is no working cargo." "${remedy[@]}"
    printf '%s\n' "$wanted" "$found" | sort --version-sort --check=quiet ||
        die "Rust $wanted or later is needed, and cargo is $found." "${remedy[@]}"
}
