//! Reads a Connect cluster, stores what it has with no secret in the clear, and acts on failures.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use clients::connect::Live;
use engine::Notice;
use model::connector::{ConnectorRecord, Found, Plugin, RunState, Trouble, secrets};
use store::connectors::{self, Wanted};
use time::OffsetDateTime;

use super::{Workers, sealing};
use crate::portal::{App, Cluster, Result};

const PATIENCE: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: u64 = 3600;
const MAX_TRACE: usize = 20_000;

#[derive(Debug, PartialEq)]
enum Turn {
    Failed,
    Restart,
    Recovered,
}

/// `failures` is whether it had failed at the read before, and at this one.
fn follow(
    trouble: Option<Trouble>,
    failures: (bool, bool),
    now: i64,
    first: Duration,
) -> (Option<Trouble>, Option<Turn>) {
    let after = |restarts: u32| {
        Some(Trouble {
            restarts,
            due: now + (first.as_secs().clamp(1, LONGEST_PAUSE) << restarts.min(12)).min(LONGEST_PAUSE) as i64,
        })
    };
    match (trouble, failures) {
        (None, (_, true)) => (after(0), Some(Turn::Failed)),
        (Some(Trouble { restarts, .. }), (was, is)) if was != is => (after(restarts), None),
        (Some(Trouble { restarts, due }), (_, true)) if due <= now => (after(restarts + 1), Some(Turn::Restart)),
        (Some(Trouble { due, .. }), (_, false)) if due <= now => (None, Some(Turn::Recovered)),
        (same, _) => (same, None),
    }
}

fn notice(cluster: &Cluster, record: &ConnectorRecord, found: &Found, turn: &Turn) -> Option<Notice> {
    let (kind, news) = match turn {
        // The cause may quote a message, so it stays on the page.
        Turn::Failed => {
            ("connector.failed", "has failed. Its page has the cause, and it is restarted with a growing pause.".into())
        }
        Turn::Recovered => ("connector.recovered", format!("is {} again.", found.status.state())),
        Turn::Restart => return None,
    };
    let text = format!("The connector {} on {} {news}", record.name, cluster.name);
    Some(Notice::new(kind, vec![record.team.clone()], text, model::connector::path(&cluster.name, &record.name)))
}

impl App {
    /// Asks Connect what settings some classes have, and keeps that.
    pub async fn describe(
        &self,
        cluster: &Cluster,
        workers: &Workers,
        classes: &[&str],
    ) -> Result<BTreeMap<String, Plugin>> {
        let all = workers.api.within(PATIENCE).plugins(classes).await?;
        for (class, plugin) in &all {
            store::connect::put_plugin(&mut *self.db().await?, &cluster.name, &workers.config.name, class, plugin)
                .await?;
        }
        Ok(all)
    }

    /// The connectors, with the plugins that tell their secrets apart. The error is Connect's.
    async fn read_connect(
        &self,
        cluster: &Cluster,
        workers: &Workers,
    ) -> Result<(BTreeMap<String, Live>, BTreeMap<String, Plugin>)> {
        let live = workers.api.within(PATIENCE).all().await?;
        let used =
            BTreeSet::from_iter(live.values().flat_map(|one| sealing::classes(&one.config)).map(|(_, class)| class));
        let mut lacking = Vec::from_iter(used);
        let mut plugins =
            store::connect::plugins(&mut *self.db().await?, &cluster.name, &workers.config.name, &lacking).await?;
        lacking.retain(|class| !plugins.contains_key(*class));
        if !lacking.is_empty() {
            plugins.extend(self.describe(cluster, workers, &lacking).await?);
        }
        Ok((live, plugins))
    }

