//! Reads what a cluster and its registry have, before any transaction opens, so that none waits on the network.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use clients::kafka::{self, Kafka};
use clients::registry::Registry;
use engine::{Broker, Concern, Plan, Seen, SubjectFacts};
use model::acl::Resource;
use model::activity::GroupActivity;
use model::ownership::Name;
use model::schema::DeclaredSubject;
use store::observed::{self, NameKind};
use store::{acls, clusters, drift, identity, users};
use uuid::Uuid;

use crate::portal::{App, Cluster, Error, Kind, Result, offsets, schemas};

/// How long a request gives a cluster before it falls back on the last scan.
pub const PATIENCE: Duration = Duration::from_secs(4);

/// All that a decision needs, but for the records.
#[derive(Clone)]
pub struct Sight {
    pub concern: Concern,
    pub broker: Arc<Broker>,
    pub read_at: Instant,
    pub source: store::snapshot::Files,
    /// New ids count up from it, so that deciding again makes the same ones.
    pub seed: Uuid,
}

impl Sight {
    /// Whether all that was asked for has answered just now.
    pub fn is_whole(&self, cluster: &Cluster) -> bool {
        let lacks_subjects =
            cluster.registry.is_some() && !self.concern.doomed.is_empty() && self.broker.subjects.is_none();
        (self.broker.fresh || self.concern.as_scanned) && !lacks_subjects
    }
}

async fn when<T: Default>(wanted: bool, read: impl Future<Output = kafka::Result<T>>) -> kafka::Result<T> {
    if wanted { read.await } else { Ok(T::default()) }
}

async fn read(kafka: &Kafka, concern: &Concern) -> kafka::Result<Broker> {
    let (settings, logins) = (Vec::from_iter(concern.settings.clone()), Vec::from_iter(concern.logins.clone()));
    let (topic_names, groups, mut acls, topics) = tokio::try_join!(
        when(concern.topic_names, kafka.topic_names()),
        when(concern.groups, kafka.groups()),
        when(concern.acls, kafka.acls(None)),
        kafka.topics(&settings),
    )?;
    let topic_names = BTreeSet::from_iter(topic_names);
    if !concern.acls {
        acls = kafka.acls_on(&Vec::from_iter(concern.acls_on.difference(&topic_names).cloned())).await?;
    }
    // The portal may lack the right to these, which costs only what needs them.
    let (taken, passwords, quotas) = tokio::join!(
        when(!logins.is_empty(), kafka.taken_names(logins.clone())),
        when(concern.passwords, kafka.scram_users(None)),
        when(concern.quotas, kafka.quotas()),
    );
    Ok(Broker {
        fresh: true,
        topic_names,
        lists_groups: concern.groups,
        topics: Seen::all(topics.live),
        groups: groups.into_iter().map(|group| group.name).collect(),
        taken: taken.ok(),
        passwords: passwords.ok(),
        quotas: quotas.ok(),
        acls,
        ..Broker::default()
    })
}

/// The subjects that are concerned, and those that refer to the ones that may be deleted.
async fn subjects(
    registry: &Registry,
    concern: &Concern,
) -> Option<(BTreeSet<String>, BTreeMap<String, BTreeSet<String>>)> {
    let read = async {
        let all = registry.subjects_of_all(&concern.subjects_of).await.ok()?;
        let referrers = registry.referrers_of(&all, &concern.doomed).await.ok()?;
        Some((all, referrers))
    };
    tokio::time::timeout(PATIENCE, Box::pin(read)).await.ok()?
}

/// Once the registry has not answered, it isn't asked about the rest.
async fn schema_facts(
    registry: &Registry,
    wanted: &BTreeMap<String, DeclaredSubject>,
) -> BTreeMap<String, Result<SubjectFacts>> {
    let (mut all, mut outage, mut parser) = (BTreeMap::new(), None, Default::default());
    let sibling = |subject: &str| wanted.get(subject)?.version.as_ref();
    for (subject, wanted) in wanted {
        let facts = match schemas::check(&mut parser, wanted, subject).await.and(outage.clone().map_or(Ok(()), Err)) {
            Ok(()) => match registry.facts(subject, wanted).await {
                Ok(facts) => schemas::check_imports(&mut parser, registry, (wanted, facts), sibling).await,
                Err(error) => Err(error.into()),
            },
            Err(error) => Err(error),
        };
        outage = outage.or(facts.as_ref().err().filter(|error| error.kind == Kind::Unavailable).cloned());
        all.insert(subject.clone(), facts);
    }
    all
}

