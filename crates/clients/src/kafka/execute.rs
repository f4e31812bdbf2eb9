//! The one executor: runs a plan's steps in batches, and says how each one went.

use std::collections::BTreeMap;

use engine::Step;
use model::topic::{MAX_PARTITIONS, TopicSpec};

use super::error::{INVALID_PARTITIONS, SECURITY_DISABLED, UNKNOWN_TOPIC};
use super::ffi::ConfigTarget;
use super::reassign::too_few_brokers;
use super::{BATCH, Kafka, KafkaError, Result, batches};

/// A broker shows a batch of new topics only after it has made the folders of the batch before.
pub const CREATE_BATCH: usize = 2000;

/// Batches that each stay under the controller's limit of metadata records per request.
fn by_records<I>(mut items: &[I], most: usize, records: impl Fn(&I) -> usize) -> Vec<&[I]> {
    let mut all = Vec::new();
    while !items.is_empty() {
        let mut total = 0;
        let fitting = items.iter().take(most).take_while(|item| {
            total += records(item);
            total <= MAX_PARTITIONS as usize
        });
        let (batch, rest) = items.split_at(fitting.count().max(1));
        all.push(batch);
        items = rest;
    }
    all
}

fn forgive(results: Vec<Result<()>>, harmless: impl Fn(&KafkaError) -> bool) -> Vec<Result<()>> {
    results
        .into_iter()
        .map(|result| result.or_else(|error| if harmless(&error) { Ok(()) } else { Err(error) }))
        .collect()
}

impl Kafka {
    /// Runs steps in the order that the planner gave. A failure stops only what depends on it:
    /// the same topic's later steps, and removing ACLs from a principal that didn't get its new ones.
    pub async fn execute(&self, steps: &[Step]) -> Vec<Result<()>> {
        let mut results: Vec<Result<()>> = Vec::new();
        let mut failed: BTreeMap<String, KafkaError> = BTreeMap::new();
        let subject =
            |step: &Step| step.topic().or(step.acl().map(|acl| acl.principal.as_str())).unwrap_or_default().to_string();
        for phase in steps.chunk_by(|a, b| a.phase() == b.phase()) {
            let blocked: Vec<Option<KafkaError>> =
                phase.iter().map(|step| failed.get(&subject(step)).cloned()).collect();
            let runnable: Vec<&Step> =
                phase.iter().zip(&blocked).filter(|(_, why)| why.is_none()).map(|(step, _)| step).collect();
            let mut answers = self.run_phase(&runnable, false).await.into_iter();
            for (step, blocked) in phase.iter().zip(blocked) {
                let result = blocked
                    .map(Err)
                    .or_else(|| answers.next())
                    .unwrap_or_else(|| Err(KafkaError::unanswered("The step was not sent.")));
                if let Err(error) = &result {
                    failed.insert(subject(step), error.clone());
                }
                results.push(result);
            }
        }
        results
    }

    /// Asks the controller whether it would take each step, and changes nothing. Unlike a read,
    /// its answer never lags. Steps that Kafka can't rehearse pass.
    pub async fn rehearse(&self, steps: &[Step]) -> Vec<Result<()>> {
        let mut results = Vec::new();
        for phase in steps.chunk_by(|a, b| a.phase() == b.phase()) {
            results.extend(self.run_phase(&phase.iter().collect::<Vec<_>>(), true).await);
        }
        results
    }

    async fn run_phase(&self, steps: &[&Step], dry: bool) -> Vec<Result<()>> {
        let acls: Vec<_> = steps.iter().filter_map(|step| step.acl().cloned()).collect();
        let (mut creates, mut configs, mut totals, mut deletes) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for step in steps {
            match step {
                Step::CreateTopic { topic, spec } => creates.push((topic.clone(), spec.clone())),
                Step::AlterConfigs { topic, changes } => {
                    configs.push((
                        ConfigTarget::Topic(topic.clone()),
                        changes.iter().map(|c| (c.key.clone(), c.to.clone())).collect::<BTreeMap<_, _>>(),
                    ));
                }
                Step::AddPartitions { topic, to, .. } => totals.push((topic.clone(), *to)),
                Step::DeleteTopic { topic } => deletes.push(topic.clone()),
                _ => {}
            }
        }
        match steps.first() {
            None => Vec::new(),
            Some(Step::CreateTopic { .. }) => {
                let records =
                    |(_, spec): &(String, TopicSpec)| 1 + spec.partitions.max(1) as usize + spec.configs.len();
                self.batched(by_records(&creates, CREATE_BATCH, records), move |admin, batch| {
                    admin.create_topics(batch, dry)
                })
                .await
            }
            Some(Step::AlterConfigs { .. }) => {
                self.batched(by_records(&configs, BATCH, |(_, values)| values.len()), move |admin, batch| {
                    admin.alter_configs(batch, dry)
                })
                .await
            }
            Some(Step::AddPartitions { .. }) => {
                let results = self
                    .batched(by_records(&totals, BATCH, |(_, total)| *total as usize), move |admin, batch| {
                        admin.add_partitions(batch, dry)
                    })
                    .await;
                // An earlier try went through, though the read that was planned from didn't show it yet.
                forgive(results, |error| error.code == INVALID_PARTITIONS && error.message.contains("already has"))
            }
            Some(Step::KeepPartitions { .. }) => {
                steps.iter().map(|_| Err(KafkaError::invalid("Kafka can't remove partitions."))).collect()
            }
            Some(Step::ChangeReplication { .. }) if dry => {
                let up = self.access().await.map(|access| access.brokers.len());
                let fits = |step: &&Step| match step {
                    Step::ChangeReplication { to, .. } if *to as usize > up.clone()? => Err(too_few_brokers(*to)),
                    _ => Ok(()),
                };
                steps.iter().map(fits).collect()
            }
            Some(_) if dry => steps.iter().map(|_| Ok(())).collect(),
            Some(Step::ChangeReplication { .. }) => {
                let mut results = Vec::new();
                for step in steps {
                    if let Step::ChangeReplication { topic, to, .. } = step {
                        results.push(Box::pin(self.change_replication(topic, *to)).await);
                    }
                }
                results
            }
            Some(Step::AddAcl { .. }) => self.write_acls(&acls, true).await,
            Some(Step::RemoveAcl { .. }) => {
                forgive(self.write_acls(&acls, false).await, |error| error.code == SECURITY_DISABLED)
            }
            Some(Step::DeleteTopic { .. }) => {
                forgive(self.batched(batches(&deletes), |admin, batch| admin.delete_topics(batch)).await, |error| {
                    error.code == UNKNOWN_TOPIC
                })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn batches_respect_the_record_limit() {
        let sizes =
            |items: &[usize]| super::by_records(items, 500, |n| *n).iter().map(|batch| batch.len()).collect::<Vec<_>>();
        assert_eq!(sizes(&[5000, 4000, 1, 9500, 1]), [2, 1, 1, 1]);
        assert_eq!(sizes(&[1; 1200]), [500, 500, 200]);
    }
}
