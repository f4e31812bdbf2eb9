//! Reads a whole cluster, stores what has changed, and finds drift.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use clients::kafka::{self, Snapshot};
use engine::drift::{self as diff, Drift, DriftRow};
use engine::{Notice, Seen};
use model::acl::Acl;
use model::audit::Author;
use model::health::Health;
use model::names::user_name;
use model::platform::Feature;
use model::record::{Password, Status, TopicRecord};
use model::typed::{ClusterName, TeamName, TopicId};
use std::time::Instant;
use store::observed::{self, NameKind};
use store::{Db, acls, audit, changes, clusters, drift, grants, outbox, reservations, topics, users};
use uuid::Uuid;

use super::leader::Leader;
use crate::portal::Cluster;

/// Time for a write to reach every broker, between the read that finds drift and the one that confirms it.
const SECOND_LOOK: Duration = Duration::from_millis(500);

/// Each finding with the topic that it is on, and the team to settle it.
type Findings = BTreeMap<(Option<TopicId>, Drift), Option<TeamName>>;

/// One read of a cluster.
struct Look {
    snapshot: Snapshot,
    /// The users with a password or an account, unless that list is closed to the portal.
    passwords: Option<BTreeSet<String>>,
    began: Instant,
}

fn key(row: &DriftRow) -> (Option<TopicId>, Drift) {
    (row.topic_id, row.finding.clone())
}

/// What differs from the records, apart from what is still on its way to Kafka.
async fn compare(db: &mut Db, cluster: &Cluster, Look { snapshot, passwords, .. }: &Look) -> store::Result<Findings> {
    let records = topics::all(db, &cluster.name, None).await?;
    let (mut busy, mut unsettled) = (BTreeSet::new(), BTreeSet::new());
    let pending = changes::pending(db, &cluster.name).await?;
    for (change, scope) in pending.iter().zip(super::scope::of(db, &cluster.name, &Vec::from_iter(&pending)).await?) {
        busy.extend(change.topic_id.filter(|_| scope.acls.is_empty()));
        unsettled.extend(scope.acls.into_iter().chain(scope.borrowed));
    }
    let is_settled = |topic: &TopicRecord| matches!(topic.status, Status::Active | Status::Quarantined);
    let mut findings = Findings::new();
    for topic in records.iter().filter(|topic| {
        is_settled(topic) && !busy.contains(&topic.id) && !snapshot.unreadable.contains(topic.name.as_str())
    }) {
        let (mut seen, facts) = (snapshot.topics.get(topic.name.as_str()).map(Seen::from), &snapshot.facts);
        if let Some(Seen { spec, .. }) = &mut seen {
            spec.configs.extend(facts.platform.hidden_override(&spec.configs, &topic.configs, &facts.defaults));
        }
        let found = diff::of_topic(topic, seen.as_ref());
        findings.extend(found.into_iter().map(|finding| ((Some(topic.id), finding), Some(topic.team.clone()))));
    }
    findings.extend(
        super::connectors::findings(db, cluster)
            .await?
            .into_iter()
            .map(|(finding, team)| ((None, finding), Some(team))),
    );
    let users = users::all(db, &cluster.name).await?;
    for (user, credential) in users.iter().flat_map(|user| user.credentials.iter().map(move |one| (user, one))) {
        let is_gone = passwords.as_ref().is_some_and(|all| !all.contains(user_name(&credential.principal)));
        if is_gone && credential.password == Password::Set && !credential.retiring {
            let finding = Drift::MissingPassword { principal: credential.principal.clone() };
            findings.insert((None, finding), user.team.clone());
        }
    }
    let Some(actual) = &snapshot.acls else { return Ok(findings) };

    let by_name: BTreeMap<&str, &TopicRecord> = records.iter().map(|topic| (topic.name.as_str(), topic)).collect();
    let owned = users.into_iter().filter_map(|user| Some((user.team?, user.credentials)));
    let teams: BTreeMap<String, TeamName> =
        owned.flat_map(|(team, all)| all.into_iter().map(move |c| (c.principal, team.clone()))).collect();
    let rules = cluster.rules();
    let watched = |acl: &Acl| {
        let ours = match acl.rule.topic().and_then(|name| by_name.get(name)) {
            Some(topic) => is_settled(topic),
            None => teams.contains_key(&acl.principal) || !actual.contains(acl),
        };
        ours && rules.can_adopt(acl) && !snapshot.facts.platform.is_iam(&acl.principal) && !unsettled.contains(acl)
    };
    for (topic, finding) in diff::of_acls(&acls::desired(db, &cluster.name).await?, actual, watched) {
        let topic = topic.and_then(|name| by_name.get(name.as_str()));
        let team = topic.map(|topic| &topic.team).or_else(|| teams.get(&finding.acls().first()?.principal)).cloned();
        findings.insert((topic.map(|topic| topic.id), finding), team);
    }
    Ok(findings)
}

