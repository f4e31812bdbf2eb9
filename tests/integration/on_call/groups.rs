//! A group's lag and status, its alerts, and moving its offsets.

use super::consumer::Consumer;
use super::{Desk, audited};
use crate::one_road::list;
use crate::support::api::http;
use crate::support::records::record;
use crate::support::{Inbox, Portal, Value, eventually, json, text};

const QUICK: &str = "scan_interval = \"1 second\"\nstuck_after = \"2 seconds\"";

fn column(group: &Value, name: &str) -> Value {
    list(&group["partitions"]).iter().map(|one| one[name].clone()).collect()
}

async fn kinds(inbox: &Inbox, portal: &Portal, group: &str) -> Vec<String> {
    inbox.about(portal, &format!("The group {group} ")).await.into_iter().map(|(kind, _)| kind).collect()
}

#[tokio::test]
async fn lag_counts_a_partition_with_no_commit_and_no_marker() {
    let mut desk = Desk::on("test-int", "").await;
    desk.portal.reconfigure(|config| {
        drop(config["server"].as_table_mut().unwrap().insert("metrics_token".into(), "a-token-for-the-scraper".into()))
    });
    desk.portal.restart().await;
    let (portal, team) = (&desk.portal, &desk.team);
    let (topic, app) = (team.topic_with("orders", json!({"partitions": 4})).await, team.user("app").await);
    team.grant(&topic, &app, "consumer").await;
    let hour_ago = time::OffsetDateTime::now_utc().unix_timestamp() * 1000 - 3_600_000;
    let old = |n| crate::support::records::Record { timestamp: Some(hour_ago), ..record("x").at(n % 3) };
    desk.client.write(&topic, &Vec::from_iter((0..3000).map(old))).await;
    let (ledger, path) = (team.topic("ledger").await, format!("/groups/{}", app.name));
    desk.client.transactional(&ledger).produce(&ledger, &["one", "two"]).await;
    desk.client.commit(&app.name, &topic, &[(0, 1)]).await;
    desk.client.commit(&app.name, &ledger, &[(0, 2)]).await;

    let group = team.get_until(&path, |group| group["partitions"][0]["end"] == 3).await;
    assert_eq!((&group["lag"], &group["state"], &group["team"]), (&json!(2999), &json!("stopped"), &json!("payments")));
    assert_eq!(
        (column(&group, "offset"), column(&group, "lag")),
        (json!([2, 1, null, null, null]), json!([0, 999, 1000, 1000, 0]))
    );
    assert!((3600..4000).contains(&group["lag_seconds"].as_i64().unwrap()), "{group}");

    team.scan().await;
    let listed = team.get_until(&format!("/groups?q={}", portal.id), |page| page["groups"][0]["lag"] == 2999).await;
    assert_eq!(list(&listed["groups"]).len(), 1);
    let metrics = http()
        .get(portal.url("/metrics"))
        .bearer_auth("a-token-for-the-scraper")
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    let line = metrics.lines().find(|line| line.starts_with("topicdesk_group_lag{") && line.contains(&app.name));
    assert!(line.is_some_and(|line| line.ends_with(" 2999")), "{metrics}");

    let alice = portal.sign_in("alice").await;
    for from in ["/teams/payments".to_string(), format!("/users/test-int/{}", app.name)] {
        let list = alice.get(&alice.get(&from).await.attribute("main a[href^='/groups']", "href")).await;
        alice.get(&list.link(&app.name)).await.expect(200, "up to 2,999").expect(200, "no commit");
    }
}

