//! What a cluster and its registry have, as far as some intents need to know.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use model::acl::{Acl, Resource};
use model::error::{Error, Kind, Result};
use model::message::Glimpse;
use model::names::{INTERNAL_TOPICS, collision_key};
use model::ownership::Name;
use model::quota::Quota;
use model::schema;
use model::topic::{LiveTopic, TopicSpec};
use serde::Serialize;

use crate::{GroupFacts, OffsetMove, SubjectFacts};

#[derive(Debug, Default)]
pub struct Broker {
    /// Read from the cluster just now, and not from its last scan.
    pub fresh: bool,
    pub topic_names: BTreeSet<String>,
    pub topics: BTreeMap<String, Seen>,
    pub groups: BTreeSet<String>,
    /// Whether `groups` was asked for.
    pub lists_groups: bool,
    pub acls: BTreeSet<Acl>,
    /// Whether the controller says that a topic is gone. A broker's read can't prove that, since it lags.
    pub absent: BTreeMap<String, Result<bool>>,
    /// Among the names that a new credential may take, those that exist. `None` if the cluster didn't say.
    pub taken: Option<BTreeSet<String>>,
    /// The users with a password or an account.
    pub passwords: Option<BTreeSet<String>>,
    pub quotas: Option<BTreeMap<String, Quota>>,
    /// `None` if the registry didn't say.
    pub subjects: Option<BTreeSet<String>>,
    pub schemas: BTreeMap<String, Result<SubjectFacts>>,
    /// For the subjects of topics that may be deleted: the other subjects that refer to each.
    pub referrers: BTreeMap<String, BTreeSet<String>>,
    /// Where a group would be put: in words, and for each partition.
    pub offsets: Option<Result<(String, Vec<OffsetMove>)>>,
    /// `None` for a group that doesn't exist.
    pub group_facts: BTreeMap<String, Result<Option<GroupFacts>>>,
    /// By topic, group and partition: the offset of the first unread message, if there is one.
    pub blockers: BTreeMap<(String, String, i32), Result<Option<i64>>>,
    /// By topic.
    pub glimpses: BTreeMap<String, Result<Vec<Glimpse>>>,
    /// The groups of each topic that messages are replayed to. One that didn't answer has no entry.
    pub readers: BTreeMap<String, Vec<String>>,
    /// Each topic's collision key and name, Kafka's own included.
    pub keyed: OnceLock<BTreeSet<(String, String)>>,
    pub principals: OnceLock<BTreeSet<String>>,
}

/// A fact that only the cluster itself can give, and not its last scan.
pub(crate) fn answer<T: Clone>(fact: Option<&Result<T>>) -> Result<T> {
    let down = || Err(Error::new(Kind::Unavailable, "The cluster doesn't answer, and this can't be done without it."));
    fact.cloned().unwrap_or_else(down)
}

/// A topic as the broker has it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Seen {
    pub id: Option<String>,
    pub spec: TopicSpec,
}

impl From<&LiveTopic> for Seen {
    fn from(live: &LiveTopic) -> Self {
        Self { id: live.id.clone(), spec: live.spec() }
    }
}

impl Seen {
    pub fn all(live: BTreeMap<String, LiveTopic>) -> BTreeMap<String, Self> {
        live.into_iter().map(|(name, topic)| (name, Self::from(&topic))).collect()
    }

    /// Whether it has just these settings.
    pub fn has(&self, spec: &TopicSpec) -> bool {
        crate::step::difference(&self.spec, spec).is_empty()
    }

    /// Whether this is the very topic that was recorded, as far as ids can tell.
    pub fn is(&self, recorded: Option<&String>) -> bool {
        self.id.as_ref().zip(recorded).is_none_or(|(live, recorded)| live == recorded)
    }
}

impl Broker {
    pub(crate) fn has_acls_of(&self, user: &str) -> bool {
        let all = || self.acls.iter().map(|acl| model::names::user_name(&acl.principal).to_string()).collect();
        self.principals.get_or_init(all).contains(user)
    }

    /// The topics or groups that a name or prefix covers.
    pub(crate) fn covered_by<'a>(&'a self, name: &'a Name) -> impl Iterator<Item = &'a String> + 'a {
        let keyed = || {
            let all = self.topic_names.iter().map(String::as_str).chain(INTERNAL_TOPICS);
            all.map(|topic| (collision_key(topic), topic.to_string())).collect()
        };
        let from: Box<dyn Iterator<Item = &String>> = match name.resource {
            Resource::Topic => {
                Box::new(self.keyed.get_or_init(keyed).range((name.key(), String::new())..).map(|(_, topic)| topic))
            }
            Resource::Group => Box::new(self.groups.range(name.key()..)),
            Resource::Cluster | Resource::TransactionalId | Resource::Other => Box::new(std::iter::empty()),
        };
        from.take_while(|other| name.covers(other))
    }

    /// The subjects that are named after a topic.
    pub(crate) fn subjects_of(&self, topic: &str) -> Option<Vec<String>> {
        let under = self.subjects.as_ref()?.range(format!("{topic}-")..format!("{topic}."));
        Some(under.filter(|subject| schema::topic_of(subject) == Some(topic)).cloned().collect())
    }
}
