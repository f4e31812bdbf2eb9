//! The access report, flow maps and the audit log's export.

use model::acl::{Operation, Pattern, Resource, Rule};

use crate::support::*;

fn records(text: &str) -> Vec<Vec<String>> {
    let rows = csv::Reader::from_reader(text.as_bytes()).into_records();
    rows.map(|row| row.unwrap().iter().map(String::from).collect()).collect()
}

#[tokio::test]
async fn the_report_and_the_map_show_every_way_in_and_an_auditor_only_reads() {
    let portal = Portal::builder().clusters(&["test-int"]).quick_scans().start().await;
    let admin = portal.as_admin().on("test-int");
    let [topic, writer, reader, denied, outsider] =
        ["orders-dev", "writer", "reader", "denied", "outsider"].map(|name| portal.name(name));
    let prefix = portal.name("");
    admin.post("/namespaces", json!({"prefix": prefix, "team": "payments"})).await.expect(201);
    admin
        .post("/topics", json!({"name": portal.name("orders"), "team": "payments", "environments": ["dev"]}))
        .await
        .expect(201);
    let whole = json!({"kind": "prefix", "prefix": prefix, "role": "consumer", "group": format!("g-{}", portal.id)});
    let own = json!({"kind": "topic", "topic": topic, "role": "producer"});
    for (user, team, grant) in
        [(&writer, "payments", &own), (&reader, "logistics", &whole), (&denied, "logistics", &whole)]
    {
        admin.post("/users", json!({"name": user, "team": team})).await.expect(201);
        admin.post("/grants", json!({"principal": user, "grant": grant})).await.expect(201);
    }
    admin.post("/grants", json!({"principal": denied, "grant": {"kind": "deny", "topic": topic}})).await.expect(201);
    let foreign =
        Rule::allow(Operation::Write, Resource::Topic, Pattern::Literal, &topic).of(&format!("User:{outsider}"));
    Cluster::named("test-int").add_acls(&[foreign]).await;
    portal
        .as_team("logistics")
        .get_until(&format!("/report?q={topic}"), |report| report.to_string().contains(&outsider))
        .await;

    let auditor = portal.sign_in("auditor").await;
    let page = auditor.get(&format!("/report?q={topic}")).await.expect(200, &reader);
    let mut rows = records(&auditor.get(&page.link("Download CSV")).await.html);
    // Other tests share the cluster, and may have wildcard ACLs on it.
    rows.retain(|row| row[4].contains(&portal.id));
    let ways: Vec<String> = rows.iter().map(|row| format!("{} {} {} {}", row[2], row[3], row[4], row[7])).collect();
    let expected = [
        format!("payments producer User:{outsider} outside"),
        format!("payments producer User:{writer} topic"),
        format!("payments consumer User:{reader} prefix"),
    ];
    assert_eq!(ways, expected);
    let exported: Value = serde_json::from_str(&auditor.get(&page.link("Download JSON")).await.html).unwrap();
    assert!(exported[0]["topic"] == topic && exported[0]["consumers"].to_string().contains(&reader), "{exported}");

    let curves = async |path: &str| {
        let mut labels = auditor.get(path).await.texts("svg .edge title");
        labels.retain(|label| label.starts_with(&portal.id));
        labels
    };
    assert_eq!(curves(&format!("/topics/test-int/{topic}/flow")).await.len(), 3);
    assert_eq!(curves("/teams/logistics/flow").await, [format!("{reader} may read {topic}")]);
    assert_eq!(admin.get(&format!("/topics/{topic}/flow")).await.expect(200)["topics"][0]["owner"], "payments");

    let csrf = page.attribute("input[name=csrf]", "value");
    for path in [
        "/usage",
        "/usage/idle",
        "/teams/payments/statement",
        "/requests",
        "/drift/test-int",
        "/adopt/test-int",
        "/namespaces/test-int",
        "/notifications",
    ] {
        let page = auditor.get(path).await;
        assert!(
            page.status == 200 && page.texts("main form[method=post] button").is_empty(),
            "{path}: {}",
            page.text()
        );
    }
    for path in [
        "/drift/test-int/scan",
        "/adopt/test-int",
        "/namespaces/test-int",
        "/notifications",
        &format!("/topics/test-int/{topic}/transfer"),
    ] {
        auditor.post(path, &[("csrf", &csrf), ("team", "logistics")]).await.expect(403, "change nothing");
    }
}

#[tokio::test]
async fn the_audit_export_is_whole_safe_in_a_spreadsheet_and_no_wider_than_the_page() {
    let portal = Portal::builder().clusters(&["test-int"]).start().await;
    let formula = "=SUM(1,\"2\")\nmore";
    portal.as_team("payments").on("test-int").post("/users", json!({"name": formula})).await.expect(422);
    let filler = "INSERT INTO audit (actor, action, outcome, team, object, detail)
        SELECT 'test', 'filler', 'done', 'logistics', n, '' FROM generate_series(1, 2500) n";
    sqlx::query(filler).execute(&mut portal.database().await).await.unwrap();

    let auditor = portal.sign_in("auditor").await;
    let file = auditor.get(&auditor.get("/audit").await.link("Download CSV")).await;
    assert_eq!(file.headers["content-disposition"], "attachment; filename=\"audit-log.csv\"");
    assert!(file.html.starts_with("\u{feff}id,"), "Excel reads UTF-8 only after a byte order mark");
    assert!(portal.as_admin().get("/audit/export?format=csv").await.text.starts_with("id,"));
    let rows = records(&file.html);
    assert_eq!(rows.iter().filter(|row| row[3] == "filler").count(), 2500);
    assert!(rows.iter().any(|row| row[7] == format!("'{formula}")));

    let path = "/audit/export?format=json&action=filler";
    assert_eq!(portal.as_team("logistics").get(path).await.expect(200).as_array().unwrap().len(), 2500);
    assert_eq!(portal.as_team("payments").get(path).await.expect(200), json!([]));
    portal.as_admin().get("/audit/export?format=csv&from=yesterday").await.expect_problem(422, "Enter a date");
}