/// Unless `is_in_step`, the history may differ from what was last observed.
async fn store_snapshot(
    db: &mut Db,
    cluster: &ClusterName,
    snapshot: &Snapshot,
    is_in_step: bool,
) -> store::Result<()> {
    let known = observed::topics(db, cluster, None).await?;
    let changed = snapshot.topics.iter().filter(|(name, live)| known.get(*name) != Some(live));
    let changed: BTreeMap<_, _> = changed.map(|(name, live)| (name.clone(), live.clone())).collect();
    let is_replaced = |name: &&String| known.get(*name).is_some_and(|old| !changed[*name].is(old.id.as_ref()));
    let replaced = Vec::from_iter(changed.keys().filter(is_replaced).cloned());
    let gone: Vec<String> = known
        .into_keys()
        .filter(|name| !snapshot.topics.contains_key(name) && !snapshot.unreadable.contains(name))
        .collect();
    observed::remove_topics(db, cluster, &[gone, replaced].concat()).await?;
    observed::put_topics(db, cluster, &changed).await?;
    if let Some(seen) = &snapshot.acls {
        let known = acls::observed(db, cluster).await?;
        super::history::note_scan(db, cluster, Some(&known).filter(|_| is_in_step), seen).await?;
        acls::forget_observed(db, cluster, &(&known - seen)).await?;
        acls::note_observed(db, cluster, &(seen - &known)).await?;
    }
    Ok(())
}

/// Gives a team the topics that its applications have made under its names, and keeps their
/// records in step, since those topics are the application's to change. Returns the topics that it
/// has dealt with, which so have no drift.
async fn follow_applications(
    db: &mut Db,
    cluster: &ClusterName,
    snapshot: &Snapshot,
    findings: &Findings,
) -> store::Result<BTreeSet<TopicId>> {
    let held = reservations::of_topics(db, cluster).await?;
    if held.is_empty() && findings.is_empty() {
        return Ok(BTreeSet::new());
    }
    let records = topics::all(db, cluster, None).await?;
    let recorded: BTreeSet<&str> = records.iter().map(|topic| topic.name.as_str()).collect();
    let record = |name: &str, team: &str| {
        let live = snapshot.topics.get(name)?;
        Some(TopicRecord {
            kafka_id: live.id.clone(),
            by_application: true,
            ..TopicRecord::new(Uuid::now_v7().into(), name, team, Status::Active, live.spec())
        })
    };
    let owner = |name: &str| {
        held.iter().find(|held| name == held.name.name || (held.name.is_prefix() && name.starts_with(&held.name.name)))
    };
    let new = snapshot.topics.keys().filter(|name| !recorded.contains(name.as_str()));
    let made: Vec<TopicRecord> = new.filter_map(|name| record(name, &owner(name)?.team)).collect();
    let mut entries: Vec<_> = made
        .iter()
        .map(|topic| {
            topic.entry("topic.adopt").on(cluster).detail("Made under a name that the team holds.").after(topic.spec())
        })
        .collect();
    topics::insert(db, cluster, &Vec::from_iter(&made)).await?;

    let differing: BTreeSet<TopicId> =
        findings.keys().filter(|(_, finding)| finding.acls().is_empty()).filter_map(|(id, _)| *id).collect();
    let mut followed = BTreeSet::new();
    for topic in records
        .iter()
        .filter(|topic| topic.by_application && topic.status == Status::Active && differing.contains(&topic.id))
    {
        if let Some(current) = record(&topic.name, &topic.team) {
            topics::confirm(db, &[TopicRecord { id: topic.id, ..current }]).await?;
        } else {
            let reaching = grants::touching(db, cluster, std::slice::from_ref(&topic.name)).await?;
            // With every recorded topic gone, the cluster was wiped, and a rebuild needs the records.
            let wiped =
                records.len() > 1 && !records.iter().any(|other| snapshot.topics.contains_key(other.name.as_str()));
            if wiped || reaching.iter().flat_map(|grant| &grant.acls).any(|rule| rule.topic() == Some(&topic.name)) {
                continue;
            }
            entries.push(topic.entry("topic.forget").on(cluster).detail("Its application has deleted it."));
            topics::remove(db, topic.id).await?;
        }
        followed.insert(topic.id);
    }
    audit::record_all(db, &Author::portal(), &entries).await.map(|()| followed)
}

