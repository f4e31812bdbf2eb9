//! The browser's side of topics as code: marks, releases, YAML, and rebuilding a cluster.

use crate::support::*;

const LINK: &str = "https://git.example.com/payments/topics?a=1&b=2";

/// Applies a topic, a user and a grant as payments, and returns the topic's and the user's names.
async fn apply(portal: &Portal, source: Value) -> (String, String) {
    let (topic, user) = (portal.name("orders-dev"), portal.name("checkout"));
    let declaration = json!({
        "source": source,
        "topics": {&topic: {"partitions": 2, "description": "<b>Paid</b> orders", "configs": {"retention.ms": "7200000"}}},
        "users": {&user: {"quota": {"producer_byte_rate": 1_048_576}}},
        "grants": [{"user": user, "grant": {"kind": "topic", "topic": topic, "role": "producer"}}],
    });
    let report = portal.as_team("payments").on("test-int").post("/apply", json!({"declaration": declaration})).await;
    let report = report.expect(200);
    assert!(report["items"].as_array().unwrap().iter().all(|item| item["status"] != "failed"), "{report}");
    portal.as_admin().on("test-int").get_until(&format!("/topics/{topic}"), |topic| topic["status"] == "active").await;
    Cluster::named("test-int").await_topic(&topic).await;
    (topic, user)
}

async fn start() -> Portal {
    Portal::builder().clusters(&["test-int"]).start().await
}

fn offers(page: &Page, words: &str) -> bool {
    page.texts("main a, main button").iter().any(|text| text.starts_with(words))
}

#[tokio::test]
async fn what_git_manages_is_marked_and_locked_until_it_is_released() {
    let portal = start().await;
    let (topic, user) = apply(&portal, json!({"name": "<i>topics</i>", "link": LINK})).await;
    let (alice, bob) = (portal.sign_in("alice").await, portal.sign_in("bob").await);
    let (topic_path, user_path) = (format!("/clusters/main/test-int/{topic}"), format!("/users/test-int/{user}"));
    let page = alice.get(&topic_path).await.expect(200, "Managed in git by <i>topics</i>.");
    assert_eq!(page.attribute("#managed a", "href"), LINK);
    assert!(!["Transfer", "Delete"].iter().any(|words| offers(&page, words)));
    assert!(page.attributes("a[href$='/edit']", "href").is_empty());
    assert_eq!(alice.get(&format!("/topics/test-int/{topic}/edit")).await.url.path(), topic_path);

    let outsiders = bob.get(&topic_path).await.expect(200, "An owner of payments can release it");
    assert!(!offers(&outsiders, "Release"));
    let csrf = outsiders.attribute("input[name=csrf]", "value");
    bob.post(page.form("Release").1.as_str(), &[("csrf", &csrf)]).await.expect(403, "payments");

    let users = alice.get(&user_path).await.expect(200, "managed by <i>topics</i>");
    assert!(!["Delete", "Save the quota", "Revoke"].iter().any(|words| offers(&users, words)));
    assert!(offers(&users, "Reset the password"));
    let of_grant = users.texts("main li button").into_iter().find(|text| text.starts_with("Release")).unwrap();
    let users = alice.submit(&users, &of_grant, &[]).await.expect(200, "The grant is released");
    assert!(offers(&users, "Revoke") && !offers(&users, "Delete"));
    let users = alice.submit(&users, "Release", &[]).await.expect(200, "is released");
    alice.submit(&users, "Save the quota", &[("producer_byte_rate", "2 MiB")]).await.expect(200, "The quota is saved");

    let released = alice.submit(&page, "Release", &[]).await.expect(200, "is released");
    let review =
        alice.submit(&alice.get(&released.link("Edit")).await, "Preview the change", &[("partitions", "3")]).await;
    alice.submit(&review, "Apply the change", &[]).await;
    Cluster::named("test-int").topic_until(&topic, |spec| spec.partitions == 3).await;
}

#[tokio::test]
async fn the_yaml_of_a_topic_and_of_a_team_plans_to_nothing() {
    let portal = start().await;
    let (topic, user) = apply(&portal, Value::Null).await;
    let (bob, dir) = (portal.sign_in("bob").await, tempfile::TempDir::new().unwrap());
    for (path, link) in
        [(format!("/clusters/main/test-int/{topic}"), "YAML"), ("/teams/payments".into(), "Show as YAML")]
    {
        let page = bob.get(&bob.get(&path).await.link(link)).await.expect(200, "<b>Paid</b> orders");
        let (html, pre) = (scraper::Html::parse_document(&page.html), scraper::Selector::parse("pre").unwrap());
        let yaml: String = html.select(&pre).next().unwrap().text().collect();
        assert!(yaml.contains(&user) && yaml.contains("2 hours"), "{yaml}");
        std::fs::write(dir.path().join("kafka.yaml"), yaml).unwrap();
        let mut plan = portal.command();
        plan.current_dir(&dir).args(["plan", "-f", "kafka.yaml", "--cluster", "test-int", "--detailed-exitcode"]);
        plan.env("TOPICDESK_URL", &portal.origin).env("TOPICDESK_TOKEN", portal.as_team("payments").token.unwrap());
        let output = plan.output().unwrap();
        assert_eq!(output.status.code(), Some(0), "{output:?}");
    }
    bob.get("/teams/logistics/yaml").await.expect(200, "Nothing here");
    bob.get("/teams/nobody/yaml").await.expect(404, "no admitted team");
}

#[tokio::test]
async fn an_admin_rebuilds_what_the_cluster_lost_and_learns_whose_passwords_are_gone() {
    let (portal, cluster) = (start().await, Cluster::named("test-int"));
    let (topic, user) = apply(&portal, Value::Null).await;
    let (admin, alice) = (portal.sign_in("admin").await, portal.sign_in("alice").await);
    let path = admin.get("/clusters/main/test-int").await.link("Rebuild");
    assert!(!offers(&alice.get("/clusters/main/test-int").await, "Rebuild"));
    alice.get(&path).await.expect(403, "Only an admin");
    let reset = async || {
        let made = portal.as_team("payments").on("test-int").post(&format!("/users/{user}/reset"), json!({})).await;
        cluster.client(&user, made.expect(200)["password"].as_str().unwrap())
    };
    reset().await.produce(&topic, &["before"]).await;
    admin.get(&path).await.expect(200, "Nothing is missing");

    cluster.remove_names_with(&portal.id).await.unwrap();
    let preview = eventually_ok("the preview shows the loss", async || {
        let page = admin.get(&path).await;
        let plan = page.texts(".plan li").concat();
        let whole =
            plan.contains("2 partitions") && plan.contains("Write") && page.texts("#passwords a") == [user.clone()];
        if whole { Ok(page) } else { Err(page.text()) }
    })
    .await;
    admin.submit(&preview, "Rebuild the cluster", &[("confirm", "test")]).await.expect(422, "Type the name exactly");
    assert!(cluster.topic(&topic).await.is_none());
    let done =
        admin.submit(&preview, "Rebuild the cluster", &[("confirm", "test-int")]).await.expect(200, "is rebuilt");
    assert_eq!(done.texts("#passwords a"), [user.as_str()]);
    assert_eq!(cluster.await_topic(&topic).await.configs["retention.ms"], "7200000");
    reset().await.produce(&topic, &["after"]).await;
}
