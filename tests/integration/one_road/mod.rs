//! Every change takes one road: what was shown is what runs, and the same rules hold by every route.

mod files;
mod lock;
mod losses;
mod previews;
mod routes;
mod shown;
mod truth;
mod words;

use crate::support::{Cluster, Page, Portal, Session, Team, Value, eventually_ok, text};

/// A portal for one cluster with these settings, the team `payments` on it, and its broker.
async fn payments_on(cluster: &str, settings: &str) -> (Portal, Team, Cluster) {
    let portal = Portal::builder().clusters(&[cluster]).cluster_toml(cluster, settings).start().await;
    let payments = portal.team("payments", cluster);
    // Until the first scan has counted the brokers, the same create has another plan.
    payments.scan().await;
    (portal, payments, Cluster::named(cluster))
}

/// Scans until there is drift of this kind that names `name`, and returns its path.
pub async fn drift(team: &Team, kind: &str, name: &str) -> String {
    eventually_ok(&format!("{name} shows drift of the kind {kind}"), async || {
        team.scan().await;
        let rows = team.get("/drift").await.expect(200)["drift"].take();
        let found = list(&rows).iter().find(|row| row["kind"] == kind && row.to_string().contains(name));
        found.map(|row| format!("/drift/{}", row["id"])).ok_or_else(|| rows.to_string())
    })
    .await
}

#[track_caller]
pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is not a list"))
}

/// `?expect=` with a preview's digest.
#[track_caller]
fn expecting(preview: &Value) -> String {
    format!("?expect={}", preview["digest"].as_str().unwrap_or_else(|| panic!("there is no digest in {preview}")))
}

pub async fn topic_now(team: &Team, topic: &str) -> Value {
    team.get(&format!("/topics/{topic}")).await.expect(200)
}

fn request_path(request: &Value) -> String {
    format!("/requests/{}", request["id"])
}

async fn request_state(portal: &Portal, request: &Value) -> String {
    text(&portal.as_admin().get(&request_path(request)).await.expect(200)["state"])
}

pub async fn approve(approver: &Session, request: &Value) -> Page {
    approver.submit(&approver.get(&request_path(request)).await, "Approve", &[]).await
}

/// Moves every expiry into the past, and waits until these grants are gone and the broker has heard.
async fn expire(portal: &Portal, team: &Team, grants: &[&str]) {
    portal.sql("UPDATE grants SET expires_at = now() - interval '1 second' WHERE expires_at IS NOT NULL").await;
    for grant in grants {
        let path = &grant[grant.find("/grants/").unwrap()..];
        crate::support::eventually("the grant has expired", async || team.get(path).await.status == 404).await;
    }
    portal.settle().await;
}
