//! Direct mode: its plans, its grants, what it refuses to prune, and Java's key stores.

use std::collections::BTreeSet;
use std::path::Path;

use engine::report::ItemStatus;
use formats::java::Properties;
use model::acl::{Operation, Pattern, Resource, Rule};
use openssl::pkcs12::Pkcs12;
use openssl::symm::Cipher;
use topicdesk::cli::disk::Disk;
use topicdesk::direct::{Direct, Run};

use crate::support::scratch::portal_acls;
use crate::support::{Cli, Cluster, Portal, ScratchBroker, free_port, java, json};

/// The portal never runs. It lends its id, and removes the names that hold it.
async fn setting() -> (Portal, Cluster, Cli) {
    let cluster = Cluster::named("test-int");
    let cli = Cli::direct(&cluster.super_client());
    (Portal::builder().clusters(&["test-int"]).prepare().await, cluster, cli)
}

#[tokio::test]
async fn grants_let_real_clients_in_until_they_are_pruned() {
    let (names, cluster, cli) = setting().await;
    let (id, topic, group) = (&names.id, names.name("orders"), names.name("reader"));
    let (writer, reader) = (cluster.create_user(&names.name("writer")).await, cluster.create_user(&group).await);
    let scope = "scope: { prefixes: $-, principals: [$-writer, $-reader] }";
    cli.declare(
        id,
        &format!("{scope}\ntopics: {{ $-orders: {{ producers: $-writer, consumers: $-reader }}, $-old: }}"),
    );
    cli.run("apply -f topics.yaml --only topics").await.exits(0);
    writer.assert_cannot_produce(&topic).await;
    cli.run("apply -f topics.yaml --only acls").await.exits(0);
    writer.produce(&topic, &["a", "b"]).await;
    assert_eq!(reader.consume(&topic, &group).await, ["a", "b"]);
    reader.assert_cannot_produce(&topic).await;
    cluster.super_client().consume_and_commit(&topic, &names.name("audit")).await;

    let topics =
        "topics: { $-orders: { partitions: 2, retention: 1 day, consumers: $-reader }, $-new: { cleanup: compact } }";
    cli.declare(
        id,
        &format!("{scope}\n{topics}\nusers: {{ $-reader: {{ quota: {{ consumer_byte_rate: 1 MiB/s }} }} }}"),
    );
    let mut plans = String::new();
    for flags in ["", "--prune --format markdown"] {
        plans += &cli.run(&format!("plan -f topics.yaml {flags}")).await.exits(0);
    }
    // Ages vary, as do wildcard ACLs and whether a group that has just left still counts as running.
    let varying = regex::Regex::new(r"\d+ \w+ ago|(has read it|reads it now|may read or write it).*").unwrap();
    let steady: Vec<&str> = plans.lines().filter(|line| !line.contains(&format!("group {group} "))).collect();
    insta::assert_snapshot!(varying.replace_all(&steady.join("\n").replace(id, "ID"), "…"));
    cli.run("apply -f topics.yaml").await.exits(0);
    writer.produce(&topic, &["c"]).await;
    cli.run("apply -f topics.yaml --prune").await.exits(0);
    writer.assert_cannot_produce(&topic).await;
    assert_eq!(cluster.topics_with(id).await, [names.name("new"), topic].into());
}

#[tokio::test]
async fn prune_stays_within_its_scope_and_spares_what_others_need() {
    let (names, cluster, _) = setting().await;
    let id = &names.id;
    let full = |short: &str| short.replace('$', id);
    let cli = Cli::direct(&cluster.create_user(&full("$-ci")).await);
    // No wildcards, which would show in other tests of this cluster.
    for prefix in ["$", "_$"] {
        let mut acls = portal_acls(&full("User:$-ci"));
        for acl in acls.iter_mut().filter(|acl| acl.rule.is_wildcard()) {
            (acl.rule.pattern, acl.rule.name) = (Pattern::Prefixed, full(prefix));
        }
        cluster.add_acls(&acls).await;
    }
    let kept = ["$.a-dev", "$.a-staging", "$.off", "$.tmp.x", "$.app-store", "$.x-changelog", "$-other", "_$.x"];
    for topic in kept.iter().chain(&["$.gone"]) {
        cluster.create_topic(&full(topic)).await;
    }
    let read = |user: &str, topic: &str| {
        Rule::allow(Operation::Read, Resource::Topic, Pattern::Literal, &full(topic)).of(&full(user))
    };
    let spared = [read("User:$-app", "$.off"), read("User:$-app", "$.tmp.x"), read("User:$-stranger", "$.a-dev")];
    let doomed = read("User:$-app", "$-other");
    cluster.add_acls(&[&spared[..], std::slice::from_ref(&doomed)].concat()).await;

    let scope = "scope: { prefixes: [$.], principals: [$-app, $-ci] }";
    for (file, words) in
        [("", "empty file"), (scope, "empty file"), ("topics: { $.a-dev: }\nscope: {}", "under “scope”")]
    {
        cli.declare(id, file);
        cli.run("apply -f topics.yaml --prune").await.fails_with(words);
    }
    cli.declare(id, scope);
    cli.run("topics delete -f topics.yaml").await.fails_with("nothing to delete");
    cli.declare(id, "topics: { $.x-changelog: , _$.x: , $.tmp.x: , $.off: { active: false } }\nignore: $.tmp.");
    cli.run("topics delete -f topics.yaml --detailed-exitcode").await.exits(0);

    let topics = "topics: { $.a: , $.off: { exact: true, active: false } }\nignore: $.tmp.";
    let grants = "grants: [{ user: $-app, streams: $.app, inputs: $.a }]";
    cli.declare(id, &format!("environments: [dev, staging]\n{topics}\n{grants}\n{scope}"));
    cli.run("apply -f topics.yaml").await.exits(0);
    let before = cluster.acls_with(id).await;
    assert!(before.contains(&doomed) && cluster.topic(&full("$.gone")).await.is_some());
    let printed = cli.run("apply -f topics.yaml --prune -e dev").await.exits(0);
    assert!(printed.contains("caller's own ACLs"), "{printed}");
    assert_eq!(cluster.topics_with(id).await, BTreeSet::from(kept.map(full)));
    assert_eq!(cluster.acls_with(id).await, &before - &[doomed].into());
}