    fn found(
        &self,
        connect: &str,
        name: &str,
        live: Live,
        plugins: &BTreeMap<String, Plugin>,
        known: (Option<&ConnectorRecord>, Option<&Found>),
    ) -> Found {
        let (Live { direction, mut config, mut status }, (record, before)) = (live, known);
        config = config.into_iter().map(|(key, text)| (key.replace('\0', ""), text.replace('\0', ""))).collect();
        let passwords = sealing::passwords(&config, plugins);
        let mut settings = self.as_found(
            name,
            &config,
            &passwords,
            record.map(|one| &one.settings).or(before.map(|one| &one.settings)),
        );
        // Sealing the same value again gives other text, which is no news.
        if let Some(before) = before
            .filter(|one| one.settings.config == settings.config && one.settings.differences(&settings).is_empty())
        {
            settings = before.settings.clone();
        }
        let hidden = Vec::from_iter(
            config
                .iter()
                .filter(|(key, text)| settings.config.get(*key).is_some_and(|shown| shown != *text))
                .map(|(_, text)| text.as_str()),
        );
        for trace in status.tasks.iter_mut().chain([&mut status.connector]).filter_map(|task| task.trace.as_mut()) {
            let clean = secrets::scrub(trace, hidden.iter().copied());
            *trace = format!("{:.MAX_TRACE$}", record.map_or(clean.clone(), |record| self.scrubbed(record, &clean)));
        }
        Found { connect: connect.into(), name: name.into(), direction, settings, status, trouble: None }
    }

    /// Only a cluster's leader calls this. Returns whether Connect has answered.
    pub async fn observe(&self, cluster: &Cluster, workers: &Workers) -> Result<bool> {
        let (reading, on, connect) = (workers.reading.lock().await, &cluster.name, workers.config.name.as_str());
        let (live, plugins) = match self.read_connect(cluster, workers).await {
            Ok(both) => both,
            Err(error) => {
                return Ok(store::connect::set_state(&mut *self.db().await?, on, connect, Some(&error.message))
                    .await
                    .map(|()| false)?);
            }
        };
        let (mut tx, now) = (self.pool.begin().await?, OffsetDateTime::now_utc().unix_timestamp());
        let (records, earlier) = (
            connectors::some(&mut tx, on, Wanted::All).await?,
            store::connect::found(&mut tx, on, &[connect], None).await?,
        );
        let (mut all, mut notices, mut failing) = (Vec::new(), Vec::new(), Vec::new());
        for (name, one) in live.into_iter().filter(|(name, _)| name.len() <= 1000 && !name.contains('\0')) {
            let record = records.iter().find(|record| record.sent && record.name == name && record.connect == connect);
            let before = earlier.iter().find(|found| found.name == name);
            let mut found = self.found(connect, &name, one, &plugins, (record, before));
            if let Some(record) = record.filter(|record| !record.deleting) {
                let failures =
                    (before.is_some_and(|one| one.status.failure().is_some()), found.status.failure().is_some());
                let (trouble, turn) =
                    follow(before.and_then(|one| one.trouble), failures, now, workers.config.restart_after);
                found.trouble = trouble;
                notices.extend(turn.as_ref().and_then(|turn| notice(cluster, record, &found, turn)));
                failing.extend((turn == Some(Turn::Restart) && record.state == RunState::Running).then_some(name));
            }
            all.push(found);
        }
        let (names, changed) = (
            Vec::from_iter(all.iter().map(|one| one.name.as_str())),
            Vec::from_iter(all.iter().filter(|one| !earlier.contains(one))),
        );
        store::connect::put_found(&mut tx, on, connect, &names, &changed).await?;
        store::connect::set_state(&mut tx, on, connect, None).await?;
        store::outbox::notify(&mut tx, on, &notices).await?;
        tx.commit().await?;
        drop(reading);
        self.restart_failed(cluster, failing).await.map(|()| true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_told_once_and_restarts_ever_more_slowly_until_it_has_run_well() {
        let (mut trouble, mut turns) = (None, Vec::new());
        for now in 0..20_000 {
            let fails = |at: i64| (0..12_000).contains(&at);
            let turn;
            (trouble, turn) = follow(trouble, (fails(now - 1), fails(now)), now, Duration::from_secs(500));
            turns.extend(turn.map(|turn| (now, turn)));
        }
        let restarts = [500, 1500, 3500, 7100, 10_700].map(|at| (at, Turn::Restart));
        assert_eq!(
            turns,
            Vec::from_iter([(0, Turn::Failed)].into_iter().chain(restarts).chain([(15_600, Turn::Recovered)]))
        );
    }
}
