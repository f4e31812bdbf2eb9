//! Each write has a preview, and runs only while the preview's digest holds.

use model::acl::{Operation, Resource};
use reqwest::Method;

use super::{drift, list};
use crate::support::api::http;
use crate::support::{Api, Cluster, Portal, Reply, Value, allow, json, stack, text};

const CLUSTERS: [&str; 2] = ["test-int", "prod-ext"];

/// Gathers what is wrong with each pair, so that one run names it all.
struct Pairs<'a> {
    portal: &'a Portal,
    brokers: [Cluster; 2],
    /// The digest of the pair before: a true one, of another plan.
    other_digest: String,
    faults: Vec<String>,
}

/// Calls `METHOD /path` with one more query parameter.
async fn call(api: &Api, route: &str, parameter: &str, body: &Value) -> Reply {
    let (method, path) = route.split_once(' ').unwrap();
    let joint = ["?", "&"][usize::from(path.contains('?'))];
    let path = if parameter.is_empty() { path.into() } else { format!("{path}{joint}{parameter}") };
    let request = api.request(Method::from_bytes(method.as_bytes()).unwrap(), &path);
    Reply::of(if body.is_null() { request } else { request.json(body) }).await
}

/// The digest of an answer that has all the fields of a preview.
fn digest_of(preview: &Value) -> Option<String> {
    let is_effect = |effect: &Value| {
        ["access", "data", "final"].iter().any(|kind| effect["kind"] == *kind)
            && effect["text"].as_str().is_some_and(|text| !text.is_empty())
    };
    let is_whole = preview["plan"].as_array()?.iter().all(|line| line["text"].is_string())
        && preview["needs"].is_array()
        && preview["gains"].as_array()?.iter().chain(preview["losses"].as_array()?).all(is_effect);
    preview["digest"].as_str().filter(|digest| is_whole && !digest.is_empty()).map(String::from)
}

impl Pairs<'_> {
    /// What the brokers, the registry and the portal hold. A password or an offset shows by its audit row.
    async fn state(&self) -> Vec<String> {
        let (id, admin, mut state) = (&self.portal.id, self.portal.as_admin(), Vec::new());
        self.portal.settle().await;
        for (cluster, broker) in CLUSTERS.iter().zip(&self.brokers) {
            let topics = broker.kafka.topics(&Vec::from_iter(broker.topics_with(id).await)).await.unwrap().live;
            state.extend(topics.iter().map(|(name, live)| format!("{name} {:?} {:?}", live.id, live.spec())));
            state.extend(broker.acls_with(id).await.iter().map(ToString::to_string));
            let users = broker.kafka.scram_users(None).await.unwrap().into_iter();
            let quotas = broker.kafka.quotas().await.unwrap().into_iter().map(|quota| format!("{quota:?}"));
            state.extend(users.chain(quotas).filter(|line| line.contains(id)));
            state.push(admin.on(cluster).get("/export").await.expect(200).to_string());
        }
        let subjects = http().get(format!("{}/subjects", stack::registry())).send().await.unwrap();
        state.extend(subjects.json::<Vec<String>>().await.unwrap().into_iter().filter(|name| name.contains(id)));
        state.push(admin.get("/requests").await.expect(200).to_string());
        let audit = admin.get("/audit?limit=1000").await.expect(200);
        let done = list(&audit["rows"]).iter().filter(|row| row["outcome"] != "refused");
        state.extend(done.map(|row| format!("audit row {} {}", row["id"], row["action"])));
        state
    }

    async fn note_changes(&mut self, before: &[String], by: &str) {
        let after = self.state().await;
        let only_in = |a: &[String], b: &[String]| Vec::from_iter(a.iter().filter(|l| !b.contains(l)).cloned());
        let (gone, new) = (only_in(before, &after), only_in(&after, before));
        if !gone.is_empty() || !new.is_empty() {
            self.faults.push(format!("{by} changed something: {gone:?} became {new:?}"));
        }
    }

    fn note(&mut self, reply: &Reply, wanted: &str) {
        let said: String = reply.text.chars().take(300).collect();
        self.faults.push(format!("{} should answer {wanted}, but answered {} {said}", reply.request, reply.status));
    }

    /// Tries one pair, and returns the body of the write. The write is done even if the pair is at fault, since
    /// later pairs build on it.
    async fn check(&mut self, api: &Api, preview: &str, write: &str, body: Value, status: u16) -> Value {
        let before = self.state().await;
        let preview_body = if preview.starts_with("GET") { &Value::Null } else { &body };
        let shown = call(api, preview, "", preview_body).await;
        let digest = match preview {
            "POST /plan" => shown.json["digest"].as_str().map(String::from),
            _ => digest_of(&shown.json),
        };
        let Some(digest) = digest.filter(|_| shown.status == 200) else {
            self.note(&shown, "200 with plan, needs, digest, gains and losses");
            return call(api, write, "", &body).await.expect(status);
        };
        let misspelt = call(api, preview, "dry_run=true", preview_body).await;
        if misspelt.status != 422 || !misspelt.text.contains("dry_run") {
            self.note(&misspelt, "422 with dry_run");
        }
        self.note_changes(&before, preview).await;

        let other = format!("expect={}", std::mem::replace(&mut self.other_digest, digest.clone()));
        for (parameter, refusal, words) in [(&*other, 409, ""), ("expect=", 409, ""), ("dry_run=true", 422, "dry_run")]
        {
            let reply = call(api, write, parameter, &body).await;
            if reply.status != refusal || !reply.text.contains(words) {
                self.note(&reply, &format!("{refusal} {words}"));
            }
            if reply.status == status {
                return reply.json;
            }
        }
        self.note_changes(&before, &format!("a refused {write}")).await;

        let reply = call(api, write, &format!("expect={digest}"), &body).await;
        if reply.status == status {
            return reply.json;
        }
        self.note(&reply, &status.to_string());
        call(api, write, "", &body).await.expect(status)
    }

    /// A POST whose preview has its name and `-preview`.
    async fn post(&mut self, api: &Api, path: &str, body: Value, status: u16) -> Value {
        self.check(api, &format!("POST {path}-preview"), &format!("POST {path}"), body, status).await
    }

    async fn put(&mut self, api: &Api, path: &str, body: Value) {
        self.check(api, &format!("POST {path}-preview"), &format!("PUT {path}"), body, 200).await;
    }

    async fn delete(&mut self, api: &Api, path: &str, preview: &str) {
        self.check(api, &format!("GET {path}/{preview}"), &format!("DELETE {path}"), Value::Null, 204).await;
    }
}

