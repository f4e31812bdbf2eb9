//! Clusters that were there before the portal, the unsafe ones included.

use crate::support::{Cluster, Portal, ScratchBroker, Value, json};

/// Topics with their ids, replicas and configs, and every ACL, as Kafka's own tools print them.
async fn contents(cluster: &Cluster) -> Vec<String> {
    let (topics, acls) =
        tokio::join!(cluster.tool("TopicCommand", &["--describe"]), cluster.tool("AclCommand", &["--list"]));
    let mut lines: Vec<String> = topics.lines().map(String::from).collect();
    for block in acls.split("Current ACLs").skip(1) {
        let (resource, entries) = block.split_once('\n').unwrap();
        lines.extend(entries.trim().lines().map(|entry| format!("{resource} {}", entry.trim())));
    }
    lines.sort();
    lines
}

#[tokio::test]
async fn a_cluster_filled_by_kafkas_tools_is_adopted_unchanged() {
    let broker = ScratchBroker::start().await;
    let cluster = broker.cluster();
    for (tool, arguments) in [
        (
            "TopicCommand",
            "--create --topic new --partitions 2 --config cleanup.policy=delete,compact --config retention.ms=-1",
        ),
        ("TopicCommand", "--create --topic old.events --config min.cleanable.dirty.ratio=0.50"),
        ("AclCommand", "--add --allow-principal User:old-app --producer --topic new --transactional-id dc-1/tx"),
        (
            "AclCommand",
            "--add --allow-principal User:old-app --consumer --topic new --topic old.events --group dc-1/tx --group a_#b",
        ),
        (
            "AclCommand",
            "--add --deny-principal User:stranger --deny-host 10.0.0.1 --topic old. --resource-pattern-type prefixed",
        ),
    ] {
        cluster.tool(tool, &Vec::from_iter(arguments.split(' '))).await;
    }
    let app = cluster.create_user("old-app").await;
    app.produce("new", &["one", "two"]).await;
    for group in ["dc-1/tx", "a_#b"] {
        app.consume_and_commit("new", group).await;
    }
    let before = contents(&cluster).await;
    assert!(
        before.iter().any(|line| line.contains("a_#b")) && before.iter().any(|line| line.contains("retention.ms=-1"))
    );

    let portal =
        Portal::builder().clusters(&[]).scratch("old", &broker).cluster_toml("old", "auto_repair = true").start().await;
    let (admin, payments) = (portal.admin("old"), portal.team("payments", "old"));
    admin.scan().await;
    let unowned = admin.get("/unowned").await.expect(200);
    assert_eq!(unowned["topics"], json!(["new", "old.events"]));
    assert_eq!(unowned["principals"], json!(["old-app", "stranger"]));
    assert_eq!(unowned["groups"], json!(["a_#b", "dc-1/tx"]));
    admin.delete("/topics/new").await.expect_problem(409, "No team owns");

    let assignment = json!({"team": "payments", "select": {"topics": ["new"], "prefix": "old"}});
    let preview = admin.post("/adoption-preview", assignment.clone()).await.expect(200);
    assert!(preview.to_string().contains("topic old.events goes to payments"), "{preview}");
    assert_eq!(admin.get("/topics/new").await.expect(200)["team"], Value::Null);
    assert_eq!(admin.post("/adoptions", assignment).await.expect(200), preview);
    // Automatic repair acts on what two scans show.
    for _ in 0..3 {
        admin.scan().await;
    }
    assert_eq!(admin.get("/drift").await.expect(200)["drift"], json!([]));
    assert_eq!(contents(&cluster).await, before);

    let topic = payments.get("/topics/new").await.expect(200);
    assert_eq!((&topic["team"], &topic["partitions"]), (&json!("payments"), &json!(2)));
    let left = admin.get("/unowned").await.expect(200);
    assert_eq!((&left["topics"], &left["groups"], &left["principals"]), (&json!([]), &json!([]), &json!(["stranger"])));

    // The awkward names work like any other.
    payments.patch("/topics/new", json!({"partitions": 3})).await.expect(200);
    for group in ["dc-1/tx", "a_#b"] {
        payments.post("/topics/new/offsets", json!({"group": group, "to": "earliest"})).await.expect(200);
        assert_eq!(app.consume("new", group).await.len(), 2);
    }
    let alice = portal.sign_in("alice").await;
    let page = alice.get("/clusters/main/old/new").await.expect(200, "old-app");
    for group in ["dc-1/tx", "a_#b"] {
        crate::support::eventually("the group is listed", async || {
            alice.get("/clusters/main/old/new").await.text().contains(group)
        })
        .await;
        let form = alice.get("/topics/old/new/offsets").await;
        let preview = alice.submit(&form, "Preview", &[("group", group), ("start", "latest")]).await;
        alice.submit(&preview.expect(200, group), "Move the offsets", &[]).await.expect(200, "are moved");
        assert_eq!(app.consume("new", group).await.len(), 0);
    }
    assert_eq!(alice.get(&page.link("Edit")).await.status, 200);
    let grants = topic["grants"].as_array().unwrap();
    let producer = grants.iter().find(|grant| grant["role"] == "producer").expect("the ACLs became a producer's grant");
    payments.delete(&format!("/topics/new/grants/{}", producer["id"].as_str().unwrap())).await.expect(204);
    app.assert_cannot_produce("new").await;
    assert!(app.try_consume("new", "a_#b").await.is_ok());
}

#[tokio::test]
async fn without_an_authorizer_topics_work_and_the_portal_warns() {
    let broker =
        ScratchBroker::builder().without_authorizer().properties("auto.create.topics.enable=true").start().await;
    let portal = Portal::builder().clusters(&["test-int"]).scratch("open", &broker).start().await;
    let (payments, cluster) = (portal.team("payments", "open"), broker.cluster());
    let warnings = payments.get_until("", |cluster| cluster["up"] == true).await["warnings"].to_string();
    assert!(warnings.contains("no authorizer") && warnings.contains("auto.create.topics.enable"), "{warnings}");
    let safe = portal.team("payments", "test-int").get_until("", |cluster| cluster["up"] == true).await;
    assert_eq!(safe["warnings"], json!([]));

    let (topic, user) = (payments.topic("orders").await, payments.user("app").await);
    let path = format!("/topics/{topic}");
    payments.patch(&path, json!({"partitions": 2})).await.expect(200);
    cluster.topic_until(&topic, |spec| spec.partitions == 2).await;
    let grant = json!({"principal": user.principal, "role": "producer"});
    payments.post(&format!("{path}/grants"), grant).await.expect_problem(422, "authorizer");

    // Though the broker creates whatever a client looks up, the portal's looks bring nothing back.
    payments.delete(&path).await.expect(204);
    payments.patch(&path, json!({"partitions": 3})).await.expect(404);
    payments.scan().await;
    assert_eq!(cluster.topics_with("").await, [].into());
}
