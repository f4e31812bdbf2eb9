//! Confluent Cloud: service accounts, API keys and ACLs over REST.

use std::sync::{Arc, Mutex};

use super::stand_in::{Request, serve};
use crate::support::{Cli, Cluster, Portal, Value, json, text, unique_id};

#[derive(Default)]
struct Organisation {
    accounts: Vec<Value>,
    keys: Vec<Value>,
    /// Each for `User:sa-N`, or for `User:*`.
    acls: Vec<Value>,
    calls: usize,
}

fn problem(status: u16, detail: &str) -> (u16, Value) {
    (status, json!({"errors": [{"status": status.to_string(), "detail": detail}]}))
}

/// Two to a page, with a link to the real host, which must not be followed as it is.
fn page(all: Vec<Value>, request: &Request) -> (u16, Value) {
    let start: usize = request.query.get("page_token").map_or(0, |token| token.parse().unwrap());
    let next = (start + 2 < all.len()).then(|| format!("https://api.confluent.invalid/list?page_token={}", start + 2));
    (200, json!({"metadata": {"next": next}, "data": Vec::from_iter(all.into_iter().skip(start).take(2))}))
}

impl Organisation {
    fn add_account(&mut self, name: &str, description: &str) -> Value {
        self.calls += 1;
        self.accounts
            .push_mut(
                json!({"id": format!("sa-{}", 1000 + self.calls), "display_name": name, "description": description}),
            )
            .clone()
    }

    fn id_of(&self, name: &str) -> Option<String> {
        self.accounts.iter().find(|account| account["display_name"] == name).map(|account| text(&account["id"]))
    }

    fn acls_of(&self, name: &str) -> Vec<String> {
        let own = self
            .acls
            .iter()
            .filter(|acl| Some(text(&acl["principal"])) == self.id_of(name).map(|id| format!("User:{id}")));
        own.map(|acl| format!("{} {}", text(&acl["operation"]), text(&acl["resource_type"]))).collect()
    }

    fn answer(&mut self, request: &Request) -> (u16, Value) {
        self.calls += 1;
        let (body, path) = (&request.body, request.path());
        if !request.signs_in_as(if path[0] == "kafka" {
            "cluster-key:cluster-secret"
        } else {
            "cloud-key:cloud-secret"
        }) {
            return problem(401, "invalid API key");
        }
        if self.calls.is_multiple_of(7) {
            return problem(429, "rate limit exceeded");
        }
        match (request.method.as_str(), &path[..]) {
            ("GET", ["iam", "v2", "service-accounts"]) => page(self.accounts.clone(), request),
            ("POST", ["iam", "v2", "service-accounts"]) => match self.id_of(&text(&body["display_name"])) {
                Some(_) => problem(409, "Service name is already in use."),
                None => (201, self.add_account(&text(&body["display_name"]), &text(&body["description"]))),
            },
            ("DELETE", ["iam", "v2", "service-accounts", id]) => {
                self.accounts.retain(|account| account["id"] != *id);
                (204, Value::Null)
            }
            ("GET", ["service_accounts"]) => {
                let old = |account: &Value| json!({"id": text(&account["id"])[3..].parse::<u32>().unwrap(), "resource_id": account["id"]});
                (200, json!({"users": Vec::from_iter(self.accounts.iter().map(old))}))
            }
            ("GET", ["iam", "v2", "api-keys"]) => {
                let fits = |key: &Value, part: &str| {
                    request.query.get(&format!("spec.{part}")).is_none_or(|id| key["spec"][part]["id"] == *id)
                };
                page(
                    self.keys.iter().filter(|key| fits(key, "owner") && fits(key, "resource")).cloned().collect(),
                    request,
                )
            }
            ("GET", ["iam", "v2", "api-keys", id]) => self
                .keys
                .iter()
                .find(|key| key["id"] == *id)
                .map_or(problem(404, "not found"), |key| (200, key.clone())),
            ("POST", ["iam", "v2", "api-keys"]) => {
                let mut key =
                    self.keys.push_mut(json!({"id": format!("KEY{}", self.calls), "spec": body["spec"]})).clone();
                key["spec"]["secret"] = format!("cloud-made-secret-{}", self.calls).into();
                (202, key)
            }
            ("PATCH", ["iam", "v2", "api-keys", id]) => {
                let key = self.keys.iter_mut().find(|key| key["id"] == *id).unwrap();
                key["spec"]["description"] = body["spec"]["description"].clone();
                (200, key.clone())
            }
            ("DELETE", ["iam", "v2", "api-keys", id]) => {
                self.keys.retain(|key| key["id"] != *id);
                (204, Value::Null)
            }
            (method, ["kafka", "v3", "clusters", "lkc-1", "acls"]) => self.answer_of_acls(method, request),
            _ => problem(404, "not found"),
        }
    }

