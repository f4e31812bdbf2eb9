//! What exists on a cluster, read before a transaction opens so that none waits on Kafka.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use clients::kafka::Kafka;
use model::acl::{Acl, Resource};
use model::names;
use model::ownership::Name;
use model::topic::LiveTopic;
use store::observed::{self, NameKind};
use store::{acls, clusters};

use super::{App, Cluster, Result};

/// How long a request gives a cluster before it falls back on the last scan.
pub const PATIENCE: Duration = Duration::from_secs(4);

#[derive(Debug, Clone, Default)]
pub struct Wants {
    pub topic_names: bool,
    /// Groups and ACLs.
    pub access: bool,
    pub topics: Vec<String>,
}

#[derive(Debug, Clone, Default)]
pub struct Outside {
    /// Read from the broker just now, and not from the last scan.
    pub fresh: bool,
    pub read_at: Option<Instant>,
    pub topic_names: BTreeSet<String>,
    pub groups: BTreeSet<String>,
    pub acls: BTreeSet<Acl>,
    pub topics: BTreeMap<String, LiveTopic>,
    /// Each topic's collision key and name, Kafka's own included.
    keyed: OnceLock<BTreeSet<(String, String)>>,
    with_acls: OnceLock<BTreeSet<String>>,
}

impl Outside {
    pub fn has_acls_of(&self, user: &str) -> bool {
        let users = || self.acls.iter().map(|acl| names::user_name(&acl.principal).to_string()).collect();
        self.with_acls.get_or_init(users).contains(user)
    }

    /// The topics or groups on the broker that a name or prefix covers.
    pub fn covered_by<'a>(&'a self, name: &'a Name) -> Box<dyn Iterator<Item = &'a String> + 'a> {
        let keyed = || {
            let all = self.topic_names.iter().map(String::as_str).chain(names::INTERNAL_TOPICS);
            all.map(|topic| (Name::literal(Resource::Topic, topic).key(), topic.to_string())).collect()
        };
        let from: Box<dyn Iterator<Item = &String>> = match name.resource {
            Resource::Topic => {
                Box::new(self.keyed.get_or_init(keyed).range((name.key(), String::new())..).map(|(_, topic)| topic))
            }
            Resource::Group => Box::new(self.groups.range(name.key()..)),
            _ => Box::new(std::iter::empty()),
        };
        Box::new(from.take_while(|other| name.covers(other)))
    }
}

async fn read(kafka: &Kafka, wants: &Wants) -> clients::kafka::Result<Outside> {
    let read_at = Some(Instant::now());
    let (topic_names, groups, acls, topics) = tokio::try_join!(
        async { if wants.topic_names { kafka.topic_names().await } else { Ok(Vec::new()) } },
        async { if wants.access { kafka.groups().await } else { Ok(Vec::new()) } },
        async { if wants.access { kafka.acls(None).await } else { Ok(BTreeSet::new()) } },
        kafka.topics(&wants.topics),
    )?;
    let groups = groups.into_iter().map(|group| group.name).collect();
    Ok(Outside {
        fresh: true,
        read_at,
        topic_names: topic_names.into_iter().collect(),
        groups,
        acls,
        topics: topics.live,
        ..Outside::default()
    })
}

impl App {
    /// The cluster's connection for use within a request, unless the cluster is known to be down.
    pub(super) async fn reachable(&self, cluster: &Cluster) -> Result<Option<Kafka>> {
        let state = clusters::state(&mut *self.db().await?, &cluster.name).await?;
        Ok(state.error.is_none().then(|| cluster.kafka.within(PATIENCE)))
    }

    pub(super) async fn look(&self, cluster: &Cluster, wants: &Wants) -> Result<Outside> {
        if let Some(kafka) = self.reachable(cluster).await?
            && let Ok(outside) = read(&kafka, wants).await
        {
            return Ok(outside);
        }
        let (db, name) = (&mut *self.db().await?, cluster.name.as_str());
        let mut outside = Outside::default();
        if wants.topic_names {
            outside.topic_names = observed::partition_counts(db, name).await?.into_keys().collect();
        }
        if wants.access {
            outside.groups = observed::names(db, name, NameKind::Group).await?;
            outside.acls = acls::observed(db, name).await?;
        }
        for topic in &wants.topics {
            outside.topics.extend(observed::topic(db, name, topic).await?.map(|live| (topic.clone(), live)));
        }
        Ok(outside)
    }
}
