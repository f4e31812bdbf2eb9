//! Connectors, on the stack's Connect worker. That signs in as the super user, so only their own logins confine them.

mod confinement;
mod files;
mod gate;
mod lifecycle;
mod outside;
mod pages;
mod setbacks;

use reqwest::Method;

use self::gate::Gate;
use crate::support::api::http;
use crate::support::portal::Builder;
use crate::support::{Cluster, Portal, Reply, Team, Value, eventually, eventually_ok, json, stack};

const STRINGS: &str = "org.apache.kafka.connect.storage.StringConverter";
const ROUTER: &str = "org.apache.kafka.connect.transforms.RegexRouter";

fn with(mut config: Value, more: Value) -> Value {
    config.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    config
}

/// A source that writes each of the words once.
fn words(topic: &str, words: &str) -> Value {
    json!({"connector.class": "samples.Words", "topic": topic, "words": words, "value.converter": STRINGS})
}

/// A sink that prints what it reads.
pub fn log(topics: &str) -> Value {
    json!({"connector.class": "samples.Log", "topics": topics, "key.converter": STRINGS, "value.converter": STRINGS})
}

/// The messages that a sink has printed.
fn printed(connector: &str) -> Vec<String> {
    let (all, start) = (std::fs::read(stack::file("logs/connect.log")).unwrap(), format!("{connector} got "));
    String::from_utf8_lossy(&all).lines().filter_map(|line| line.strip_prefix(&start)).map(String::from).collect()
}

async fn await_printed(connector: &str, message: &str) {
    eventually(&format!("{connector} has printed {message}"), async || {
        printed(connector).iter().any(|own| own == message)
    })
    .await;
}

/// Calls Connect behind the portal's back. `path` is under `/connectors`.
async fn behind(method: Method, path: &str, body: Value) -> Reply {
    eventually_ok("Connect has rebalanced", async || {
        let reply =
            Reply::of(http().request(method.clone(), format!("{}/connectors{path}", stack::connect())).json(&body))
                .await;
        if reply.status == 409 || (reply.status == 500 && reply.text.contains("rebalance")) {
            Err(reply.text)
        } else {
            Ok(reply)
        }
    })
    .await
}

async fn on_connect(connector: &str) -> Option<Value> {
    Some(behind(Method::GET, &format!("/{connector}/config"), json!({})).await)
        .filter(|reply| reply.status != 404)
        .map(|reply| reply.expect(200))
}

struct Scene {
    portal: Portal,
    payments: Team,
    logistics: Team,
    admin: Team,
    broker: Cluster,
    gate: Gate,
}

impl Scene {
    async fn start() -> Self {
        Self::with("", |portal| portal).await
    }

    /// `connect` goes into the Connect cluster's table.
    async fn with(connect: &str, build: impl FnOnce(Builder) -> Builder) -> Self {
        let gate = Gate::open();
        let table = format!("url = {:?}\nrestart_after = \"1 second\"\n{connect}", gate.origin);
        let portal = build(Portal::builder().clusters(&["test-int"]).connect(&table).quick_scans()).start().await;
        let [payments, logistics] = ["payments", "logistics"].map(|team| portal.team(team, "test-int"));
        Self { admin: portal.admin("test-int"), broker: Cluster::named("test-int"), portal, payments, logistics, gate }
    }

    /// Asks for a connector of the team payments.
    async fn ask(&self, name: &str, config: Value) -> Reply {
        self.payments.post("/connectors", json!({"name": self.portal.name(name), "config": config})).await
    }

    /// Returns its name and its path, once it is on Connect.
    async fn create(&self, name: &str, config: Value) -> (String, String) {
        let reply = self.ask(name, config).await;
        reply.expect(201);
        (self.portal.name(name), format!("/connectors/{}", self.portal.name(name)))
    }

    async fn until(&self, path: &str, state: &str) -> Value {
        self.payments.get_until(path, |one| one["state"] == state && one["changing"] == false).await
    }

    /// Gives the team payments a prefix.
    async fn namespace(&self, prefix: &str) -> String {
        self.admin
            .post("/namespaces", json!({"prefix": self.portal.name(prefix), "team": "payments"}))
            .await
            .expect(201);
        self.portal.name(prefix)
    }

    async fn messages(&self, topic: &str) -> Vec<String> {
        self.broker.super_client().consume(topic, &self.portal.name("peek")).await
    }

    async fn await_messages(&self, topic: &str, expected: &[&str]) {
        eventually_ok(&format!("{topic} holds {expected:?}"), async || {
            let held = self.messages(topic).await;
            if held == expected { Ok(()) } else { Err(held) }
        })
        .await;
    }

    async fn approve(&self, account: &str, request: &Value) {
        let session = self.portal.sign_in(account).await;
        let csrf = session.get("/account").await.attribute("input[name=csrf]", "value");
        session.post(&format!("/requests/{}/approve", request["id"]), &[("csrf", &csrf)]).await;
        assert_eq!(
            self.portal.as_admin().get(&format!("/requests/{}", request["id"])).await.expect(200)["state"],
            "approved"
        );
        self.portal.settle().await;
    }

    /// Neither a row of the database nor the log holds it.
    async fn assert_not_kept(&self, secret: &str) {
        let holding = format!(
            "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'
             AND strpos(query_to_xml(format('SELECT t::text FROM %I t', tablename), false, false, '')::text, '{secret}') > 0"
        );
        assert_eq!(self.portal.count(&holding).await, 0, "a table holds {secret}");
        assert!(!self.portal.log().contains(secret));
    }
}
