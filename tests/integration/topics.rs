//! Creating, editing, finding and deleting topics through the API.

use futures_util::future::join_all;
use model::configs::Configs;

use crate::support::{Cluster, Portal, Value, json, text};

fn configs<const N: usize>(pairs: [(&str, &str); N]) -> Configs {
    pairs.into_iter().map(|(key, value)| (key.into(), value.into())).collect()
}

fn names(answer: &Value) -> Vec<String> {
    answer["topics"].as_array().unwrap().iter().map(|topic| text(&topic["name"])).collect()
}

#[tokio::test]
async fn a_topic_is_made_for_each_environment_and_a_typed_suffix_is_not_doubled() {
    let portal = Portal::start().await;
    let (payments, broker) = (portal.team("payments", "test-int"), Cluster::named("test-int"));

    let body = json!({"name": portal.name("orders"), "partitions": 4, "configs": {"cleanup.policy": "compact"}});
    let created = payments.post("/topics", body).await.expect(201);
    assert_eq!(names(&created), [portal.name("orders-dev"), portal.name("orders-staging")]);
    assert_eq!(
        (&created["topics"][0]["team"], &created["topics"][0]["status"]),
        (&json!("payments"), &json!("active"))
    );
    for name in names(&created) {
        let spec = broker.await_topic(&name).await;
        assert_eq!((spec.partitions, spec.replication_factor), (4, 1));
        assert_eq!(spec.configs, configs([("cleanup.policy", "compact")]));
    }
    assert_eq!(payments.topic("refunds-dev").await, portal.name("refunds-dev"));

    let in_production = portal.team("payments", "prod-int").topic("orders").await;
    assert_eq!(in_production, portal.name("orders-prod"));
    assert_eq!(Cluster::named("prod-int").await_topic(&in_production).await.replication_factor, 3);
}

#[tokio::test]
async fn bad_input_is_refused_by_field_and_creates_nothing() {
    let portal = Portal::start().await;
    let payments = portal.team("payments", "test-int");
    // 246 characters would do, but not with `-dev` after them.
    let long = "x".repeat(246 - portal.name("").len());
    for (name, settings, field) in [
        ("a b", json!({}), "name"),
        ("naïve", json!({}), "name"),
        ("a/b", json!({}), "name"),
        ("nul\0", json!({}), "name"),
        (&long, json!({}), "name"),
        ("a", json!({"name": ""}), "name"),
        ("a", json!({"environments": ["prod"]}), "environments"),
        ("a", json!({"partitions": 0}), "partitions"),
        ("a", json!({"partitions": 1_000_000}), "partitions"),
        ("a", json!({"partitions": "many"}), "partitions"),
        ("a", json!({"replication_factor": 2}), "replication_factor"),
        ("a", json!({"configs": {"retention.ms": "9223372036854775808"}}), "configs.retention.ms"),
        ("a", json!({"configs": {"cleanup.policy": "shred"}}), "configs.cleanup.policy"),
    ] {
        payments.ask_for_topic(name, settings).await.expect_problem(422, &format!("\"field\":\"{field}\""));
    }
    let longest = payments.topic(&long[1..]).await;
    assert_eq!(longest.len(), 249);
    let broker = Cluster::named("test-int");
    broker.await_topic(&longest).await;
    assert_eq!(broker.topics_with(&portal.id).await, [longest].into());
}

