//! Takes every call of the `unsafe` wrapper through its answers and its errors, for `scripts/leaks` to watch.

use std::collections::BTreeMap;
use std::time::Duration;

use clients::kafka::error::{CLUSTER_DENIED, GROUP_DENIED, TOPIC_DENIED, TOPIC_EXISTS, UNKNOWN_TOPIC};
use clients::kafka::{self, Connection, Kafka, Mechanism, Offset, OffsetQuery, Protocol};
use engine::{ConfigChange, Step};
use model::acl::{Operation, Resource};
use model::topic::TopicSpec;

use crate::support::{PATIENCE, ScratchBroker, allow, eventually};

fn client(broker: &ScratchBroker, user: &str, password: &str) -> Kafka {
    let connection = Connection {
        protocol: Protocol::SaslPlaintext,
        mechanism: Some(Mechanism::Scram512),
        username: Some(user.into()),
        password: Some(password.into()),
        ..Connection::default()
    };
    Kafka::new(&broker.bootstrap, connection).within(PATIENCE)
}

/// Makes each call once, with `name` for every name and `value` for a config's, and gives each one's error code or 0.
async fn every_call(kafka: &Kafka, name: &str, value: &str) -> BTreeMap<&'static str, i32> {
    fn code<T>(result: kafka::Result<T>) -> i32 {
        result.err().map_or(0, |error| error.code)
    }
    let (topic, key) = (String::from(name), String::from("retention.ms"));
    let step = async |step| code(clients::kafka::Executor::new(kafka.clone(), None).execute(&[step]).await.remove(0));
    let spec = TopicSpec { partitions: 1, replication_factor: 1, configs: [(key.clone(), value.into())].into() };
    let changes = vec![
        ConfigChange { key: "segment.ms".into(), from: None, to: None },
        ConfigChange { key, from: None, to: Some(value.into()) },
    ];
    let acl = allow(&format!("User:{name}"), Operation::Read, Resource::Topic, name);
    let offset = Offset { topic: topic.clone(), partition: 0, offset: 0, timestamp: -1 };
    BTreeMap::from([
        ("create", step(Step::CreateTopic { topic: topic.clone(), spec }).await),
        ("alter", step(Step::AlterConfigs { topic: topic.clone(), changes }).await),
        ("grow", step(Step::AddPartitions { topic: topic.clone(), from: 1, to: 2 }).await),
        ("add ACL", step(Step::AddAcl { acl: acl.clone() }).await),
        ("set password", code(kafka.set_password(name, &"secret".into()).await)),
        ("describe", code(kafka.topics(std::slice::from_ref(&topic)).await)),
        ("commit", code(kafka.commit(name, vec![offset]).await)),
        ("committed", code(kafka.committed(name).await)),
        ("groups", code(kafka.groups().await)),
        ("ACLs", code(kafka.acls(Some(&acl.principal)).await)),
        ("names", code(kafka.topic_names().await)),
        ("facts", code(kafka.facts().await)),
        ("no offsets", kafka.offsets(&[(topic.clone(), 0)], OffsetQuery::Latest).await.is_empty().into()),
        ("remove ACL", step(Step::RemoveAcl { acl }).await),
        ("delete password", code(kafka.delete_credential(name, Mechanism::Scram512).await)),
        ("delete", step(Step::DeleteTopic { topic }).await),
    ])
}

#[tokio::test]
#[ignore = "scripts/leaks runs it under valgrind"]
async fn every_call_succeeds_and_fails_in_every_way() {
    let mut broker = ScratchBroker::start().await;
    let (cluster, admin) = (broker.cluster(), broker.cluster().kafka);
    let mut round = 0;
    // A new broker takes a moment to have a group coordinator, and a new topic to have a leader.
    eventually("every call succeeds", async || {
        round += 1;
        every_call(&admin, &format!("fine-{round}"), "1000").await.values().all(|code| *code == 0)
    })
    .await;

    cluster.create_topic("busy").await;
    let mut member = cluster.super_client().config;
    let member: rdkafka::consumer::BaseConsumer = member.set("group.id", "readers").create().unwrap();
    rdkafka::consumer::Consumer::subscribe(&member, &["busy"]).unwrap();
    eventually("a group's member shows", async || {
        member.poll(Duration::from_millis(200));
        let scan = admin.activity(&[("busy".into(), 1)].into()).await.unwrap();
        scan.topics.get("busy").is_some_and(|activity| !activity.groups.is_empty())
    })
    .await;
    drop(member);
    admin.snapshot().await.unwrap();
    admin.cluster_id().await.unwrap();
    assert_eq!(every_call(&admin, "busy", "1000").await["create"], TOPIC_EXISTS);

    let unknown = every_call(&admin, "unknown", "not a number").await;
    assert!(unknown["create"] > 0 && unknown["alter"] > 0 && unknown["grow"] == UNKNOWN_TOPIC, "{unknown:?}");
    // These are refused while a request is half built.
    for (name, value) in [("nul\0", "1"), ("half-built", "nul\0"), ("", "1")] {
        let invalid = every_call(&admin, name, value).await;
        assert!(invalid["create"] != 0 && invalid["alter"] != 0, "{invalid:?}");
    }
    let twice = [(); 2].map(|()| Step::DeleteTopic { topic: "twice".into() });
    assert!(clients::kafka::Executor::new(admin.clone(), None).execute(&twice).await.iter().all(Result::is_err));

    admin.set_password("nobody", &"secret".into()).await.unwrap();
    let denied = every_call(&client(&broker, "nobody", "secret"), "closed", "1000").await;
    let codes = ["create", "describe", "add ACL", "set password", "committed"].map(|call| denied[call]);
    assert_eq!(codes, [TOPIC_DENIED, TOPIC_DENIED, CLUSTER_DENIED, CLUSTER_DENIED, GROUP_DENIED]);

    let brief = Duration::from_millis(300);
    let shut_out = every_call(&client(&broker, "nobody", "wrong").within(brief), "shut", "1000").await;
    assert!(shut_out.values().all(|code| *code != 0), "{shut_out:?}");

    broker.freeze();
    let unanswered = every_call(&admin.within(brief), "frozen", "1000").await;
    assert!(unanswered.values().all(|code| *code != 0), "{unanswered:?}");
    // The caller leaves, and the answers come later to nobody.
    for _ in 0..5 {
        assert!(tokio::time::timeout(brief, admin.topics(&["busy".into()])).await.is_err());
    }
    broker.thaw();
    admin.snapshot().await.unwrap();

    broker.kill();
    let refused = every_call(&admin.within(brief), "dead", "1000").await;
    assert!(refused.values().all(|code| *code != 0), "{refused:?}");
}