impl App {
    /// The cluster's connection for use within a request, unless the cluster is down or another one answers.
    pub(in crate::portal) async fn reachable(&self, cluster: &Cluster) -> Result<Option<Kafka>> {
        let state = clusters::state(&mut *self.db().await?, &cluster.name).await?;
        let kafka = cluster.kafka.within(PATIENCE);
        kafka.expect(state.kafka_id);
        Ok((state.error.is_none() && kafka.confirm_identity().await.is_ok()).then_some(kafka))
    }

    /// [`Self::look`] for someone who asks: after a new scan if the concern goes by the last one, or if there has been
    /// none. Defaults come from a scan, so a plan from before the first would soon be another.
    pub(in crate::portal) async fn look_anew(&self, cluster: &Cluster, concern: Concern) -> Result<Sight> {
        let is_new = clusters::state(&mut *self.db().await?, &cluster.name).await?.scanned_at.is_none();
        let is_scanned = (concern.as_scanned || is_new) && self.scan_now(cluster, true).await?;
        // If it is one that was renamed, its records must move in before any are made.
        if is_new
            && !is_scanned
            && let Some((former, _)) = identity::unlisted(&mut *self.db().await?, &self.cluster_names()).await?.pop()
        {
            let why = format!("{} has yet to answer, and may be the cluster that was called {former}.", cluster.name);
            return Err(Error::new(Kind::Unavailable, format!("{why} Try again once it is up.")));
        }
        self.look(cluster, concern).await
    }

    pub(in crate::portal) async fn look(&self, cluster: &Cluster, mut concern: Concern) -> Result<Sight> {
        self.widen(cluster, &mut concern).await?;
        let read_at = Instant::now();
        let kafka = if concern.as_scanned { None } else { self.reachable(cluster).await? };
        let mut glimpses = BTreeMap::new();
        for (topic, places) in concern.letters.clone() {
            let Some(kafka) = &kafka else { break };
            let found = self.letters(cluster, kafka, &topic, &places).await;
            let origins = found.iter().flatten().filter_map(|one| one.origin.as_ref());
            origins.for_each(|(origin, _)| concern.add_destination(origin));
            glimpses.insert(topic, found);
        }
        let on_broker = async {
            let found = read(kafka.as_ref()?, &concern).await;
            found.inspect_err(|error| tracing::warn!(cluster = %cluster.name, %error, "can't read the cluster, so its last scan is used")).ok()
        };
        let in_registry = async {
            let Some(registry) = &cluster.registry else { return Default::default() };
            (subjects(registry, &concern).await, schema_facts(registry, &concern.schemas).await)
        };
        let (broker, (subjects, schemas)) = tokio::join!(on_broker, in_registry);
        let mut broker = match broker {
            Some(broker) => broker,
            None => self.last_scan(cluster, &concern).await?,
        };
        let (subjects, referrers) = subjects.unzip();
        (broker.subjects, broker.schemas, broker.glimpses) = (subjects, schemas, glimpses);
        broker.referrers = referrers.unwrap_or_default();
        for topic in &concern.absent {
            broker.absent.insert(topic.clone(), cluster.confirms_absence(topic).await.map_err(Error::from));
        }
        if let Some(kafka) = &kafka {
            self.look_at_groups(cluster, kafka, &concern, &mut broker).await;
        }
        Ok(Sight { concern, broker: Arc::new(broker), read_at, source: Default::default(), seed: Uuid::now_v7() })
    }

