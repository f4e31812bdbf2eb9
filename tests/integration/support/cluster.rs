//! A cluster as its super user sees it, behind the portal's back.

use std::collections::BTreeSet;
use std::io::Write;

use clients::kafka::{Connection, Kafka, Mechanism, Protocol};
use engine::Step;
use model::acl::{Acl, Operation, Pattern, Permission, Resource, Rule};
use model::quota::Quota;
use model::topic::{LiveTopic, TopicSpec};
use rdkafka::admin::{AdminClient, AdminOptions};

use super::{Client, PATIENCE, eventually, eventually_ok, java, stack};

const SUPER_USER: (&str, &str) = ("admin", "dev-only-admin");

/// An ACL that allows one operation on one name.
pub fn allow(principal: &str, operation: Operation, resource: Resource, name: &str) -> Acl {
    Rule::allow(operation, resource, Pattern::Literal, name).of(principal)
}

/// An ACL that denies one operation on one name.
pub fn deny(principal: &str, operation: Operation, resource: Resource, name: &str) -> Acl {
    let mut acl = allow(principal, operation, resource, name);
    acl.rule.permission = Permission::Deny;
    acl
}

#[derive(Clone)]
pub struct Cluster {
    pub bootstrap: String,
    pub kafka: Kafka,
}

impl Cluster {
    /// One of the stack's clusters.
    pub fn named(name: &str) -> Self {
        let config = stack::cluster_config(name);
        let bootstrap = config["bootstrap_servers"].as_str().unwrap();
        bootstrap.split(',').for_each(stack::require);
        Self::at(bootstrap)
    }

    pub fn at(bootstrap: &str) -> Self {
        let connection = Connection {
            protocol: Protocol::SaslPlaintext,
            mechanism: Some(Mechanism::Scram512),
            username: Some(SUPER_USER.0.into()),
            password: Some(SUPER_USER.1.into()),
            ..Connection::default()
        };
        Self { bootstrap: bootstrap.into(), kafka: Kafka::new(bootstrap, connection).within(PATIENCE) }
    }

    pub fn client(&self, user: &str, password: &str) -> Client {
        Client::scram(&self.bootstrap, user, password)
    }

    pub fn super_client(&self) -> Client {
        self.client(SUPER_USER.0, SUPER_USER.1)
    }

    /// Runs one of Kafka's own tools as the super user, and returns what it printed. It must succeed.
    pub async fn tool(&self, tool: &str, arguments: &[&str]) -> String {
        let outcome = self.try_tool(&self.super_client(), tool, arguments).await;
        outcome.unwrap_or_else(|printed| panic!("{tool} {arguments:?} failed: {printed}"))
    }

    pub async fn unregister_broker(&self, id: i32) {
        let mut properties = tempfile::NamedTempFile::new().unwrap();
        properties.write_all(self.super_client().java_properties().as_bytes()).unwrap();
        let mut command = java::command("org.apache.kafka.tools.ClusterTool", &[]);
        command.args(["unregister", "--id", &id.to_string(), "--bootstrap-server", &self.bootstrap]);
        command.arg("--command-config").arg(properties.path());
        java::run(command).await.unwrap();
    }

    /// Runs a class of `org.apache.kafka.tools`, such as `TopicCommand`, as any SCRAM user. Each run takes seconds.
    pub async fn try_tool(&self, client: &Client, tool: &str, arguments: &[&str]) -> Result<String, String> {
        let mut properties = tempfile::NamedTempFile::new().unwrap();
        properties.write_all(client.java_properties().as_bytes()).unwrap();
        let mut command = java::command(&format!("org.apache.kafka.tools.{tool}"), &[]);
        command.args(["--bootstrap-server", &self.bootstrap, "--command-config"]).arg(properties.path());
        command.args(arguments);
        java::run(command).await
    }

    /// The topic as it is now. Reads lag writes, so after a write prefer [`Self::topic_until`].
    pub async fn topic(&self, name: &str) -> Option<LiveTopic> {
        self.kafka.topics(&[name.into()]).await.unwrap().live.remove(name)
    }

    /// Waits until the topic exists with settings that please, and returns them.
    pub async fn topic_until(&self, name: &str, pleases: impl Fn(&TopicSpec) -> bool) -> TopicSpec {
        eventually_ok(&format!("the broker has {name} as expected"), async || {
            match self.topic(name).await.map(|topic| topic.spec()) {
                Some(spec) if pleases(&spec) => Ok(spec),
                other => Err(other),
            }
        })
        .await
    }

    pub async fn await_topic(&self, name: &str) -> TopicSpec {
        self.topic_until(name, |_| true).await
    }

    pub async fn await_no_topic(&self, name: &str) {
        eventually(&format!("{name} is gone from the broker"), async || self.topic(name).await.is_none()).await;
    }

    /// The topics whose names hold `part`.
    pub async fn topics_with(&self, part: &str) -> BTreeSet<String> {
        self.kafka.topic_names().await.unwrap().into_iter().filter(|name| name.contains(part)).collect()
    }

