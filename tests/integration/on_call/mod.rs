//! What someone on call does: reading messages, seeing who is stuck, and getting past a bad message.

mod access;
mod commands;
mod consumer;
mod formats;
mod groups;
mod journey;
mod limits;
mod masks;
mod paging;
mod recovery;
mod sending;
mod serializers;

use crate::one_road::list;
use crate::support::{Api, Client, Cluster, Portal, Team, Value, stack, text};

/// A portal for one cluster, the team `payments` on it, and the broker's super user.
struct Desk {
    portal: Portal,
    team: Team,
    broker: Cluster,
    client: Client,
}

impl Desk {
    async fn on(cluster: &str, settings: &str) -> Self {
        let settings = format!("schema_registry.url = {:?}\n{settings}", stack::registry());
        let portal = Portal::builder().clusters(&[cluster]).cluster_toml(cluster, &settings).start().await;
        let (team, broker) = (portal.team("payments", cluster), Cluster::named(cluster));
        team.scan().await;
        Self { portal, team, client: broker.super_client(), broker }
    }

    /// The group's commits in a topic, by partition, as the broker has them.
    async fn commits(&self, group: &str, topic: &str) -> Vec<(i32, i64)> {
        let mut all = self.broker.kafka.committed(group).await.unwrap();
        all.sort_by_key(|one| one.partition);
        all.iter().filter(|one| one.topic == topic).map(|one| (one.partition, one.offset)).collect()
    }
}

fn query(pairs: &[(&str, &str)]) -> String {
    url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

/// Follows the cursors to the end.
async fn browse(api: &Api, topic: &str, pairs: &[(&str, &str)]) -> Vec<Value> {
    let (mut all, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(at) = cursor {
        let page = api.get(&format!("/topics/{topic}/messages?cursor={at}&{}", query(pairs))).await.expect(200);
        all.extend_from_slice(list(&page["messages"]));
        cursor = page["next_cursor"].as_str().map(String::from);
    }
    all
}

fn values(messages: &[Value]) -> Vec<String> {
    messages.iter().map(|message| text(&message["value"]["text"])).collect()
}

/// The details of the rows with this action that are done, the oldest first, each after its actor.
async fn audited(portal: &Portal, action: &str) -> Vec<String> {
    let sql =
        "SELECT actor || ': ' || coalesce(detail, '') FROM audit WHERE action = $1 AND outcome = 'done' ORDER BY id";
    sqlx::query_scalar(sql).bind(action).fetch_all(&mut portal.database().await).await.unwrap()
}

/// Asserts that no table and no line of the log holds any of these.
async fn assert_nowhere(portal: &Portal, secrets: &[&str]) {
    let sql =
        "SELECT string_agg(query_to_xml(format('SELECT t::text FROM %I t', tablename), true, false, '')::text, '')
        FROM pg_tables WHERE schemaname = 'public'";
    let stored: String = sqlx::query_scalar(sql).fetch_one(&mut portal.database().await).await.unwrap();
    assert!(stored.contains(&portal.id), "the tables were not read");
    for secret in secrets {
        assert!(!stored.contains(secret), "Postgres holds {secret}");
        assert!(!portal.log().contains(secret), "the log holds {secret}");
    }
}
