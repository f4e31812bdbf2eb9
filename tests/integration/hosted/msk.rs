//! Amazon MSK: IAM sign-in on a broker that checks the signature, and passwords in moto's Secrets Manager. MSK's own
//! list of secrets, which moto lacks, is a stand-in. Every credential is made up, and no metadata service is asked.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::{Arc, Mutex};

use clients::kafka::Mechanism;

use super::stand_in::{Request, serve};
use crate::support::api::http;
use crate::support::portal::Builder;
use crate::support::process::Process;
use crate::support::{Cli, Cluster, Portal, ScratchBroker, Value, eventually, free_port, java, json, stack, text};

const ARN: &str = "arn:aws:kafka:eu-north-1:123456789012:cluster/shop/0a1b2c3d-2";
const ROLE: &str = "arn:aws:iam::123456789012:role/billing";
const MADE_UP: [(&str, &str); 3] = [
    ("AWS_EC2_METADATA_DISABLED", "true"),
    ("AWS_ACCESS_KEY_ID", "MADEUPKEY"),
    ("AWS_SECRET_ACCESS_KEY", "made-up-secret"),
];
/// Credentials that last 40 seconds. One client library takes no token with under 30 left.
const BRIEF: &str = r#"end=$(($(date +%s) + 40))
printf '{"Version": 1, "AccessKeyId": "MADEUPKEY", "SecretAccessKey": "made-up-secret", "SessionToken": "%s/+=", "Expiration": "%s"}' \
    "$end" "$(date -u -d "@$end" +%FT%TZ)""#;

fn with_made_up_credentials(builder: Builder) -> Builder {
    MADE_UP.iter().fold(builder, |builder, (name, value)| builder.env(name, value))
}

#[tokio::test]
async fn a_broker_that_checks_the_signature_takes_each_command_and_the_portal_after_its_token_has_expired() {
    let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
    let path = |name: &str| folder.path().join(name).display().to_string();
    java::compile("IamVerifier.java", folder.path()).await;
    let listener = "listener.name.iam.sasl.enabled.mechanisms=OAUTHBEARER\nlistener.name.iam.connections.max.reauth.ms=3600000
        listener.name.iam.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required;
        listener.name.iam.oauthbearer.sasl.server.callback.handler.class=IamVerifier";
    let broker =
        ScratchBroker::builder().listener("IAM", "SASL_PLAINTEXT", port).jar(folder.path().into()).properties(listener);
    let broker = broker.java_option(&format!("-Diam.log={}", path("ends"))).start().await;

    let command = |login: &str| {
        let cli = Cli::with_properties(&format!(
            "bootstrap.servers=127.0.0.1:{port}\nsecurity.protocol=SASL_PLAINTEXT\n{login}"
        ));
        cli.write("topics.yaml", "topics: {filed: {}}\nusers: {app: {quota: {request_percentage: 50}}}");
        MADE_UP.iter().fold(cli.env("AWS_REGION", "eu-north-1"), |cli, (name, value)| cli.env(name, value))
    };
    let own = "sasl.mechanism=AWS_MSK_IAM\nsasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required;
        sasl.client.callback.handler.class=software.amazon.msk.auth.iam.IAMClientCallbackHandler";
    let applied = command(own).run("apply -f topics.yaml").await;
    assert!(!applied.err.contains("no effect"), "{applied:?}");
    applied.exits(0);
    let by_token = format!(
        "sasl.mechanism=OAUTHBEARER\nsasl.login.callback.handler.class={}",
        model::client_settings::IAM_HANDLER
    );
    command(&by_token).run("plan -f topics.yaml --detailed-exitcode").await.exits(0);
    let mistyped = command(own).env("AWS_SECRET_ACCESS_KEY", "mistyped");
    let refused = mistyped.run("plan -f topics.yaml");

    std::fs::write(path("credentials.sh"), BRIEF).unwrap();
    std::fs::write(
        path("config"),
        format!("[profile portal]\ncredential_process = /bin/sh {}\n", path("credentials.sh")),
    )
    .unwrap();
    std::fs::remove_file(path("ends")).unwrap();
    let connection =
        "protocol = 'SASL_PLAINTEXT'\nmechanism = 'OAUTHBEARER'\niam = { region = 'eu-north-1', profile = 'portal' }";
    let portal = Portal::builder().clusters(&[]).scratch("msk", &broker).connection("msk", connection);
    let portal =
        portal.cluster_toml("msk", &format!("bootstrap_servers = '127.0.0.1:{port}'\nprincipal = 'topicdesk'"));
    let portal = portal.env("AWS_EC2_METADATA_DISABLED", "true").env("AWS_CONFIG_FILE", &path("config"));
    let portal = portal.env("AWS_SHARED_CREDENTIALS_FILE", "/dev/null").start().await;
    let (payments, admin) = (portal.team("payments", "msk"), portal.admin("msk"));
    let topic = payments.topic("first").await;
    admin.post("/principals", json!({"name": "app", "team": "payments"})).await.expect(201);
    // Quotas go through the second client library, which signs in on its own.
    payments.put("/users/app/quota", json!({"request_percentage": 10})).await.expect(200);
    payments.post("/users", json!({"name": "other"})).await.expect_problem(422, "a secret in Secrets Manager");

    let last_end: i64 =
        std::fs::read_to_string(path("ends")).unwrap().lines().map(|end| end.parse().unwrap()).max().unwrap();
    assert!(!refused.await.fails_with("invalid_token").contains("mistyped"));
    eventually("every token so far has expired", async || time::OffsetDateTime::now_utc().unix_timestamp() > last_end)
        .await;
    payments.topic("second").await;
    payments.put("/users/app/quota", json!({"request_percentage": 20})).await.expect(200);
    assert_eq!(broker.cluster().kafka.quotas().await.unwrap()["app"].request_percentage, Some(20));
    payments.post(&format!("/topics/{topic}/messages"), json!({"key": null, "value": "signed"})).await.expect(201);
    assert_eq!(
        payments.get(&format!("/topics/{topic}/messages")).await.expect(200)["messages"][0]["value"]["text"],
        "signed"
    );
    assert!(!portal.log().contains("made-up-secret"));
}

