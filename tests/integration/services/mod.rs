//! Services: launching, changing, promoting and exporting them, and the requests that span environments.

mod files;
mod journey;
mod launch;
mod promotion;
mod requests;

use crate::support::portal::Builder;
use crate::support::{Client, Cluster, Page, Portal, Session, Value, json, stack, text};

pub const ENVIRONMENTS: [(&str, &str); 3] = [("test-int", "dev"), ("test-int", "staging"), ("prod-int", "prod")];
pub const ORDER: &str = r#"{"type": "record", "name": "Order", "fields": [{"name": "id", "type": "string"}]}"#;

pub fn with_registry() -> Builder {
    let registry = format!("schema_registry.url = {:?}", stack::registry());
    Portal::builder().cluster_toml("test-int", &registry).cluster_toml("prod-int", &registry)
}

/// A team's topic in every environment. Returns its name without a suffix.
pub async fn everywhere(portal: &Portal, team: &str, name: &str) -> String {
    for cluster in ["test-int", "prod-int"] {
        let topic = json!({"name": portal.name(name), "partitions": 1});
        portal.as_team(team).on(cluster).post("/topics", topic).await.expect(201);
    }
    portal.name(name)
}

/// The client of one of the `users` in an answer.
fn client_of(user: &Value) -> Client {
    Cluster::named(&text(&user["cluster"])).client(&text(&user["name"]), &text(&user["password"]))
}

async fn request_page(session: &Session, request: &Value) -> Page {
    session.get(&format!("/requests/{}", request["id"])).await
}
