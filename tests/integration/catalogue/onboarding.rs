//! Thirty teams are onboarded in one plan.

use crate::support::{Cluster, Portal, ScratchBroker, Value, allow, json};
use engine::Step;
use model::acl::{Operation, Resource};
use model::topic::TopicSpec;

const TEAMS: usize = 30;

fn team(n: usize) -> String {
    format!("unit{n:02}")
}

/// Each team has two topics under its prefix, a writer with a name of its own, and a reader of the next team's.
async fn estate(kafka: &Cluster) {
    let (mut steps, mut acls) = (Vec::new(), Vec::new());
    for n in 0..TEAMS {
        let (own, next) = (team(n), team((n + 1) % TEAMS));
        let spec = TopicSpec { partitions: 1, replication_factor: 1, ..TopicSpec::default() };
        steps.extend(
            ["events", "state"].map(|name| Step::CreateTopic { topic: format!("{own}.{name}"), spec: spec.clone() }),
        );
        acls.extend([
            allow(&format!("User:writer{n}"), Operation::Write, Resource::Topic, &format!("{own}.events")),
            allow(&format!("User:{own}-reader"), Operation::Read, Resource::Topic, &format!("{next}.events")),
            allow(&format!("User:{own}-reader"), Operation::Read, Resource::Group, &format!("{own}.readers")),
        ]);
    }
    kafka.apply(&steps).await;
    kafka.add_acls(&acls).await;
}

#[tokio::test]
async fn thirty_teams_are_onboarded_in_one_plan_and_the_broker_is_unchanged() {
    let broker = ScratchBroker::start().await;
    let kafka = broker.cluster();
    estate(&kafka).await;
    let (writer, topics, acls) =
        (kafka.create_user("writer3").await, kafka.topics_with("unit").await, kafka.acls_with("").await);
    let portal = Portal::builder().clusters(&[]).scratch("old", &broker).start().await;
    let api = portal.admin("old");
    let suggested = api.get_until("/onboarding", |all| all["rows"].as_array().unwrap().len() == 3 * TEAMS).await;

    let sheet = api.get("/onboarding/sheet").await.text;
    let digest = async |body: Value| api.post("/onboarding-preview", body).await.expect(200)["digest"].clone();
    let plain = digest(json!({"rows": suggested["rows"]})).await;
    let bare = String::from_iter(sheet.lines().map(|line| Vec::from_iter(line.split(',').take(3)).join(",") + "\n"));
    for (what, saved) in [
        ("as it was", sheet.clone()),
        ("semicolons", bare.replace(',', ";")),
        ("pasted cells", bare.replace(',', "\t")),
        ("a title row", format!("\u{feff}Owners of the old cluster,,\r\n\r\n{sheet}")),
        ("empty rows", bare.replace('\n', "\r\n,,\r\n\r\n")),
        ("upper case", sheet.to_uppercase()),
        ("spaces", bare.replace(',', " , ")),
    ] {
        assert_eq!(digest(json!({"sheet": saved})).await, plain, "{what}");
    }
    api.post("/onboarding", json!({"sheet": "kind,name,team\ntopic,a,b\nthing,x,y"}))
        .await
        .expect_problem(422, "Line 3");
    api.post("/onboarding", json!({"sheet": format!("{bare}topic,gone,unit01")})).await.expect_problem(422, "gone");

    // An admin corrects a row in the table, and someone else acts before the plan is confirmed.
    let admin = portal.sign_in("admin").await;
    let table = admin.get("/onboard/old").await;
    let (rows, mut teams) = (table.form("See the plan").2, table.attributes("[name=team]", "value"));
    teams[rows.iter().filter(|(name, _)| name == "row").position(|(_, row)| row == "user:writer7").unwrap()] =
        "Payments".into();
    let review =
        admin.submit(&table, "See the plan", &Vec::from_iter(teams.iter().map(|team| ("team", team.as_str())))).await;
    portal.as_admin().put("/teams/unit05", json!({})).await.expect(204);
    let review = admin.submit(&review, "Onboard them", &[]).await.expect(409, "has changed since");
    let log = broker.metadata_log();
    admin.submit(&review, "Onboard them", &[]).await.expect(200, "Nothing changed on the broker");

    for (what, expected) in [
        ("teams WHERE admitted AND name LIKE 'unit%'", TEAMS),
        ("reservations WHERE is_namespace AND resource = 'topic' AND name = team || '.'", TEAMS),
        ("topics WHERE name LIKE team || '.%'", 2 * TEAMS),
        (
            "kafka_users WHERE name = team || '-reader' OR name = 'writer' || ltrim(substr(team, 5, 1), '0') || substr(team, 6)",
            2 * TEAMS - 1,
        ),
        ("kafka_users WHERE name = 'writer7' AND team = 'payments'", 1),
        ("changes WHERE work ->> 'kind' <> 'scan'", 0),
    ] {
        assert_eq!(portal.count(&format!("SELECT count(*) FROM {what}")).await, expected as i64, "{what}");
    }
    api.scan().await;
    assert_eq!(api.get("/drift").await.expect(200)["drift"], json!([]));
    assert_eq!(api.get("/onboarding").await.expect(200)["rows"], json!([]));
    assert_eq!((kafka.topics_with("unit").await, kafka.acls_with("").await), (topics, acls));
    assert_eq!(broker.metadata_log().matches("unit").count(), log.matches("unit").count());
    writer.produce("unit03.events", &["as before"]).await;
}
