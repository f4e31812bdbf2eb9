//! Reads the records that a plan concerns, in a number of queries that doesn't grow with the plan.

use std::collections::BTreeSet;
use std::time::Duration;

use engine::{Concern, Rules, Stored, Work};
use model::acl::Resource;
use model::declaration::Source;
use model::limits::Limits;
use model::ownership::Name;
use model::record::{Grant, ManagedBy};
use model::schema;
use model::typed::{ClusterName, SourceId, TeamName, TopicId, TopicName, UserId};
use time::OffsetDateTime;
use uuid::Uuid;

use super::column::Json;
use super::connectors::{self, Wanted};
use super::{
    Db, Result, acls, catalog, changes, drift, grants, limits, observed, requests, reservations, sources, teams,
    topics, users,
};

/// The files that are being applied, if any are.
#[derive(Debug, Clone, Default)]
pub struct Files {
    pub source: Option<Source>,
    pub team: Option<TeamName>,
}

pub struct Query<'a> {
    pub rules: &'a Rules,
    pub concern: &'a Concern,
    pub files: &'a Files,
    /// The clusters that share the registry.
    pub peers: &'a [ClusterName],
    /// How long ago the broker was read.
    pub age: Duration,
    /// The id for a source that is new.
    pub seed: Uuid,
}

pub struct Read {
    pub stored: Stored,
    pub revision: i64,
    pub now: OffsetDateTime,
    /// One that is new has an id that is not stored yet.
    pub source: Option<ManagedBy>,
}

/// Nothing is recorded under a name with a NUL, and Postgres takes none.
fn storable<N: AsRef<str>>(names: impl IntoIterator<Item = N>) -> Vec<N> {
    names.into_iter().filter(|name| !name.as_ref().contains('\0')).collect()
}

pub async fn load(db: &mut Db, query: &Query<'_>) -> Result<Read> {
    let (cluster, concern) = (&query.rules.cluster, query.concern);
    let head = sqlx::query!(
        r#"SELECT revision, kafka_id, found_id, facts AS "facts: Json<model::cluster::ClusterFacts>", clock_timestamp() AS "now!"
        FROM clusters WHERE name = $1"#,
        cluster.as_str()
    );
    let head = head.fetch_one(&mut *db).await?;
    let mut stored = Stored {
        facts: head.facts.0,
        replacement: head.kafka_id.zip(head.found_id),
        admitted: teams::admitted(db).await?.into_iter().collect(),
        limits: limits::all(db, cluster).await?,
        ..Stored::default()
    };
    stored.deployments = super::services::deployments(db, &storable(concern.services.clone())).await?;
    if concern.passwords {
        stored.awaiting_password = super::passwords::on_their_way(db, cluster).await?.into_iter().collect();
    }
    if concern.all_settings {
        stored.suspended = teams::names(db)
            .await?
            .into_iter()
            .map(TeamName::from)
            .filter(|team| !stored.admitted.contains(team))
            .collect();
    }
    if concern.everything {
        whole(db, cluster, &mut stored).await?;
        stored.just_changed = changes::settled_within(db, cluster, query.age).await?;
    } else {
        part(db, cluster, concern, &mut stored).await?;
    }

    if concern.everything || !concern.acls_on.is_empty() {
        stored.just_removed = acls::just_removed(db, cluster).await?;
    }
    let of_topics = stored.topics.iter().map(|topic| &topic.team);
    let counts = |limits: &Limits| limits.topics.or(limits.partitions).or(limits.storage).is_some();
    let mut limited = storable(concern.teams.iter().chain(of_topics).cloned().collect::<BTreeSet<_>>());
    limited.retain(|team| counts(stored.limits.get(team.as_str()).unwrap_or(&query.rules.limits)));
    if !limited.is_empty() {
        stored.sizes = observed::sizes(db, cluster, &limited).await?;
        let loaded: BTreeSet<TopicId> = stored.topics.iter().map(|topic| topic.id).collect();
        let mut others = topics::ids_of_teams(db, cluster, &limited).await?;
        others.retain(|id| !loaded.contains(id));
        stored.topics.extend(topics::by_ids(db, &others).await?);
    }

    let ids = Vec::from_iter(stored.topics.iter().map(|topic| topic.id));
    for (topic, work, sent) in changes::creates_and_quotas(db, cluster, &ids).await? {
        if let (Some(topic), Work::CreateTopic { again, .. }) = (topic, &work) {
            stored.creating.insert(topic, !again && !sent);
        } else if let Work::SetQuota { user, quota } = work {
            stored.users.iter_mut().filter(|one| one.id == user).for_each(|one| one.quota = quota);
        }
    }
    let servers = Vec::from_iter(query.rules.connect.iter().map(|one| one.name.as_str()));
    if concern.connectors {
        stored.connectors = connectors::some(db, cluster, Wanted::All).await?;
        stored.found = super::connect::found(db, cluster, &servers, None).await?;
    } else {
        let names = stored
            .users
            .iter()
            .map(|user| user.name.as_str())
            .filter(|name| name.starts_with(&model::connector::user_of("")));
        stored.connectors = connectors::some(db, cluster, Wanted::OfUsers(&Vec::from_iter(names))).await?;
    }
    if concern.messages {
        stored.passes = super::passes::of_topics(db, &ids).await?;
        stored.recoveries = super::recoveries::pending(db, cluster).await?;
    }
    for (name, places) in &concern.letters {
        let id = stored
            .topics
            .iter()
            .find(|topic| topic.name == **name)
            .map(|topic| topic.kafka_id.as_ref().unwrap_or(name));
        let replayed = super::recoveries::replayed_among(db, id.map_or("", String::as_str), places).await?;
        stored.replayed.extend(replayed.into_iter().map(|at| (name.clone(), at)));
    }
    let subjects = concern.schemas.keys().filter_map(|subject| schema::topic_of(subject));
    let doomed = concern.doomed.iter().map(String::as_str);
    let shared = storable(subjects.chain(doomed).map(TopicName::from).collect::<BTreeSet<_>>());
    for peer in query.peers.iter().filter(|_| !shared.is_empty()) {
        for topic in catalog::named(db, peer, &shared).await? {
            stored.namesakes.entry(topic.name).or_default().push((peer.as_str().into(), topic.team));
        }
    }

    if !concern.doomed.is_empty() {
        for topic in super::retirements::all(db, cluster).await? {
            let Some(successor) = topic.deprecation.terms.successor else { continue };
            stored.forerunners.entry(successor).or_default().push(topic.name);
        }
    }
    let mut source = None;
    if let Files { source: Some(Source { name, link }), team } = query.files.clone() {
        let known = sources::all(db, cluster).await?.into_iter().find(|by| (&by.name, &by.team) == (&name, &team));
        let id = known.map_or(SourceId(query.seed), |by| by.id);
        stored.requests = requests::of_source(db, cluster, id).await?;
        source = Some(ManagedBy { id, name, link, team });
    }
    Ok(Read { stored, revision: head.revision, now: head.now, source })
}