/// Brings the list of drift in line, and returns the rows that were on it already and still hold.
async fn store_drift(db: &mut Db, cluster: &ClusterName, mut findings: Findings) -> store::Result<Vec<DriftRow>> {
    metrics::gauge!("topicdesk_drift", "cluster" => cluster.to_string()).set(findings.len() as f64);
    let (lasting, gone): (Vec<_>, Vec<_>) =
        drift::all(db, cluster).await?.into_iter().partition(|row| findings.remove(&key(row)).is_some());
    drift::remove(db, &gone.iter().map(|row| row.id).collect::<Vec<_>>()).await?;
    let mut news: BTreeMap<Option<TeamName>, (usize, Option<&str>)> = BTreeMap::new();
    let mended = if findings.is_empty() { BTreeSet::new() } else { drift::lately_mended(db, cluster).await? };
    for (found, team) in findings {
        let ((topic, finding), has_returned) = (&found, mended.contains(&found));
        drift::insert(db, cluster, team.as_deref(), *topic, finding, has_returned).await?;
        let (count, culprit) = news.entry(team).or_default();
        (*count, *culprit) = (*count + 1, culprit.or(has_returned.then(|| finding.who_undoes_it())));
    }
    for (team, (count, culprit)) in news {
        let whose = team.as_ref().map_or(String::new(), |team| format!(" to what {team} owns"));
        let culprit = culprit.map(|words| format!(" {words}")).unwrap_or_default();
        let text = format!("Found {}{whose}.{culprit}", model::count(count, "outside change"));
        let (for_admins, path) = (team.is_none(), format!("/drift/{cluster}"));
        outbox::notify(
            db,
            cluster,
            &[Notice::new("drift.found", team.into_iter().collect(), text, path).to_admins(for_admins)],
        )
        .await?;
    }
    Ok(lasting)
}

