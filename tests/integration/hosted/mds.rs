//! Confluent Platform: role bindings through the metadata service.

use std::sync::{Arc, Mutex};

use super::stand_in::{Request, serve};
use crate::support::{Cli, Cluster, Portal, Value, json, text, unique_id};

/// A principal, a role, a scope, and a resource pattern that is null for a whole cluster.
type Bindings = Arc<Mutex<Vec<(String, String, Value, Value)>>>;

fn answer(bindings: &Bindings, request: &Request) -> (u16, Value) {
    let (mut all, body, path) = (bindings.lock().unwrap(), &request.body, request.path());
    if !request.signs_in_as("mds:mds-secret") {
        return (401, json!({"status_code": 401, "message": "Unauthorized"}));
    }
    match (request.method.as_str(), path.strip_prefix(&["security", "1.0"]).unwrap()) {
        ("GET", ["roleNames"]) => (200, json!(["DeveloperRead", "DeveloperWrite", "ResourceOwner", "SecurityAdmin"])),
        // LDAP has a person named carol, whose group has a role.
        ("POST", ["lookup", "principals", who, "roleNames"]) if body["clusters"]["kafka-cluster"] == "main" => {
            let own = all.iter().filter(|held| held.0 == *who).map(|held| held.1.as_str());
            (
                200,
                json!(
                    own.chain(who.ends_with("-carol").then_some("ResourceOwner"))
                        .collect::<std::collections::BTreeSet<_>>()
                ),
            )
        }
        ("POST", ["lookup", "role", role]) => {
            let holders = all.iter().filter(|held| held.1 == *role && held.2 == *body).map(|held| &held.0);
            (200, json!(holders.collect::<std::collections::BTreeSet<_>>()))
        }
        ("POST", ["principals", who, "roles", role, "resources"]) => (
            200,
            all.iter()
                .filter(|held| (&*held.0, &*held.1, &held.2) == (*who, *role, body))
                .map(|held| held.3.clone())
                .collect(),
        ),
        (method @ ("POST" | "DELETE"), ["principals", who, "roles", role, rest @ ..]) => {
            let (scope, pattern) =
                if rest.is_empty() { (body, &Value::Null) } else { (&body["scope"], &body["resourcePatterns"][0]) };
            if scope["clusters"]["kafka-cluster"] != "main" || (*role == "SecurityAdmin") != rest.is_empty() {
                return (400, json!({"status_code": 400, "message": format!("Cannot bind the role {role} like this")}));
            }
            let binding = (who.to_string(), role.to_string(), scope.clone(), pattern.clone());
            all.retain(|held| *held != binding);
            all.extend((method == "POST").then_some(binding));
            (204, Value::Null)
        }
        _ => (404, json!({"status_code": 404, "message": "Not Found"})),
    }
}

async fn start() -> (Bindings, String) {
    let bindings = Bindings::default();
    let shared = bindings.clone();
    (bindings, serve(move |request| answer(&shared, &request)).await)
}

fn held(bindings: &Bindings) -> Vec<String> {
    let line = |(_, role, _, on): &(String, String, Value, Value)| {
        format!("{role} {}", on["resourceType"].as_str().unwrap_or("whole"))
    };
    bindings.lock().unwrap().iter().map(line).collect()
}

#[tokio::test]
async fn a_producer_gets_developer_write_and_no_read() {
    let ((bindings, origin), cluster) = (start().await, Cluster::named("test-int"));
    let access = format!(
        "access = {{ provider = \"mds\", url = {origin:?}, username = \"mds\", password = \"mds-secret\", cluster_id = \"main\" }}"
    );
    let portal = Portal::builder().clusters(&["test-int"]).cluster_toml("test-int", &access).start().await;
    let payments = portal.team("payments", "test-int");
    let (topic, user) = (payments.topic("orders").await, payments.user("app").await);
    let carol = portal.name("carol");
    payments.post("/users", json!({"name": carol})).await.expect_problem(409, "is taken");
    assert!(
        payments
            .get(&format!("/topics/{topic}/why?principal={carol}"))
            .await
            .text
            .contains("Its roles are ResourceOwner")
    );
    let producing = payments.grant(&topic, &user, "producer").await;
    assert_eq!(held(&bindings), ["DeveloperWrite Topic"]);
    assert_eq!(
        bindings.lock().unwrap()[0].3,
        json!({"resourceType": "Topic", "name": topic, "patternType": "LITERAL"})
    );
    payments.grant(&topic, &user, "consumer").await;
    payments.delete(&producing).await.expect(204);
    assert_eq!(held(&bindings), ["DeveloperRead Topic", "DeveloperRead Group"]);
    assert!(cluster.acls_with(&portal.id).await.is_empty());

    // No role denies, so that stays an ACL.
    payments.ask_for_grant(&user, json!({"kind": "deny", "topic": topic})).await.expect(201);
    assert_eq!(cluster.acls_with(&portal.id).await.len(), 2);
    payments.scan().await;
    assert_eq!(payments.get("/drift").await.expect(200)["drift"], json!([]));
    bindings.lock().unwrap().clear();
    payments.scan().await;
    assert!(payments.get("/drift").await.text.contains("missing_acl"));
}

#[tokio::test]
async fn julieops_binds_and_unbinds_roles() {
    let ((bindings, origin), cli, id) = (start().await, Cli::offline(), unique_id());
    let mds = [
        ("server", &*origin),
        ("user", "mds"),
        ("password", "mds-secret"),
        ("kafka.cluster.id", "main"),
        ("kafka.connect.cluster.id", "workers"),
    ];
    let properties = Cluster::named("test-int").super_client().java_properties()
        + "topology.builder.access.control.class=com.purbon.kafka.topology.roles.RBACProvider\nallow.delete.bindings=true\ntopology.acls.optimized=true\n"
        + &mds.map(|(key, value)| format!("topology.builder.mds.{key}={value}\n")).concat();
    cli.write("julie.properties", &properties);
    let producer = "projects: [{name: p, producers: [{principal: 'User:CN=a/b, O=c', transactionId: tx}]}]";
    cli.write("d.yaml", &format!("context: {id}\n{producer}\nplatform: {{kafka_connect: {{rbac: {{SecurityAdmin: [{{principal: 'Group:ops'}}]}}}}}}"));
    let run = "julie --quiet --topology d.yaml --clientConfig julie.properties";
    cli.run(run).await.exits(0);
    assert_eq!(held(&bindings), ["SecurityAdmin whole", "DeveloperWrite Topic", "DeveloperWrite TransactionalId"]);
    let all = bindings.lock().unwrap().clone();
    let (whole, on_topic) = (all[0].clone(), all[1].clone());
    assert_eq!(
        (text(&whole.2["clusters"]["connect-cluster"]), on_topic.0),
        ("workers".into(), "User:CN=a/b, O=c".into())
    );
    assert_eq!(cli.run(&format!("{run} --dryRun")).await.exits(0), "");

    bindings.lock().unwrap().push(("User:other".into(), on_topic.1, on_topic.2, on_topic.3));
    cli.write("d.yaml", &format!("context: {id}"));
    cli.run(run).await.exits(0);
    assert_eq!(held(&bindings), ["DeveloperWrite Topic"], "another tool's binding stays");
    cli.write(
        "d.yaml",
        &format!("context: {id}\nprojects: [{{name: p, rbac: [{{Nonsense: [{{principal: 'User:a'}}]}}]}}]"),
    );
    cli.run(run).await.fails_with("Cannot bind the role Nonsense");
}
