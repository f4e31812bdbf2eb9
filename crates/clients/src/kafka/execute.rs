//! The one executor: runs a plan's steps in batches, and says how each one went.

use std::collections::{BTreeMap, BTreeSet};

use engine::{Phase, Step, Target};
use model::message::Position;
use model::topic::{MAX_PARTITIONS, TopicSpec};
use secrecy::SecretString;

use super::error::{INVALID_PARTITIONS, SECURITY_DISABLED, UNKNOWN_TOPIC};
use super::ffi::ConfigTarget;
use super::new_password;
use super::reassign::too_few_brokers;
use super::{Access, BATCH, Kafka, KafkaError, Mechanism, Offset, Result, SignIn, until_visible};
use crate::connect::Connect;
use crate::registry::Registry;

/// A broker shows a batch of new topics only after it has made the folders of the batch before.
pub(super) const CREATE_BATCH: usize = 2000;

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

/// What steps make that only their caller is told.
#[derive(Default)]
pub struct Yield {
    pub passwords: Vec<SignIn>,
    /// Where the messages that were sent have landed.
    pub landed: Vec<Position>,
}

/// A cluster with the services beside it.
#[derive(Clone)]
pub struct Executor {
    pub kafka: Kafka,
    pub registry: Option<Registry>,
    /// By label.
    pub connect: BTreeMap<String, Connect>,
    /// The password to set, for a caller that may have to send it again. Otherwise a new one is made.
    pub password: Option<SecretString>,
}

impl Executor {
    pub fn new(kafka: Kafka, registry: Option<Registry>) -> Self {
        Self { kafka, registry, connect: BTreeMap::new(), password: None }
    }

    /// Runs steps in the order given. A failure stops only the later steps on the same topic, subject or user.
    pub async fn execute(&self, steps: &[Step]) -> Vec<Result<()>> {
        self.execute_revealing(steps).await.0
    }

    /// [`Self::execute`], which also returns what the steps have made.
    pub async fn execute_revealing(&self, steps: &[Step]) -> (Vec<Result<()>>, Yield) {
        let (mut results, mut made) = (Vec::new(), Yield::default());
        let mut failed: BTreeMap<Target<'_>, KafkaError> = BTreeMap::new();
        for phase in steps.chunk_by(|a, b| a.phase() == b.phase()) {
            let blocked: Vec<Option<KafkaError>> =
                phase.iter().map(|step| failed.get(&step.target()).cloned()).collect();
            let runnable: Vec<&Step> =
                phase.iter().zip(&blocked).filter(|(_, why)| why.is_none()).map(|(step, _)| step).collect();
            let mut answers = self.run_on_the_right_cluster(&runnable, false, &mut made).await.into_iter();
            for (step, blocked) in phase.iter().zip(blocked) {
                let unsent = || Err(KafkaError::unanswered("The step was not sent."));
                let result = blocked.map(Err).or_else(|| answers.next()).unwrap_or_else(unsent);
                if let Err(error) = &result {
                    failed.insert(step.target(), error.clone());
                }
                results.push(result);
            }
        }
        (results, made)
    }

    /// Asks the controller whether it would take each step, and changes nothing. Unlike a read,
    /// its answer never lags. Steps that Kafka can't rehearse pass.
    pub async fn rehearse(&self, steps: &[Step]) -> Vec<Result<()>> {
        let mut results = Vec::new();
        for phase in steps.chunk_by(|a, b| a.phase() == b.phase()) {
            results.extend(
                self.run_on_the_right_cluster(&phase.iter().collect::<Vec<_>>(), true, &mut Yield::default()).await,
            );
        }
        results
    }

