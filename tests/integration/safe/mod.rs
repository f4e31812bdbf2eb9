//! Defaults that lose and leak nothing, pages that are true, and a portal that stays up.

mod clusters;
mod database;
mod groups;
mod names;
mod pages;
mod passwords;
mod repeats;
mod secrets;
mod server;
mod topics;

use crate::support::*;

/// A portal with one cluster, `lab`, on a broker of its own. It has scanned once.
async fn lab(broker: &ScratchBroker, settings: &str) -> Portal {
    let portal = Portal::builder().clusters(&[]).scratch("lab", broker).cluster_toml("lab", settings).start().await;
    portal.admin("lab").get_until("", |cluster| cluster["up"] == true).await;
    portal
}

async fn on_test_int() -> Portal {
    Portal::builder().clusters(&["test-int"]).start().await
}
