//! Rebuilds when a migration is added or the query data changes, which the macros that read them can't ask for.

fn main() {
    println!("cargo::rerun-if-changed=../../migrations");
    println!("cargo::rerun-if-changed=../../.sqlx");
}