    /// Asks which cluster answers before a write, and again after it, since an answer from another counts for nothing.
    async fn run_on_the_right_cluster(&self, steps: &[&Step], dry: bool, made: &mut Yield) -> Vec<Result<()>> {
        let is_on_kafka =
            steps.first().is_some_and(|step| !matches!(step.target(), Target::Subject(_) | Target::Connector(_)));
        let checked = async {
            if is_on_kafka && !dry {
                self.kafka.confirm_identity().await?;
            }
            let results = self.run_phase(steps, dry, made).await;
            if is_on_kafka && !results.iter().all(|result| result.as_ref().is_err_and(KafkaError::is_transient)) {
                self.kafka.confirm_identity().await?;
            }
            Ok(results)
        };
        checked.await.unwrap_or_else(|why: KafkaError| vec![Err(why); steps.len()])
    }

    /// The steps are all of one kind.
    async fn run_phase(&self, steps: &[&Step], dry: bool, made: &mut Yield) -> Vec<Result<()>> {
        let Some(phase) = steps.first().map(|step| step.phase()) else { return Vec::new() };
        let is_rehearsed = (Phase::CreateTopic..=Phase::ChangeReplication).contains(&phase);
        if dry && !is_rehearsed {
            return vec![Ok(()); steps.len()];
        }
        let mut batch = Batch::default();
        let mut results: Vec<Result<()>> = Vec::new();
        for step in steps {
            match results.last() {
                // Once a call goes unanswered, the rest are not sent.
                Some(Err(outage)) if outage.is_transient() => results.push(Err(outage.clone())),
                _ => results.extend(Box::pin(self.run_or_gather(step, dry, &mut batch, made)).await.transpose()),
            }
        }
        results.extend(batch.send(&self.kafka, dry).await);
        results
    }

    /// Runs a step by itself, or with `None` has added it to the batch.
    async fn run_or_gather(&self, step: &Step, dry: bool, batch: &mut Batch, made: &mut Yield) -> Result<Option<()>> {
        let kafka = &self.kafka;
        let lacking = |what: &str| KafkaError::invalid(format!("This cluster has no {what}."));
        let registry = || self.registry.as_ref().ok_or_else(|| lacking("schema registry"));
        let connect = |server: &String| self.connect.get(server).ok_or_else(|| lacking("such Connect server"));
        let mds = || if let Access::Mds(mds) = kafka.provider() { Ok(mds) } else { Err(lacking("role bindings")) };
        let gathered = batch.len();
        match step {
            Step::CreateTopic { topic, spec } => batch.creates.push((topic.clone(), spec.clone())),
            Step::AlterConfigs { topic, changes } => {
                let values = changes.iter().map(|c| (c.key.clone(), c.to.clone())).collect();
                batch.configs.push((ConfigTarget::Topic(topic.clone()), values));
            }
            Step::AddPartitions { topic, to, .. } => batch.totals.push((topic.clone(), *to)),
            Step::AddAcl { acl } => batch.added.push(acl.clone()),
            Step::RemoveAcl { acl } => batch.removed.push(acl.clone()),
            Step::DeleteTopic { topic } => batch.deletes.push(topic.clone()),

            Step::KeepPartitions { .. } => return Err(KafkaError::invalid("Kafka can't remove partitions.")),
            Step::ChangeReplication { to, .. } if dry => {
                if *to as usize > kafka.access().await?.brokers.len() {
                    return Err(too_few_brokers(*to));
                }
            }
            Step::ChangeReplication { topic, to, .. } => kafka.change_replication(topic, *to).await?,
            Step::StartMove { planned } => kafka.start_move(planned).await?,
            Step::EndMove { planned } => kafka.remove_throttle(planned).await?,

            Step::OpenAccount { user, description } => kafka.open_account(user, description.as_deref()).await?,
            Step::CloseAccount { user } => kafka.close_account(user).await?,
            Step::SetQuota { user, to, .. } => kafka.set_quota(user, *to).await?,
            Step::SetPassword { user } => {
                made.passwords
                    .push(kafka.issue_password(user, self.password.clone().unwrap_or_else(new_password)).await?);
                let _ = until_visible(|| kafka.scram_users(Some(vec![user.clone()])), |found| !found.is_empty()).await;
            }
            Step::DeleteCredential { user } => {
                kafka.delete_credential(user, Mechanism::Scram512).await?;
                kafka.delete_credential(user, Mechanism::Scram256).await?;
                let _ = until_visible(|| kafka.scram_users(Some(vec![user.clone()])), BTreeSet::is_empty).await;
            }
            Step::MoveOffsets { group, topic, moves, .. } => {
                let at = |partition, offset| Offset { topic: topic.clone(), partition, offset, timestamp: -1 };
                let offsets: Vec<Offset> = moves.iter().map(|one| at(one.partition, one.to)).collect();
                kafka.commit(group, offsets.clone()).await?;
                until_visible(|| kafka.committed(group), |seen| offsets.iter().all(|at| seen.contains(at))).await?;
            }

            Step::DeleteGroup { group, .. } => kafka.delete_group(group).await?,
            Step::SendMessage { topic, partition, body } => {
                made.landed.extend(kafka.send(topic, *partition, body).await?)
            }
            Step::CopyMessages { topic, picks, parked_for, id, since } => {
                kafka.copy(topic, picks, parked_for.as_deref(), *id, since).await?
            }

            Step::RegisterSchema { subject, schema, .. } => served(registry()?.register(subject, schema)).await?,
            Step::SetCompatibility { subject, to, .. } => served(registry()?.set_level(subject, *to)).await?,
            Step::DeleteSubject { subject, .. } => served(registry()?.delete(subject)).await?,
            Step::Bind { binding } => served(mds()?.bind(binding)).await?,
            Step::Unbind { binding } => served(mds()?.unbind(binding)).await?,
            Step::PutConnector { server, name, config, .. } => served(connect(server)?.put(name, config)).await?,
            Step::DeleteConnector { server, name } => served(connect(server)?.delete(name)).await?,
        }
        Ok((batch.len() == gathered).then_some(()))
    }
}

