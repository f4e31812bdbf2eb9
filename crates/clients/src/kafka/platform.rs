//! Works out what a cluster can do, from its config and from what its brokers say.

use model::platform::Feature::{
    Acls, CleanupChange, HandOver, MutationQuota, NoCleanup, Passwords, Quotas, Replication,
};
use model::platform::Platform;

use super::ffi::ConfigEntry;
use super::{Access, Kafka};
use crate::hosted::{aws, cloud};

const SERVERLESS_CONFIGS: [&str; 7] = [
    "cleanup.policy",
    "compression.type",
    "max.message.bytes",
    "message.timestamp.difference.max.ms",
    "message.timestamp.type",
    "retention.bytes",
    "retention.ms",
];
/// A broker doesn't tell its version, but it lists this setting from 4.2.
const SINCE_4_2: &str = "controller.quorum.auto.join.enable";

impl Kafka {
    fn msk(&self) -> Platform {
        let msk = if let Access::Msk(msk) = self.provider() { Some(msk) } else { None };
        let cluster_arn = msk.map(|msk| msk.cluster_arn.clone());
        let id_end = cluster_arn.as_deref().and_then(|arn| arn.rsplit('-').next()).unwrap_or_default();
        let is_serverless = id_end.starts_with('s') || self.shared.bootstrap.contains(".kafka-serverless.");
        let platform = Platform { has_iam: true, cluster_arn, ..Platform::default() };
        if is_serverless {
            return Platform { topic_configs: Some(SERVERLESS_CONFIGS.map(String::from).into()), ..platform }
                .lacking(&[Acls], "MSK Serverless has no ACLs, but only IAM policies.")
                .lacking(
                    &[Passwords],
                    "MSK Serverless has no passwords. An admin registers an IAM role's ARN as the user.",
                )
                .lacking(&[Quotas], "MSK Serverless has no client quotas.")
                .lacking(&[Replication], "MSK Serverless chooses a topic's replicas itself.")
                .lacking(
                    &[CleanupChange],
                    "On MSK Serverless, a topic keeps the cleanup policy that it was made with.",
                );
        }
        let delay = "MSK takes up to 10 minutes to hear of a change of password.";
        let platform = Platform { password_delay: Some(delay.into()), ..platform }
            .lacking(&[HandOver], "On MSK, that password is in another tool's secret, which Topicdesk leaves alone.");
        let why = "On MSK a password is a secret in Secrets Manager. To make those, set access.cluster_arn and access.kms_key.";
        platform.lacking(if msk.is_some_and(|msk| msk.kms_key.is_some()) { &[] } else { &[Passwords] }, why)
    }

    /// What is known without asking the cluster.
    pub fn platform(&self) -> Platform {
        let plain = Platform::default();
        match self.provider() {
            Access::Cloud(_) => {
                let delay = format!(
                    "A new API key works after about 2 minutes, so the keys that a reset replaces work for another {}.",
                    cloud::OVERLAP.whole_minutes()
                );
                Platform { password_delay: Some(delay), ..plain }
                    .lacking(&[Quotas], "Confluent Cloud takes client quotas only in its own console and API.")
                    .lacking(&[Replication], "Confluent Cloud chooses a topic's replicas itself.")
            }
            Access::Aiven(aiven) => Platform {
                longest_user_name: Some(64),
                longest_principal: Some(256),
                grants_subjects: aiven.grants_subjects,
                ..plain.lacking(&[MutationQuota], "Aiven has no quota on creating and deleting partitions.")
            },
            Access::Msk(_) => self.msk(),
            _ if self.connection().iam.is_some() || aws::region_of(&self.shared.bootstrap).is_some() => self.msk(),
            Access::Brokers | Access::Mds(_) => plain,
        }
    }

    /// Brokers that withhold their settings are left to refuse for themselves.
    pub(super) fn platform_with(&self, cluster_id: Option<&str>, settings: &[ConfigEntry]) -> Platform {
        let is_older = !settings.is_empty() && !settings.iter().any(|entry| entry.key == SINCE_4_2);
        Platform { hides_usual_cleanup: cluster_id.is_some_and(|id| id.starts_with("redpanda.")), ..self.platform() }
            .lacking(
                if is_older { &[NoCleanup] } else { &[] },
                "A topic can have no cleanup policy only from Kafka 4.2.",
            )
    }
}