#[tokio::test]
async fn in_production_stuck_and_expired_alerts_fire_once_and_say_when_they_are_over() {
    let desk = Desk::on("prod-ext", QUICK).await;
    let (portal, team, inbox) = (&desk.portal, &desk.team, Inbox::of(&desk.portal, "payments").await);
    let topic = team.topic("orders").await;
    desk.client.write(&topic, &["a", "b", "c", "d", "e"].map(record)).await;
    let [fresh, stuck, healthy, late] = ["fresh", "stuck", "healthy", "late"].map(|name| portal.name(name));
    let mut users = Vec::new();
    for name in ["fresh", "stuck", "healthy", "late"] {
        users.push(team.user(name).await);
        team.grant(&topic, &users[users.len() - 1], "consumer").await;
    }
    let state = async |group: &str, state: &str| {
        drop(team.get_until(&format!("/groups?q={group}"), |page| page["groups"][0]["state"] == state).await)
    };
    let consumers = [
        Consumer::start(&users[0], &topic, &fresh, |_| true),
        Consumer::start(&users[1], &topic, &stuck, |one| one.text() == "e"),
        Consumer::start(&users[2], &topic, &healthy, |_| false),
    ];
    desk.client.commit(&late, &topic, &[(0, 1)]).await;
    for (group, expected) in [(&fresh, "stuck"), (&stuck, "stuck"), (&healthy, "keeping_up"), (&late, "stopped")] {
        state(group, expected).await;
    }
    let live = team.get(&format!("/groups/{stuck}")).await.expect(200);
    assert_eq!((&live["state"], &live["kafka_state"], &live["lag"]), (&json!("stuck"), &json!("stable"), &json!(1)));
    assert_eq!(live["members"][0]["partitions"], json!({&topic: [0]}));

    desk.broker.delete_records(&topic, 0, 4).await;
    state(&late, "expired").await;
    assert!(text(&inbox.next("group.expired", &late).await["text"]).contains("up to 3 expired unread"));
    for consumer in consumers {
        consumer.stop().await;
    }
    // Stopping it has mended nothing.
    state(&stuck, "stopped").await;
    assert_eq!(kinds(&inbox, portal, &stuck).await, ["group.stuck"]);
    for group in [&stuck, &late] {
        team.post(&format!("/topics/{topic}/offsets"), json!({"group": group, "to": "latest"})).await.expect(200);
        inbox.next("group.recovered", group).await;
    }
    assert_eq!(kinds(&inbox, portal, &stuck).await, ["group.stuck", "group.recovered"]);
    assert_eq!(kinds(&inbox, portal, &late).await, ["group.expired", "group.recovered"]);
    assert_eq!([kinds(&inbox, portal, &fresh).await, kinds(&inbox, portal, &healthy).await], [[""; 0]; 2]);
}

#[tokio::test]
async fn owners_add_thresholds_and_their_own_targets_on_allowed_hosts() {
    let mut desk = Desk::on("test-int", QUICK).await;
    let inbox = Inbox::open().await;
    let target = |team: &str| json!({"address": inbox.address, "audience": "team", "team": team});
    let (payments, logistics) = (desk.portal.as_team("payments"), desk.portal.as_team("logistics"));
    payments.post("/notification-targets", target("payments")).await.expect_problem(403, "allowed_hosts");
    desk.portal.reconfigure(|config| {
        config.extend(
            format!("notifications.allowed_hosts = [{:?}]", &inbox.address[7..]).parse::<toml::Table>().unwrap(),
        )
    });
    desk.portal.restart().await;
    payments.post("/notification-targets", target("logistics")).await.expect(403);
    payments.post("/notification-targets", json!({"address": inbox.address, "audience": "admins"})).await.expect(403);
    let id = text(&payments.post("/notification-targets", target("payments")).await.expect(201)["id"]);
    assert_eq!(logistics.get("/notification-targets").await.expect(200)["targets"], json!([]));
    logistics.delete(&format!("/notification-targets/{id}")).await.expect(403);

    let (team, topic) = (&desk.team, desk.team.topic("orders").await);
    let app = team.user("app").await;
    team.grant(&topic, &app, "consumer").await;
    desk.client.commit(&app.name, &topic, &[(0, 0)]).await;
    let alerts = format!("/groups/{}/alerts", app.name);
    team.put(&alerts, json!({"max_delay": "5"})).await.expect_problem(422, "max_delay");
    let set = team.put(&alerts, json!({"max_lag": "1,000"})).await.expect(200);
    assert_eq!((&set["stuck"], &set["max_lag"]), (&json!(false), &json!("1000")), "on a test cluster the rest is off");
    desk.client.write(&topic, &vec![record("x"); 1001]).await;
    assert!(text(&inbox.next("group.behind", &app.name).await["text"]).contains("up to 1,001 messages behind"));

    // A restart doesn't repeat it.
    desk.portal.restart().await;
    desk.team.scan().await;
    desk.client.commit(&app.name, &topic, &[(0, 1000)]).await;
    inbox.next("group.recovered", &app.name).await;
    assert_eq!(kinds(&inbox, &desk.portal, &app.name).await, ["group.behind", "group.recovered"]);
    payments.delete(&format!("/notification-targets/{id}")).await.expect(204);
}

