//! The audit log's chain shows a changed or missing row, and its feed skips none.

use crate::support::{Portal, json, text};

fn insert(object: &str) -> String {
    format!(
        "INSERT INTO audit (actor, action, outcome, object, detail) VALUES ('test', 'filler', 'done', '{object}', '')"
    )
}

fn verify(portal: &Portal, arguments: &[&str]) -> (bool, String) {
    let ran = portal.command().args(["audit", "verify"]).args(arguments).output().unwrap();
    (ran.status.success(), String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap())
}

/// The objects of the test's rows after a cursor, up to the one named `last`.
async fn follow(portal: &Portal, cursor: &mut String, last: &str) -> Vec<String> {
    let mut seen = Vec::new();
    while seen.last().is_none_or(|object| object != last) {
        let page = portal
            .as_admin()
            .get_until(&format!("/audit/feed?limit=2&cursor={cursor}"), |page| page["rows"][0].is_object())
            .await;
        seen.extend(
            page["rows"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|row| row["actor"] == "test")
                .map(|row| text(&row["object"])),
        );
        *cursor = text(&page["next_cursor"]);
    }
    seen
}

#[tokio::test]
async fn the_feed_skips_no_row_that_commits_late_and_verify_finds_what_was_tampered_with() {
    let portal = Portal::start().await;
    let (mut slow, mut cursor) = (portal.database().await, String::new());
    portal.as_admin().get("/audit/feed?cursor=x").await.expect(422);
    sqlx::raw_sql(sqlx::AssertSqlSafe(format!("BEGIN; {}", insert("slow")))).execute(&mut slow).await.unwrap();
    // While that one is open, others write on any cluster, and are chained.
    for cluster in ["test-int", "prod-int"] {
        portal.team("payments", cluster).topic("orders").await;
    }
    portal.sql(&["a", "b", "c"].map(insert).join(";")).await;
    assert_eq!(follow(&portal, &mut cursor, "c").await, ["a", "b", "c"]);
    sqlx::raw_sql("COMMIT").execute(&mut slow).await.unwrap();
    assert_eq!(follow(&portal, &mut cursor, "slow").await, ["slow"]);
    let idle = portal.as_admin().get(&format!("/audit/feed?cursor={cursor}")).await.expect(200);
    assert_eq!(idle, json!({"rows": [], "next_cursor": cursor}));
    let (is_whole, said) = verify(&portal, &["--through", &cursor]);
    assert!(is_whole && said.contains(&cursor), "{said}");

    portal.sql("CREATE TABLE kept AS TABLE audit; CREATE TABLE kept_links AS TABLE audit_links; CREATE TABLE kept_head AS TABLE audit_head; ALTER TABLE audit DISABLE TRIGGER USER").await;
    let id = portal.count("SELECT id FROM audit WHERE object = 'b'").await;
    let (forget, last) = (
        "DELETE FROM audit_links WHERE audit_id NOT IN (SELECT id FROM audit)",
        "DELETE FROM audit WHERE object = 'slow'",
    );
    let rewind = "UPDATE audit_head SET (position, hash) = (SELECT position, hash FROM audit_links ORDER BY position DESC LIMIT 1)";
    for (tampering, words) in [
        (format!("UPDATE audit SET actor = 'nobody' WHERE id = {id}"), format!("Row {id} has been changed.")),
        (
            format!(
                "UPDATE audit SET actor = 'x' WHERE id = {id}; UPDATE audit_links SET digest = (SELECT audit_digest(audit) FROM audit WHERE id = audit_id)"
            ),
            format!("broken at row {id}"),
        ),
        (format!("DELETE FROM audit WHERE id = {id}"), format!("Row {id} is missing.")),
        (format!("DELETE FROM audit WHERE id = {id}; {forget}"), "missing 1 row".into()),
        (format!("{last}; {forget}"), "last rows are missing".into()),
        (format!("{last}; {forget}; {rewind}"), "doesn't pass through".into()),
        (insert("slipped"), "is not in the chain".into()),
    ] {
        portal.sql(&tampering).await;
        let (is_whole, said) = verify(&portal, &["--through", &cursor]);
        assert!(!is_whole && said.contains(&words), "after {tampering}: {said}");
        portal.sql("DELETE FROM audit; DELETE FROM audit_links; DELETE FROM audit_head; INSERT INTO audit OVERRIDING SYSTEM VALUE TABLE kept;
            INSERT INTO audit_links TABLE kept_links; INSERT INTO audit_head TABLE kept_head").await;
    }
    assert!(verify(&portal, &[]).0);
    portal.sql(&format!("{last}; {forget}; {rewind}")).await;
    portal.as_admin().get(&format!("/audit/feed?cursor={cursor}")).await.expect_problem(409, "rewritten or restored");
}
