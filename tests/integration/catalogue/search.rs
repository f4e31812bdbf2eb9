//! Search finds words wherever people have written them.

use super::each;
use crate::services::with_registry;
use crate::support::api::http;
use crate::support::{Cluster, json, stack};

const PARCEL: &str = r#"{"type": "record", "name": "Parcel", "fields": [
    {"name": "postcode", "type": "string", "doc": "Where the courier delivers"}, {"name": "weightGrams", "type": "int"}]}"#;

#[tokio::test]
async fn words_are_found_in_any_order_and_with_a_typo() {
    let portal = with_registry().quick_scans().start().await;
    let (team, api) = (portal.team("payments", "test-int"), portal.as_team("logistics"));
    let customers = team
        .topic_with(
            "customers",
            json!({"description": "Each customer's **postal** addresses.", "labels": {"domain": "zeppelins"}}),
        )
        .await;
    let (parcels, outside) = (team.topic("parcels").await, team.topic("outside").await);
    team.post(&format!("/topics/{parcels}/subjects/{parcels}-value/versions"), json!({"schema": PARCEL}))
        .await
        .expect(201);
    let search = async |words: &str| {
        api.get(&format!("/search?q={}", model::text::encode(words))).await.expect(200)["results"].clone()
    };
    for (words, topic) in [
        ("postal address", &customers),
        ("ADDRESS of the postal", &customers),
        ("postal adress", &customers),
        ("zepelins", &customers),
        ("postcode", &parcels),
        ("postcdoe", &parcels),
        ("courier delivering", &parcels),
        ("grams weight", &parcels),
        (&parcels[3..parcels.len() - 6], &parcels),
    ] {
        let found = search(words).await;
        assert_eq!(
            (each(&found, "name"), each(&found, "cluster")),
            (vec![topic.clone()], vec!["test-int".into()]),
            "{words}"
        );
    }
    for odd in ["postal kangaroo", "", "%", "' | ! & :* \\", "\0", "郵便"] {
        assert_eq!(search(odd).await, json!([]), "{odd}");
    }
    api.get(&format!("/search?q={}", "a+".repeat(200))).await.expect_problem(422, "at most");
    portal
        .sign_in("bob")
        .await
        .get("/search?q=postal+adress")
        .await
        .expect(200, "close to that")
        .expect(200, &customers);

    // It follows an edit, and a schema that another tool registers.
    team.patch(&format!("/topics/{customers}"), json!({"description": "Nothing of the kind."})).await.expect(200);
    assert_eq!(search("postal address").await, json!([]));
    let schema = json!({"schemaType": "JSON", "schema": r#"{"type": "object", "properties": {"marzipan": {"type": "string"}}}"#});
    let registered =
        http().post(format!("{}/subjects/{outside}-value/versions", stack::registry())).json(&schema).send().await;
    registered.unwrap().error_for_status().unwrap();
    api.get_until("/search?q=marzipan", |found| found["results"][0]["name"] == outside).await;

    let name = portal.name("walrus");
    let service = json!({"name": name, "environments": ["dev"], "description": "Counts herrings."});
    portal.as_team("payments").post("/services", service).await.expect(201);
    Cluster::named("test-int").super_client().commit(&format!("{name}-dev"), &parcels, &[(0, 0)]).await;
    api.get_until(&format!("/search?q={name}"), |found| {
        each(&found["results"], "kind") == ["service", "user", "group"]
    })
    .await;
    assert_eq!(search("herring").await[0]["name"], name);
    assert_eq!(search("logistcs").await[0]["kind"], "team");
}
