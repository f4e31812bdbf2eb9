//! The everyday work on an older Kafka. `scripts/compat` fetches each release, and runs this on it.

use std::path::{Path, PathBuf};
use std::process::Command;

use clients::kafka::{Connection, Kafka};
use tempfile::TempDir;

use crate::one_road::list;
use crate::support::process::Process;
use crate::support::records::record;
use crate::support::scratch::{CLUSTER_ID, portal_acls};
use crate::support::{Cluster, Portal, eventually, eventually_ok, free_port, java, json, text};

/// Two brokers, on ZooKeeper before Kafka 3.
struct OldCluster {
    bootstrap: String,
    is_on_zookeeper: bool,
    _processes: Vec<Process>,
    _dir: TempDir,
}

fn jvm(jars: &Path, dir: &TempDir, class: &str) -> Command {
    let mut command = Command::new("java");
    command.args(["-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dzookeeper.admin.enableServer=false"]);
    command.current_dir(dir.path()).arg("-cp").arg(jars.join("*")).arg(class);
    command
}

impl OldCluster {
    async fn start(version: &str, jars: &Path) -> Self {
        let (dir, quorum, is_on_zookeeper) = (TempDir::new().unwrap(), free_port(), version.starts_with("2."));
        let (mut processes, ports) = (Vec::new(), [(); 2].map(|()| (free_port(), free_port())));
        let spawn = |class: &str, file: &str| {
            Process::spawn(jvm(jars, &dir, class).arg(file), &dir.path().join(file).with_extension("log"))
        };
        if is_on_zookeeper {
            let settings = format!("dataDir=zookeeper\nclientPortAddress=127.0.0.1\nclientPort={quorum}");
            std::fs::write(dir.path().join("zoo.cfg"), settings).unwrap();
            processes.push(spawn("org.apache.zookeeper.server.ZooKeeperServerMain", "zoo.cfg"));
        }
        for (id, (client, inner)) in (1..).zip(ports) {
            let listeners = format!("CLIENT://127.0.0.1:{client},INNER://127.0.0.1:{inner}");
            let own = match (is_on_zookeeper, id) {
                (true, _) => format!("broker.id={id}\nzookeeper.connect=127.0.0.1:{quorum}\nauthorizer.class.name=kafka.security.authorizer.AclAuthorizer"),
                (false, _) => format!(
                    "node.id={id}\ncontroller.listener.names=CONTROLLER\ncontroller.quorum.voters=1@127.0.0.1:{quorum}
                    authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer\nprocess.roles=broker{}",
                    if id == 1 { format!(",controller\nlisteners={listeners},CONTROLLER://127.0.0.1:{quorum}") } else { String::new() }
                ),
            };
            let file = format!("broker-{id}.properties");
            let settings = format!(
                "listeners={listeners}\nadvertised.listeners={listeners}\nlog.dirs=data-{id}\ninter.broker.listener.name=INNER
                listener.security.protocol.map=CLIENT:SASL_PLAINTEXT,INNER:PLAINTEXT,CONTROLLER:PLAINTEXT
                sasl.enabled.mechanisms=SCRAM-SHA-512\nsuper.users=User:admin;User:ANONYMOUS
                listener.name.client.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
                auto.create.topics.enable=false\ngroup.initial.rebalance.delay.ms=0
                offsets.topic.num.partitions=1\noffsets.topic.replication.factor=1\n{own}"
            );
            std::fs::write(dir.path().join(&file), settings).unwrap();
            if !is_on_zookeeper {
                let mut format = jvm(jars, &dir, "kafka.tools.StorageTool");
                format.args(["format", "--cluster-id", CLUSTER_ID, "-c", &file]);
                java::run(format).await.unwrap();
            }
            processes.push(spawn("kafka.Kafka", &file));
        }
        let open = Kafka::new(&format!("127.0.0.1:{}", ports[0].1), Connection::default());
        eventually("both brokers are up", async || {
            processes.iter_mut().for_each(Process::assert_running);
            open.access().await.is_ok_and(|access| access.brokers.len() == 2)
        })
        .await;
        for (user, password) in [("admin", "dev-only-admin"), ("topicdesk", "dev-only-portal")] {
            eventually_ok("a password is set", async || open.set_password(user, &password.into()).await).await;
        }
        let bootstrap = format!("127.0.0.1:{}", ports[0].0);
        eventually("it works", async || {
            Cluster::at(&bootstrap).client("topicdesk", "dev-only-portal").signs_in().await
        })
        .await;
        Cluster::at(&bootstrap).add_acls(&portal_acls("User:topicdesk")).await;
        Self { bootstrap, is_on_zookeeper, _processes: processes, _dir: dir }
    }
}

