//! The broker plug-in, on a real broker, with the settings that the portal prints.

use crate::support::{Portal, ScratchBroker, json, stack, text};

const POLICY: &str = r#"
    [policy]
    name_pattern = '[[:alnum:]]+-[a-z]+\.v\d-(dev|staging)'
    partitions = { max = 4 }
    configs."retention.ms" = { max = "30 days" }
"#;

#[tokio::test]
async fn the_broker_refuses_kafkas_own_tool_and_the_portal_shows_its_words() {
    let jar = stack::root().join("broker-plugin/target/topicdesk-policy.jar");
    assert!(jar.exists(), "The plug-in is not built. Run the tests with scripts/test, which builds it.");
    let strict = Portal::builder().clusters(&["test-int"]).cluster_toml("test-int", POLICY).start().await;
    let settings = strict.as_admin().get("/clusters/test-int/plugin-settings").await.expect(200);
    let broker = ScratchBroker::builder().jar(jar).properties(&text(&settings["properties"])).start().await;
    let cluster = broker.cluster();

    let bad = ["--create", "--topic", "app-ordersxv1-dev", "--partitions", "5", "--config", "retention.ms=-1"];
    let refusal = cluster.try_tool(&cluster.super_client(), "TopicCommand", &bad).await.unwrap_err();
    for rule in ["and app-ordersxv1-dev doesn't", "partitions to be at most 4", "retention.ms to be at most 2592000000"]
    {
        assert!(refusal.contains(rule), "{refusal}");
    }
    cluster.tool("TopicCommand", &["--create", "--topic", "app-orders.v1-dev", "--replica-assignment", "1,1"]).await;

    // This portal has no policy of its own, so the broker is the one to refuse.
    let portal = Portal::builder().clusters(&[]).scratch("guarded", &broker).start().await;
    let payments = portal.team("payments", "guarded");
    let words = "The broker's policy wants partitions to be at most 4, and it would be 5.";
    payments.ask_for_topic("orders.v1", json!({"partitions": 5})).await.expect_problem(422, words);
    let alice = portal.sign_in("alice").await;
    let fields = [("name", "app-form.v1"), ("partitions", "5")];
    let form =
        alice.submit(&alice.get("/topics/guarded/new").await, "Create the topic", &fields).await.expect(422, words);
    assert_eq!(form.attribute("input[name=name]", "value"), "app-form.v1");

    // The name is free again, and Kafka's own topics, which break the pattern, can still be made.
    let topic = payments.topic("orders.v1").await;
    let user = payments.user_of(&topic, "app").await;
    cluster.super_client().transactional("any").produce(&topic, &["hello"]).await;
    crate::support::eventually("the message is read", async || user.consume(&topic, &user.name).await == ["hello"])
        .await;
    assert_eq!(cluster.topics_with("").await, ["app-orders.v1-dev".into(), topic].into());
}
