//! Every way to connect to a cluster, on one broker with a listener for each.

use model::acl::Acl;

use crate::support::scratch::portal_acls;
use crate::support::tls::Authority;
use crate::support::{Client, Portal, ScratchBroker, free_port, json, stack};

const SCRAM: &str = "mechanism = 'SCRAM-SHA-512'\nusername = 'topicdesk'\npassword = 'dev-only-portal'";
const MODULES: &str = "org.apache.kafka.common.security";

#[tokio::test]
async fn the_portal_works_over_every_protocol_and_says_why_when_it_cannot() {
    let (authority, stranger) = (Authority::new(), Authority::new());
    let (issuer, ca) = (stack::issuer(), format!("ca = '{}'", authority.certificate()));
    let own = authority.issue("portal", "/O=Example/CN=portal", Some("key-password"));
    let [plaintext, tls, mtls, plain, scram, oauth] = std::array::from_fn(|_| free_port());
    let keys = format!("{issuer}/protocol/openid-connect/certs");
    let broker = ScratchBroker::builder()
        .listener("OPEN", "PLAINTEXT", plaintext)
        .listener("TLS", "SSL", tls)
        .listener("MTLS", "SSL", mtls)
        .listener("PLAIN", "SASL_SSL", plain)
        .listener("SCRAM", "SASL_SSL", scram)
        .listener("OAUTH", "SASL_SSL", oauth)
        .java_option(&format!("-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={keys}"))
        .properties(&authority.broker_properties())
        .properties(&format!(
            "listener.name.mtls.ssl.client.auth=required
             listener.name.plain.sasl.enabled.mechanisms=PLAIN
             listener.name.plain.plain.sasl.jaas.config={MODULES}.plain.PlainLoginModule required user_topicdesk=\"plain\";
             listener.name.scram.scram-sha-512.sasl.jaas.config={MODULES}.scram.ScramLoginModule required;
             listener.name.oauth.sasl.enabled.mechanisms=OAUTHBEARER
             listener.name.oauth.oauthbearer.sasl.jaas.config={MODULES}.oauthbearer.OAuthBearerLoginModule required;
             listener.name.oauth.oauthbearer.sasl.server.callback.handler.class={MODULES}.oauthbearer.OAuthBearerValidatorCallbackHandler
             sasl.oauthbearer.jwks.endpoint.url={keys}
             sasl.oauthbearer.expected.issuer={issuer}
             sasl.oauthbearer.expected.audience=kafka
             sasl.oauthbearer.sub.claim.name=azp"
        ))
        .start()
        .await;
    let cluster = broker.cluster();
    let acls: Vec<Acl> = ["User:CN=portal,O=Example", "User:kafka-portal"].into_iter().flat_map(portal_acls).collect();
    cluster.add_acls(&acls).await;

    let sasl_ssl = format!("protocol = 'SASL_SSL'\n{ca}");
    let working = [
        ("plaintext", plaintext, String::new()),
        ("tls", tls, format!("protocol = 'SSL'\n{ca}")),
        (
            "mtls",
            mtls,
            format!(
                "protocol = 'SSL'\n{ca}\ncertificate = '{}'\nkey = '{}'\nkey_password = 'key-password'",
                own.certificate, own.key
            ),
        ),
        ("plain", plain, format!("{sasl_ssl}\nmechanism = 'PLAIN'\nusername = 'topicdesk'\npassword = 'plain'")),
        ("scram", scram, format!("{sasl_ssl}\n{SCRAM}")),
        (
            "oauth",
            oauth,
            format!(
                "{sasl_ssl}\nmechanism = 'OAUTHBEARER'\n[oauth]\ntoken_url = '{issuer}/protocol/openid-connect/token'
                 client_id = 'kafka-portal'\nclient_secret = 'dev-only-kafka-secret'"
            ),
        ),
    ];
    let broken = [
        ("wrong-password", scram, format!("{sasl_ssl}\n{}", SCRAM.replace("dev-only-portal", "mistyped"))),
        ("wrong-authority", tls, format!("protocol = 'SSL'\nca = '{}'", stranger.certificate())),
    ];
    let mut builder = Portal::builder().clusters(&[]);
    for (name, port, connection) in working.iter().chain(&broken) {
        let address = format!("bootstrap_servers = '127.0.0.1:{port}'");
        builder = builder.scratch(name, &broker).cluster_toml(name, &address).connection(name, connection);
    }
    let portal = builder.start().await;

    for (name, ..) in &working {
        let payments = portal.team("payments", name);
        let topic = payments.topic(name).await;
        // A new user's name is checked with the second client library, which connects on its own.
        let user = payments.user(name).await;
        payments.grant(&topic, &user, "producer").await;
        cluster.client(&user.name, &user.password).produce(&topic, &["hello"]).await;
    }

    // An application that signs in with a certificate, under a name with commas and spaces.
    let payments = portal.team("payments", "mtls");
    let (topic, principal) = (portal.name("mtls-dev"), "User:CN=Billing app,OU=Accounts payable,O=Example");
    let registration = json!({"name": principal, "team": "payments"});
    payments.post("/principals", registration.clone()).await.expect(403);
    portal.as_admin().on("mtls").post("/principals", registration).await.expect(201);
    let grant =
        payments.grant_with(&topic, json!({"principal": principal, "role": "consumer", "group": "billing"})).await;
    let identity = authority.issue("billing", "/O=Example/OU=Accounts payable/CN=Billing app", None);
    let billing = Client::new(&format!("127.0.0.1:{mtls}"))
        .with("security.protocol", "SSL")
        .with("ssl.ca.location", &authority.certificate())
        .with("ssl.certificate.location", &identity.certificate)
        .with("ssl.key.location", &identity.key);
    assert_eq!(billing.consume(&topic, "billing").await, ["hello"]);
    billing.assert_cannot_produce(&topic).await;
    payments.delete(&grant).await.expect(204);
    billing.assert_cannot_consume(&topic, "billing").await;

    for (name, reason) in [("wrong-password", "authentication"), ("wrong-authority", "certificate verify failed")] {
        let explains = |cluster: &serde_json::Value| cluster.to_string().to_lowercase().contains(reason);
        portal.as_admin().get_until(&format!("/clusters/{name}"), explains).await;
    }
    assert!(!portal.log().contains("mistyped") && !portal.log().contains("key-password"));
}

#[tokio::test]
async fn a_certificate_that_only_one_client_takes_is_named_as_the_cause() {
    let (authority, port) = (Authority::new(), free_port());
    let identity = authority.issue_plainly("broker", "/CN=localhost");
    let broker = ScratchBroker::builder().listener("TLS", "SSL", port).properties(&authority.properties_with(identity));
    let broker = broker.start().await;
    let properties = format!(
        "bootstrap.servers=127.0.0.1:{port}\nsecurity.protocol=SSL\nssl.endpoint.identification.algorithm=\nssl.ca.location={}",
        authority.certificate()
    );
    let cli = crate::support::Cli::with_properties(&properties);
    cli.write("topics.yaml", "topics: {orders: {}}");
    cli.run("apply -f topics.yaml").await.exits(0);
    broker.cluster().await_topic("orders").await;
    cli.write("topics.yaml", "users: {app: {quota: {request_percentage: 50}}}");
    cli.run("plan -f topics.yaml").await.fails_with("It takes only X.509 v3");
}