#[tokio::test]
async fn a_name_that_is_taken_or_collides_is_refused_in_every_environment_before_any_is_made() {
    let portal = Portal::start().await;
    let (payments, logistics) = (portal.team("payments", "test-int"), portal.team("logistics", "test-int"));
    let broker = Cluster::named("test-int");
    let own = payments.topic_with("a.b", json!({"environments": ["staging"]})).await;
    // Made after the portal's first scan, so that only the broker knows.
    let foreign = portal.name("c.d-staging");
    broker.create_topic(&foreign).await;

    for name in ["a.b", "a_b", "c.d", "c_d"] {
        logistics.post("/topics", json!({"name": portal.name(name)})).await.expect_problem(409, "-staging");
        logistics.get(&format!("/topics/{}-dev", portal.name(name))).await.expect(404);
    }
    assert_eq!(broker.topics_with(&portal.id).await, [own, foreign.clone()].into());
    logistics.delete(&format!("/topics/{foreign}")).await;
    assert!(broker.topic(&foreign).await.is_some(), "a refused create must not capture the topic");
}

#[tokio::test]
async fn of_two_teams_racing_for_a_name_on_two_replicas_one_owns_it() {
    let mut portal = Portal::start().await;
    let replica = portal.add_replica().await;
    let payments = portal.as_team("payments").on("test-int");
    let logistics = crate::support::Api::new(&replica, portal.as_team("logistics").token).on("test-int");
    let broker = Cluster::named("test-int");

    for (round, (first, second)) in [("a.b", "a.b"), ("a.b", "a_b")].repeat(3).into_iter().enumerate() {
        let stem = portal.name(&format!("{round}-"));
        let body = |name, partitions| json!({"name": format!("{stem}{name}"), "partitions": partitions});
        let (one, two) =
            tokio::join!(payments.post("/topics", body(first, 1)), logistics.post("/topics", body(second, 2)));
        let (won, lost, team, partitions) =
            if one.status == 201 { (one, two, "payments", 1) } else { (two, one, "logistics", 2) };
        lost.expect(409);
        let made = names(&won.expect(201));
        for name in &made {
            assert_eq!(payments.get(&format!("/topics/{name}")).await.expect(200)["team"], team);
            assert_eq!(broker.await_topic(name).await.partitions, partitions);
        }
        assert_eq!(Vec::from_iter(broker.topics_with(&stem).await), made);
    }
}

#[tokio::test]
async fn kafkas_refusal_is_given_in_its_own_words_and_leaves_no_record() {
    let portal = Portal::start().await;
    let (payments, logistics) = (portal.team("payments", "test-int"), portal.team("logistics", "test-int"));
    let path = format!("/topics/{}", portal.name("orders-dev"));

    let tiny = json!({"configs": {"segment.bytes": "1024"}});
    payments.ask_for_topic("orders", tiny).await.expect_problem(422, "Value must be at least 1048576");
    payments.get(&path).await.expect(404);
    let topic = logistics.topic("orders").await;

    let edit = json!({"partitions": 2, "configs": {"segment.bytes": "1024", "retention.ms": "1000 ms"}});
    let refusal = logistics.patch(&path, edit).await.expect_problem(422, "segment.bytes");
    assert_eq!(refusal["errors"][0]["field"], "configs.segment.bytes");
    let after = logistics.get(&path).await.expect(200);
    assert_eq!((&after["partitions"], &after["configs"]), (&json!(1), &json!({})));
    let spec = Cluster::named("test-int").await_topic(&topic).await;
    assert_eq!((spec.partitions, spec.configs), (1, Configs::new()));
}

#[tokio::test]
async fn an_edit_changes_only_what_it_names() {
    let portal = Portal::start().await;
    let (payments, broker) = (portal.team("payments", "test-int"), Cluster::named("test-int"));
    let settings =
        json!({"configs": {"retention.ms": "1000 ms", "compression.type": "zstd", "retention.bytes": "5000 bytes"}});
    let topic = payments.topic_with("orders", settings).await;
    let path = format!("/topics/{topic}");
    let id = broker.topic(&topic).await.unwrap().id;
    let outside = ["--alter", "--topic", &topic, "--add-config", "max.message.bytes=2000,compression.type=lz4"];
    broker.tool("ConfigCommand", &outside).await;

    payments.patch(&path, json!({"configs": {"retention.ms": "2000 ms", "retention.bytes": null}})).await.expect(200);
    assert_eq!(payments.patch(&path, json!({"partitions": 3})).await.expect(200)["partitions"], 3);
    payments.patch(&path, json!({"partitions": 2})).await.expect_problem(422, "partitions");

    let spec = broker.topic_until(&topic, |spec| spec.partitions == 3).await;
    assert_eq!(
        spec.configs,
        configs([("retention.ms", "2000"), ("compression.type", "lz4"), ("max.message.bytes", "2000")])
    );
    assert_eq!(broker.topic(&topic).await.unwrap().id, id);
}

