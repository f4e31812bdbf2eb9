//! The service accounts that kafka-gitops gives its services and users on Confluent Cloud.

use anyhow::ensure;
use clients::kafka::{Access, Kafka};

/// A name and a description.
type Account = (String, String);

pub async fn missing_accounts(kafka: &Kafka, mut accounts: Vec<Account>) -> anyhow::Result<Vec<Account>> {
    ensure!(
        matches!(kafka.provider(), Access::Cloud(_)),
        "settings.ccloud needs a Cloud API key, since the ccloud program is retired. Set \
         KAFKA_ACCESS_PROVIDER=confluent_cloud, KAFKA_ACCESS_API_KEY, KAFKA_ACCESS_API_SECRET and KAFKA_ACCESS_CLUSTER_ID."
    );
    let existing = kafka.accounts().await?.unwrap_or_default();
    accounts.retain(|(name, _)| !existing.contains(name));
    Ok(accounts)
}

/// Replaces each id of an account with its name, under which the cluster's ACLs are read.
pub async fn use_known_names(kafka: &Kafka, principals: Vec<&mut String>) -> anyhow::Result<()> {
    let aliases = kafka.aliases(principals.iter().map(|principal| principal.as_str()).collect()).await?;
    for principal in principals {
        if let Some(known) = aliases.get(principal) {
            principal.clone_from(known);
        }
    }
    Ok(())
}