async fn secrets_manager(moto: &str, action: &str, body: Value) -> Value {
    let who = "AWS4-HMAC-SHA256 Credential=MSK/20260101/eu-north-1/secretsmanager/aws4_request, SignedHeaders=host, Signature=0";
    let request =
        http().post(moto).header("authorization", who).header("x-amz-target", format!("secretsmanager.{action}"));
    request
        .header("content-type", "application/x-amz-json-1.1")
        .body(body.to_string())
        .send()
        .await
        .unwrap()
        .json()
        .await
        .unwrap()
}

/// Gives the brokers what a secret holds now, as MSK does within minutes. Returns its user.
async fn spread(moto: &str, arn: &str) -> String {
    let secret = secrets_manager(moto, "GetSecretValue", json!({"SecretId": arn})).await;
    let login: Value = serde_json::from_str(&text(&secret["SecretString"])).unwrap();
    Cluster::named("test-int")
        .kafka
        .set_password(&text(&login["username"]), &text(&login["password"]).into())
        .await
        .unwrap();
    text(&login["username"])
}

/// `associated` has each secret's user.
fn answer(associated: &mut BTreeMap<String, String>, moto: &str, request: &Request) -> (u16, Value) {
    let runtime = tokio::runtime::Handle::current();
    if !request.authorization.contains("Credential=MADEUPKEY/")
        || !request.authorization.contains("/eu-north-1/kafka/aws4_request")
    {
        return (403, json!({"message": "The security token included in the request is invalid."}));
    } else if request.path() != ["v1", "clusters", ARN, "scram-secrets"] {
        return (404, json!({"message": "The requested resource doesn't exist."}));
    } else if request.method == "GET" {
        let start: usize = request.query.get("nextToken").map_or(0, |token| token.parse().unwrap());
        let next = (start + 1 < associated.len()).then(|| (start + 1).to_string());
        return (200, json!({"secretArnList": Vec::from_iter(associated.keys().nth(start)), "nextToken": next}));
    }
    let arn = text(&request.body["secretArnList"][0]);
    let secret = runtime.block_on(secrets_manager(moto, "DescribeSecret", json!({"SecretId": arn})));
    let is_fit =
        text(&secret["Name"]).starts_with("AmazonMSK_") && secret["KmsKeyId"].is_string() && !arn.contains("unlucky");
    match request.method.as_str() {
        "POST" if is_fit && !associated.contains_key(&arn) => {
            drop(associated.insert(arn.clone(), runtime.block_on(spread(moto, &arn))))
        }
        "PATCH" if associated.contains_key(&arn) => {
            let (user, cluster) = (associated.remove(&arn).unwrap(), Cluster::named("test-int"));
            runtime.block_on(cluster.kafka.delete_credential(&user, Mechanism::Scram512)).unwrap();
        }
        _ => {
            return (
                200,
                json!({"unprocessedScramSecrets": [{"secretArn": arn, "errorCode": "InvalidSecretArn", "errorMessage": "It is unfit."}]}),
            );
        }
    }
    (200, json!({"clusterArn": ARN, "unprocessedScramSecrets": []}))
}