impl Leader {
    /// The outer error is the database's, and the inner one the cluster's.
    async fn look(&mut self) -> anyhow::Result<kafka::Result<Look>> {
        let began = Instant::now();
        let mut snapshot = match self.cluster.kafka.snapshot().await {
            Ok(snapshot) => snapshot,
            Err(error) => return Ok(Err(error)),
        };
        let kafka = self.cluster.kafka.within(Duration::from_secs(3));
        let (groups, users) = tokio::join!(kafka.groups(), kafka.scram_users(None));
        // Another cluster may have taken the address while this one was read.
        if let Err(error) = self.recognise().await? {
            return Ok(Err(error));
        }
        if users.as_ref().is_err_and(kafka::KafkaError::is_unsupported) {
            let why = "These brokers can't keep passwords. With KRaft, that takes Kafka 3.5.";
            snapshot.facts.platform.lacks.insert(Feature::Passwords, why.into());
        }
        // Either list may be closed to the portal, which costs only that list.
        let groups = groups.map(|all| all.into_iter().map(|group| group.name).collect());
        for (kind, names) in [(NameKind::Group, groups), (NameKind::User, users.clone())] {
            match names {
                Ok(names) => observed::replace_names(&mut self.db, &self.cluster.name, kind, names).await?,
                Err(error) => tracing::debug!(cluster = %self.cluster.name, %kind, %error, "can't list names"),
            }
        }
        Ok(Ok(Look { snapshot, passwords: users.ok(), began }))
    }

    /// The errors are those of [`Self::look`].
    pub async fn scan(&mut self) -> anyhow::Result<kafka::Result<()>> {
        let mut look = match self.look().await? {
            Ok(look) => look,
            Err(error) => return Ok(Err(error)),
        };
        // One read proves nothing, so new drift counts only if a second read shows it too.
        let first = compare(&mut self.db, &self.cluster, &look).await?;
        let known: BTreeSet<_> = drift::all(&mut self.db, &self.cluster.name).await?.iter().map(key).collect();
        if first.keys().any(|finding| !known.contains(finding)) {
            tokio::time::sleep(SECOND_LOOK).await;
            look = match self.look().await? {
                Ok(look) => look,
                Err(error) => return Ok(Err(error)),
            };
        }
        let snapshot = &look.snapshot;

        // Only the leader writes what was observed, so that needs no lock until the records are compared with it.
        let (mut tx, cluster) = (store::Tx::begin(&mut self.db).await?, &self.cluster.name);
        store_snapshot(&mut tx, cluster, snapshot, self.history_is_in_step).await?;
        clusters::lock(&mut tx, cluster).await?;
        // Not before the lock: whoever holds that writes the cluster's row too, and the two would wait for each other.
        if snapshot.acls.is_some() {
            store::history::mark_read(&mut tx, cluster, look.began.elapsed(), self.cluster.scan_patience()).await?;
        }
        clusters::mark_scanned(
            &mut tx,
            cluster,
            &snapshot.facts,
            &Health::of(&snapshot.facts.brokers, &snapshot.topics),
        )
        .await?;
        // Again under the lock, since someone may have accepted or changed something meanwhile.
        let mut findings =
            if first.is_empty() { Findings::new() } else { compare(&mut tx, &self.cluster, &look).await? };
        findings.retain(|finding, _| first.contains_key(finding));
        let followed = follow_applications(&mut tx, cluster, snapshot, &findings).await?;
        findings.retain(|(topic, finding), _| {
            !topic.is_some_and(|id| {
                followed.contains(&id) && (finding.acls().is_empty() || matches!(finding, Drift::ForeignAcl { .. }))
            })
        });
        let lasting = store_drift(&mut tx, cluster, findings).await?;
        acls::prune_removed(&mut tx, cluster).await?;
        reservations::prune(&mut tx, cluster).await?;
        clusters::raise_revision(&mut tx, cluster).await?;
        tx.commit().await?;
        self.history_is_in_step |= snapshot.acls.is_some();
        if let Err(error) = self.cluster.kafka.end_replaced_keys().await {
            tracing::warn!(%cluster, %error, "can't delete the keys that resets have replaced");
        }
        changes::prune(&mut self.db, cluster).await?;
        store::setbacks::prune(&mut self.db, cluster).await?;
        if self.cluster.auto_repair
            && let Err(error) = self.app.repair(&self.cluster, lasting).await
        {
            tracing::warn!(%cluster, %error, "not repaired in this scan");
        }
        Ok(Ok(()))
    }
}