#[tokio::test]
async fn a_topic_that_was_made_anew_since_the_plan_is_not_deleted() {
    let (names, cluster, cli) = setting().await;
    let topic = names.name("old");
    cluster.create_topic(&topic).await;
    let connection = clients::java::Settings(&Properties::read(&Disk, &cli.path("client.properties")).unwrap())
        .connection()
        .unwrap();
    let direct = Direct {
        kafka: clients::kafka::Kafka::new(&cluster.bootstrap, connection),
        registry: None,
        connect: Default::default(),
    };
    let declaration = json!({"topics": {names.name("new"): {}}, "scope": {"prefixes": [names.name("")]}});
    let run = Run { declaration: serde_json::from_value(declaration).unwrap(), prune: true, ..Run::default() };
    let plan = direct.plan(&run).await.unwrap();
    cluster.delete_topic(&topic).await;
    cluster.create_topic(&topic).await;
    let statuses: Vec<_> = direct.apply(plan, |_| ()).await.items.iter().map(|item| item.status).collect();
    assert_eq!(statuses, [ItemStatus::Done, ItemStatus::Failed]);
    assert!(cluster.topic(&topic).await.is_some());
}

#[tokio::test]
async fn replicas_move_even_though_partitions_cannot_shrink() {
    let (names, cluster) = (Portal::builder().clusters(&["prod-int"]).prepare().await, Cluster::named("prod-int"));
    let cli = Cli::direct(&cluster.super_client());
    cli.declare(&names.id, "topics: { $: { partitions: 2, replication_factor: 1 } }");
    cli.run("apply -f topics.yaml").await.exits(0);
    cluster.super_client().produce(&names.id, &["kept"]).await;
    cli.declare(&names.id, "topics: { $: { partitions: 1, replication_factor: 3 } }");
    let printed = cli.run("apply -f topics.yaml").await.fails_with("can't remove partitions");
    assert!(printed.contains("1 done, 1 failed"), "{printed}");
    assert_eq!(cluster.topic_until(&names.id, |spec| spec.replication_factor == 3).await.partitions, 2);
    assert_eq!(cluster.super_client().consume(&names.id, &names.name("group")).await, ["kept"]);
}

async fn keytool(dir: &Path, arguments: &str) {
    let mut command = std::process::Command::new("keytool");
    command.current_dir(dir).args(["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-noprompt"]);
    command.args(arguments.split(' '));
    java::run(command).await.unwrap();
}

/// Stores as Java writes them, and the client's key and certificate as PEM.
async fn make_stores(dir: &Path) -> (String, String) {
    let convert = "-importkeystore -srckeystore client.jks -srcstorepass store-secret -srcalias ci -srckeypass key-secret \
                   -deststoretype PKCS12 -deststorepass store-secret -destkeypass store-secret -destkeystore";
    for arguments in [
        "-genkeypair -keyalg EC -alias b -dname CN=broker -ext san=ip:127.0.0.1 -keystore broker.p12 -storepass store-secret",
        "-exportcert -rfc -alias b -keystore broker.p12 -storepass store-secret -file broker.pem",
        "-importcert -file broker.pem -keystore trust.jks -storetype JKS -storepass store-secret",
        "-importcert -file broker.pem -keystore trust.p12 -storetype PKCS12 -storepass store-secret",
        "-genkeypair -keyalg RSA -alias ci -dname CN=ci,O=Acme -keystore client.jks -storetype JKS -storepass store-secret -keypass key-secret",
        &format!("{convert} client.p12"),
        &format!("-J-Dkeystore.pkcs12.legacy {convert} java8.p12"),
    ] {
        keytool(dir, arguments).await;
    }
    let client =
        Pkcs12::from_der(&std::fs::read(dir.join("client.p12")).unwrap()).unwrap().parse2("store-secret").unwrap();
    let key = client.pkey.unwrap().private_key_to_pem_pkcs8_passphrase(Cipher::aes_256_cbc(), b"key-secret").unwrap();
    [key, client.cert.unwrap().to_pem().unwrap()].map(|pem| String::from_utf8(pem).unwrap()).into()
}