    async fn look_at_groups(&self, cluster: &Cluster, kafka: &Kafka, concern: &Concern, broker: &mut Broker) {
        if let Some(order) = &concern.offsets {
            broker.offsets = Some(offsets::moves(kafka, order).await);
        }
        for group in &concern.group_facts {
            broker
                .group_facts
                .insert(group.clone(), kafka.within(kafka::TIMEOUT).group_facts(group).await.map_err(Error::from));
        }
        for place in &concern.blockers {
            broker.blockers.insert(place.clone(), self.blocker(cluster, kafka, place).await);
        }
        let width = |name: &String| Some((name.clone(), broker.topics.get(name)?.spec.partitions));
        let destinations = BTreeMap::from_iter(concern.destinations.iter().filter_map(width));
        if !destinations.is_empty()
            && let Ok(Ok(scan)) = tokio::time::timeout(PATIENCE * 2, kafka.activity(&destinations)).await
        {
            let names = |groups: Vec<GroupActivity>| groups.into_iter().map(|group| group.name).collect();
            broker.readers = scan.topics.into_iter().map(|(topic, activity)| (topic, names(activity.groups))).collect();
        }
    }

    /// Adds what only the records can tell about what must be read.
    async fn widen(&self, cluster: &Cluster, concern: &mut Concern) -> Result<()> {
        if !concern.findings.is_empty() {
            let ids = Vec::from_iter(concern.findings.keys().copied());
            drift::by_ids(&mut *self.db().await?, &cluster.name, &ids)
                .await?
                .iter()
                .for_each(|row| concern.add_finding(row));
        }
        for workers in cluster
            .rules()
            .connect
            .iter()
            .filter(|_| concern.connectors)
            .filter_map(|one| one.exactly_once_group.as_ref())
        {
            concern.names.insert(Name::prefix(Resource::TransactionalId, &format!("{workers}-")));
        }
        for name in concern.rotating.clone().iter().filter(|name| !name.contains('\0')) {
            let user = users::by_name(&mut *self.db().await?, &cluster.name, name).await?;
            user.iter().for_each(|user| concern.add_successors(user));
        }
        Ok(())
    }

    async fn last_scan(&self, cluster: &Cluster, concern: &Concern) -> Result<Broker> {
        let (db, name, mut broker) = (&mut *self.db().await?, &cluster.name, Broker::default());
        if concern.topic_names {
            broker.topic_names = observed::partition_counts(db, name).await?.into_keys().collect();
        }
        if concern.groups {
            broker.lists_groups = true;
            broker.groups = observed::names(db, name, NameKind::Group).await?;
        }
        if concern.acls {
            broker.acls = acls::observed(db, name).await?;
        } else if !concern.acls_on.is_empty() {
            broker.acls =
                acls::observed_on(db, name, &Vec::from_iter(concern.acls_on.iter().map(String::as_str))).await?;
        }
        if concern.passwords {
            broker.passwords = Some(observed::names(db, name, NameKind::User).await?);
        }
        let named = Some(Vec::from_iter(concern.settings.clone())).filter(|_| !concern.all_settings);
        broker.topics = Seen::all(observed::topics(db, name, named.as_deref()).await?);
        Ok(broker)
    }

    /// What Kafka's controller says that it would refuse, by topic. The factor was checked against the known brokers,
    /// so too few of them is something that may pass.
    pub(in crate::portal) async fn rehearse(
        &self,
        cluster: &Cluster,
        sight: &Sight,
        plan: &Plan,
    ) -> BTreeMap<String, kafka::KafkaError> {
        let steps = if sight.broker.fresh { plan.rehearsal() } else { Vec::new() };
        let answers = steps.iter().zip(cluster.executor(PATIENCE).rehearse(&steps).await).rev();
        let certain =
            |answer: kafka::Result<()>| answer.err().filter(|error| !error.is_transient() && !error.lacks_brokers());
        answers.filter_map(|(step, answer)| Some((step.topic()?.to_string(), certain(answer)?))).collect()
    }

    /// Fails unless Kafka would take all of a plan.
    pub(in crate::portal) async fn rehearse_whole(&self, cluster: &Cluster, sight: &Sight, plan: &Plan) -> Result<()> {
        self.rehearse(cluster, sight, plan).await.pop_first().map_or(Ok(()), |(_, refusal)| Err(refusal.into()))
    }
}