#[tokio::test]
#[ignore = "scripts/compat runs it"]
async fn an_older_kafka_does_the_everyday_work() {
    let [version, jars] = ["COMPAT_VERSION", "COMPAT_JARS"].map(|name| std::env::var(name).expect(name));
    let old = OldCluster::start(&version, &PathBuf::from(jars)).await;
    let (cluster, address) = (Cluster::at(&old.bootstrap), format!("bootstrap_servers = {:?}", old.bootstrap));
    let portal = Portal::builder().clusters(&["test-int"]).cluster_toml("test-int", &address).start().await;
    let doctor = portal.command().arg("doctor").output().unwrap();
    assert!(doctor.status.success(), "{}", String::from_utf8_lossy(&doctor.stdout));

    let team = portal.team("payments", "test-int");
    let topic = team.topic_with("orders", json!({"replication_factor": 1})).await;
    let (path, user) = (format!("/topics/{topic}"), team.user("app").await);
    user.assert_cannot_produce(&topic).await;
    let producing = team.grant(&topic, &user, "producer").await;
    team.grant(&topic, &user, "consumer").await;
    user.produce(&topic, &["one"]).await;
    assert_eq!(user.consume_and_commit(&topic, &user.name).await, ["one"]);
    team.patch(&path, json!({"configs": {"retention.ms": "30 days"}})).await.expect(200);
    cluster.topic_until(&topic, |spec| spec.configs.contains_key("retention.ms")).await;

    team.put(&format!("/users/{}/quota", user.name), json!({"producer_byte_rate": "2 MiB"})).await.expect(200);
    eventually("the quota shows", async || cluster.kafka.quotas().await.unwrap().contains_key(&user.name)).await;

    team.patch(&path, json!({"replication_factor": 2})).await.expect(200);
    cluster.topic_until(&topic, |spec| spec.replication_factor == 2).await;

    cluster.super_client().write(&topic, &[record("two")]).await;
    team.post(&format!("{path}/messages"), json!({"key": null, "value": "three"})).await.expect(201);
    let read = async |query: &str| {
        let page = team.get(&format!("{path}/messages?{query}")).await.expect(200);
        Vec::from_iter(list(&page["messages"]).iter().map(|message| text(&message["value"]["text"])))
    };
    assert_eq!(read("from=newest").await, ["three", "two", "one"]);
    assert_eq!(read("from=2020-01-01&contains=tw").await, ["two"]);

    assert_eq!(team.get(&format!("/groups/{}", user.name)).await.expect(200)["lag"], 2);
    team.scan().await;
    let measured = team.get_until(&path, |topic| topic["activity"]["messages"] == 3 && topic["bytes"].is_i64()).await;
    assert_eq!(measured["activity"]["last_write"].is_null(), old.is_on_zookeeper, "before 3.0 it can't be known");
    team.post(&format!("{path}/offsets"), json!({"group": user.name, "to": "+1"})).await.expect(200);
    assert_eq!(user.consume(&topic, &user.name).await, ["three"]);
    assert_eq!(team.get("/drift").await.expect(200)["drift"], json!([]));

    team.delete(&producing).await.expect(204);
    user.assert_cannot_produce(&topic).await;
    team.delete(&format!("/users/{}", user.name)).await.expect(204);
    user.assert_cannot_sign_in(&topic).await;
    team.delete(&path).await.expect(204);
    cluster.await_no_topic(&topic).await;
}