    fn answer_of_acls(&mut self, method: &str, request: &Request) -> (u16, Value) {
        let principal = request.body["principal"].as_str().unwrap_or_default();
        match method {
            "POST"
                if principal != "User:*"
                    && !self.accounts.iter().any(|a| principal == format!("User:{}", text(&a["id"]))) =>
            {
                (400, json!({"error_code": 400, "message": "Invalid principal"}))
            }
            "POST" => {
                self.acls.retain(|acl| *acl != request.body);
                self.acls.push(request.body.clone());
                (201, Value::Null)
            }
            "DELETE" => {
                assert_eq!(request.query.len(), 7, "a filter with fewer fields deletes more");
                (200, json!({"data": Vec::from_iter(self.acls.extract_if(.., |acl| *acl == json!(request.query)))}))
            }
            _ => {
                let by_id = request.query.get("principal").is_some_and(|filter| filter == "UserV2:*");
                let mut listed = self.acls.clone();
                listed.retain(|acl| !by_id || acl["principal"] != "User:*");
                for acl in &mut listed {
                    acl["principal"] =
                        text(&acl["principal"]).replace("User:sa-", if by_id { "UserV2:sa-" } else { "User:" }).into();
                }
                (200, json!({"metadata": {"next": null}, "data": listed}))
            }
        }
    }
}

