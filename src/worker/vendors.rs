//! What a change needs from the services beside the brokers.

use std::collections::{BTreeMap, BTreeSet};

use clients::kafka::{self, KafkaError};
use engine::{Step, Work};
use model::acl::Acl;
use model::audit::Author;
use model::names::user_name;
use model::record::{Password, TopicRecord};
use model::schema;
use store::audit;
use store::changes::{self, Change};
use store::users;
use store::{self, catalog, topics};

use super::leader::Leader;

/// Seconds until a registry that failed is asked again.
const REGISTRY_RETRY: f64 = 15.0;

impl Leader {
    /// Confluent Cloud takes ACLs only for accounts that exist, and a user from a file has none yet.
    /// Takes out of `add` the ACLs whose account can't be made, and returns why.
    pub async fn open_accounts(&mut self, add: &mut BTreeSet<Acl>) -> anyhow::Result<BTreeMap<Acl, kafka::Result<()>>> {
        let (kafka, mut failed) = (self.cluster.kafka.clone(), BTreeMap::new());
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
                Ok(existing) if is_ours && !existing.contains(name) => {
                    self.execute_all(&[Step::OpenAccount { user: name.into(), description: None }]).await?
                }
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
        let clears = |change: &&Change| matches!(change.work, Work::ClearTopic { .. });
        let Some(registry) = self.cluster.registry.clone().filter(|_| all.iter().any(clears)) else { return Ok(all) };
        let mut names = BTreeSet::new();
        for change in all.iter().copied().filter(clears) {
            names.extend(
                topics::by_id(&mut self.db, change.topic_id.unwrap_or_default())
                    .await?
                    .map(|topic| topic.name.to_string()),
            );
        }
        let (mut existing, mut done) =
            (registry.subjects_of_all(&names).await.map_err(KafkaError::of_service), Vec::new());
        for change in all {
            let Work::ClearTopic { subjects: shown } = &change.work else {
                done.push(change);
                continue;
            };
            let topic = topics::by_id(&mut self.db, change.topic_id.unwrap_or_default()).await?;
            let cleared = match (&existing, &topic) {
                (_, None) => Ok(()),
                (Err(why), _) => Err(why.clone()),
                (Ok(existing), Some(topic)) => {
                    let named = existing.iter().filter(|subject| schema::topic_of(subject) == Some(&topic.name));
                    let subjects = match shown {
                        // In the plan's order, which has each after those that refer to it.
                        Some(shown) => shown.iter().filter(|subject| existing.contains(*subject)).cloned().collect(),
                        None => named
                            .filter(|one| engine::goes_with_topic(one, topic.prior_subjects.as_deref()))
                            .cloned()
                            .collect(),
                    };
                    self.delete_subjects(topic, subjects).await?
                }
            };
            let Err(why) = cleared else {
                done.push(change);
                continue;
            };
            let topic = topic.map(|topic| topic.name);
            tracing::warn!(cluster = %self.cluster.name, topic = topic.as_deref(), %why, "can't delete a topic's subjects yet");
            changes::postpone(&mut self.db, &[change.id], REGISTRY_RETRY, None).await?;
            existing = Err(why);
        }
        Ok(done)
    }

    /// The inner error is one that may pass.
    async fn delete_subjects(
        &mut self,
        topic: &TopicRecord,
        mut subjects: Vec<String>,
    ) -> anyhow::Result<kafka::Result<()>> {
        let is_in_use = if subjects.is_empty() { Ok(true) } else { self.has_namesake(&topic.name).await? };
        if is_in_use != Ok(false) {
            return Ok(is_in_use.map(drop));
        }
        let entry = topic.entry("schema.delete").on(&self.cluster.name);
        // One that another refers to is tried again once that has gone.
        loop {
            let (tried, mut kept) = (subjects.len(), Vec::new());
            for subject in subjects {
                let step = Step::DeleteSubject { topic: topic.name.to_string(), subject: subject.clone() };
                match self.execute_all(&[step]).await? {
                    Ok(()) => {
                        let entry = entry.clone().detail(format!("{subject}, with its topic."));
                        audit::record(&mut self.db, &Author::portal(), &entry).await?;
                    }
                    Err(why) if why.is_transient() => return Ok(Err(why)),
                    Err(why) => kept.push((subject, why.message)),
                }
            }
            if kept.len() == tried {
                // What stays must not hold the name for ever.
                let entries = Vec::from_iter(kept.into_iter().map(|(_, why)| entry.clone().detail(why)));
                audit::record_refusals(&mut self.db, &Author::portal(), &entries).await?;
                return Ok(Ok(()));
            }
            subjects = kept.into_iter().map(|(subject, _)| subject).collect();
        }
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
