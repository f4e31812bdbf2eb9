//! After each scan: reminds the teams that use deprecated topics, and retires those that are due and unused.

use std::collections::{BTreeMap, BTreeSet};

use engine::Notice;
use model::activity::Activity;
use model::names::retirement_path;
use store::outbox;
use store::retirements::{self, Retiring};
use time::OffsetDateTime;

use super::{ClientState, Tracker};
use crate::portal::duties::portal;
use crate::portal::{App, Cluster, Result};

fn reminder(
    cluster: &Cluster,
    Retiring { name, team, .. }: &Retiring,
    Tracker { deprecation, clients, waits_for, .. }: &Tracker,
    is_due: bool,
) -> Notice {
    let behind =
        clients.iter().filter(|one| one.state == ClientState::Using || (one.state == ClientState::Quiet && !is_due));
    let teams = BTreeSet::from_iter(behind.filter_map(|one| one.team.as_deref()).chain([team.as_str()]));
    let (kind, text) = match is_due {
        true => (
            "topic.retirement_waits",
            format!(
                "{name} on {} is due to retire, and waits. {} Move off it, or ask for more time.",
                cluster.name,
                waits_for.join(" ")
            ),
        ),
        false => (
            "topic.retiring",
            format!(
                "{name} on {} {}. Move off it by then, or ask for more time.",
                cluster.name,
                deprecation.terms.outlook()
            ),
        ),
    };
    let notice =
        Notice::new(kind, teams.into_iter().map(Into::into).collect(), text, retirement_path(&cluster.name, name));
    notice.to_admins(cluster.is_production() && !deprecation.approved)
}

impl App {
    /// `measured` has the topics whose groups and offsets the scan has just recorded. No other retires.
    pub async fn follow_retirements(&self, cluster: &Cluster, measured: &BTreeMap<String, Activity>) -> Result<()> {
        let (all, now) = (retirements::all(&mut *self.db().await?, &cluster.name).await?, OffsetDateTime::now_utc());
        for topic in all {
            let (is_due, reminds) =
                (topic.deprecation.is_due(now), topic.deprecation.wants_reminder(topic.reminded_at, now));
            if !is_due && !reminds {
                continue;
            }
            let tracker = self.track_retirement(&portal(), &cluster.name, &topic.name).await?;
            if is_due && tracker.waits_for.is_empty() {
                if measured.contains_key(topic.name.as_str())
                    && !retirements::is_unsettled(&mut *self.db().await?, topic.id).await?
                {
                    self.retire(cluster, topic.name).await?;
                }
            } else if reminds {
                let mut tx = self.pool.begin().await?;
                retirements::mark_reminded(&mut tx, topic.id).await?;
                outbox::notify(&mut tx, &cluster.name, &[reminder(cluster, &topic, &tracker, is_due)]).await?;
                tx.commit().await?;
            }
        }
        Ok(())
    }
}
