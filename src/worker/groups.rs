//! After each scan: records how far each group is behind, and tells its team when an alert begins and ends.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use clients::kafka::ActivityScan;
use engine::Notice;
use model::acl::Resource;
use model::alert::{Alert, AlertSettings};
use model::lag::{Clock, Sighting};
use model::times::millis;
use model::typed::TeamName;
use store::groups::{self, GroupRow, Point};
use store::{clusters, group_alerts, outbox, reservations, uses};
use time::OffsetDateTime;

use super::reads::read_by;
use crate::portal::groups::group_path;
use crate::portal::{App, Cluster};

const AT_ONCE: usize = 1000;
/// The most that one scan spends on looking at unread offsets.
const LOOKING: Duration = Duration::from_secs(10);
/// The least time between two points of a group's history, in milliseconds.
const PLOT_STEP: i64 = 300_000;
/// An index holds no longer name.
const MAX_NAME: usize = 2000;

/// A group of no team is the admins'.
fn notice(row: &GroupRow, kind: &'static str, what: &str, page: &str) -> Notice {
    let (name, cluster) = (&row.detail.name, &row.cluster);
    let (text, path) = (format!("The group {name} on {cluster} {what}."), group_path(cluster, name) + page);
    Notice::new(kind, row.team.iter().cloned().collect(), text, path).to_admins(row.team.is_none())
}

fn alert(row: &mut GroupRow, settings: &AlertSettings, cluster: &Cluster, now: i64, notices: &mut Vec<Notice>) {
    for alert in Alert::ALL {
        // A cluster's abandoned groups would each say so once.
        let is_abandoned = alert == Alert::Expired
            && row.team.is_none()
            && row.detail.members.is_empty()
            && settings.expired.is_none();
        let (is_on, was_firing) =
            (settings.is_on(alert, cluster.is_production()) && !is_abandoned, row.firing.remove(&alert));
        match settings.cause(alert, &row.detail, was_firing, now).filter(|_| is_on) {
            Some(cause) => {
                let page = cause
                    .partition
                    .map(|one| format!("/blocked?topic={}&partition={}", one.place.topic, one.place.partition));
                notices.extend(
                    (!was_firing).then(|| notice(row, alert.kind(true), &cause.text, &page.unwrap_or_default())),
                );
                row.firing.insert(alert);
            }
            None if was_firing => {
                let what =
                    if is_on { alert.ending().into() } else { format!("is no longer watched for its {alert} alert") };
                notices.push(notice(row, alert.kind(false), &what, ""));
            }
            None => {}
        }
    }
}

/// Kafka allows a NUL in what a client calls itself, and Postgres doesn't.
fn storable(mut all: Vec<Sighting>) -> Vec<Sighting> {
    all.retain(|group| group.name.len() <= MAX_NAME && !group.name.contains('\0') && !group.kind.contains('\0'));
    for member in all.iter_mut().flat_map(|group| &mut group.members) {
        [&mut member.id, &mut member.client_id].into_iter().for_each(|text| text.retain(|c| c != '\0'));
    }
    all
}

pub async fn watch(app: &App, cluster: &Cluster, scan: &mut ActivityScan) -> anyhow::Result<()> {
    let (all, now, began) =
        (storable(std::mem::take(&mut scan.groups)), millis(OffsetDateTime::now_utc()), Instant::now());
    let mut db = app.db().await?;
    let last_scan = clusters::state(&mut db, &cluster.name).await?.activity_at;
    let before = last_scan.map_or(now, millis);
    let settings = group_alerts::settings(&mut db, &cluster.name, None).await?;
    let held = reservations::all(&mut db, &cluster.name)
        .await?
        .into_iter()
        .filter(|held| held.name.resource == Resource::Group);
    let (prefixes, literals): (Vec<_>, Vec<_>) = held.partition(|held| held.name.is_prefix());
    let literals: BTreeMap<String, TeamName> = literals.into_iter().map(|held| (held.name.name, held.team)).collect();
    let team_of = |name: &String| {
        prefixes.iter().find(|held| held.name.covers(name)).map(|held| &held.team).or(literals.get(name))
    };
    drop(db);

    for some in all.chunks(AT_ONCE) {
        let names = Vec::from_iter(some.iter().map(|group| &group.name));
        let known = groups::named(&mut *app.db().await?, &cluster.name, &names).await?;
        let known = BTreeMap::from_iter(known.iter().map(|row| (&row.detail.name, row)));
        let earlier = |group: &Sighting| known.get(&group.name).map(|row| &row.detail);
        let places = Vec::from_iter(some.iter().flat_map(|group| group.worth_a_look(earlier(group), false)));
        let found = app.looks(cluster, places, LOOKING.saturating_sub(began.elapsed())).await;

        let reads = some.iter().flat_map(|group| {
            read_by(group, earlier(group), last_scan.is_none()).into_iter().map(|topic| (topic, group.name.as_str()))
        });
        let reads = Vec::from_iter(reads);
        if !reads.is_empty() {
            uses::note_reads(&mut *app.db().await?, &cluster.name, &reads).await?;
        }
        let (mut rows, mut points, mut notices) = (Vec::new(), Vec::new(), Vec::new());
        for group in some {
            let (old, team) = (known.get(&group.name).copied(), team_of(&group.name).cloned());
            let settings = settings.get(&(group.name.clone(), team.clone())).copied().unwrap_or_default();
            let clock = Clock { now, before, stuck_after: cluster.stuck_after(&settings) };
            let detail = group.assess(earlier(group), |place| found.at(place), clock);
            detail.show_on(&mut scan.topics);
            let lag = detail.lag();
            let (plotted_at, plotted_lag) = match old {
                Some(old) if old.plotted_lag == lag || now - old.plotted_at < PLOT_STEP => {
                    (old.plotted_at, old.plotted_lag)
                }
                _ => {
                    points.push(Point {
                        name: group.name.clone(),
                        at: now,
                        before: old.map(|old| old.plotted_lag),
                        lag,
                    });
                    (now, lag)
                }
            };
            // A new owner has heard of none.
            let firing = old.filter(|old| old.team == team).map(|old| old.firing.clone()).unwrap_or_default();
            let mut row = GroupRow { cluster: cluster.name.clone(), team, detail, firing, plotted_at, plotted_lag };
            alert(&mut row, &settings, cluster, now, &mut notices);
            rows.extend(Some(row).filter(|row| old != Some(row)));
        }
        if !rows.is_empty() {
            let mut tx = app.pool.begin().await?;
            groups::put(&mut tx, &cluster.name, &rows, &points).await?;
            outbox::notify(&mut tx, &cluster.name, &notices).await?;
            tx.commit().await?;
        }
    }

    let (names, mut tx) = (Vec::from_iter(all.iter().map(|group| group.name.as_str())), app.pool.begin().await?);
    let gone = groups::keep_only(&mut tx, &cluster.name, &names, now).await?;
    let ended = gone.iter().filter(|row| !row.firing.is_empty()).map(|row| {
        let mut notice = notice(row, "group.recovered", "is gone, so its alerts are over", "");
        notice.path = "/groups".into();
        notice
    });
    outbox::notify(&mut tx, &cluster.name, &Vec::from_iter(ended)).await?;
    Ok(tx.commit().await?)
}