/// The organisation, and the settings that reach it. The brokers' user `admin` is a key of the account `deployer`.
async fn start() -> (Arc<Mutex<Organisation>>, Vec<(&'static str, String)>) {
    let mut organisation = Organisation::default();
    let deployer = ["one", "two", "three", "deployer"].map(|name| organisation.add_account(name, "Another tool's"))[3]
        ["id"]
        .clone();
    organisation.keys.push(json!({"id": "admin", "spec": {"owner": {"id": deployer}, "resource": {"id": "lkc-1"}}}));
    organisation.acls.push(json!({
        "resource_type": "CLUSTER", "resource_name": "kafka-cluster", "pattern_type": "LITERAL",
        "principal": format!("User:{}", text(&deployer)), "host": "*", "operation": "ALTER", "permission": "ALLOW",
    }));
    let organisation = Arc::new(Mutex::new(organisation));
    let shared = organisation.clone();
    let origin = serve(move |request| shared.lock().unwrap().answer(&request)).await;
    let settings = [
        ("provider", "confluent_cloud"),
        ("url", &origin),
        ("rest_url", &origin),
        ("cluster_id", "lkc-1"),
        ("api_key", "cloud-key"),
        ("api_secret", "cloud-secret"),
        ("cluster_api_key", "cluster-key"),
        ("cluster_api_secret", "cluster-secret"),
    ];
    (organisation, settings.map(|(key, value)| (key, value.to_string())).into())
}

fn properties(settings: &[(&str, String)]) -> String {
    let access: String = settings.iter().map(|(key, value)| format!("access.{key}={value}\n")).collect();
    Cluster::named("test-int").super_client().java_properties() + &access
}

#[tokio::test]
async fn a_new_account_and_its_acls_are_made_in_one_run() {
    let ((cloud, settings), id) = (start().await, unique_id());
    let cli = Cli::with_properties(&properties(&settings));
    let two = cloud.lock().unwrap().id_of("two").unwrap();
    let file = format!(
        "topics: {{$-t: {{producers: [billing], consumers: [{{user: {two}, group: g}}]}}}}\nusers: {{billing: {{}}}}"
    );
    cli.declare(&id, &file);
    cli.run("apply -f topics.yaml").await.exits(0);
    assert_eq!(cli.run("plan -f topics.yaml").await.exits(0), "No changes.\n");
    assert_eq!(cloud.lock().unwrap().acls_of("billing"), ["WRITE TOPIC"]);
    assert_eq!(cloud.lock().unwrap().acls_of("two"), ["READ TOPIC", "READ GROUP"]);

    cli.declare(&id, &file.replace("[billing]", "[biling]"));
    cli.run("apply -f topics.yaml").await.fails_with("no service account named biling");
    cli.write("client.properties", &properties(&settings).replace("cloud-secret", "hunter2"));
    assert!(!cli.run("plan -f topics.yaml").await.fails_with("answered 401: invalid API key").contains("hunter2"));
    Cluster::named("test-int").remove_names_with(&id).await.unwrap();
}

#[tokio::test]
async fn kafka_gitops_gets_its_accounts_and_keeps_the_callers_acls() {
    let ((cloud, settings), cli) = (start().await, Cli::offline());
    let state = "settings: {ccloud: {enabled: true}}\nservices: {app: {type: application, produces: [t]}}\nusers: {ann: {roles: [writer]}}";
    cli.write("state.yaml", state);
    cli.write("c.properties", &Cluster::named("test-int").super_client().java_properties());
    let gitops = async |command: &str| cli.run(&format!("gitops -c c.properties --skip-topics {command}")).await;
    assert!(gitops("account").await.exits(2).contains("KAFKA_ACCESS_API_KEY"));
    cli.write("c.properties", &properties(&settings));
    assert!(gitops("plan -o plan.json").await.exits(0).contains("+ [ACCOUNT] user-ann"));
    gitops("apply -p plan.json").await.exits(0);
    assert!(gitops("plan").await.exits(0).contains("nothing to change"));
    for (name, acl) in [("app", "WRITE TOPIC"), ("user-ann", "WRITE TOPIC"), ("deployer", "ALTER CLUSTER")] {
        assert_eq!(cloud.lock().unwrap().acls_of(name), [acl]);
    }
    cli.write("state.yaml", &state.replace("app:", "next: {type: application}, app:"));
    assert!(gitops("account").await.exits(0).contains("[SUCCESS] Made 1 service account."));

    // The numeric id that the retired program gave is the same account.
    let number = cloud.lock().unwrap().id_of("app").unwrap().replace("sa-", "");
    cli.write(
        "state.yaml",
        &format!("services: {{app: {{type: application, principal: 'User:{number}', produces: [t]}}}}"),
    );
    assert!(gitops("apply").await.exits(0).contains("ACLs: 0 to create, 0 to update, 1 to delete."));
    assert!(gitops("account").await.exits(2).contains("settings.ccloud.enabled"));
}

#[tokio::test]
async fn julieops_makes_and_deletes_only_its_own_accounts() {
    let ((cloud, settings), cli) = (start().await, Cli::offline().env("JULIE_ENABLE_PRINCIPAL_MANAGEMENT", "true"));
    let theirs = format!(
        "topology.builder.access.control.class=com.purbon.kafka.topology.roles.CCloudAclsProvider\naccess.url={0}\nccloud.cluster.url={0}\n\
         ccloud.cloud.api.key=cloud-key\nccloud.cloud.api.secret=cloud-secret\nccloud.cluster.api.key=cluster-key\n\
         ccloud.cluster.api.secret=cluster-secret\ntopology.builder.ccloud.kafka.cluster.id=lkc-1\n\
         allow.delete.bindings=true\nallow.delete.principals=true\ntopology.state.cluster.enabled=true",
        settings[1].1
    );
    cli.write("julie.properties", &(properties(&[]) + &theirs));
    cli.write("d.yaml", "context: c\nprojects: [{name: p, connectors: [{principal: 'User:worker'}]}]");
    let run = "julie --quiet --topology d.yaml --clientConfig julie.properties";
    cli.run(run).await.exits(0);
    assert_eq!(cloud.lock().unwrap().acls_of("worker").len(), 8);
    assert_eq!(cli.run(&format!("{run} --dryRun")).await.exits(0), "");
    cli.write("d.yaml", "context: c");
    cli.run(run).await.exits(0);
    let left = cloud.lock().unwrap();
    assert_eq!((left.accounts.len(), left.acls.len()), (4, 1));
}

#[tokio::test]
async fn the_portal_issues_api_keys_and_sees_no_drift() {
    let (cloud, settings) = start().await;
    let access: String = settings.iter().map(|(key, value)| format!("access.{key} = {value:?}\n")).collect();
    let portal = Portal::builder()
        .clusters(&["prod-int"])
        .cluster_toml("prod-int", &format!("principal = \"deployer\"\n{access}"))
        .start()
        .await;
    let (payments, name) = (portal.team("payments", "prod-int"), portal.name("app"));
    for taken in ["two", "sa-1001", "u-abc123"] {
        payments.post("/users", json!({"name": taken})).await.expect_problem(409, "is taken");
    }
    let issued = payments.post("/users", json!({"name": name})).await.expect(201);
    assert!(text(&issued["name"]).starts_with("KEY") && issued["mechanism"] == "PLAIN", "{issued}");
    let topic = payments.topic("orders").await;
    payments.grant_with(&topic, json!({"principal": name, "role": "producer"})).await;
    assert_eq!(cloud.lock().unwrap().acls_of(&name), ["WRITE TOPIC"]);
    let again = payments.post(&format!("/users/{name}/reset"), json!({})).await.expect(200);
    // A new key takes minutes to work, so the old one stays until the time that it is marked with.
    let keys = || Vec::from_iter(cloud.lock().unwrap().keys.iter().map(|key| text(&key["id"])));
    payments.scan().await;
    assert_eq!(keys(), ["admin".into(), text(&issued["name"]), text(&again["name"])]);
    let mark = text(&cloud.lock().unwrap().keys[1]["spec"]["description"]);
    cloud.lock().unwrap().keys[1]["spec"]["description"] = mark.replacen(" 20", " 19", 1).into();
    payments.scan().await;
    assert_eq!(keys(), ["admin".into(), text(&again["name"])]);
    payments
        .put(&format!("/users/{name}/quota"), json!({"request_percentage": 5}))
        .await
        .expect_problem(422, "its own console");

    let cli = Cli::through(&portal, "payments", "prod-int");
    cli.declare(&portal.id, "users: {$-filed: {grants: [{produce: $-orders-prod}]}}");
    cli.run("apply -f topics.yaml").await.exits(0);
    cli.run("plan -f topics.yaml --detailed-exitcode").await.exits(0);
    assert_eq!(cloud.lock().unwrap().acls_of(&portal.name("filed")), ["WRITE TOPIC"]);
    portal.admin("prod-int").delete(&format!("/topics/{topic}")).await.expect(204);
    payments.scan().await;
    assert_eq!(payments.get("/drift").await.expect(200)["drift"], json!([]));

    payments.delete(&format!("/users/{name}")).await.expect(204);
    let audit = portal.as_admin().get("/audit").await.text;
    let left = cloud.lock().unwrap();
    assert_eq!((left.id_of(&name), left.keys.len()), (None, 1));
    assert!(!(portal.log() + &audit).contains("-secret"));
}