#[tokio::test]
async fn a_password_is_a_secret_that_is_associated_with_the_cluster() {
    let (folder, port) = (tempfile::tempdir().unwrap(), free_port().to_string());
    let mut command = Command::new(stack::file("python").join("bin/python"));
    command.args(["-m", "moto.server", "-H", "127.0.0.1", "-p", &port]).envs(MADE_UP);
    let (mut server, moto) =
        (Process::spawn(&mut command, &folder.path().join("log")), format!("http://127.0.0.1:{port}"));
    server.wait_for_line("Running on").await;
    let theirs =
        ("arn:aws:secretsmanager:eu-north-1:123456789012:secret:AmazonMSK_another-AbCdEf".into(), "another".into());
    let associated = Arc::new(Mutex::new(BTreeMap::from([theirs])));
    let (shared, secrets) = (associated.clone(), moto.clone());
    let origin = serve(move |request| answer(&mut shared.lock().unwrap(), &secrets, &request)).await;
    let key = "arn:aws:kms:eu-north-1:123456789012:key/0a1b2c3d";
    let access = format!(
        "access = {{ provider = 'msk', cluster_arn = {ARN:?}, kms_key = {key:?}, url = {origin:?}, secrets_url = {moto:?} }}"
    );
    let portal = with_made_up_credentials(Portal::builder().clusters(&["test-int"]).cluster_toml("test-int", &access))
        .start()
        .await;

    let payments = portal.team("payments", "test-int");
    let (topic, user) = (payments.topic("orders").await, payments.user("app").await);
    payments.grant(&topic, &user, "producer").await;
    user.produce(&topic, &["one"]).await;
    let reset = format!("/users/{}/reset", user.name);
    assert!(payments.post(&format!("{reset}-preview"), json!({})).await.text.contains("up to 10 minutes"));
    let renewed = payments.user_from(&payments.post(&reset, json!({})).await.expect(200));
    let name = format!("AmazonMSK_shop_{}", user.name);
    spread(&moto, &name).await;
    renewed.produce(&topic, &["two"]).await;
    user.assert_cannot_sign_in(&topic).await;
    payments.post("/users", json!({"name": portal.name("unlucky")})).await.expect_problem(422, "It is unfit");
    payments.scan().await;
    assert_eq!(payments.get("/drift").await.expect(200)["drift"], json!([]));

    for gone in [user.name.clone(), portal.name("unlucky")] {
        payments.delete(&format!("/users/{gone}")).await.expect(204);
    }
    renewed.assert_cannot_sign_in(&topic).await;
    assert_eq!(
        secrets_manager(&moto, "ListSecrets", json!({"IncludePlannedDeletion": true})).await["SecretList"],
        json!([])
    );
    assert_eq!(Vec::from_iter(associated.lock().unwrap().values()), ["another"]);
    assert!(!portal.log().contains(&renewed.password));
}

async fn portal_on(cluster: &str, arn: &str) -> Portal {
    // With no KMS key, neither API is asked.
    let access = format!(
        "access = {{ provider = 'msk', cluster_arn = {arn:?}, url = 'http://127.0.0.1:1', secrets_url = 'http://127.0.0.1:1' }}"
    );
    let portal =
        with_made_up_credentials(Portal::builder().clusters(&[cluster]).cluster_toml(cluster, &access)).start().await;
    portal.admin(cluster).post("/principals", json!({"name": ROLE, "team": "payments"})).await.expect(201);
    portal
}

