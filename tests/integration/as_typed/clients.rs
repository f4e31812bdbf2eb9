//! Addresses and client properties as other tools take them, through both of our client libraries.

use crate::support::scratch::portal_acls;
use crate::support::tls::Authority;
use crate::support::*;

const SCRAM: &str = "org.apache.kafka.common.security.scram.ScramLoginModule required";

/// A topic takes one library, and a quota the other.
async fn reaches(cli: Cli, name: &str) -> String {
    cli.declare(name, "topics: {$: {}}\nusers: {$: {quota: {producer_byte_rate: 5 MiB/s}}}");
    let ran = cli.run("apply -f topics.yaml").await;
    assert!(ran.code == Some(0) && ran.out.contains("2 done"), "{name}: {ran:?}");
    ran.err
}

#[tokio::test]
async fn kcats_properties_a_jaas_file_and_an_address_with_its_protocol_reach_a_tls_broker() {
    let (authority, [scram, mtls]) = (Authority::new(), [free_port(), free_port()]);
    let broker = ScratchBroker::builder()
        .listener("SCRAM", "SASL_SSL", scram)
        .listener("MTLS", "SSL", mtls)
        .properties(&authority.broker_properties())
        .properties(&format!(
            "listener.name.mtls.ssl.client.auth=required\nlistener.name.scram.scram-sha-512.sasl.jaas.config={SCRAM};"
        ))
        .start()
        .await;
    broker.cluster().add_acls(&portal_acls("User:CN=ci")).await;
    let (ca, address) = (authority.certificate(), format!("SASL_SSL://127.0.0.1:{scram}"));

    let connection =
        format!("mechanism = 'scram-sha-512'\nusername = 'topicdesk'\npassword = 'dev-only-portal'\nca = '{ca}'");
    let builder = Portal::builder().clusters(&[]).scratch("tls", &broker).connection("tls", &connection);
    let portal = builder.cluster_toml("tls", &format!("bootstrap_servers = ' {address}/, '")).start().await;
    let payments = portal.team("payments", "tls");
    let (topic, user) = (payments.topic("orders").await, payments.user("app").await);
    payments.grant(&topic, &user, "producer").await;
    payments.put(&format!("/users/{}/quota", user.name), json!({"producer_byte_rate": "5 MiB/s"})).await.expect(200);
    broker.cluster().client(&user.name, &user.password).produce(&topic, &["hello"]).await;

    let login = "sasl.mechanisms=SCRAM-SHA-512\nsasl.username=admin\nsasl.password=dev-only-admin";
    let kcat =
        format!("metadata.broker.list=127.0.0.1:{scram}\nsecurity.protocol=sasl_ssl\n{login}\nssl.ca.location={ca}");
    assert_eq!(reaches(Cli::with_properties(&kcat), "kcat").await, "");
    let warned = reaches(Cli::with_properties(&format!("{kcat}\nssl.sigalgs.list=ed25519")), "warned").await;
    assert!(warned.contains("ssl.sigalgs.list has no effect"), "{warned}");

    let own = authority.issue("ci", "/CN=ci", None);
    let folder = std::path::Path::new(&ca).parent().unwrap().display();
    let cli = Cli::with_properties(&format!(
        "bootstrap.servers=SSL://127.0.0.1:{mtls}\nssl.ca.location={folder}\nssl.certificate.location={}\n\
         ssl.key.location=old.key\nssl.key.password=key-secret",
        own.certificate
    ));
    let key = openssl::ec::EcKey::private_key_from_pem(&std::fs::read(own.key).unwrap()).unwrap();
    let key = key.private_key_to_pem_passphrase(openssl::symm::Cipher::aes_256_cbc(), b"key-secret").unwrap();
    cli.write("old.key", str::from_utf8(&key).unwrap());
    assert_eq!(reaches(cli, "certificate").await, "");

    let options = format!("-Xmx1g -Djava.security.auth.login.config=jaas.conf -Djavax.net.ssl.trustStore=\"{ca}\"");
    let java = Cli::with_properties(&format!("bootstrap.servers={address}\nsasl.mechanism=SCRAM-SHA-512"));
    java.write(
        "jaas.conf",
        &format!(
            "\u{feff}// KafkaClient {{ not this one }};\r\nKafkaServer {{ {SCRAM} username=\"no\" password=\"}} // KafkaClient {{\"; }};\r\n\
             KafkaClient {{\r\n  {SCRAM} /* it's the admin */\r\n  username=\"admin\"\r\n  password=\"dev-only-admin\";\r\n}};\r\n"
        ),
    );
    java.declare("none", "topics: {}");
    java.run("plan -f topics.yaml").await.fails_with("in a JAAS file that KAFKA_OPTS names");
    assert_eq!(reaches(java.env("KAFKA_OPTS", &options), "jaas").await, "");

    let gitops = Cli::offline().env("KAFKA_BOOTSTRAP_SERVERS", &address).env("KAFKA_SSL_CA_LOCATION", &ca);
    gitops.write("client.properties", login);
    gitops.write("state.yaml", "topics: {gitops: {partitions: 1, replication: 1}}");
    assert!(gitops.run("gitops -c client.properties --no-delete apply").await.exits(0).contains("Applied 1 change"));
}
