//! Compares the records with what a scan has read, and keeps the list of drift.

use std::collections::{BTreeMap, BTreeSet};

use engine::drift::{self as diff, Drift, DriftRow};
use engine::{Notice, Seen};
use model::acl::Acl;
use model::names::user_name;
use model::record::{Password, Status, TopicRecord};
use model::typed::{ClusterName, TeamName, TopicId};
use store::{Db, acls, changes, drift, outbox, topics, users};

use super::scan::Look;
use crate::portal::Cluster;

/// Each finding with the topic that it is on, and the team to settle it.
pub(super) type Findings = BTreeMap<(Option<TopicId>, Drift), Option<TeamName>>;

pub(super) fn key(row: &DriftRow) -> (Option<TopicId>, Drift) {
    (row.topic_id, row.finding.clone())
}

/// What differs from the records, apart from what is still on its way to Kafka.
pub(super) async fn compare(
    db: &mut Db,
    cluster: &Cluster,
    Look { snapshot, passwords, .. }: &Look,
) -> store::Result<Findings> {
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
            let hidden = facts.platform.hidden_override(&spec.configs, &topic.configs, &facts.defaults);
            spec.configs.extend(hidden);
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

/// Brings the list of drift in line, and returns the rows that were on it already and still hold.
pub(super) async fn store_drift(
    db: &mut Db,
    cluster: &ClusterName,
    mut findings: Findings,
) -> store::Result<Vec<DriftRow>> {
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