async fn served(call: impl Future<Output = crate::rest::Result<()>>) -> Result<()> {
    call.await.map_err(KafkaError::of_service)
}

/// The steps that share requests. One phase fills one list.
#[derive(Default)]
struct Batch {
    creates: Vec<(String, TopicSpec)>,
    configs: Vec<(ConfigTarget, BTreeMap<String, Option<String>>)>,
    totals: Vec<(String, i32)>,
    added: Vec<model::acl::Acl>,
    removed: Vec<model::acl::Acl>,
    deletes: Vec<String>,
}

impl Batch {
    fn len(&self) -> usize {
        let Self { creates, configs, totals, added, removed, deletes } = self;
        creates.len() + configs.len() + totals.len() + added.len() + removed.len() + deletes.len()
    }

    async fn send(self, kafka: &Kafka, dry: bool) -> Vec<Result<()>> {
        let records = |(_, spec): &(String, TopicSpec)| 1 + spec.partitions.max(1) as usize + spec.configs.len();
        let creates = by_records(&self.creates, CREATE_BATCH, records);
        let mut results = kafka.batched(creates, move |admin, batch| admin.create_topics(batch, dry)).await;

        let configs = by_records(&self.configs, BATCH, |(_, values)| values.len());
        results.extend(kafka.batched(configs, move |admin, batch| admin.alter_configs(batch, dry)).await);

        let totals = by_records(&self.totals, BATCH, |(_, total)| *total as usize);
        let grown = kafka.batched(totals, move |admin, batch| admin.add_partitions(batch, dry)).await;
        // An earlier try went through, though the read that was planned from didn't show it yet.
        results
            .extend(forgive(grown, |error| error.code == INVALID_PARTITIONS && error.message.contains("already has")));

        if !self.added.is_empty() {
            results.extend(kafka.write_acls(&self.added, true).await);
        }
        if !self.removed.is_empty() {
            results.extend(forgive(kafka.write_acls(&self.removed, false).await, |e| e.code == SECURITY_DISABLED));
        }
        let deleted = kafka.delete_leaving_nothing(&self.deletes).await;
        results.extend(forgive(deleted, |error| error.code == UNKNOWN_TOPIC));
        results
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