#[tokio::test]
async fn concurrent_edits_of_different_keys_all_arrive_or_are_refused() {
    let portal = Portal::start().await;
    let payments = portal.team("payments", "test-int");
    let topic = payments.topic("orders").await;
    let path = format!("/topics/{topic}");

    let keys = ["retention.ms", "retention.bytes", "segment.ms", "flush.ms", "max.message.bytes"];
    let replies = join_all(keys.map(|key| payments.patch(&path, json!({"configs": {key: "777777"}})))).await;
    assert!(replies.iter().all(|reply| [200, 409].contains(&reply.status)), "{replies:?}");
    let accepted = keys.iter().zip(&replies).filter(|(_, reply)| reply.status == 200);
    let expected: Configs = accepted.map(|(key, _)| (key.to_string(), "777777".into())).collect();
    assert!(!expected.is_empty());
    assert_eq!(payments.get(&path).await.expect(200)["configs"], json!(expected));
    Cluster::named("test-int").topic_until(&topic, |spec| spec.configs == expected).await;
}

#[tokio::test]
async fn extreme_retentions_arrive_exactly_and_an_empty_size_limit_is_never_zero() {
    let portal = Portal::start().await;
    let (payments, broker) = (portal.team("payments", "test-int"), Cluster::named("test-int"));
    let edited = payments.topic("edited").await;
    let path = format!("/topics/{edited}");

    for value in ["-1", "315576000000", "9223372036854775807"] {
        let settings = json!({"configs": {"retention.ms": value}});
        let created = payments.topic_with(&format!("r{value}"), settings.clone()).await;
        payments.patch(&path, settings).await.expect(200);
        for topic in [&created, &edited] {
            assert_eq!(payments.get(&format!("/topics/{topic}")).await.expect(200)["configs"]["retention.ms"], value);
            broker.topic_until(topic, |spec| spec.configs == configs([("retention.ms", value)])).await;
        }
    }
    for (key, value) in [("retention.ms", "9223372036854775808"), ("retention.bytes", "")] {
        payments.patch(&path, json!({"configs": {key: value}})).await.expect_problem(422, &format!("configs.{key}"));
    }
    assert_eq!(broker.await_topic(&edited).await.configs, configs([("retention.ms", "9223372036854775807")]));
}

#[tokio::test]
async fn search_matches_literally_and_pages_without_gaps() {
    let portal = Portal::start().await;
    let payments = portal.team("payments", "test-int");
    let mut all = join_all(["a_1", "ax1", "b", "c", "d"].map(|name| payments.topic(name))).await;
    all.sort();

    let found = payments.get(&format!("/topics?q={}", portal.name("a_"))).await.expect(200);
    assert_eq!(names(&found), [portal.name("a_1-dev")]);
    assert!(names(&payments.get("/topics?q=%25").await.expect(200)).is_empty());

    let first = format!("/topics?q={}&limit=2", portal.id);
    let mut pages = vec![payments.get(&first).await.expect(200)];
    while let Some(cursor) = pages.last().unwrap()["next_cursor"].as_str() {
        pages.push(payments.get(&format!("{first}&cursor={cursor}")).await.expect(200));
    }
    assert_eq!(pages.len(), 3);
    assert_eq!(pages.iter().flat_map(names).collect::<Vec<_>>(), all);
}
