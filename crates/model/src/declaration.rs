//! What files declare for one cluster, with every name final. Each file format reads into this.

use std::collections::{BTreeMap, BTreeSet};

use crate::about::{Classification, Labels, Link};
use crate::connector::RunState;
use crate::service::Membership;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::cluster::ClusterFacts;
use super::configs::Configs;
use super::grant::GrantSpec;
use super::quota::Quota;
use super::schema::DeclaredSubject;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Declaration {
    /// Through the portal, what a named source declares becomes its own to change and to prune.
    pub source: Option<Source>,
    /// The owner of whatever names none. The default is the caller's only team.
    pub team: Option<String>,
    pub topics: BTreeMap<String, DeclaredTopic>,
    /// By name, without `User:`.
    pub users: BTreeMap<String, DeclaredUser>,
    pub grants: Vec<DeclaredGrant>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub connectors: BTreeMap<String, DeclaredConnector>,
    /// Topics to leave alone, with their grants.
    pub inactive: BTreeSet<String>,
    /// Topic prefixes to leave alone in the same way.
    pub ignore: Vec<String>,
    /// What `--prune` may delete in direct mode. The portal goes by the source instead.
    pub scope: PruneScope,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Source {
    pub name: String,
    /// Where people find the files.
    #[serde(default)]
    pub link: Option<String>,
}

/// A count that is left out takes the cluster's default at creation, and is left alone afterwards.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DeclaredTopic {
    pub team: Option<String>,
    pub partitions: Option<i32>,
    pub replication_factor: Option<i32>,
    /// As Kafka spells them.
    #[schema(value_type = BTreeMap<String, String>)]
    pub configs: Configs,
    /// `min.insync.replicas` follows the cluster. Otherwise it is treated as a count when it is left out.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub default_in_sync: bool,
    /// A count that is left out starts as the brokers' own default, and not as Topicdesk's.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub broker_counts: bool,
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub labels: Option<Labels>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub links: Option<Vec<Link>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub classification: Option<Classification>,
    /// Left out, a topic is not deprecated if the files have a source, and is otherwise left as it is.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "crate::retirement::exact")]
    pub deprecated: Option<crate::retirement::Retirement>,
    pub organisation: Option<String>,
    /// By subject.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub schemas: BTreeMap<String, DeclaredSubject>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DeclaredUser {
    pub team: Option<String>,
    pub organisation: Option<String>,
    /// It signs in with a certificate, a token, or a password that is not the portal's.
    pub managed_elsewhere: bool,
    /// Left out, the quota is left alone.
    pub quota: Option<Quota>,
    /// Left out, a user that the files' source doesn't manage stays in any service that it is in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service: Option<Membership>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DeclaredGrant {
    /// Without `User:`.
    pub user: String,
    pub grant: GrantSpec,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PruneScope {
    pub prefixes: Vec<String>,
    /// Without `User:`.
    pub principals: Vec<String>,
}

super::word_enum! {
    /// `Acls` takes in users and quotas too.
    Only { Topics, Acls }
}

impl DeclaredTopic {
    /// The partitions and the replication factor to create it with.
    pub fn first_counts(&self, facts: &ClusterFacts) -> (Option<i32>, Option<i32>) {
        let (partitions, replicas) = facts.default_counts.filter(|_| self.broker_counts).unzip();
        (self.partitions.or(partitions), self.replication_factor.or(replicas))
    }
}

impl Declaration {
    pub fn leaves_alone(&self, topic: &str) -> bool {
        self.inactive.contains(topic) || self.ignore.iter().any(|prefix| topic.starts_with(prefix))
    }

    /// Each declared subject with its topic. One that several topics declare alike comes once.
    pub fn subjects(&self) -> Vec<(&str, &str, &DeclaredSubject)> {
        let (mut all, mut seen) = (Vec::new(), BTreeMap::new());
        for (name, topic) in self.topics.iter().filter(|(name, _)| !self.leaves_alone(name)) {
            let new = topic.schemas.iter().filter(|(subject, wanted)| seen.insert(*subject, *wanted) != Some(*wanted));
            all.extend(new.map(|(subject, wanted)| (name.as_str(), subject.as_str(), wanted)));
        }
        // Each follows those that it refers to. The members of a cycle end up last, and the plan refuses them.
        let mut depths: BTreeMap<&str, usize> = all.iter().map(|(_, subject, _)| (*subject, 0)).collect();
        let referring = Vec::from_iter(all.iter().filter(|(.., wanted)| !wanted.references().is_empty()));
        for _ in 0..referring.len().min(100) {
            for (_, subject, wanted) in &referring {
                let deepest = wanted.references().iter().filter_map(|to| depths.get(to.subject.as_str())).max();
                depths.insert(*subject, deepest.map_or(0, |depth| depth + 1));
            }
        }
        all.sort_by_key(|(_, subject, _)| depths[subject]);
        all
    }

    /// An empty file never means "delete everything".
    pub fn is_empty(&self) -> bool {
        self.topics.is_empty() && self.users.is_empty() && self.grants.is_empty() && self.connectors.is_empty()
    }
}

pub type ConnectorConfig = BTreeMap<String, String>;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DeclaredConnector {
    pub team: Option<String>,
    /// The Connect cluster, where there are several.
    pub connect: Option<String>,
    /// Left out, a new one runs, and one that exists is left as it is.
    pub state: Option<RunState>,
    #[schema(value_type = BTreeMap<String, String>)]
    pub config: ConnectorConfig,
    /// By key, the variable that holds its value. Where that is not set, the stored value stays.
    pub secrets: BTreeMap<String, String>,
}
