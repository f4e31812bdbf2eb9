//! Aiven: service users over REST. The stand-in keeps their passwords on a real broker, as Aiven does.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use clients::kafka::Mechanism;

use super::stand_in::{Request, serve};
use crate::support::{Cli, Cluster, Portal, Value, json, text};

fn answer(users: &Mutex<BTreeSet<String>>, cluster: &Cluster, request: &Request) -> (u16, Value) {
    let (mut users, body, path) = (users.lock().unwrap(), &request.body, request.path());
    let problem = |status: u16, message: &str| {
        (status, json!({"errors": [{"message": message, "status": status}], "message": message}))
    };
    let runtime = tokio::runtime::Handle::current();
    let Some(rest) = path.strip_prefix(&["v1", "project", "shop", "service", "kafka"]) else {
        return problem(404, "Service does not exist");
    };
    match (request.method.as_str(), rest) {
        _ if request.authorization != "Bearer aiven-secret" => problem(403, "Invalid token"),
        ("GET", []) => {
            let acl = [("avnadmin", "admin"), ("*-legacy", "readwrite")]
                .map(|(who, right)| json!({"username": who, "topic": "*", "permission": right}));
            (
                200,
                json!({"service": {"acl": acl, "users": Vec::from_iter(users.iter().map(|name| json!({"username": name, "type": "normal"})))}}),
            )
        }
        ("POST", ["user"]) if users.insert(text(&body["username"])) => {
            (200, json!({"user": {"username": body["username"], "type": "normal"}}))
        }
        ("POST", ["user"]) => problem(409, "Service user already exists"),
        (_, ["user", name]) if !users.contains(*name) => problem(404, "Service user does not exist"),
        ("PUT", ["user", name]) if body["operation"] == "reset-credentials" => {
            runtime.block_on(cluster.kafka.set_password(name, &text(&body["new_password"]).into())).unwrap();
            (200, json!({"service": {}}))
        }
        ("DELETE", ["user", name]) => {
            users.remove(*name);
            runtime.block_on(cluster.kafka.delete_credential(name, Mechanism::Scram512)).unwrap();
            (200, json!({"message": "deleted"}))
        }
        _ => problem(400, "Invalid request"),
    }
}

#[tokio::test]
async fn service_users_sign_in_with_the_passwords_that_the_portal_sets() {
    let users = Arc::new(Mutex::new(BTreeSet::from(["avnadmin".to_string()])));
    let (shared, cluster) = (users.clone(), Cluster::named("test-int"));
    let origin = serve(move |request| answer(&shared, &cluster, &request)).await;
    let settings =
        [("provider", "aiven"), ("url", &origin), ("project", "shop"), ("service", "kafka"), ("token", "aiven-secret")];
    let access = settings.map(|(key, value)| format!("access.{key} = {value:?}\n")).concat();
    let portal = Portal::builder().clusters(&["test-int"]).cluster_toml("test-int", &access).start().await;
    let payments = portal.team("payments", "test-int");
    for taken in ["avnadmin".into(), portal.name("legacy")] {
        payments.post("/users", json!({"name": taken})).await.expect_problem(409, "is taken");
    }
    let (topic, user) = (payments.topic("orders").await, payments.user("app").await);
    payments.grant(&topic, &user, "producer").await;
    user.produce(&topic, &["one"]).await;
    user.assert_cannot_consume(&topic, &user.name).await;
    let renewed =
        payments.user_from(&payments.post(&format!("/users/{}/reset", user.name), json!({})).await.expect(200));
    renewed.produce(&topic, &["two"]).await;
    user.assert_cannot_sign_in(&topic).await;
    payments.delete(&format!("/users/{}", user.name)).await.expect(204);
    renewed.assert_cannot_sign_in(&topic).await;
    assert!(!portal.log().contains(&renewed.password) && !portal.log().contains("aiven-secret"));

    let cli =
        Cli::with_properties(&(Cluster::named("test-int").super_client().java_properties() + &access.replace('"', "")));
    cli.declare(&portal.id, "users: {$-filed: {}}");
    cli.run("apply -f topics.yaml").await.exits(0);
    cli.run("plan -f topics.yaml --detailed-exitcode").await.exits(0);
    assert_eq!(*users.lock().unwrap(), ["avnadmin".into(), portal.name("filed")].into());
}
