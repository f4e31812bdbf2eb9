//! The calls that librdkafka lacks, made with krafka. If it fails, only these features are lost.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use krafka::admin::{
    AdminClient, ClientQuotaAlteration, ClientQuotaEntity, ClientQuotaFilter, ListOffsetsOptions,
    ListPartitionReassignmentsOptions, OffsetSpec, QuotaMatch, TopicPartition,
};
use krafka::auth::{AuthConfig, OAuthBearerToken, TlsConfig};
use model::health::{Disk, Disks};
use model::platform::Feature;
use model::quota::Quota;
use secrecy::ExposeSecret;

use super::error::NOT_FOUND;
use super::{Access, Connection, Kafka, KafkaError, Mechanism, Result};

/// Bytes on disk by topic, partition and broker.
pub type ReplicaSizes = BTreeMap<(String, i32, i32), i64>;

fn security(connection: &Connection) -> Result<AuthConfig> {
    let user = connection.username.clone().unwrap_or_default();
    let password = connection.password.as_ref().map_or("", |password| password.expose_secret());
    let auth = match (connection.mechanism, connection.tokens()) {
        (Some(Mechanism::Plain), _) => AuthConfig::sasl_plain(user, password),
        (Some(Mechanism::Scram256), _) => AuthConfig::sasl_scram_sha256(user, password),
        (Some(Mechanism::Scram512), _) => AuthConfig::sasl_scram_sha512(user, password),
        (Some(Mechanism::OAuthBearer), Some(oauth)) => AuthConfig::sasl_oauthbearer_provider(move || {
            let oauth = oauth.clone();
            async move {
                let token = oauth.fetch().await.map_err(|why| krafka::KrafkaError::auth(why.to_string()))?;
                Ok(OAuthBearerToken::new(token.access_token.clone()).with_lifetime_ms(token.expires_at_ms()))
            }
        }),
        _ => AuthConfig::plaintext(),
    };
    if !connection.protocol.has_tls() {
        return Ok(auth);
    }
    let mut tls = match &connection.ca {
        Some(ca) => TlsConfig::new().with_ca_cert_pem(ca.read()?),
        None => TlsConfig::new().with_native_roots(),
    };
    if let (Some(certificate), Some(key)) = (&connection.certificate, &connection.key) {
        tls = tls
            .with_client_cert_pem(certificate.read()?, key.plain_key(connection.key_password.as_ref())?.into_bytes());
    }
    Ok(auth.with_tls(tls))
}

fn user_entity(user: &str) -> ClientQuotaEntity {
    ClientQuotaEntity([("user".to_string(), Some(user.to_string()))].into())
}

/// On connecting, krafka caches every topic, at 1.5 kB each, and none of our calls needs one. It drops expired topics
/// only when it looks one up, so this asks about a partition that doesn't exist.
async fn forget_topics(admin: AdminClient) {
    let nowhere = (TopicPartition::new("__consumer_offsets", i32::MAX), OffsetSpec::Latest);
    let _ = admin.list_offsets([nowhere], ListOffsetsOptions::default().timeout(Duration::from_secs(1))).await;
}

impl Kafka {
    /// Connects on first use, and bounds the whole call by this handle's timeout.
    pub(super) async fn extra<T, F: Future<Output = krafka::Result<T>>>(
        &self,
        call: impl FnOnce(AdminClient) -> F,
    ) -> Result<T> {
        let connect = || async {
            let builder =
                krafka::Kafka::builder(&self.shared.bootstrap).client_id("topicdesk").allow_auto_create_topics(false);
            let builder = builder.metadata_topic_cache_ttl(Some(Duration::ZERO));
            let client = builder.security(security(&self.shared.connection)?).connect().await?;
            tokio::spawn(forget_topics(client.admin()));
            Ok::<_, KafkaError>(client)
        };
        let run = Box::pin(async {
            let admin = self.shared.extra.get_or_try_init(connect).await?.admin();
            if self.expected().is_some() {
                self.check_id(Some(&admin.describe_cluster(Default::default()).await?.cluster_id))?;
            }
            Ok(call(admin).await?)
        });
        tokio::time::timeout(self.timeout, run)
            .await
            .unwrap_or_else(|_| Err(KafkaError::unanswered("The cluster didn't answer in time.")))
    }

