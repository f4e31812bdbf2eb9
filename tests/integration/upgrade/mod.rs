//! What the last release left behind still works: its database, its saved plans and its command line.

mod commands;
mod database;
mod record;

use std::path::PathBuf;

use crate::support::portal::Builder;
use crate::support::{Portal, stack};

/// In the fixtures, this stands where a run has its portal's id.
const FIXTURE_ID: &str = "t000000000";
const CLUSTERS: [&str; 3] = ["test-int", "test-ext", "prod-int"];

/// A build of the release that made the fixtures.
fn released_binary() -> Option<PathBuf> {
    stack::binary_in("TOPICDESK_RELEASED_BINARY")
}

fn fixture_path(name: &str) -> PathBuf {
    stack::root().join("tests/integration/upgrade/fb25df5").join(name)
}

/// A fixture, with the names of one run.
fn fixture(name: &str, portal: &Portal) -> String {
    std::fs::read_to_string(fixture_path(name)).unwrap().replace(FIXTURE_ID, &portal.id)
}

/// The config under which the database was filled.
fn configured() -> Builder {
    let policy = "policy = { ask_admin = true, partitions = { max = 4 } }";
    let reviewers = "approvals = { create = ['payments', 'logistics'], edit = ['logistics'] }";
    Portal::builder().clusters(&CLUSTERS).cluster_toml("test-int", policy).cluster_toml("test-ext", reviewers)
}
