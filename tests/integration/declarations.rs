//! Declarations through the portal: ownership, pruning and approvals hold as they do in the browser.

use serde_json::{Value, json};

use crate::support::{Api, Cluster, Portal};

/// Each topic has `user` as its producer.
fn file(source: &str, user: &str, topics: &[&String]) -> Value {
    let grant = |topic: &&String| json!({"user": user, "grant": {"kind": "topic", "topic": topic, "role": "producer"}});
    json!({
        "source": {"name": source, "link": "https://git.example.com/kafka"},
        "topics": topics.iter().map(|name| (name.to_string(), json!({"partitions": 1}))).collect::<serde_json::Map<_, _>>(),
        "users": {user: {}},
        "grants": topics.iter().map(grant).collect::<Vec<_>>(),
    })
}

/// `status subject` of each item.
async fn run(api: &Api, verb: &str, declaration: &Value) -> Vec<String> {
    let report = api
        .post(verb, json!({"declaration": declaration, "prune": !declaration["source"].is_null()}))
        .await
        .expect(200);
    let line = |item: &Value| format!("{} {}", item["status"].as_str().unwrap(), item["subject"].as_str().unwrap());
    report["items"].as_array().unwrap().iter().map(line).collect()
}

#[tokio::test]
async fn two_teams_prune_at_once_and_neither_loses_anything() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let kafka = Cluster::named("test-int");
    let (payments, logistics) = (portal.as_team("payments").on("test-int"), portal.as_team("logistics").on("test-int"));
    let [p1, p2, l1, l2, other, by_hand, foreign, pay, log, extra] =
        ["p1", "p2", "l1", "l2", "other", "hand", "foreign", "pay", "log", "extra"].map(|name| portal.name(name));
    kafka.create_topic(&foreign).await;
    payments.post("/topics", json!({"name": by_hand, "environments": ["dev"]})).await.expect(201);
    run(&payments, "/apply", &file("second", &extra, &[&other])).await;

    // Both teams call their source the same, which must not make it one source.
    let (ours, theirs) = (file("main", &pay, &[&p1, &p2]), file("main", &log, &[&l1, &l2]));
    let (a, b) = tokio::join!(run(&payments, "/apply", &ours), run(&logistics, "/apply", &theirs));
    assert!(a.len() == 5 && b.len() == 5 && a.iter().chain(&b).all(|item| item.starts_with("done")), "{a:?} {b:?}");
    let (ours, theirs) = (file("main", &pay, &[&p1]), file("main", &log, &[&l2]));
    let (a, b) = tokio::join!(run(&payments, "/apply", &ours), run(&logistics, "/apply", &theirs));
    assert_eq!((a, b), (vec![format!("done topic {p2}")], vec![format!("done topic {l1}")]));

    let left = [p1.clone(), l2.clone(), other.clone(), format!("{by_hand}-dev"), foreign];
    assert_eq!(kafka.topics_with(&portal.name("")).await, left.into());
    let acls = [(&pay, &p1), (&log, &l2), (&extra, &other)]
        .map(|(user, topic)| format!("User:{user}: allow Write on topic {topic}"));
    kafka.await_acls(&portal.name(""), &acls).await;
    assert_eq!(run(&payments, "/plan", &ours).await, [""; 0]);
    assert_eq!(run(&payments, "/plan", &payments.get("/export?team=payments").await.expect(200)).await, [""; 0]);
    payments
        .post("/apply", json!({"declaration": {"source": {"name": "main"}}, "prune": true}))
        .await
        .expect_problem(422, "delete everything");

    let edit = async || payments.patch(&format!("/topics/{p1}"), json!({"partitions": 2})).await;
    edit().await.expect_problem(409, "managed by main");
    payments.delete(&format!("/topics/{p1}")).await.expect_problem(409, "managed by main");
    assert_eq!(
        run(&payments, "/apply", &file("second", &extra, &[&other, &p1])).await[0],
        format!("failed topic {p1}")
    );
    payments.post("/release", json!({"topic": p1})).await.expect(204);
    edit().await.expect(200);
}