    /// The users that have a SCRAM credential, among those named or among all.
    pub(super) async fn describe_scram(&self, among: Option<Vec<String>>) -> Result<BTreeSet<String>> {
        let answers = self
            .extra(|admin| async move { admin.describe_user_scram_credentials(among, Default::default()).await })
            .await?;
        let mut users = BTreeSet::new();
        for (user, answer) in answers {
            match answer.map_err(KafkaError::from) {
                Ok(credentials) if !credentials.is_empty() => drop(users.insert(user)),
                Err(error) if error.code != NOT_FOUND => return Err(error),
                _ => {}
            }
        }
        Ok(users)
    }

    /// The quotas that are set for a user alone, by user name.
    pub async fn quotas(&self) -> Result<BTreeMap<String, Quota>> {
        if self.platform().lacks.contains_key(&Feature::Quotas) {
            return Ok(BTreeMap::new());
        } else if let Access::Aiven(aiven) = self.provider() {
            return self.ask(aiven.quotas()).await;
        }
        let filter = ClientQuotaFilter::all().component("user", QuotaMatch::Any).strict(true);
        let found =
            self.extra(|admin| async move { admin.describe_client_quotas(filter, Default::default()).await }).await?;
        let named = found.into_iter().filter_map(|(entity, values)| {
            Some((entity.0.get("user")?.clone()?, Quota::from_entries(|key| values.get(key).map(|n| n.round() as i64))))
        });
        Ok(named.collect())
    }

    pub async fn set_quota(&self, user: &str, quota: Quota) -> Result<()> {
        if let Some(why) = self.platform().lacks.remove(&Feature::Quotas) {
            return Err(KafkaError::invalid(why));
        } else if let Access::Aiven(aiven) = self.provider() {
            return self.ask(aiven.set_quota(user, quota)).await;
        }
        let values = quota.all_entries().map(|(key, value)| (key.to_string(), value.map(|n| n as f64)));
        let alteration = ClientQuotaAlteration::new(user_entity(user), values.collect());
        let answers = self
            .extra(|admin| async move { admin.alter_client_quotas(vec![alteration], Default::default()).await })
            .await?;
        Ok(answers.into_values().collect::<krafka::Result<()>>()?)
    }

    /// Fails unless every broker answers, since each knows only its own replicas.
    pub async fn log_dirs(&self, brokers: Vec<i32>) -> Result<(ReplicaSizes, Disks)> {
        let answers =
            self.extra(|admin| async move { admin.describe_log_dirs(brokers, Default::default()).await }).await?;
        let (mut sizes, mut disks) = (ReplicaSizes::new(), Disks::new());
        for (broker, dirs) in answers {
            let dirs = Vec::from_iter(dirs?.into_values().flatten());
            let logs = dirs.iter().flat_map(|dir| &dir.replicas).map(|(_, replica)| replica.size).sum();
            // Directories on one volume each report all of it.
            let volumes = BTreeSet::from_iter(dirs.iter().filter_map(|dir| dir.total_bytes.zip(dir.usable_bytes)));
            let (total, free) = volumes.into_iter().reduce(|a, b| (a.0 + b.0, a.1 + b.1)).unzip();
            disks.insert(broker, Disk { logs, total, free });
            let replicas = dirs.into_iter().flat_map(|dir| dir.replicas).filter(|(_, replica)| !replica.is_future);
            sizes.extend(replicas.map(|(at, replica)| ((at.topic, at.partition, broker), replica.size)));
        }
        Ok((sizes, disks))
    }

    pub(super) async fn reassign(&self, topic: &str, assignment: &BTreeMap<i32, Vec<i32>>) -> Result<()> {
        let targets: Vec<_> =
            assignment.iter().map(|(id, replicas)| (TopicPartition::new(topic, *id), Some(replicas.clone()))).collect();
        let answers = self
            .extra(|admin| async move { admin.alter_partition_reassignments(targets, Default::default()).await })
            .await?;
        Ok(answers.into_values().collect::<krafka::Result<()>>()?)
    }

    /// The partitions whose replicas are moving, as the controller knows them.
    pub async fn reassigning(&self) -> Result<BTreeSet<(String, i32)>> {
        // Aiven moves replicas itself, and lets nobody ask.
        if matches!(self.provider(), Access::Aiven(_)) {
            return Ok(BTreeSet::new());
        }
        let moving = self
            .extra(|admin| async move {
                admin.list_partition_reassignments(ListPartitionReassignmentsOptions::default()).await
            })
            .await?;
        Ok(moving.into_keys().map(|at| (at.topic, at.partition)).collect())
    }
}