#[tokio::test]
async fn offsets_of_chosen_partitions_move_as_previewed_and_an_empty_group_is_deleted() {
    let desk = Desk::on("test-int", "").await;
    let team = &desk.team;
    let (topic, app) = (team.topic_with("orders", json!({"partitions": 2})).await, team.user("app").await);
    team.grant(&topic, &app, "consumer").await;
    desk.client.write(&topic, &Vec::from_iter((0..20).map(|n| record("x").at(n % 2)))).await;
    desk.client.commit(&app.name, &topic, &[(0, 4), (1, 4)]).await;
    let (path, group) = (format!("/topics/{topic}/offsets"), format!("/groups/{}", app.name));
    let order = |to: Value| json!({"group": app.name, "to": to, "partitions": [1]});
    for (to, words, lands) in [
        (json!("+1"), "skips up to 1 message", 5),
        (json!(8), "to offset 8, in partition 1", 8),
        (json!("-3"), "reads up to 3 messages again", 5),
        (json!("-100"), "reads up to 5 messages again", 0),
        (json!("latest"), "skips up to 10 messages", 10),
        (json!("2020-01-01 00:00"), "2020-01-01T00:00:00Z", 0),
    ] {
        let preview = team.post(&format!("{path}-preview"), order(to.clone())).await.expect(200);
        assert!(preview["plan"].to_string().contains(words), "{to}: {preview}");
        team.post(&format!("{path}?expect={}", text(&preview["digest"])), order(to)).await.expect(200);
        assert_eq!(desk.commits(&app.name, &topic).await, [(0, 4), (1, lands)]);
    }
    team.post(&path, order(json!(11))).await.expect_problem(422, "from 0 to 10");
    team.post(&path, json!({"group": app.name, "to": "latest", "partitions": [2]}))
        .await
        .expect_problem(422, "partitions");

    // The group has moved since the preview.
    let digest = text(&team.post(&format!("{path}-preview"), order(json!("+1"))).await.expect(200)["digest"]);
    desk.client.commit(&app.name, &topic, &[(1, 9)]).await;
    team.post(&format!("{path}?expect={digest}"), order(json!("+1"))).await.expect(409);

    let consumer = Consumer::start(&app, &topic, &app.name, |_| false);
    consumer.has_handled(&["x"; 7]).await;
    team.post(&path, order(json!("-1"))).await.expect_problem(409, "is active");
    team.delete(&group).await.expect_problem(409, "is active");
    consumer.stop().await;
    desk.portal.team("logistics", "test-int").delete(&group).await.expect(403);
    eventually("the group is empty", async || team.get(&group).await.json["kafka_state"] == "empty").await;
    team.delete(&group).await.expect(204);
    assert_eq!((desk.commits(&app.name, &topic).await, team.get(&group).await.status), (vec![], 404));
    assert_eq!(audited(&desk.portal, "group.delete").await.len(), 1);
}
