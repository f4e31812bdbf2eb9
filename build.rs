//! Rebuilds when a file that the binary embeds is added.

fn main() {
    println!("cargo::rerun-if-changed=static");
}
