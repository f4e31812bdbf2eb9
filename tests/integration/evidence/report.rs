//! One export answers who could read personal data in a period, and who approved it.

use model::acl::{Operation, Resource};

use crate::support::{Cluster, Portal, allow, in_seconds, json, sheet};

#[tokio::test]
async fn one_export_says_who_could_read_personal_data_and_who_approved_it() {
    let portal = Portal::builder().clusters(&["test-int"]).quick_scans().start().await;
    let (owner, readers, broker) =
        (portal.team("payments", "test-int"), portal.team("logistics", "test-int"), Cluster::named("test-int"));
    let personal = json!({"classification": "personal"});
    let (people, gone, prices) = (
        owner.topic_with("people", personal.clone()).await,
        owner.topic_with("gone", personal).await,
        owner.topic("prices").await,
    );
    let (reader, early, late, own) = (
        readers.user("reader").await,
        owner.user("early").await,
        owner.user("late").await,
        owner.user_of(&gone, "own").await,
    );
    owner.delete(&owner.grant(&people, &early, "consumer").await).await.expect(204);
    owner.grant(&prices, &early, "consumer").await;

    let from = in_seconds(0);
    let (alice, bob) = (portal.sign_in("alice").await, portal.sign_in("bob").await);
    let form = bob.get(&format!("/topics/test-int/{people}/request-access")).await;
    let request = bob.submit(&form, "Ask for access", &[("principal", &reader.name), ("reason", "To ship.")]).await;
    alice.submit(&alice.get(request.url.path()).await, "Approve", &[]).await;
    broker.super_client().produce(&people, &["ann"]).await;
    owner.await_activity(&people).await;
    reader.consume_and_commit(&people, &reader.name).await;
    let stranger = [
        allow(&format!("User:{}=1+1", portal.id), Operation::Read, Resource::Topic, &people),
        allow(&format!("=cmd:{}", portal.id), Operation::Read, Resource::Topic, &people),
    ];
    broker.add_acls(&stranger).await;
    owner
        .get_until(&format!("/topics/{people}/flow"), |flow| {
            ["=cmd", "=1+1", "\"last_used_at\":\"2"].iter().all(|part| flow.to_string().contains(part))
        })
        .await;
    broker.remove_acls(&stranger).await;
    owner.scan().await;
    owner.delete(&format!("/topics/{gone}")).await.expect(204);
    let to = in_seconds(0);

    // Nothing that happens later changes the answer.
    owner.grant(&people, &late, "consumer").await;
    readers.delete(&format!("/users/{}", reader.name)).await.expect(204);
    owner.patch(&format!("/topics/{people}"), json!({"classification": "public"})).await.expect(200);
    owner.patch(&format!("/topics/{prices}"), json!({"classification": "personal"})).await.expect(200);

    let (auditor, query) =
        (portal.sign_in("auditor").await, format!("classification=personal&role=consumer&from={from}&to={to}"));
    let page = auditor.get(&format!("/report?{query}")).await.expect(200, "asked by bob, approved by alice");
    let mut rows = sheet(&auditor.get(&page.link("Download CSV")).await.html);
    assert!(rows[0]["note"].contains("Outside changes are seen by a scan"), "{rows:?}");
    assert!(rows.iter().flat_map(|row| row.values()).all(|cell| !cell.starts_with(['=', '+', '-', '@'])));
    rows.retain(|row| row["principal"].contains(&portal.id));
    let said = Vec::from_iter(rows.iter().map(|row| {
        let [ended, used] = ["until", "last_used_at"].map(|name| !row[name].is_empty());
        format!("{} {} {} {} ended={ended} used={used}", row["topic"], row["principal"], row["via"], row["approved_by"])
            .replace(&portal.id, "$")
    }));
    assert_eq!(
        said,
        [
            "$-gone-dev User:$-own topic  ended=true used=false",
            "$-people-dev '=cmd:$ outside  ended=true used=false",
            "$-people-dev User:$-reader topic alice ended=false used=true",
            "$-people-dev User:$=1+1 outside  ended=true used=false",
        ]
    );
    assert_eq!((rows[2]["asked_by"].as_str(), rows[2]["principal_team"].as_str()), ("bob", "logistics"));
    assert!(rows[1]["margin_seconds"].parse::<i64>().unwrap() >= 1);

    let (mut cursor, mut paged) = (String::new(), Vec::new());
    while let Some(next) = {
        let page = portal.as_admin().get(&format!("/report?{query}&limit=1&cursor={cursor}")).await.expect(200);
        paged.push(page["topics"][0]["topic"].clone());
        page["next_cursor"].as_str().map(String::from)
    } {
        cursor = next;
    }
    assert_eq!(paged, [gone.as_str(), &people]);
    portal.as_admin().get("/report?cursor=7").await.expect_problem(422, "the cursor of the page before");
    auditor.get(&format!("/topics/test-int/{gone}/flow?{query}")).await.expect(200, &own.name);
    auditor.get(&format!("/teams/logistics/flow?{query}")).await.expect(200, &reader.name);
    auditor
        .get(&format!("/topics/test-int/{people}/why?principal={}&{query}", reader.name))
        .await
        .expect(200, "approved by alice");
    auditor.get("/report?from=2020-01-01&to=2020-03-31").await.expect(200, "Who had access before then is unknown");
    auditor.get("/report?from=spring").await.expect(422, "Period from: Enter a date");
}
