//! One entry for a topic's environments, what it says of the topic, and the policy on that.

use super::each;
use crate::services::{ORDER, everywhere, with_registry};
use crate::support::{Cluster, Portal, Value, eventually, json};

#[tokio::test]
async fn a_list_has_one_row_for_a_topic_however_it_is_sorted_filtered_and_paged() {
    let portal = Portal::builder().quick_scans().start().await;
    let (api, id, kafka) = (portal.as_team("payments"), &portal.id, Cluster::named("test-int"));
    let mut names = Vec::new();
    // `a-e` sorts between `a-dev` and `a-prod`.
    for name in ["a", "a-e", "b", "c"] {
        names.push(everywhere(&portal, "payments", name).await);
    }
    let [a, between, b, c] = names.try_into().unwrap();
    api.on("prod-int")
        .patch(&format!("/topics/{b}-prod"), json!({"labels": ["Domain=orders"], "classification": "Personal"}))
        .await
        .expect(200);
    let walk = async |query: &str| {
        let (mut all, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(from) = cursor {
            let page = api.get(&format!("/catalogue?q={id}&limit=1&{query}&cursor={from}")).await.expect(200);
            all.extend(each(&page["entries"], "name"));
            cursor = page["next_cursor"].as_str().map(String::from);
        }
        all
    };
    assert_eq!(walk("").await, [&a, &between, &b, &c].map(String::clone));
    for filter in ["label=domain%3Dorders", "classification=personal&team=payments"] {
        assert_eq!(walk(filter).await, [b.as_str()]);
    }
    assert!(walk("team=logistics").await.is_empty());

    for (topic, messages) in [(format!("{c}-staging"), 3), (format!("{c}-dev"), 1), (format!("{b}-dev"), 2)] {
        kafka.super_client().produce(&topic, &vec!["x"; messages]).await;
        kafka.super_client().commit(&portal.name("group"), &topic, &[(0, 0)]).await;
    }
    let first =
        api.get_until(&format!("/catalogue?q={id}&sort=lag"), |page| page["entries"][1]["topics"][0]["lag"] == 2).await;
    assert_eq!(each(&first["entries"][0]["topics"], "environment"), ["dev", "staging", "prod"]);
    assert_eq!(walk("sort=lag").await, [&c, &b, &a, &between].map(String::clone));
    eventually("the busiest comes first", async || {
        kafka.super_client().produce(&format!("{between}-dev"), &["x"; 50]).await;
        let top = api.get(&format!("/catalogue?q={id}&sort=traffic")).await.expect(200)["entries"][0].clone();
        top["name"] == between && top["topics"][0]["traffic"].as_i64() > Some(0)
    })
    .await;

    let alice = portal.sign_in("alice").await;
    assert_eq!(alice.get("/").await.texts("tbody a.name"), [&a, &between, &b, &c].map(String::clone));
    let page = alice.get(&format!("/clusters/main/test-int/{a}-dev")).await;
    assert!(page.link("prod").ends_with(&format!("/clusters/main/prod-int/{a}-prod")));
}

#[tokio::test]
async fn a_topics_page_shows_markdown_labels_links_its_team_and_its_fields() {
    let portal = with_registry().start().await;
    let (team, alice) = (portal.team("payments", "test-int"), portal.sign_in("alice").await);
    let topic = team.topic("orders").await;
    let form = alice.get(&format!("/topics/test-int/{topic}/edit")).await;
    alice
        .submit(&form, "Preview the change", &[("links", "Run javascript:alert(1)")])
        .await
        .expect(422, "Links: End each link");
    let typed = [
        ("description", "**Paid** <i>orders</i>"),
        ("labels", "tier = gold, pii=\r\nnote: a, b"),
        ("links", "Runbook https://example.com/r"),
        ("classification", "personal"),
    ];
    alice.submit(&alice.submit(&form, "Preview the change", &typed).await, "Apply the change", &[]).await;
    alice
        .submit(&alice.get("/teams/payments").await, "Save", &[("contact", "pay@example.com"), ("channel", "#pay")])
        .await;
    let page = portal.sign_in("bob").await.get(&format!("/clusters/main/test-int/{topic}")).await.expect(200, "#pay");
    assert_eq!(
        (page.texts(".prose strong"), page.texts(".prose")),
        (vec!["Paid".into()], vec!["Paid <i>orders</i>".into()])
    );
    assert_eq!(page.texts(".chips .badge"), ["note=a, b", "pii", "tier=gold"]);
    assert_eq!(
        [page.link("Runbook"), page.link("pay@example.com")],
        ["https://example.com/r", "mailto:pay@example.com"]
    );

    team.post(&format!("/topics/{topic}/subjects/{topic}-value/versions"), json!({"schema": ORDER})).await.expect(201);
    let schemas = alice.get(&page.link("Schemas")).await;
    assert_eq!(schemas.texts("tbody td")[..2], ["id", "string"]);
    assert!(schemas.texts(".diff .string").contains(&"\"Order\"".into()));
}

#[tokio::test]
async fn a_classification_brings_reviewers_and_a_longest_retention_by_every_route() {
    let policy = r#"[policy]
        require = ["description", "classification"]
        classifications.personal = { reviewers = ["logistics"], max_retention = "30 days" }"#;
    let portal = Portal::builder().clusters(&["test-int"]).cluster_toml("test-int", policy).start().await;
    let team = portal.team("payments", "test-int");
    team.ask_for_topic("bare", json!({})).await.expect_problem(422, "a classification");
    let about = |class: &str, retention: &str| json!({"description": "People.", "classification": class, "configs": {"retention.ms": retention}});
    team.ask_for_topic("long", about("personal", "90 days")).await.expect_problem(422, "personal data");
    let (topic, other) = (
        team.topic_with("people", about("personal", "7 days")).await,
        team.topic_with("open", about("public", "90 days")).await,
    );
    for (name, edit) in [
        (&topic, json!({"configs": {"cleanup.policy": "compact"}})),
        (&other, json!({"classification": "personal"})),
        (&topic, json!({"description": ""})),
    ] {
        team.patch(&format!("/topics/{name}"), edit).await.expect_problem(422, "policy");
    }

    let user = team.user("reader").await;
    team.grant(&other, &user, "consumer").await;
    let reviewed = |answer: Value| assert_eq!(answer["approvals"][0]["team"], "logistics", "{answer}");
    reviewed(
        team.post(&format!("/topics/{topic}/grants"), json!({"principal": user.name, "role": "consumer"}))
            .await
            .expect(202),
    );
    let namespace = json!({"prefix": portal.name(""), "team": "payments"});
    portal.admin("test-int").post("/namespaces", namespace).await.expect(201);
    reviewed(
        team.ask_for_grant(&user, json!({"kind": "prefix", "prefix": portal.name(""), "role": "consumer"}))
            .await
            .expect(202),
    );
    reviewed(team.patch(&format!("/topics/{topic}"), json!({"classification": "public"})).await.expect(202));
    let service = json!({"name": portal.name("app"), "environments": ["dev"], "consumes": [topic]});
    reviewed(portal.as_team("payments").post("/services", service).await.expect(202));
    user.assert_cannot_consume(&topic, &user.name).await;
}
