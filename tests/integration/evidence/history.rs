//! What the history says of each moment is what the real broker allowed then.

use std::collections::BTreeMap;

use model::acl::{Acl, Operation, Pattern, Permission, Resource, Rule};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

use crate::support::team::User;
use crate::support::{Cluster, Portal, ScratchBroker, Team, Value, in_seconds, json, setting, text};

struct Game {
    team: Team,
    broker: Cluster,
    topics: [String; 2],
    prefix: String,
    /// Each Kafka user's name, with its credential of the moment.
    users: Vec<(String, User)>,
    grants: BTreeMap<(usize, usize, &'static str), String>,
    outside: Vec<Acl>,
}

impl Game {
    async fn step(&mut self, random: &mut StdRng) {
        let (user, topic, role) =
            (random.gen_range(0..2), random.gen_range(0..2), *["producer", "consumer"].choose(random).unwrap());
        let (name, principal) = (self.users[user].0.clone(), self.users[user].1.principal.clone());
        match random.gen_range(0..10) {
            0..5 => match self.grants.remove(&(user, topic, role)) {
                Some(path) => drop(self.team.delete(&path).await.expect(204)),
                None => drop(self.grants.insert(
                    (user, topic, role),
                    self.team.grant_with(&self.topics[topic], json!({"principal": name, "role": role})).await,
                )),
            },
            5 => {
                self.users[user].1 = self
                    .team
                    .user_from(&self.team.post(&format!("/users/{name}/credentials"), json!({})).await.expect(201));
                self.team
                    .delete(&format!("/users/{name}/credentials/{}", &principal["User:".len()..]))
                    .await
                    .expect(204);
            }
            6 if !self.outside.is_empty() => {
                self.broker.remove_acls(&[self.outside.swap_remove(random.gen_range(0..self.outside.len()))]).await;
                self.team.scan().await;
            }
            _ => {
                let operation = *[Operation::Read, Operation::Write].choose(random).unwrap();
                let (pattern, on) = *[(Pattern::Literal, &self.topics[topic]), (Pattern::Prefixed, &self.prefix)]
                    .choose(random)
                    .unwrap();
                let permission = if random.gen_bool(0.4) { Permission::Deny } else { Permission::Allow };
                self.outside
                    .push(Rule { permission, ..Rule::allow(operation, Resource::Topic, pattern, on) }.of(&principal));
                self.broker.add_acls(&self.outside[self.outside.len() - 1..]).await;
                self.team.scan().await;
            }
        }
    }
}

/// For each topic, whether a real client may write it and read it.
async fn allowed(client: &User, topics: &[String; 2], group: &str) -> Vec<(bool, bool)> {
    let ask = async |topic: &String| tokio::join!(client.can_produce(topic), client.can_consume(topic, group));
    let (first, second) = tokio::join!(ask(&topics[0]), ask(&topics[1]));
    vec![first, second]
}

#[tokio::test]
async fn the_history_of_random_changes_matches_what_the_broker_allowed() {
    let portal =
        Portal::builder().clusters(&["test-int"]).cluster_toml("test-int", "scan_interval = '1 hour'").start().await;
    let (team, broker, seed) =
        (portal.team("payments", "test-int"), Cluster::named("test-int"), setting("HISTORY_SEED", 7) as u64);
    let (topics, mut users) = ([team.topic("data-a").await, team.topic("data-b").await], Vec::new());
    for name in ["ann", "ben"] {
        let user = team.user(name).await;
        // So that only the topic's ACLs decide.
        portal.admin("test-int").ask_for_grant(&user, json!({"kind": "custom", "rules": [Rule::allow(Operation::Read, Resource::Group, Pattern::Prefixed, &portal.name(&format!("g-{name}")))]})).await.expect(201);
        users.push((user.name.clone(), user));
    }
    let mut game = Game {
        team: team.clone(),
        broker,
        topics,
        prefix: portal.name("data-"),
        users,
        grants: BTreeMap::new(),
        outside: Vec::new(),
    };
    let (mut random, mut moments) = (StdRng::seed_from_u64(seed), Vec::new());
    for step in 0..setting("HISTORY_STEPS", 14) {
        game.step(&mut random).await;
        let (at, groups) = (in_seconds(0), ["ann", "ben"].map(|name| portal.name(&format!("g-{name}-{step}"))));
        let truths = tokio::join!(
            allowed(&game.users[0].1, &game.topics, &groups[0]),
            allowed(&game.users[1].1, &game.topics, &groups[1])
        );
        for ((_, user), truth) in game.users.iter().zip([truths.0, truths.1]) {
            moments.extend(
                game.topics
                    .iter()
                    .zip(truth)
                    .map(|(topic, truth)| (at.clone(), user.principal.clone(), topic.clone(), truth)),
            );
        }
    }
    for seen in [true, false] {
        assert!(
            moments.iter().any(|(.., (writes, _))| *writes == seen)
                && moments.iter().any(|(.., (_, reads))| *reads == seen)
        );
    }
    for (at, principal, topic, truth) in &moments {
        let why = team.get(&format!("/topics/{topic}/why?principal={principal}&at={at}")).await.expect(200);
        let said = |operation: &str| {
            why["verdicts"]
                .as_array()
                .unwrap()
                .iter()
                .any(|one| one["operation"] == operation && one["answer"] == "allowed")
        };
        assert_eq!((said("write"), said("read")), *truth, "seed {seed}, {principal} on {topic} at {at}: {why}");
        let report = portal.as_admin().get(&format!("/report?q={topic}&at={at}")).await.expect(200);
        let lists = |role: &str| {
            report["topics"][0][role]
                .as_array()
                .unwrap()
                .iter()
                .any(|one: &Value| text(&one["principal"]) == *principal)
        };
        assert_eq!(
            (lists("producers"), lists("consumers")),
            *truth,
            "seed {seed}, {principal} on {topic} at {at}: {report}"
        );
    }

    let before = team.get(&format!("/topics/{}/why?principal=x&at=2020-01-01", game.topics[0])).await.expect(200);
    assert!(
        before["verdicts"][0]["answer"] == "unknown" && before["notes"].to_string().contains("begins on"),
        "{before}"
    );
    team.get(&format!("/topics/{}/why?principal=x&at=2999-01-01", game.topics[0]))
        .await
        .expect_problem(422, "still to come");
    // Other tests share the broker, so only this one's rows count.
    let rows = format!(
        "SELECT sum(xmin::text::bigint)::bigint FROM (SELECT xmin, name FROM access_history UNION ALL SELECT xmin, name FROM topic_history) rows WHERE name LIKE '{}%'",
        portal.id
    );
    let written = portal.count(&rows).await;
    team.scan().await;
    assert_eq!(portal.count(&rows).await, written);
}

#[tokio::test]
async fn a_scan_that_waits_for_a_write_holds_nothing_that_the_write_needs() {
    let portal = Portal::builder().clusters(&["test-int"]).quick_scans().start().await;
    portal.admin("test-int").scan().await;
    let mut writer = portal.database().await;
    sqlx::raw_sql("BEGIN; SELECT pg_advisory_xact_lock(1, hashtext('test-int'))").execute(&mut writer).await.unwrap();
    let waiting = "SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database
        WHERE datname = current_database() AND locktype = 'advisory' AND classid = 1 AND NOT granted";
    crate::support::eventually("the scan waits", async || portal.count(waiting).await > 0).await;
    let holders = "SELECT count(*) FROM pg_locks held JOIN pg_locks wanted USING (pid)
        WHERE NOT wanted.granted AND held.relation = 'clusters'::regclass AND held.mode = 'RowExclusiveLock'
            AND held.database = (SELECT oid FROM pg_database WHERE datname = current_database())";
    assert_eq!(portal.count(holders).await, 0);
}

#[tokio::test]
async fn a_cluster_that_was_open_to_all_is_shown_so_for_that_time_alone() {
    let mut broker = ScratchBroker::builder().open_to_all().start().await;
    let portal = Portal::builder().clusters(&[]).scratch("lab", &broker).quick_scans().start().await;
    let (team, cluster) = (portal.team("payments", "lab"), broker.cluster());
    let (topic, stranger) = (team.topic("orders").await, cluster.create_user("stranger").await);
    let mut moments = Vec::new();
    for (lines, answer) in
        [(None, "depends_on_broker"), (Some(""), "denied"), (Some("authorizer.class.name="), "allowed")]
    {
        if answer == "denied" {
            cluster.add_acls(&crate::support::scratch::portal_acls("User:topicdesk")).await;
        }
        if let Some(lines) = lines {
            broker.reconfigure("allow.everyone", lines).await;
        }
        let why = format!("/topics/{topic}/why?principal=stranger");
        team.get_until(&why, |now| now["verdicts"][1]["answer"] == answer).await;
        team.scan().await;
        assert_eq!(stranger.can_produce(&topic).await, answer != "denied");
        moments.push((format!("{why}&at={}", in_seconds(0)), in_seconds(0), answer));
    }
    for (why, at, answer) in moments {
        assert_eq!(team.get(&why).await.expect(200)["verdicts"][1]["answer"], answer);
        let report = portal.as_admin().get(&format!("/report?q={topic}&at={at}")).await.expect(200);
        assert_eq!(report["topics"][0]["producers"][0]["via"] == "open", answer != "denied", "{report}");
    }
}

#[tokio::test]
async fn an_acl_follows_its_user_and_the_grant_that_holds_it() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let (team, admin) = (portal.team("payments", "test-int"), portal.admin("test-int"));
    let (topic, user) = (team.topic("orders").await, team.user("app").await);
    let first = team.grant(&topic, &user, "producer").await;
    let rules = [Rule::allow(Operation::Write, Resource::Topic, Pattern::Literal, &topic)];
    admin.ask_for_grant(&user, json!({"kind": "custom", "rules": rules})).await.expect(201);
    let (path, api) = (format!("/report?q={topic}&from={}", in_seconds(0)), portal.as_admin());
    let origins = |report: &Value| {
        let all = report["topics"][0]["producers"].as_array().unwrap().iter().filter(|one| one["user"] == user.name);
        Vec::from_iter(all.map(|one| format!("{} {}", text(&one["team"]), text(&one["via"]))))
    };
    team.delete(&first).await.expect(204);
    api.get_until(&path, |now| origins(now) == ["payments topic", "payments custom"]).await;
    api.post("/teams/payments/transfer", json!({"to": "logistics", "cluster": "test-int", "users": [user.name]}))
        .await
        .expect(204);
    api.get_until(&path, |now| origins(now) == ["payments topic", "payments custom", "logistics custom"]).await;
}