/// A failure in the middle still shows the faults that were found before it.
impl Drop for Pairs<'_> {
    fn drop(&mut self) {
        let faults = self.faults.join("\n");
        if std::thread::panicking() {
            eprintln!("{faults}");
        } else {
            assert!(faults.is_empty(), "{} faults:\n{faults}", self.faults.len());
        }
    }
}

#[tokio::test]
async fn every_write_has_a_preview_that_changes_nothing_and_runs_only_with_its_digest() {
    let registry = format!("schema_registry.url = {:?}", stack::registry());
    let portal = Portal::builder().clusters(&CLUSTERS).cluster_toml("test-int", &registry).connect("").start().await;
    let (team, logistics) = (portal.team("payments", "test-int"), portal.team("logistics", "test-int"));
    let (admin, broker, none) = (portal.admin("test-int"), Cluster::named("test-int"), || Value::Null);
    let brokers = CLUSTERS.map(Cluster::named);
    let mut pairs = Pairs { portal: &portal, brokers, other_digest: "0".repeat(64), faults: Vec::new() };
    let [topic, app, stray, claimed, old] = ["orders-dev", "app", "stray", "claimed", "old"].map(|n| portal.name(n));
    let (t, u) = (format!("/topics/{topic}"), format!("/users/{app}"));

    for cluster in CLUSTERS {
        portal.admin(cluster).scan().await;
    }

    // Topics.
    pairs.post(&team, "/topics", json!({"name": topic, "environments": ["dev"], "partitions": 1}), 201).await;
    let edit = json!({"configs": {"retention.ms": "1 day"}});
    pairs.check(&team, &format!("POST {t}/edit-preview"), &format!("PATCH {t}"), edit, 200).await;
    pairs.post(&team, &format!("{t}/promote"), json!({"cluster": "test-int", "environment": "staging"}), 200).await;
    let offer = json!({"team": "logistics", "reason": "Yours."});
    pairs.post(&team, &format!("/topics/{}/transfer", portal.name("orders-staging")), offer, 202).await;

    // Users.
    pairs.post(&team, "/users", json!({"name": app}), 201).await;
    pairs.post(&team, &format!("{u}/reset"), none(), 200).await;
    pairs.put(&team, &format!("{u}/quota"), json!({"request_percentage": 50})).await;
    broker.create_user(&old).await;
    pairs.post(&admin, "/principals", json!({"name": old, "team": "payments"}), 201).await;
    pairs.post(&admin, &format!("/users/{old}/hand-over"), none(), 204).await;

    // Grants. An expiry that is a span from now doesn't move the digest.
    pairs.post(&team, &format!("{t}/grants"), json!({"principal": app, "role": "consumer"}), 201).await;
    let loan = json!({"principal": app, "role": "producer", "expires": "30 days"});
    let loan = pairs.post(&team, &format!("{t}/grants"), loan, 201).await;
    pairs.delete(&team, &format!("{t}/grants/{}", text(&loan["id"])), "revoke-preview").await;
    let streams = json!({"kind": "streams", "application_id": portal.name("count"), "inputs": [topic]});
    let streams = json!({"principal": app, "grant": streams});
    let streams = pairs.check(&team, "POST /grant-preview", "POST /grants", streams, 201).await;
    pairs.delete(&team, &format!("/grants/{}", text(&streams["id"])), "revoke-preview").await;
    let companions = pairs.post(&team, &format!("{t}/companions"), json!({"principal": app}), 201).await;
    let access = json!({"principal": logistics.user("guest").await.name, "role": "consumer", "reason": "To ship."});
    pairs
        .check(&logistics, &format!("POST {t}/grants-preview"), &format!("POST {t}/access-requests"), access, 202)
        .await;

    // Credentials and offsets.
    let second = team.user_from(&pairs.post(&team, &format!("{u}/credentials"), none(), 201).await);
    pairs.delete(&team, &format!("{u}/credentials/{app}"), "delete-preview").await;
    broker.super_client().produce(&topic, &["one", "two"]).await;
    pairs.post(&team, &format!("{t}/offsets"), json!({"group": app, "to": "latest"}), 200).await;
    assert_eq!(second.consume(&topic, &app).await, [""; 0]);

    // Messages and groups.
    let (g, dead) = (
        format!("/groups/{app}"),
        list(&companions["topics"]).iter().map(|one| text(&one["name"])).find(|name| name.contains("dlq")).unwrap(),
    );
    pairs.post(&team, &format!("{t}/messages"), json!({"value": "three", "partition": 0}), 201).await;
    pairs.post(&team, &format!("{g}/park"), json!({"topic": topic, "partition": 0}), 204).await;
    let letters = json!({"messages": [{"partition": 0, "offset": 0}]});
    pairs.post(&team, &format!("/topics/{dead}/replay"), letters, 204).await;
    pairs.post(&logistics, &format!("{t}/passes"), json!({"reason": "To look.", "expires": "1 hour"}), 202).await;
    pairs.delete(&team, &g, "delete-preview").await;

    // Subjects.
    let s = format!("{t}/subjects/{topic}-value");
    pairs.post(&team, &format!("{s}/versions"), json!({"schema": "\"string\""}), 201).await;
    pairs.put(&team, &format!("{s}/compatibility"), json!({"compatibility": "full"})).await;
    pairs.delete(&team, &s, "delete-preview").await;

    // What other tools have done.
    for name in [&stray, &claimed] {
        broker.create_topic(name).await;
    }
    let assign = |name: &str| json!({"team": "payments", "select": {"topics": [name]}, "reason": "Ours."});
    pairs.check(&admin, "POST /adoption-preview", "POST /adoptions", assign(&stray), 200).await;
    pairs.check(&team, "POST /adoption-preview", "POST /claims", assign(&claimed), 202).await;
    broker.set_config(&topic, "retention.ms", "-1").await;
    pairs.post(&team, &format!("{}/restore", drift(&team, "config", &topic).await), none(), 204).await;
    broker.add_acls(&[allow(&format!("User:{old}"), Operation::Write, Resource::Topic, &topic)]).await;
    pairs.post(&team, &format!("{}/accept", drift(&team, "foreign_acl", &old).await), none(), 204).await;
    broker.delete_topic(&stray).await;
    pairs.post(&admin, "/rebuild", none(), 200).await;

    // Services.
    let (api, service) = (portal.as_team("payments"), format!("/services/{}", portal.name("shop")));
    pairs
        .post(
            &api,
            "/services",
            json!({"name": portal.name("shop"), "environments": ["dev"], "produces": [portal.name("sales")]}),
            201,
        )
        .await;
    pairs
        .check(
            &api,
            &format!("POST {service}/edit-preview"),
            &format!("PATCH {service}"),
            json!({"style": "retrying"}),
            200,
        )
        .await;
    pairs.post(&api, &format!("{service}/promote"), json!({"from": "dev", "to": "staging"}), 200).await;
    pairs.delete(&api, &service, "delete-preview").await;
    let member = json!({"cluster": "test-int", "environment": "dev", "name": portal.name("shop-dev")});
    pairs.post(&api, &format!("{service}/users"), json!({"users": [member]}), 200).await;
    pairs
        .post(
            &api,
            "/access-requests",
            json!({"topic": topic, "role": "consumer", "users": [member], "expires": "1 day"}),
            204,
        )
        .await;
    let grants = api.get(&service).await.expect(200)["environments"][0]["grants"].clone();
    let expiring = list(&grants).iter().find(|grant| grant["expires_at"].is_string()).unwrap();
    pairs
        .post(&team, &format!("/grants/{}/extend", expiring["id"].as_str().unwrap()), json!({"expires": "9 days"}), 200)
        .await;
    broker.create_topic(&portal.name("legacy")).await;
    pairs
        .post(
            &admin,
            "/onboarding",
            json!({"rows": [{"kind": "topic", "name": portal.name("legacy"), "team": "archive"}]}),
            200,
        )
        .await;

    // Connectors.
    let (sink, config) = (portal.name("sink-dev"), crate::connectors::log(&topic));
    let (c, mut edited) = (format!("/connectors/{sink}"), config.clone());
    edited["pin"] = "1234".into();
    pairs.post(&team, "/connectors", json!({"name": sink, "config": config, "state": "stopped"}), 201).await;
    pairs.check(&team, &format!("POST {c}/edit-preview"), &format!("PUT {c}"), json!({"config": edited}), 200).await;
    pairs.put(&team, &format!("{c}/state"), json!({"state": "paused"})).await;
    pairs.post(&team, &format!("{c}/restart"), none(), 200).await;
    pairs
        .post(&team, &format!("{c}/promote"), json!({"to": "staging", "config": {"pin": null, "topics": topic}}), 200)
        .await;
    for name in [sink, portal.name("sink-staging")] {
        pairs.delete(&team, &format!("/connectors/{name}"), "delete-preview").await;
    }

    // Retirement, blocks and transfers.
    let (retiring, reader) = (team.topic("retiring").await, logistics.user("reader").await);
    team.grant(&retiring, &reader, "consumer").await;
    let (d, r) = (format!("/topics/{retiring}/deprecation"), format!("/users/{}", reader.name));
    pairs.put(&team, &d, json!({"reason": "Replaced.", "retire_at": "2090-01-01", "successor": topic})).await;
    pairs.put(&team, &format!("{d}/shut-out"), json!({"starts_at": "2089-01-01", "lasts": "1 hour"})).await;
    let more = pairs
        .post(&logistics, &format!("{d}/extend"), json!({"retire_at": "2091-01-01", "reason": "Slow."}), 202)
        .await;
    let heir = pairs.post(&logistics, &format!("{d}/successor"), json!({"user": reader.name}), 202).await;
    // Or a scan would close them in the middle of another pair.
    for request in [more, heir] {
        portal.as_team("logistics").post(&format!("/requests/{}/withdraw", request["id"]), json!({})).await.expect(200);
    }
    pairs.post(&logistics, &format!("{r}/leak"), none(), 201).await;
    pairs.post(&logistics, &format!("{r}/block"), none(), 200).await;
    let handover = json!({"to": "payments", "cluster": "test-int", "users": [reader.name]});
    pairs.post(&portal.as_admin(), "/teams/logistics/transfer", handover, 204).await;
    for path in [format!("{r}/block"), format!("{d}/shut-out"), d] {
        pairs.check(&team, &format!("GET {path}/delete-preview"), &format!("DELETE {path}"), none(), 200).await;
    }

    // Files, and deletes.
    let run = json!({"declaration": {"source": {"name": "files"}, "topics": {portal.name("declared"): {}}}});
    pairs.check(&team, "POST /plan", "POST /apply", run, 200).await;
    pairs.delete(&team, &u, "delete-preview").await;
    pairs.delete(&team, &t, "delete-preview").await;

    // Production.
    let (team, admin) = (portal.team("payments", "prod-ext"), portal.admin("prod-ext"));
    let t = format!("/topics/{}", team.topic("ledger").await);
    pairs.delete(&admin, &t, "delete-preview").await;
    pairs.post(&team, &format!("{t}/restore"), none(), 204).await;
    // Its own retention returns a little later.
    Cluster::named("prod-ext").topic_until(&t["/topics/".len()..], |spec| spec.configs.is_empty()).await;
    let (preview, write) = (format!("GET {t}/delete-preview"), format!("DELETE {t}"));
    pairs
        .check(&admin, &format!("{preview}?immediately=true"), &format!("{write}?immediately=true"), none(), 204)
        .await;
    let t = format!("/topics/{}", team.topic("journal").await);
    let (preview, write) = (format!("GET {t}/delete-preview"), format!("POST {t}/delete-requests"));
    pairs.check(&team, &preview, &write, json!({"reason": "Unused."}), 202).await;
}
