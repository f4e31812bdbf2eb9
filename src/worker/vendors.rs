//! What a change needs from the services beside the brokers.

use std::collections::{BTreeMap, BTreeSet};

use clients::kafka;
use clients::rest;
use model::acl::Acl;
use model::audit::Author;
use model::names::user_name;
use model::record::Password;
use model::schema;
use store::audit;
use store::changes::{self, Change, Work};
use store::users;
use store::{self, catalog, topics};

use super::leader::Leader;

/// Seconds until a registry that failed is asked again.
const REGISTRY_RETRY: f64 = 15.0;

impl Leader {
    /// Confluent Cloud takes ACLs only for accounts that exist, and a user from a file has none yet.
    /// Takes out of `add` the ACLs whose account can't be made, and returns why.
    pub async fn open_accounts(&mut self, add: &mut BTreeSet<Acl>) -> anyhow::Result<BTreeMap<Acl, kafka::Result<()>>> {
        let (kafka, mut failed) = (&self.cluster.kafka, BTreeMap::new());
        if add.is_empty() || !kafka.keeps_rights_elsewhere() {
            return Ok(failed);
        }
        let existing = kafka.accounts().await.map(Option::unwrap_or_default);
        for principal in add.iter().map(|acl| acl.principal.clone()).collect::<BTreeSet<_>>() {
            let name = user_name(&principal);
            let credentials =
                users::by_name(&mut self.db, &self.cluster.name, name).await?.map(|user| user.credentials);
            let is_ours = credentials
                .into_iter()
                .flatten()
                .any(|c| c.principal == principal && c.password != Password::Elsewhere);
            let opened = match &existing {
                Ok(existing) if is_ours && !existing.contains(name) => kafka.open_account(name, None).await,
                other => other.as_ref().map(drop).map_err(Clone::clone),
            };
            if opened.is_err() {
                failed.extend(add.extract_if(.., |acl| acl.principal == principal).map(|acl| (acl, opened.clone())));
            }
        }
        Ok(failed)
    }

    /// Soft-deletes the subjects of topics that are gone, and returns the changes that may now be finished.
    /// The others wait, so that a name is never freed while its old schemas would bind the next owner.
    pub async fn clear_subjects<'a>(&mut self, all: Vec<&'a Change>) -> anyhow::Result<Vec<&'a Change>> {
        let is_clearing = |change: &Change| change.work == Work::ClearTopic;
        let Some(registry) = self.cluster.registry.clone().filter(|_| all.iter().any(|change| is_clearing(change)))
        else {
            return Ok(all);
        };
        let (mut subjects, mut done): (rest::Result<_>, _) = (registry.subjects("").await, Vec::new());
        for change in all {
            let topic = if is_clearing(change) {
                topics::by_id(&mut self.db, change.topic_id.unwrap_or_default()).await?
            } else {
                None
            };
            let Some(topic) = topic else {
                done.push(change);
                continue;
            };
            let mut cleared = subjects.as_ref().map(drop).map_err(|error| error.message.clone());
            let own: Vec<String> =
                subjects.iter().flatten().filter(|s| schema::topic_of(s) == Some(&topic.name)).cloned().collect();
            if !own.is_empty() {
                match self.has_namesake(&topic.name).await? {
                    Err(error) => cleared = Err(error.message),
                    Ok(true) => {}
                    Ok(false) => {
                        for subject in own {
                            store::ping(&mut self.db).await?;
                            let entry = topic.entry("schema.delete").on(&self.cluster.name);
                            match registry.delete(&subject).await {
                                Ok(()) => {
                                    audit::record(
                                        &mut self.db,
                                        &Author::portal(),
                                        &entry.detail(format!("{subject}, with its topic.")),
                                    )
                                    .await?
                                }
                                Err(error) if error.is_transient() => {
                                    (cleared, subjects) = (Err(error.message.clone()), Err(error));
                                    break;
                                }
                                // Another schema still refers to it, say. That must not hold the name for ever.
                                Err(error) => {
                                    audit::record_refusal(&mut self.db, &Author::portal(), &entry.detail(error.message))
                                        .await?
                                }
                            }
                        }
                    }
                }
            }
            match cleared {
                Ok(()) => done.push(change),
                Err(why) => {
                    tracing::warn!(
                        cluster = self.cluster.name,
                        topic = topic.name,
                        why,
                        "can't delete a topic's subjects yet"
                    );
                    changes::postpone(&mut self.db, change.id, REGISTRY_RETRY, None).await?;
                }
            }
        }
        Ok(done)
    }

    /// Whether a topic of this name still uses the registry: another tool's here, or one on a cluster that shares it.
    async fn has_namesake(&mut self, name: &str) -> anyhow::Result<kafka::Result<bool>> {
        let names = [name.to_string()];
        for peer in self.cluster.registry_peers.iter() {
            if !catalog::named(&mut self.db, peer, &names).await?.is_empty() {
                return Ok(Ok(true));
            }
        }
        let seen = kafka::until_visible(|| self.cluster.kafka.topics(&names), |seen| seen.live.is_empty()).await;
        Ok(seen.map(|seen| !seen.live.is_empty()))
    }
}
