//! `.cluster-state`, in which JulieOps notes what it has made, and so what it may delete.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::anyhow;
use model::acl::{Acl, Permission};
use model::binding::Binding;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub const FILE: &str = ".cluster-state";
pub const MAX_BYTES: usize = 64 << 20;

/// Entries are kept as they were read, with any field that only JulieOps knows.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    bindings: Vec<Record>,
    accounts: Vec<Value>,
    topics: BTreeSet<String>,
    connectors: Vec<Value>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Debug, Default)]
pub struct Saved {
    pub bindings: BTreeMap<Key, Record>,
    /// By name.
    pub accounts: BTreeMap<String, Value>,
    pub topics: BTreeSet<String>,
    /// By server and name.
    pub connectors: BTreeMap<(String, String), Value>,
    rest: Map<String, Value>,
}

/// An ACL or a role binding, as the state and the printed actions have it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub resource_type: String,
    pub resource_name: String,
    host: String,
    operation: String,
    pub principal: String,
    pattern: String,
    #[serde(default)]
    scope: Value,
    /// JulieOps has no such field, so it is written only for a DENY.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    permission: Option<String>,
}

pub type Key = [String; 8];

impl Record {
    pub fn is_deny(&self) -> bool {
        self.permission.as_deref() == Some("DENY")
    }

    /// The clusters of a role binding, however deep JulieOps has nested them.
    pub fn clusters(&self) -> Option<model::binding::Clusters> {
        fn find(value: &Value) -> Option<&Value> {
            value
                .get(model::binding::KAFKA_CLUSTER)
                .map(|_| value)
                .or_else(|| value.as_object()?.values().find_map(find))
        }
        serde_json::from_value(find(&self.scope)?.clone()).ok()
    }

    /// The same for every spelling of one right.
    pub fn key(&self) -> Key {
        let letters = |word: &str| word.replace('_', "").to_lowercase();
        let beside_kafka = self.clusters().map(|all| json!(all).to_string()).filter(|text| text.contains(','));
        [
            self.principal.clone(),
            letters(&self.resource_type),
            self.resource_name.clone(),
            letters(&self.pattern),
            letters(&self.operation),
            self.host.clone(),
            self.is_deny().to_string(),
            beside_kafka.unwrap_or_default(),
        ]
    }
}

impl From<&Acl> for Record {
    fn from(Acl { principal, rule }: &Acl) -> Self {
        let upper = |word: &dyn ToString| word.to_string().to_uppercase();
        Self {
            resource_type: upper(&rule.resource),
            resource_name: rule.name.clone(),
            host: rule.host.clone(),
            operation: upper(&rule.operation),
            principal: principal.clone(),
            pattern: upper(&rule.pattern),
            scope: Value::Null,
            permission: (rule.permission == Permission::Deny).then(|| "DENY".into()),
        }
    }
}

impl From<&Binding> for Record {
    fn from(binding: &Binding) -> Self {
        let target = binding.target.as_ref();
        Self {
            resource_type: target.map_or("CLUSTER", |target| &target.kind).into(),
            resource_name: target.map_or("cluster", |target| &target.name).into(),
            host: "*".into(),
            operation: binding.role.clone(),
            principal: binding.principal.clone(),
            pattern: target.map_or("LITERAL".into(), |target| target.pattern.to_string().to_uppercase()),
            scope: json!({"clusters": binding.clusters}),
            permission: None,
        }
    }
}

impl Saved {
    /// The path only names the file in an error. An empty file says that nothing has been made yet.
    pub fn parse(path: &Path, bytes: &[u8]) -> anyhow::Result<Self> {
        let text = encoding_rs::UTF_8.decode(bytes).0;
        let stored: Stored = serde_json::from_str(if text.trim().is_empty() { "{}" } else { &text })
            .map_err(|why| anyhow!("{} is not the JSON that JulieOps 3 and later write: {why}", path.display()))?;
        let field = |entry: &Value, key: &str| entry[key].as_str().map(String::from);
        let connector = |entry: Value| {
            let server = field(&entry, "serverLabel").or(field(&entry, "server"));
            ((server.unwrap_or_default(), field(&entry, "name").unwrap_or_default()), entry)
        };
        Ok(Self {
            bindings: stored.bindings.into_iter().map(|record| (record.key(), record)).collect(),
            accounts: stored
                .accounts
                .into_iter()
                .map(|entry| (field(&entry, "name").unwrap_or_default(), entry))
                .collect(),
            topics: stored.topics,
            connectors: stored.connectors.into_iter().map(connector).collect(),
            rest: stored.rest,
        })
    }

    pub fn to_json(&self) -> anyhow::Result<String> {
        let stored = Stored {
            bindings: self.bindings.values().cloned().collect(),
            accounts: self.accounts.values().cloned().collect(),
            topics: self.topics.clone(),
            connectors: self.connectors.values().cloned().collect(),
            rest: self.rest.clone(),
        };
        Ok(serde_json::to_string_pretty(&stored)? + "\n")
    }
}