#[tokio::test]
async fn an_iam_identity_gets_a_policy_and_no_page_says_that_an_acl_binds_it() {
    let portal = portal_on("prod-int", ARN).await;
    let (payments, admin, alice) =
        (portal.team("payments", "prod-int"), portal.admin("prod-int"), portal.sign_in("alice").await);
    let (topic, group) = (payments.topic("orders").await, portal.name("billing"));
    let path = format!("/topics/{topic}");
    let grant = payments
        .post(&format!("{path}/grants"), json!({"principal": ROLE, "role": "consumer", "group": group}))
        .await
        .expect(201);
    let statement = |actions: &[&str], resource: String| json!({"Effect": "Allow", "Action": Vec::from_iter(actions.iter().map(|action| format!("kafka-cluster:{action}"))), "Resource": resource});
    let named = |kind: &str, name: &str| format!("{}/{name}", ARN.replace(":cluster/", &format!(":{kind}/")));
    let statements = [
        statement(&["Connect"], ARN.into()),
        statement(&["AlterGroup", "DescribeGroup"], named("group", &group)),
        statement(&["DescribeTopic", "ReadData"], named("topic", &topic)),
    ];
    assert_eq!(
        serde_json::from_str::<Value>(&text(&grant["iam_policy"])).unwrap(),
        json!({"Version": "2012-10-17", "Statement": statements})
    );
    payments.scan().await;
    assert!(Cluster::named("prod-int").acls_with(&portal.id).await.is_empty());
    assert_eq!(payments.get("/drift").await.expect(200)["drift"], json!([]));
    assert_eq!(payments.get(&path).await.expect(200)["grants"][0]["obstacle"], Value::Null);
    assert_eq!(
        payments.get(&format!("{path}/why?principal={ROLE}")).await.expect(200)["verdicts"][1]["answer"],
        "depends_on_policy"
    );
    assert_eq!(
        portal.as_admin().get(&format!("/report?q={topic}")).await.expect(200)["topics"][0]["consumers"][0]["via"],
        "iam"
    );
    payments
        .post("/grants", json!({"principal": ROLE, "grant": {"kind": "deny", "topic": topic}}))
        .await
        .expect_problem(422, "Only its policy");
    let page = format!("/grants/prod-int/{}", text(&grant["id"]));
    alice.get(&page).await.expect(200, "kafka-cluster:ReadData").expect(200, "IAMOAuthBearerLoginCallbackHandler");

    let cli = Cli::through(&portal, "payments", "prod-int");
    cli.write("topics.yaml", &format!("grants: [{{user: '{ROLE}', produce: {topic}, transactional_id: {group}}}]"));
    assert!(cli.run("plan -f topics.yaml").await.exits(0).contains("kafka-cluster:AlterTransactionalId"));
    cli.run("apply -f topics.yaml").await.exits(0);
    cli.run("plan -f topics.yaml --detailed-exitcode").await.exits(0);

    let form = alice.get(&format!("{page}/revoke")).await.expect(200, "Only the record ends");
    alice.submit(&form, "End the grant", &[]).await.expect(200, "until it is taken out of its IAM policy");
    assert!(admin.get(&format!("{path}/delete-preview")).await.text.contains("No ACL or quarantine binds"));
    admin.delete(&path).await.expect(204);
    alice.get(&format!("/clusters/main/prod-int/{topic}")).await.expect(200, "but for those that sign in through IAM");
}

#[tokio::test]
async fn serverless_is_offered_only_what_it_has() {
    let portal = portal_on("prod-int", &ARN.replace("-2", "-s1").replace("eu-north-1", "us-east-1")).await;
    let (payments, alice) = (portal.team("payments", "prod-int"), portal.sign_in("alice").await);
    payments
        .ask_for_topic("a", json!({"configs": {"segment.ms": "1 hour"}}))
        .await
        .expect_problem(422, "doesn't let a topic set segment.ms");
    let topic = payments.topic_with("orders", json!({"configs": {"cleanup.policy": "compact"}})).await;
    let path = format!("/topics/{topic}");
    assert_eq!(Vec::from_iter(Cluster::named("prod-int").await_topic(&topic).await.configs.keys()), ["cleanup.policy"]);
    payments
        .patch(&path, json!({"configs": {"cleanup.policy": "delete"}}))
        .await
        .expect_problem(422, "keeps the cleanup policy");
    payments.patch(&path, json!({"replication_factor": 2})).await.expect_problem(422, "replicas itself");
    payments.post("/users", json!({"name": portal.name("app")})).await.expect_problem(422, "has no passwords");
    portal.admin("prod-int").delete(&path).await.expect_problem(409, "nothing can be quarantined");
    payments.grant_with(&topic, json!({"principal": ROLE, "role": "producer"})).await;

    let form = alice.get(&format!("/topics/prod-int/{topic}/edit")).await.expect(200, "replicas itself");
    assert!(
        !form.html.contains("segment.ms") && form.texts("input[name='configs.cleanup.policy'][type=radio]").is_empty()
    );
    alice.submit(&form, "Preview the change", &[("configs.retention.ms", "30 days")]).await.expect(200, "30 days");
    alice.get("/users/new?cluster=prod-int").await.expect(200, "This takes an admin");
    let user =
        alice.get(&format!("/users/prod-int/{}", ROLE.replace('/', "%2F"))).await.expect(200, "has no client quotas");
    assert!(!user.text().contains("Save the quota"));
}
