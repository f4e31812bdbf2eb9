//! Pages say what happened in words, and keep up with it.

use crate::support::browser::Browser;
use crate::support::{Portal, Value, json, stack};
use fantoccini::Locator;
use fantoccini::key::Key;

#[tokio::test]
async fn history_reads_as_sentences_and_a_conflict_shows_the_other_value() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let (team, alice) = (portal.team("payments", "test-int"), portal.sign_in("alice").await);
    let (topic, user) =
        (team.topic_with("orders", json!({"configs": {"retention.ms": "7 days"}})).await, team.user("app").await);
    team.grant(&topic, &user, "producer").await;
    let form = alice.get(&format!("/topics/test-int/{topic}/edit")).await;
    team.patch(&format!("/topics/{topic}"), json!({"configs": {"retention.ms": "14 days"}})).await.expect(200);
    let conflict = alice.submit(&form, "Preview the change", &[("configs.retention.ms", "30 days")]).await;
    let conflict = conflict.expect(409, "Retention: Someone else has set this to “14 days”. Yours would replace that.");
    alice.submit(&alice.submit(&conflict, "Preview the change", &[]).await, "Apply the change", &[]).await;

    let history = alice.get(&format!("/topics/test-int/{topic}/history")).await;
    let history =
        history.expect(200, &format!("edited the topic {topic} on test-int. Retention went from 14 days to 30 days."));
    assert!(!history.expect(200, &format!("allowed access to {topic}")).text().contains("kind"));
}

#[test]
fn every_audited_action_has_a_sentence() {
    let sentences = std::fs::read_to_string(stack::root().join("src/http/pages/ui/sentences.txt")).unwrap();
    let (action, mut folders) = (
        regex::Regex::new(r#"(?:Entry::new|\.entry)\(\s*"([a-z_.]+)""#).unwrap(),
        vec![stack::root().join("src"), stack::root().join("crates/engine/src")],
    );
    while let Some(path) = folders.pop() {
        folders.extend(path.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()));
        for found in action.captures_iter(&std::fs::read_to_string(&path).unwrap_or_default()) {
            assert!(
                sentences.lines().any(|line| line.starts_with(&format!("{}|", &found[1]))),
                "{} of {}",
                &found[1],
                path.display()
            );
        }
    }
}

#[tokio::test]
async fn figures_follow_ones_own_change_before_the_next_scan() {
    let portal =
        Portal::builder().clusters(&["test-int"]).cluster_toml("test-int", "scan_interval = \"1 hour\"").start().await;
    let (team, alice) = (portal.team("payments", "test-int"), portal.sign_in("alice").await);
    let topic = team.topic("orders").await;
    let (user, path) = (team.user_of(&topic, "app").await, format!("/topics/{topic}"));
    user.commit(&user.name, &topic, &[(0, 0)]).await;
    team.scan().await;
    team.get_until(&path, |topic| topic["activity"]["groups"][0]["lag"] == 0).await;
    let lags = async || {
        (
            team.get(&path).await.json["activity"]["groups"][0]["lag"].clone(),
            team.get(&format!("/groups?q={}", user.name)).await.json["groups"][0]["lag"].clone(),
        )
    };

    team.post(&format!("{path}/messages"), json!({"value": "one"})).await.expect(201);
    alice.get(&format!("/clusters/main/test-int/{topic}")).await.expect(200, "Messages 1measured");
    assert_eq!(lags().await, (json!(1), json!(1)));
    team.post(&format!("{path}/offsets"), json!({"group": user.name, "to": "latest"})).await.expect(200);
    assert_eq!(lags().await, (json!(0), json!(0)));
    team.delete(&format!("/groups/{}", user.name)).await.expect(204);
    assert_eq!(lags().await, (Value::Null, Value::Null));
}

#[tokio::test]
async fn back_after_signing_in_is_no_failure() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let browser = Browser::open(&portal).await;
    browser.sign_in("alice").await;
    browser.client.back().await.unwrap();
    // The provider's form may come from the browser's cache, and is then sent again.
    if let Ok(password) = browser.client.find(Locator::Css("#password")).await {
        password.send_keys(&format!("alice{}", &*Key::Enter)).await.unwrap();
    }
    browser.sees("Needs attention").await;
}