#[tokio::test]
async fn java_key_stores_and_logins_reach_a_tls_broker() {
    let stores = tempfile::TempDir::new().unwrap();
    let (dir, (key, certificate)) = (stores.path().display(), make_stores(stores.path()).await);
    std::fs::write(stores.path().join("client.crt"), &certificate).unwrap();
    std::fs::write(stores.path().join("client.pem"), format!("{key}{certificate}")).unwrap();
    let (mutual, sasl) = (free_port(), free_port());
    let broker = ScratchBroker::builder().listener("MUTUAL", "SSL", mutual).listener("LOGIN", "SASL_SSL", sasl).properties(&format!(
        "ssl.keystore.location={dir}/broker.p12\nssl.keystore.type=PKCS12\nssl.keystore.password=store-secret\n\
         ssl.truststore.location={dir}/client.crt\nssl.truststore.type=PEM\nlistener.name.mutual.ssl.client.auth=required\n\
         listener.name.login.sasl.enabled.mechanisms=PLAIN\nlistener.name.login.plain.sasl.jaas.config=\
         org.apache.kafka.common.security.plain.PlainLoginModule required user_plain=\"plain secret\";"
    ));
    let broker = broker.start().await;
    let cluster = broker.cluster();
    cluster.add_acls(&[portal_acls("User:CN=ci,O=Acme"), portal_acls("User:plain")].concat()).await;

    let trust = |file: &str| format!("ssl.truststore.location={dir}/{file}\nssl.truststore.password=store-secret\n");
    let keys = |file: &str| format!("ssl.keystore.location={dir}/{file}\nssl.keystore.password=store-secret\n");
    let inline = |name: &str, pem: &str| format!("ssl.{name}={}\n", pem.trim().replace('\n', " \\\n  "));
    let broker_pem = std::fs::read_to_string(stores.path().join("broker.pem")).unwrap().replace('\r', "");
    let base = format!("bootstrap.servers=127.0.0.1:{mutual}\nsecurity.protocol=SSL\nssl.key.password=key-secret\n");
    let login = format!(
        "bootstrap.servers=127.0.0.1:{sasl}\nsecurity.protocol=SASL_SSL\nsasl.mechanism=PLAIN\n\
         sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username='plain' password='plain secret';\n"
    );
    let inlined = [
        ("truststore.certificates", &broker_pem),
        ("keystore.key", &key),
        ("keystore.certificate.chain", &certificate),
    ];
    let dn = "CN=ci,O=Acme";
    for (name, caller, properties) in [
        ("jks", dn, trust("trust.jks") + &keys("client.jks")),
        ("pkcs12", dn, trust("trust.p12") + &keys("client.p12")),
        ("java8", dn, trust("trust.p12") + &keys("java8.p12")),
        ("pem", dn, trust("broker.pem") + &keys("client.pem")),
        ("inline", dn, inlined.map(|(name, pem)| inline(name, pem)).concat()),
        ("plain", "plain", trust("trust.jks") + &login),
    ] {
        let cli = Cli::with_properties(&format!("{base}{properties}"));
        let users = "users: { $: { quota: { request_percentage: 5 } } }";
        cli.declare(name, &format!("topics: {{ $: }}\n{users}\nscope: {{ principals: ['{caller}'] }}"));
        let printed = cli.run("apply -f topics.yaml --prune").await.exits(0);
        assert!(printed.contains("caller's own ACLs") && printed.contains("2 done"), "{name}: {printed}");
        cluster.await_topic(name).await;
    }
    for (properties, words) in [
        (keys("client.jks") + "ssl.keystore.password=wrong-secret", "its password is wrong"),
        (keys("client.jks") + "ssl.key.password=wrong-secret", "ssl.key.password is wrong"),
        (keys("client.p12") + "ssl.keystore.password=wrong-secret", "its password is wrong"),
        (keys("client.pem") + "ssl.key.password=wrong-secret", "ssl.key.password is wrong"),
        (trust("client.crt") + &keys("client.p12"), "SSL handshake failed"),
    ] {
        let printed = Cli::with_properties(&format!("{base}{properties}")).run("export").await.fails_with(words);
        assert!(!printed.contains("-secret"), "{printed}");
    }
}
