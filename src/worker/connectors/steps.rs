//! Brings one connector in line with its record. Each step looks first, so any of them can be cut off and run again.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use clients::connect::Connect;
use clients::kafka::{self, Executor, KafkaError};
use clients::rest::RestError;
use engine::{Restart, Step, Work};
use model::connector::{ConnectorRecord, Direction, JAAS, RunState, secrets, user_of};
use store::changes::{self, Change};
use store::connectors::{self, Wanted};
use uuid::Uuid;

use super::take_back;
use crate::portal::{App, Cluster};
use crate::worker::leader::locked;

/// Connect itself gives up on a call after 90 seconds.
const PATIENCE: Duration = Duration::from_secs(100);
/// For a state that Connect has agreed to.
const SETTLING: Duration = Duration::from_secs(10);
/// In seconds.
const RETRY: f64 = 2.0;

struct Errand<'a> {
    app: &'a App,
    cluster: &'a Cluster,
    api: Connect,
    record: &'a ConnectorRecord,
}

impl Errand<'_> {
    async fn reach(&self, state: RunState) -> anyhow::Result<()> {
        let started = Instant::now();
        while started.elapsed() < SETTLING {
            let status = self.api.status(&self.record.name).await?.unwrap_or_default();
            let has_let_go = state != RunState::Stopped || status.tasks.is_empty();
            if (status.connector.state == state.to_string() && has_let_go)
                || (status.connector.state == "failed" && state != RunState::Stopped)
            {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Err(KafkaError::unanswered(format!("Kafka Connect has yet to show it as {state}.")).into())
    }

    async fn set_password(&self) -> anyhow::Result<()> {
        let (user, password) = (user_of(&self.record.name), self.app.connector_password(self.record));
        let executor = Executor { password: Some(password.into()), ..self.cluster.executor(kafka::TIMEOUT) };
        executor
            .execute_revealing(&[Step::SetPassword { user: user.clone() }])
            .await
            .0
            .into_iter()
            .collect::<kafka::Result<()>>()?;
        Ok(store::passwords::note_set(&mut *self.app.db().await?, &self.cluster.name, &format!("User:{user}"), None)
            .await?)
    }

    /// Sends its settings, and its password to both sides.
    async fn write(&self, exists: bool) -> anyhow::Result<()> {
        let unknown = |key| {
            KafkaError::invalid(format!(
                "Topicdesk has no value for the secret {key}. Edit the connector, and enter it."
            ))
        };
        let (name, config) = (&self.record.name, self.app.opened(self.record).map_err(unknown)?);
        if self.record.settings.is_confined() {
            self.set_password().await?;
        }
        let written =
            if exists { self.api.put(name, &config).await } else { self.api.create_stopped(name, &config).await };
        if written.as_ref().is_err_and(|error| !exists && !is_passing(error)) && self.record.applied.is_none() {
            connectors::set_sent(&mut *self.app.db().await?, self.record.id, false).await?;
        }
        Ok(written?)
    }

    /// Connect keeps a deleted source's offsets for whoever has the name next.
    async fn disinherit(&self) -> anyhow::Result<()> {
        let name = &self.record.name;
        self.reach(RunState::Stopped).await?;
        if self.record.direction == Direction::Source && !self.api.offsets(name).await?.is_empty() {
            self.api.reset_offsets(name).await?;
        }
        Ok(())
    }

    async fn bring_up(&self, batch: &[Change]) -> anyhow::Result<()> {
        let (record, name, settings) = (self.record, &self.record.name, &self.record.settings);
        let asked = Vec::from_iter(batch.iter().filter_map(|change| match change.work {
            Work::Connector { put, restart, .. } => Some((put, restart)),
            _ => None,
        }));
        let (put, restart) = (
            record.applied.is_none() || asked.iter().any(|(put, _)| *put),
            asked.iter().filter_map(|(_, restart)| *restart).max(),
        );
        let live = self.api.config(name).await?;
        match &live {
            Some(_) if !record.sent => {
                return Err(KafkaError::invalid(
                    "Another tool has made a connector of this name meanwhile, which was left alone.",
                )
                .into());
            }
            None if !put => {
                return Err(KafkaError::invalid("The connector is gone from Connect. Restore it under drift.").into());
            }
            None if !record.sent => connectors::set_sent(&mut *self.app.db().await?, record.id, true).await?,
            _ => {}
        }
        let differs = live.as_ref().is_none_or(|live| {
            !settings.differences(&self.app.as_found(name, live, &BTreeSet::new(), Some(settings))).is_empty()
        });
        let hides_news =
            live.iter().flatten().any(|(_, text)| secrets::is_mask(text)) && record.applied.as_ref() != Some(settings);
        // After the portal's key has changed, so has the password.
        let password = self.app.connector_password(record);
        let has_old_password = live
            .iter()
            .flatten()
            .any(|(key, text)| settings.added.contains_key(key) && key.ends_with(JAAS) && !text.contains(&password));
        if (put && (differs || hides_news)) || (restart == Some(Restart::All) && has_old_password && !differs) {
            self.write(live.is_some()).await?;
        } else if restart == Some(Restart::All) && settings.is_confined() && !has_old_password {
            self.set_password().await?;
        }
        if record.applied.is_none() {
            // It is on Connect by now, so nothing takes it back but a delete.
            self.disinherit().await.map_err(|why| KafkaError::unanswered(why.to_string()))?;
        }
        if put {
            connectors::set_applied(&mut *self.app.db().await?, record.id, settings).await?;
        }
        if asked.iter().any(|(_, restart)| restart.is_none()) {
            self.api.set_state(name, record.state).await?;
            self.reach(record.state).await?;
        }
        if let Some(what) = restart.filter(|_| record.state != RunState::Stopped) {
            self.api.restart(name, what == Restart::Failed).await?;
        }
        Ok(())
    }

    async fn take_down(&self, group: Option<&String>) -> anyhow::Result<()> {
        let name = &self.record.name;
        if self.api.config(name).await?.is_some() {
            // Whoever makes the name again here starts with none anyway, so a plugin that fails at this holds nothing up.
            if self.record.direction == Direction::Source && self.api.set_state(name, RunState::Stopped).await.is_ok() {
                let _ = self.disinherit().await;
            }
            self.api.delete(name).await?;
        }
        let (Some(group), started) = (group, Instant::now()) else { return Ok(()) };
        while let Some(facts) = self.cluster.kafka.group_facts(group).await? {
            if !facts.is_live {
                let step = Step::DeleteGroup { group: group.clone(), commits: Default::default() };
                let deleted: kafka::Result<()> =
                    self.cluster.executor(kafka::TIMEOUT).execute(&[step]).await.into_iter().collect();
                // A group that stays is still the team's, so no other team's connector gets its offsets.
                return Ok(deleted.or_else(|why| if why.is_transient() { Err(why) } else { Ok(()) })?);
            } else if started.elapsed() > SETTLING {
                return Err(KafkaError::unanswered(format!("The group {group} still has members.")).into());
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        Ok(())
    }
}

/// A 409 is a rebalance.
fn is_passing(error: &RestError) -> bool {
    error.is_transient() || error.status == Some(409)
}

/// The outer error is the database's.
fn answer(ended: anyhow::Result<()>) -> anyhow::Result<kafka::Result<()>> {
    let Err(error) = ended else { return Ok(Ok(())) };
    match error.downcast::<RestError>() {
        Ok(error) if is_passing(&error) => Ok(Err(KafkaError::unanswered(error.message))),
        Ok(error) => Ok(Err(KafkaError::of_service(error))),
        Err(other) => other.downcast().map(Err),
    }
}

/// Every change of the batch has the same end.
pub async fn settle(app: &App, cluster: &Cluster, id: Uuid, batch: &[Change]) -> anyhow::Result<()> {
    let ids = Vec::from_iter(batch.iter().map(|change| change.id));
    if changes::mark_sent(&mut *app.db().await?, &ids).await?.len() < ids.len() {
        return Ok(());
    }
    let Some(record) = connectors::one(&mut *app.db().await?, &cluster.name, Wanted::Id(id)).await? else {
        return Ok(changes::finish(&mut *app.db().await?, &ids).await?);
    };
    let delete = batch.iter().find_map(|change| match &change.work {
        Work::DeleteConnector { user, group, .. } => Some((change.id, *user, group.as_ref())),
        _ => None,
    });
    // An edit that came after the batch was read may have grants that are not there yet.
    let waiting = changes::busy_connectors(&mut *app.db().await?, &cluster.name)
        .await?
        .into_iter()
        .filter(|other| *other == id)
        .count();
    if waiting > batch.len() && !record.deleting {
        return Ok(());
    }
    let workers = cluster.workers_named(Some(&record.connect));
    let errand = workers.map(|workers| Errand { app, cluster, api: workers.api.within(PATIENCE), record: &record });
    let ended = match (errand, delete) {
        (Some(errand), Some((_, _, group))) if record.sent => answer(errand.take_down(group).await)?,
        (_, Some(_)) => Ok(()),
        (Some(errand), None) => answer(errand.bring_up(batch).await)?,
        (None, None) => Err(KafkaError::invalid(format!(
            "The portal's config no longer has the Connect cluster {}.",
            record.connect
        ))),
    };
    let ended = ended.map_err(|why| KafkaError { message: app.scrubbed(&record, &why.message), ..why });
    if let Some(why) = ended.as_ref().err().filter(|why| why.is_transient()) {
        connectors::set_problem(&mut *app.db().await?, id, Some(&why.message)).await?;
        return Ok(changes::postpone(&mut *app.db().await?, &ids, RETRY, None).await?);
    }
    if let Some(workers) = workers {
        app.observe(cluster, workers).await?;
    }
    let mut db = app.db().await?;
    let mut tx = locked(&mut db, cluster).await?;
    connectors::set_problem(&mut tx, id, None).await?;
    match (ended, delete) {
        // A later edit may have mended it, and the next batch has that too.
        (Err(_), _)
            if connectors::one(&mut tx, &cluster.name, Wanted::Id(id))
                .await?
                .is_some_and(|now| now.version != record.version) => {}
        (Err(why), _) => take_back(&mut tx, &cluster.name, &Vec::from_iter(batch), &why).await?,
        (Ok(()), Some((change, user, _))) => {
            connectors::remove(&mut tx, id).await?;
            if let Some(user) = user {
                changes::advance(&mut tx, change, &Work::DeleteUser { user }, None).await?;
                changes::wake(&mut tx, &cluster.name).await?;
            }
            changes::finish(
                &mut tx,
                &Vec::from_iter(ids.into_iter().filter(|other| user.is_none() || *other != change)),
            )
            .await?;
        }
        (Ok(()), None) => changes::finish(&mut tx, &ids).await?,
    }
    Ok(tx.commit().await?)
}
