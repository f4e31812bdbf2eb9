//! A first config, rules that change while the portal runs, and a pooler in front of Postgres.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::Command;

use crate::support::api::http;
use crate::support::process::Process;
use crate::support::{Api, Cli, Cluster, Inbox, Portal, eventually, free_port, json, stack, text, unique_id};

#[tokio::test]
async fn from_init_in_an_empty_folder_to_a_created_topic() {
    let (id, cluster, address) = (unique_id(), Cluster::named("test-int"), format!("127.0.0.1:{}", free_port()));
    let (database, origin) = (format!("test_{id}"), format!("http://{address}"));
    stack::create_database(&database).await;
    let cli = Cli::offline().env("DATABASE_URL", &stack::database_url(&database)).env("OIDC_CLIENT_SECRET", "a${b}\"c");
    let properties = cluster.client("topicdesk", "dev-only-portal").java_properties();
    cli.write("kafka.properties", &format!("{properties}schema.registry.url={}", stack::registry()));
    let init = format!(
        "init --command-config kafka.properties --issuer {} --listen {address} --public-url {origin} --tier test --team payments",
        stack::issuer()
    );
    cli.run(&format!("{init} --environment a/b")).await.fails_with("nothing was written");
    let printed = cli.run(&init).await.exits(0);
    assert!(printed.contains("Connected to 1 broker") && printed.contains("The schema registry answers"), "{printed}");
    assert!(!printed.contains("dev-only-portal"));
    let written = std::fs::read_to_string(cli.path("topicdesk.toml")).unwrap();
    assert_eq!(cli.path("topicdesk.toml").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let secret = topicdesk::config::Config::parse(&written).unwrap().oidc.client_secret.unwrap();
    assert_eq!(secrecy::ExposeSecret::expose_secret(&secret), "a${b}\"c");
    cli.run(&init).await.fails_with("is left as it is");
    assert_eq!(std::fs::read_to_string(cli.path("topicdesk.toml")).unwrap(), written);

    let mut portal = Process::spawn(cli.command("serve").as_std_mut(), &cli.path("log"));
    portal.wait_for_line("listening").await;
    let token = cli.run("token create --name first --team payments").await.exits(0);
    let api = Api::new(&origin, Some(token.trim().into())).on("kafka");
    assert!([201, 202].contains(&api.post("/topics", json!({"name": id})).await.status));
    cluster.await_topic(&format!("{id}-dev")).await;
    portal.terminate().await;
    cluster.remove_names_with(&id).await.unwrap();
    stack::drop_database(&database).await.unwrap();
}

#[tokio::test]
async fn shared_rules_are_reloaded_and_a_bad_file_leaves_the_old_ones() {
    let builder = Portal::builder().toml("profiles.all.limits.topics = 1");
    let builder = builder.cluster_toml("test-int", "profiles = 'all'").cluster_toml("prod-int", "profiles = ['all']");
    let mut portal = builder.start().await;
    let teams = ["test-int", "prod-int"].map(|cluster| portal.team("payments", cluster));
    for team in &teams {
        team.topic("first").await;
        team.ask_for_topic("second", json!({})).await.expect_problem(422, "limit");
    }
    let order = json!({"name": portal.name("second"), "environments": ["dev"], "partitions": 3});

    let looser = "limits.topics = 2\npresets.small = { partitions = 2 }\npolicy.partitions.max = 3";
    portal.reconfigure(|config| config["profiles"]["all"] = looser.parse::<toml::Table>().unwrap().into());
    eventually("it is reloaded", async || portal.log().contains("reloaded policies")).await;
    let seen = teams[0].post("/topics-preview", order.clone()).await.expect(200);
    teams[1].topic_with("second", json!({"preset": "small", "partitions": null})).await;

    let good = std::fs::read_to_string(portal.config_path()).unwrap();
    std::fs::write(portal.config_path(), good.replace("topics = 2", "topics = 'many'")).unwrap();
    eventually("it is refused", async || portal.log().contains("limits.topics")).await;
    assert!(http().get(portal.url("/metrics")).send().await.unwrap().text().await.unwrap().contains("reload_ok 0"));
    teams[1].ask_for_topic("third", json!({})).await.expect_problem(422, "limit");

    // What was previewed under the old policy is judged by the new one.
    std::fs::write(portal.config_path(), good.replace("max = 3", "max = 2")).unwrap();
    eventually("it is reloaded again", async || portal.log().matches("reloaded policies").count() == 2).await;
    teams[0].post(&format!("/topics?expect={}", text(&seen["digest"])), order).await.expect(422);
}

/// Returns it with the URL of the portal's database through it.
async fn pgbouncer(portal: &Portal, mode: &str) -> (Process, String) {
    let (mut url, port) = (url::Url::parse(&portal.database_url()).unwrap(), free_port());
    let file = portal.config_path().with_file_name(format!("{mode}.ini"));
    let server = format!("host={} port={} user={}", url.host_str().unwrap(), url.port().unwrap(), url.username());
    let own = format!("listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any");
    std::fs::write(&file, format!("[databases]\n* = {server}\n[pgbouncer]\n{own}\npool_mode = {mode}\n")).unwrap();
    let mut command = Command::new("/usr/sbin/pgbouncer");
    // It refuses to run as root.
    command.args((file.metadata().unwrap().uid() == 0).then_some("--user=nobody")).arg(&file);
    let mut process = Process::spawn(&mut command, &file.with_extension("log"));
    process.wait_for_line("process up").await;
    url.set_port(Some(port)).unwrap();
    (process, url.into())
}

#[tokio::test]
async fn a_pooler_works_in_session_mode_and_is_refused_in_transaction_mode() {
    let mut portal = Portal::builder().clusters(&["test-int"]).prepare().await;
    let (_pooler, url) = pgbouncer(&portal, "transaction").await;
    portal.reconfigure(|config| config["database"]["url"] = url.into());
    let cli = Cli::offline();
    for command in ["serve", "doctor"] {
        cli.run(&format!("{command} --config {}", portal.config_path().display())).await.fails_with("transaction mode");
    }

    let (_pooler, url) = pgbouncer(&portal, "session").await;
    portal.reconfigure(|config| config["database"]["url"] = url.into());
    portal.restart().await;
    let payments = portal.team("payments", "test-int");
    let (topic, user) = (payments.topic("orders").await, payments.user("app").await);
    let grant = payments.grant(&topic, &user, "producer").await;
    user.produce(&topic, &["one"]).await;
    // The lock must not outlive its holder on the pooler's side.
    portal.restart().await;
    payments.delete(&grant).await.expect(204);
    user.assert_cannot_produce(&topic).await;
}

#[tokio::test]
async fn teams_gets_a_card_in_which_text_stays_text() {
    let (portal, inbox) = (Portal::builder().clusters(&["prod-int"]).start().await, Inbox::open().await);
    let target = json!({"address": inbox.address, "format": "teams", "audience": "everything"});
    assert_eq!(portal.as_admin().post("/notification-targets", target).await.expect(201)["channel"], "teams");
    let payments = portal.team("payments", "prod-int");
    let ask = json!({"reason": "[Here](https://evil.example)", "expires": "1 hour"});
    payments.post(&format!("/topics/{}/passes", payments.topic("orders").await), ask).await.expect(202);
    eventually("the card arrives", async || !inbox.heard().is_empty()).await;
    let attachment = &inbox.heard()[0]["attachments"][0];
    assert_eq!(attachment["contentType"], "application/vnd.microsoft.card.adaptive");
    assert!(text(&attachment["content"]["body"][0]["text"]).contains("[Here] (https://evil.example)"));
    assert!(text(&attachment["content"]["actions"][0]["url"]).starts_with(&portal.url("/requests/")));
}
