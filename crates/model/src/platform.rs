//! What a cluster's platform or version lacks, and what it does in its own way.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::configs::{self, CLEANUP, Configs};
use super::{iam, word_enum};

word_enum! {
    /// Something that not every cluster can do.
    Feature {
        Acls,
        Passwords,
        /// Taking over a password that another tool made.
        HandOver,
        Quotas,
        MutationQuota,
        /// Changing the replication factor of a topic that exists.
        Replication,
        /// Changing the `cleanup.policy` of a topic that exists.
        CleanupChange,
        /// An empty `cleanup.policy`.
        NoCleanup,
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Platform {
    /// Each with the reason, in a sentence.
    pub lacks: BTreeMap<Feature, String>,
    /// The only configs that a topic may set, where there is such a list.
    pub topic_configs: Option<BTreeSet<String>>,
    pub longest_user_name: Option<usize>,
    pub longest_principal: Option<usize>,
    /// How long a change of password takes to hold, in a sentence.
    pub password_delay: Option<String>,
    /// Clients may sign in through AWS IAM, and no ACL binds those that do.
    pub has_iam: bool,
    pub cluster_arn: Option<String>,
    /// A right on a topic comes with one on its subjects.
    pub grants_subjects: bool,
    /// The brokers report a `cleanup.policy` that equals the default as not set.
    pub hides_usual_cleanup: bool,
}

impl Platform {
    pub fn lacking(mut self, features: &[Feature], why: &str) -> Self {
        self.lacks.extend(features.iter().map(|feature| (*feature, why.to_string())));
        self
    }

    pub fn takes_config(&self, key: &str) -> bool {
        self.topic_configs.as_ref().is_none_or(|keys| keys.contains(key))
    }

    pub fn is_iam(&self, principal: &str) -> bool {
        self.has_iam && iam::is_identity(principal)
    }

    /// The override that is `wanted`, if the brokers would report it as the default that they do report.
    pub fn hidden_override(&self, seen: &Configs, wanted: &Configs, defaults: &Configs) -> Option<(String, String)> {
        let policy = wanted.get(CLEANUP).filter(|_| self.hides_usual_cleanup && !seen.contains_key(CLEANUP))?;
        let usual = defaults.get(CLEANUP).map_or("delete", String::as_str);
        configs::same(CLEANUP, policy, usual).then(|| (CLEANUP.into(), policy.clone()))
    }
}