async fn whole(db: &mut Db, cluster: &ClusterName, stored: &mut Stored) -> Result<()> {
    stored.topics = topics::all(db, cluster, None).await?;
    stored.users = users::all(db, cluster).await?;
    stored.grants = grants::all(db, cluster).await?;
    stored.reservations = reservations::all(db, cluster).await?;
    stored.managed = acls::managed(db, cluster).await?;
    stored.drift = drift::all(db, cluster).await?;
    Ok(())
}

async fn part(db: &mut Db, cluster: &ClusterName, concern: &Concern, stored: &mut Stored) -> Result<()> {
    stored.drift = drift::by_ids(db, cluster, &Vec::from_iter(concern.findings.keys().copied())).await?;
    let mut all: Vec<Grant> = grants::by_ids(db, cluster, &Vec::from_iter(concern.grants.clone())).await?;
    if !concern.of_users.is_empty() {
        let rewired = users::some(db, cluster, &storable(concern.of_users.clone()), &[]).await?;
        all.extend(grants::of_users(db, cluster, &Vec::from_iter(rewired.iter().map(|user| user.id))).await?);
    }
    let mut names: BTreeSet<Name> = concern.names.iter().filter(|name| !name.name.contains('\0')).cloned().collect();
    names.extend(all.iter().flat_map(|grant| &grant.acls).filter_map(Name::of));
    let mut holders: BTreeSet<UserId> = all.iter().map(|grant| grant.user_id).collect();

    let on_topics = || names.iter().filter(|name| name.resource == Resource::Topic);
    let ids = topics::ids_under(db, cluster, on_topics()).await?;
    stored.topics = topics::by_ids(db, &ids).await?;
    let named: Vec<String> = on_topics().filter(|name| !name.is_prefix()).map(|name| name.name.clone()).collect();
    if !named.is_empty() {
        stored.scanned = observed::topics(db, cluster, Some(&named)).await?.into_keys().collect();
        let reaching = grants::touching(db, cluster, &named).await?;
        let ends =
            |grant: &&Grant| grant.acls.iter().any(|rule| rule.topic().is_some_and(|t| concern.doomed.contains(t)));
        holders.extend(reaching.iter().filter(ends).map(|grant| grant.user_id));
        all.extend(reaching);
    }

    let mut wanted = storable(concern.users.clone());
    wanted.extend(concern.acls.then(|| "*".into()));
    wanted.extend(stored.deployments.iter().filter(|one| one.cluster == *cluster).map(|one| one.user.clone()));
    stored.users = users::some(db, cluster, &wanted, &Vec::from_iter(holders)).await?;
    names.extend(stored.users.iter().map(|user| Name::literal(Resource::Group, &user.name)));
    stored.reservations = reservations::near(db, cluster, &names).await?;
    if concern.acls {
        all.extend(grants::of_users(db, cluster, &Vec::from_iter(stored.users.iter().map(|user| user.id))).await?);
        let credentials = stored.users.iter().flat_map(|user| &user.credentials);
        stored.managed =
            acls::managed_of(db, cluster, &Vec::from_iter(credentials.map(|c| c.principal.clone()))).await?;
    }
    if concern.acls || !concern.acls_on.is_empty() {
        stored.logins = users::logins(db, cluster).await?;
    }
    all.sort_by_key(|grant| grant.id);
    all.dedup_by_key(|grant| grant.id);
    stored.grants = all;
    Ok(())
}