    /// The ACLs whose principal or resource holds `part`.
    pub async fn acls_with(&self, part: &str) -> BTreeSet<Acl> {
        let mut acls = self.kafka.acls(None).await.unwrap();
        acls.retain(|acl| acl.principal.contains(part) || acl.rule.name.contains(part));
        acls
    }

    /// Waits until the ACLs that hold `part` are exactly these, each as in `User:a: allow Write on topic t`.
    pub async fn await_acls(&self, part: &str, expected: &[String]) {
        let expected: BTreeSet<String> = expected.iter().cloned().collect();
        eventually_ok(&format!("the ACLs are {expected:?}"), async || {
            let seen: BTreeSet<String> = self.acls_with(part).await.iter().map(Acl::to_string).collect();
            if seen == expected { Ok(()) } else { Err(seen) }
        })
        .await;
    }

    pub async fn apply(&self, steps: &[Step]) {
        for (step, result) in
            steps.iter().zip(clients::kafka::Executor::new(self.kafka.clone(), None).execute(steps).await)
        {
            result.unwrap_or_else(|why| panic!("{step:?}: {why}"));
        }
    }

    /// Makes a topic with one partition and one replica, as another tool would.
    pub async fn create_topic(&self, name: &str) {
        self.create_topic_with(name, TopicSpec { partitions: 1, replication_factor: 1, ..TopicSpec::default() }).await;
    }

    pub async fn create_topic_with(&self, name: &str, spec: TopicSpec) {
        self.apply(&[Step::CreateTopic { topic: name.into(), spec }]).await;
        self.await_topic(name).await;
    }

    pub async fn delete_topic(&self, name: &str) {
        self.apply(&[Step::DeleteTopic { topic: name.into() }]).await;
        self.await_no_topic(name).await;
    }

    /// Moves a partition's start, as retention does.
    pub async fn delete_records(&self, topic: &str, partition: i32, before: i64) {
        let (admin, mut list): (AdminClient<_>, _) =
            (self.super_client().config.create().unwrap(), rdkafka::TopicPartitionList::new());
        list.add_partition_offset(topic, partition, rdkafka::Offset::Offset(before)).unwrap();
        admin.delete_records(&list, &AdminOptions::new()).await.unwrap().elements()[0].error().unwrap();
    }

    pub async fn set_config(&self, topic: &str, key: &str, value: &str) {
        let changes = vec![engine::ConfigChange { key: key.into(), from: None, to: Some(value.into()) }];
        self.apply(&[Step::AlterConfigs { topic: topic.into(), changes }]).await;
        self.topic_until(topic, |spec| spec.configs.get(key).is_some_and(|seen| seen == value)).await;
    }

    pub async fn add_acls(&self, acls: &[Acl]) {
        self.apply(&acls.iter().cloned().map(|acl| Step::AddAcl { acl }).collect::<Vec<_>>()).await;
        let wanted: BTreeSet<Acl> = acls.iter().cloned().collect();
        eventually("the new ACLs show", async || self.acls_with("").await.is_superset(&wanted)).await;
    }

    pub async fn remove_acls(&self, acls: &[Acl]) {
        self.apply(&acls.iter().cloned().map(|acl| Step::RemoveAcl { acl }).collect::<Vec<_>>()).await;
        let unwanted: BTreeSet<Acl> = acls.iter().cloned().collect();
        eventually("the ACLs are gone", async || self.acls_with("").await.is_disjoint(&unwanted)).await;
    }

    /// Makes a SCRAM user that has no rights, and returns its client.
    pub async fn create_user(&self, name: &str) -> Client {
        let password = super::unique_id();
        self.kafka.set_password(name, &password.clone().into()).await.unwrap();
        eventually("the user shows", async || self.has_user(name).await).await;
        self.client(name, &password)
    }

    pub async fn has_user(&self, name: &str) -> bool {
        self.kafka.scram_users(Some(vec![name.into()])).await.unwrap().contains(name)
    }

    /// Removes the topics, ACLs, users, quotas and groups whose names hold `id`.
    pub async fn remove_names_with(&self, id: &str) -> anyhow::Result<()> {
        let kafka = &self.kafka;
        let acls = self.acls_with(id).await.into_iter().map(|acl| Step::RemoveAcl { acl });
        let topics = self.topics_with(id).await.into_iter().map(|topic| Step::DeleteTopic { topic });
        clients::kafka::Executor::new(kafka.clone(), None)
            .execute(&acls.chain(topics).collect::<Vec<_>>())
            .await
            .into_iter()
            .collect::<Result<(), _>>()?;
        for user in kafka.scram_users(None).await?.iter().filter(|user| user.contains(id)) {
            kafka.delete_credential(user, Mechanism::Scram512).await?;
        }
        for user in kafka.quotas().await?.keys().filter(|user| user.contains(id)) {
            kafka.set_quota(user, Quota::default()).await?;
        }
        let groups = kafka.groups().await?;
        let own: Vec<&str> = groups.iter().map(|group| group.name.as_str()).filter(|name| name.contains(id)).collect();
        if !own.is_empty() {
            // A group whose members were killed is refused until they time out. Kafka expires it later.
            let admin: AdminClient<_> = self.super_client().config.create()?;
            admin.delete_groups(&own, &AdminOptions::new()).await?;
        }
        Ok(())
    }
}
