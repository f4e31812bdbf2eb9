//! One form and one approval launch a service, in Chromium, and real clients run on what it downloads.

use std::collections::BTreeSet;
use std::path::Path;

use super::{ENVIRONMENTS, ORDER, everywhere, with_registry};
use crate::support::browser::Browser;
use crate::support::{Client, Cluster, java, stack};

async fn java(class: &str, settings: &Path, arguments: &[&str], input: &str) -> String {
    let lines = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&lines, input).unwrap();
    let properties = std::fs::read_to_string(settings).unwrap();
    let brokers = properties.lines().find_map(|line| line.strip_prefix("bootstrap.servers=")).unwrap();
    let mut command = java::command(&format!("org.apache.kafka.tools.{class}"), &[]);
    command
        .args(["--bootstrap-server", brokers, "--command-config"])
        .arg(settings)
        .args(arguments)
        .stdin(lines.reopen().unwrap());
    java::run(command).await.unwrap()
}

fn client<'a>(pairs: impl Iterator<Item = (String, &'a str)>) -> Client {
    pairs.fold(Client::new(""), |client, (key, value)| client.with(&key, value))
}

#[tokio::test]
async fn one_form_and_one_approval_launch_a_service_whose_downloads_work_unchanged() {
    let portal = with_registry().start().await;
    let (paid, service, parcels) =
        (everywhere(&portal, "payments", "paid").await, portal.name("packer"), portal.name("parcels"));
    let browser = Browser::open(&portal).await;
    browser.sign_in("bob").await;
    browser.press("Launch a service").await;
    for (label, typed) in [
        ("Name", service.as_str()),
        ("Topics that it reads", &paid),
        ("Topic 1", &parcels),
        ("Schema of its values", ORDER),
    ] {
        browser.fill(label, typed).await;
    }
    browser.click(browser.css("#field-style [value=retrying]").await).await;
    browser.press("See the plan").await;
    // Back keeps what was typed.
    browser.client.back().await.unwrap();
    assert_eq!(browser.css("#field-name").await.prop("value").await.unwrap().unwrap(), service);
    browser.press("See the plan").await;
    browser.sees("Waits for an owner of payments").await;
    browser.press("Launch").await;
    let request = browser.client.current_url().await.unwrap().path().to_string();
    assert!(Cluster::named("test-int").topics_with(&parcels).await.is_empty());

    browser.sign_in("alice").await;
    assert_eq!(browser.text("#attention").await.matches("Launch the service").count(), 2, "one row, with its button");
    browser.press(&format!("Decide: Launch the service {service}")).await;
    browser.press("Approve").await;
    browser.sees("Approved, and done.").await;

    browser.sign_in("bob").await;
    browser.go(&request).await;
    browser.press("Connect").await;
    browser.press("Make the passwords").await;
    let mut passwords = BTreeSet::new();
    for (cluster, environment) in ENVIRONMENTS {
        let [user, input, output, dead] =
            [&service, &paid, &parcels, &format!("{service}-dlq")].map(|name| format!("{name}-{environment}"));
        Cluster::named(cluster).super_client().produce(&input, &[environment]).await;
        let native = std::fs::read_to_string(browser.download(&format!("{user}.conf")).await).unwrap();
        let native =
            client(native.lines().filter_map(|line| line.split_once('=')).map(|(key, value)| (key.into(), value)));
        assert_eq!(native.consume(&input, native.config.get("group.id").unwrap()).await, [environment]);
        native.produce(&dead, &["failed"]).await;
        native.assert_cannot_produce(&input).await;
        passwords.insert(native.config.get("sasl.password").unwrap().to_string());
        if environment == "dev" {
            native.assert_cannot_produce(&format!("{parcels}-staging")).await;
            native.assert_cannot_consume(&input, &format!("{service}-staging")).await;
        }

        let dotenv = std::fs::read_to_string(browser.download(&format!("{user}.env")).await).unwrap();
        let variables = dotenv.lines().filter_map(|line| line.strip_prefix("KAFKA_")?.split_once('='));
        client(variables.map(|(name, value)| (name.to_lowercase().replace('_', "."), value.trim_matches('\''))))
            .produce(&output, &["env"])
            .await;
        assert!(dotenv.contains(&stack::registry()), "{dotenv}");
        let subject = format!("/topics/{output}/subjects/{output}-value/versions/1");
        portal.as_admin().on(cluster).get(&subject).await.expect(200);
    }
    assert_eq!(passwords.len(), 3);

    let settings = browser.download(&format!("{service}-prod.properties")).await;
    java("ConsoleProducer", &settings, &["--topic", &format!("{parcels}-prod")], "java\n").await;
    let read = ["--topic", &format!("{paid}-prod"), "--from-beginning", "--max-messages", "1"];
    assert!(java("consumer.ConsoleConsumer", &settings, &read, "").await.contains("prod"));
    let written = Cluster::named("prod-int").super_client().records(&format!("{parcels}-prod")).await;
    assert_eq!(BTreeSet::from_iter(written.iter().map(|record| record.text())), ["env".into(), "java".into()].into());

    // A reload makes no new password, and shows none.
    browser.client.refresh().await.unwrap();
    browser.go(&format!("/services/{service}/connect")).await;
    let (page, rows) = (browser.client.source().await.unwrap(), portal.as_admin().get("/audit?limit=1000").await.text);
    assert!(passwords.iter().all(|secret| ![&page, &rows, &portal.log()].iter().any(|text| text.contains(secret))));
    assert_eq!(portal.count("SELECT count(*) FROM audit WHERE action = 'user.password'").await, 3);
}
