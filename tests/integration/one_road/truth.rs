//! A plan's gains and losses are what the broker then allows and refuses.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use model::acl::{Operation, Pattern, Permission, Resource, Rule};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use reqwest::Method;

use super::{list, payments_on};
use crate::support::team::User;
use crate::support::{Reply, Team, Value, json, text};

const CHANGES: usize = 30;

/// A user's name, `read` or `write to`, and a topic.
type Right = (String, &'static str, String);

/// Each right, and whether a real client is let in. Each reads in a group of its own, so that none waits for another.
async fn rights(users: &[User], topics: &[String], round: usize) -> BTreeMap<Right, bool> {
    let pairs = users.iter().flat_map(|user| topics.iter().map(move |topic| (user, topic)));
    let asked = pairs.map(async |(user, topic)| {
        let group = format!("{}-{round}-{topic}", user.name);
        let (writes, reads) = tokio::join!(user.can_produce(topic), user.can_consume(topic, &group));
        [("write to", writes), ("read", reads)].map(|(verb, may)| ((user.name.clone(), verb, topic.clone()), may))
    });
    join_all(asked).await.into_iter().flatten().collect()
}

/// Whether one of a preview's sentences is about this right, as a person would read it.
fn names(effects: &Value, can: &str, (user, verb, topic): &Right) -> bool {
    let has = |name: &str| name.strip_suffix('*').map_or(name == topic, |prefix| topic.starts_with(prefix));
    list(effects).iter().map(|effect| text(&effect["text"])).any(|sentence| {
        let Some(rest) = sentence.strip_prefix(&format!("{user} {can} {verb} ")) else { return false };
        let rest = rest.strip_suffix('.').unwrap();
        let (place, exceptions) = rest.split_once(", apart from ").unwrap_or((rest, ""));
        let by_prefix = place.strip_prefix("topics that start with ").is_some_and(|prefix| topic.starts_with(prefix));
        (by_prefix || place == format!("the topic {topic}")) && !exceptions.split(", ").any(has)
    })
}

/// A write and its preview, each as `METHOD /path`, and their body.
struct Change(String, String, Value);

async fn call(admin: &Team, route: &str, body: &Value) -> Reply {
    let (method, path) = route.split_once(' ').unwrap();
    let request = admin.request(method.parse::<Method>().unwrap(), path);
    Reply::of(if body.is_null() { request } else { request.json(body) }).await
}

async fn any_change(dice: &mut StdRng, admin: &Team, user: &User, topic: &str, prefix: &str) -> Option<Change> {
    let role = *["producer", "consumer"].choose(dice)?;
    let post = |path: String| Change(format!("POST {path}"), format!("POST {path}-preview"), Value::Null);
    let grant = |grant| {
        Change(
            "POST /grants".into(),
            "POST /grant-preview".into(),
            json!({"principal": user.principal, "grant": grant}),
        )
    };
    Some(match dice.gen_range(0..10) {
        0 | 1 => grant(json!({"kind": "topic", "topic": topic, "role": role})),
        2 => grant(json!({"kind": "prefix", "prefix": prefix, "role": role})),
        3 => grant(json!({"kind": "deny", "topic": topic})),
        4..=6 => {
            let held = admin.get(&format!("/users/{}", user.name)).await.expect(200);
            let path = format!("/grants/{}", text(&list(&held["grants"]).choose(dice)?["id"]));
            Change(format!("DELETE {path}"), format!("GET {path}/revoke-preview"), Value::Null)
        }
        7 if super::topic_now(admin, topic).await["status"] == "quarantined" => {
            post(format!("/topics/{topic}/restore"))
        }
        7 => Change(format!("DELETE /topics/{topic}"), format!("GET /topics/{topic}/delete-preview"), Value::Null),
        _ => {
            admin.scan().await;
            let found = admin.get("/drift").await.expect(200);
            let on_topics = Vec::from_iter(list(&found["drift"]).iter().filter(|row| row["topic"].is_string()));
            post(format!("/drift/{}/restore", on_topics.choose(dice)?["id"]))
        }
    })
}

#[tokio::test]
async fn gains_and_losses_are_what_real_clients_then_find() {
    let (portal, payments, broker) = payments_on("prod-ext", "").await;
    let (admin, prefix, mut dice) = (portal.admin("prod-ext"), portal.name("a."), StdRng::seed_from_u64(13));
    admin.post("/namespaces", json!({"prefix": prefix, "team": "payments"})).await.expect(201);
    let topics = [payments.topic("a.x").await, payments.topic("a.y").await, payments.topic("b").await];
    let users = [payments.user("one").await, payments.user("two").await];
    let groups = |user: &User| Rule::allow(Operation::Read, Resource::Group, Pattern::Prefixed, &user.name);
    broker.add_acls(&Vec::from_iter(users.iter().map(|user| groups(user).of(&user.principal)))).await;

    let (mut before, mut made, mut moved) = (rights(&users, &topics, 0).await, 0, [0, 0]);
    while made < CHANGES {
        let (user, topic) = (users.choose(&mut dice).unwrap(), topics.choose(&mut dice).unwrap());
        if dice.gen_bool(0.15) {
            let operation = *[Operation::Read, Operation::Write, Operation::All].choose(&mut dice).unwrap();
            let permission = if dice.gen_bool(0.3) { Permission::Deny } else { Permission::Allow };
            let outside = Rule { permission, ..Rule::allow(operation, Resource::Topic, Pattern::Literal, topic) };
            broker.add_acls(&[outside.of(&user.principal)]).await;
            before = rights(&users, &topics, made).await;
        }
        let Some(Change(write, preview, body)) = any_change(&mut dice, &admin, user, topic, &prefix).await else {
            continue;
        };
        let shown = call(&admin, &preview, &body).await;
        if shown.status == 409 {
            continue;
        }
        let shown = shown.expect(200);
        let done = call(&admin, &format!("{write}{}", super::expecting(&shown)), &body).await;
        assert!([201, 204].contains(&done.status), "{write}: {}", done.text);
        made += 1;

        let after = rights(&users, &topics, made).await;
        for (right, may) in &after {
            let said = (names(&shown["gains"], "can", right), names(&shown["losses"], "can no longer", right));
            assert_eq!(said, (*may && !before[right], !may && before[right]), "{right:?} after {write}: {shown}");
            moved[usize::from(*may)] += usize::from(*may != before[right]);
        }
        before = after;
    }
    assert!(moved.iter().all(|count| *count >= 5), "too few rights were lost and gained: {moved:?}");
}
