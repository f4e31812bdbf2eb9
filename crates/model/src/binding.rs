//! A role binding of Confluent Platform's RBAC.

use std::collections::BTreeMap;
use std::fmt;

use super::acl::Pattern;

pub const KAFKA_CLUSTER: &str = "kafka-cluster";
/// The roles that are bound to resources. Every other is bound to a whole cluster.
pub const RESOURCE_ROLES: [&str; 4] = ["DeveloperRead", "DeveloperWrite", "DeveloperManage", "ResourceOwner"];

/// The Kafka cluster's id, and that of the Connect, registry or ksqlDB cluster if it is about one.
pub type Clusters = BTreeMap<String, String>;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Binding {
    pub principal: String,
    pub role: String,
    pub clusters: Clusters,
    /// `None` for the whole cluster.
    pub target: Option<Target>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Target {
    /// `Topic`, `Group`, `TransactionalId`, `Cluster`, `Subject`, `Connector` or `KsqlCluster`.
    pub kind: String,
    pub name: String,
    pub pattern: Pattern,
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} on ", self.principal, self.role)?;
        match &self.target {
            Some(Target { kind, name, pattern: Pattern::Literal }) => write!(f, "{kind} {name}"),
            Some(Target { kind, name, .. }) => write!(f, "{kind} {name}*"),
            None => write!(f, "the cluster"),
        }
    }
}
