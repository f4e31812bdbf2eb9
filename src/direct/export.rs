//! A live cluster as a declaration whose plan is empty.

use std::collections::BTreeMap;

use anyhow::Context;
use model::configs;
use model::declaration::{Declaration, DeclaredTopic, DeclaredUser};
use model::quota::Quota;
use model::regroup::{into_declared, is_user};
use model::topic::{MAX_PARTITIONS, TopicSpec};

use super::Direct;

impl Direct {
    /// Also says what a declaration can't hold, and is left out.
    pub async fn export(&self) -> anyhow::Result<(Declaration, Vec<String>)> {
        let snapshot = self.kafka.snapshot().await.context("can't read the cluster")?;
        let (mut declaration, mut warnings) = (Declaration::default(), Vec::new());
        for (name, topic) in snapshot.topics {
            let TopicSpec { partitions, replication_factor, configs } = topic.spec();
            // Without one of its overrides, applying the export would reset it.
            if let Some((key, _)) = configs.iter().find(|(key, value)| configs::normalise(key, value).is_err()) {
                warnings.push(format!("The topic {name} is inactive, because a file can't hold its {key}."));
                declaration.inactive.insert(name);
                continue;
            }
            let (partitions, replication_factor) =
                (Some(partitions).filter(|n| *n <= MAX_PARTITIONS), Some(replication_factor));
            declaration
                .topics
                .insert(name, DeclaredTopic { partitions, replication_factor, configs, ..Default::default() });
        }
        if snapshot.acls.is_none() {
            warnings.push("The caller may not read ACLs, so no grant is exported.".into());
        }
        let (grants, unfit) = into_declared(snapshot.acls.unwrap_or_default());
        declaration.grants = grants;
        warnings.extend(unfit.iter().map(|acl| format!("A file can't hold this ACL, so it is left out: {acl}")));
        let quotas = self.kafka.quotas().await.unwrap_or_else(|why| {
            warnings.push(format!("No quota is exported: {why}"));
            BTreeMap::new()
        });
        for (user, quota) in quotas.into_iter().filter(|(_, quota)| *quota != Quota::default()) {
            if is_user(&user) && quota.problems().is_empty() {
                declaration.users.insert(user, DeclaredUser { quota: Some(quota), ..DeclaredUser::default() });
            } else {
                warnings.push(format!("A file can't hold the quota of {user}, so it is left out."));
            }
        }
        Ok((declaration, warnings))
    }
}