#[tokio::test]
async fn a_token_can_do_nothing_from_a_file_that_it_cannot_do_in_the_browser() {
    let portal = Portal::builder()
        .clusters(&["prod-int"])
        .cluster_toml("prod-int", "policy = { partitions = { max = 4 } }")
        .start()
        .await;
    let kafka = Cluster::named("prod-int");
    let (payments, logistics) = (portal.as_team("payments").on("prod-int"), portal.as_team("logistics").on("prod-int"));
    let [theirs, ours, kept, foreign, wide, gift, user, their_user, legacy] =
        ["theirs", "ours", "kept", "foreign", "wide", "gift", "user", "their-user", "legacy"]
            .map(|name| portal.name(name));
    run(&logistics, "/apply", &file("l", &their_user, &[&theirs])).await;
    run(&payments, "/apply", &file("p", &user, &[&ours, &kept])).await;
    kafka.create_topic(&foreign).await;
    kafka.create_user(&legacy).await;
    crate::support::eventually("the broker has the user", async || kafka.has_user(&legacy).await).await;
    let before = (kafka.acls_with(&portal.name("")).await, kafka.topics_with(&portal.name("")).await);

    let everything =
        json!({"resource": "topic", "name": "*", "pattern": "literal", "operation": "all", "permission": "allow"});
    let mut greedy = file("p", &user, &[&kept]);
    for (name, topic) in [
        (&theirs, json!({"partitions": 2})),
        (&foreign, json!({})),
        (&wide, json!({"partitions": 5})),
        (&gift, json!({"team": "logistics"})),
    ] {
        greedy["topics"][name] = topic;
    }
    for name in [&their_user, &legacy, &"admin".to_string()] {
        greedy["users"][name] = json!({});
    }
    for grant in [
        json!({"kind": "custom", "rules": [everything]}),
        json!({"kind": "prefix", "prefix": portal.name(""), "role": "consumer"}),
        json!({"kind": "topic", "topic": foreign, "role": "consumer"}),
        json!({"kind": "topic", "topic": kept, "role": "consumer", "group": their_user}),
        json!({"kind": "deny", "topic": theirs}),
        json!({"kind": "topic", "topic": theirs, "role": "consumer"}),
    ] {
        greedy["grants"].as_array_mut().unwrap().push(json!({"user": user, "grant": grant}));
    }
    let items = run(&payments, "/apply", &greedy).await;
    let (requested, failed): (Vec<_>, Vec<_>) = items.iter().partition(|item| item.starts_with("requested"));
    // Its delete of a topic is not even asked for, since its additions fail.
    assert_eq!(requested, [&format!("requested grant {user}: consumer of {theirs}")]);
    assert!(failed.len() == 12 && failed.iter().all(|item| item.starts_with("failed")), "{items:#?}");
    assert_eq!((kafka.acls_with(&portal.name("")).await, kafka.topics_with(&portal.name("")).await), before);
    assert_eq!(kafka.await_topic(&theirs).await.partitions, 1);

    // The admin's approval deletes it, although the files still hold it.
    let items = run(&payments, "/apply", &file("p", &user, &[&kept])).await;
    assert_eq!(items[0], format!("requested topic {ours}"));
    let open = portal.as_admin().get("/requests?open=true").await.expect(200);
    let admin = portal.sign_in("admin").await;
    admin.submit(&admin.get(&format!("/requests/{}", open["requests"][0]["id"])).await, "Approve", &[]).await;
    assert_eq!(payments.get(&format!("/topics/{ours}")).await.expect(200)["status"], "quarantined");
    assert_eq!(run(&payments, "/apply", &file("p", &user, &[&ours, &kept])).await, [format!("done topic {ours}")]);
    assert_eq!(kafka.acls_with(&portal.name("")).await, before.0);
}

#[tokio::test]
async fn each_of_many_new_topics_gets_its_own_verdict_and_audit_row() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let (payments, kafka) = (portal.team("payments", "test-int"), Cluster::named("test-int"));
    let [a, b, dotted, lined, taken] = ["a", "b", "c.d", "c_d", "taken"].map(|name| portal.name(name));
    let topics = |names: &[&String]| json!({"topics": Value::from_iter(names.iter().map(|name| (*name, json!({}))))});
    assert_eq!(
        run(&payments, "/apply", &topics(&[&a, &b])).await,
        [format!("done topic {a}"), format!("done topic {b}")]
    );
    let audit = portal.as_admin().get("/audit?action=topic.create").await.expect(200).to_string();
    assert!(audit.contains(&a) && audit.contains(&b) && !audit.contains("pending"), "{audit}");

    kafka.create_topic(&taken).await;
    let verdicts = [format!("done topic {dotted}"), format!("failed topic {lined}"), format!("failed topic {taken}")];
    assert_eq!(run(&payments, "/apply", &topics(&[&a, &dotted, &lined, &taken])).await, verdicts);
    assert_eq!(kafka.topics_with(&portal.name("")).await, [a, b, dotted, taken].into());
}
