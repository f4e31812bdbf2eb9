//! What an item takes away: access, data, or the chance to go back.

use model::acl::{Acl, Resource};
use model::configs::Configs;
use model::harm::{self, HarmKind};
use model::ownership::Name;
use model::record::TopicRecord;
use model::record::{Password, Status};
use model::topic::TopicSpec;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::record::Record;
use crate::step::difference;
use crate::{Access, Item, Snapshot, Step, align};

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub enum Loss {
    Access(Access),
    /// The first ACL on a name, where having none may mean being open to all.
    Closed {
        on: Name,
    },
    /// Kafka's id of the cluster that is given up.
    Cluster {
        id: String,
    },
    Setting {
        topic: String,
        key: String,
        discards: bool,
        #[serde(skip)]
        harm: String,
    },
    Replicas {
        topic: String,
        from: i32,
        to: i32,
    },
    Partitions {
        topic: String,
    },
    /// `id` is Kafka's, so that the plan holds for no later topic of the name.
    Messages {
        topic: String,
        id: Option<String>,
        later: bool,
    },
    Topic {
        topic: String,
        later: bool,
    },
    Retirement {
        topic: String,
    },
    ShutOut {
        topic: String,
    },
    /// The record of a topic that is gone from the broker.
    Forgotten {
        topic: String,
    },
    Subject {
        subject: String,
    },
    Password {
        user: String,
    },
    Offsets {
        group: String,
        topic: String,
        /// Whether it skips any, and whether it reads any again. That can change with every message.
        #[serde(skip)]
        ways: (bool, bool),
    },
    Group {
        group: String,
    },
    /// The groups that will read a replay, if the cluster has said.
    Repeated {
        topic: String,
        groups: Option<Vec<String>>,
    },
    Mask {
        topic: String,
        path: String,
    },
    Connector {
        name: String,
    },
    /// A connector's offsets.
    Place {
        connector: String,
    },
    Role {
        binding: String,
    },
}

model::word_enum! { EffectKind { Access, Data, Final } }

/// A gain or a loss as people read it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Effect {
    /// `final` is for what can't be undone.
    pub kind: EffectKind,
    pub text: String,
}

const IF_OPEN: &str = "If allow.everyone.if.no.acl.found is true, which Kafka hides";

impl Item {
    pub fn gains_in_words(&self) -> Vec<Effect> {
        let opened = |on| format!("No ACL is left on the {on}. {IF_OPEN}, that opens it to every client.");
        let inherited = |(on, acl): &(Name, Acl)| format!("An ACL that is there already reaches the {on}: “{acl}”.");
        let given = self.gains.iter().map(|gain| gain.sentence("can"));
        let all = given.chain(self.opened.iter().map(opened)).chain(self.inherited.iter().map(inherited));
        all.chain(self.shown_to.clone()).map(|text| Effect { kind: EffectKind::Access, text }).collect()
    }

    pub fn losses_in_words(&self) -> Vec<Effect> {
        self.losses.iter().map(Loss::in_words).collect()
    }
}

impl Loss {
    pub fn in_words(&self) -> Effect {
        use EffectKind::{Data, Final};
        let (kind, text) = match self {
            Self::Access(access) => (EffectKind::Access, access.sentence("can no longer")),
            Self::Closed { on } => (
                EffectKind::Access,
                format!(
                    "The {on} has no ACL yet. {IF_OPEN}, any client can use it, and one that no ACL allows can no longer."
                ),
            ),
            Self::Cluster { id } => (
                Final,
                format!(
                    "Topicdesk stops acting on the cluster {id}. Changes that wait, and automatic repair, go to the new one."
                ),
            ),
            Self::Role { binding } => (EffectKind::Access, format!("The role binding “{binding}” is removed.")),
            Self::Setting { topic, harm, .. } => (Data, format!("{topic}: {harm}")),
            Self::Replicas { topic, from, to } => {
                (Data, format!("{topic}: Kafka keeps {} of each message, and not {from}.", model::count(to, "replica")))
            }
            Self::Messages { topic, later: false, .. } => (Data, format!("All messages of {topic} are deleted.")),
            Self::Messages { topic, later: true, .. } => {
                (Data, format!("All messages of {topic} are deleted when its quarantine ends."))
            }
            Self::Subject { subject } => (Data, format!("The subject {subject} is deleted, with all its versions.")),
            Self::Offsets { group, topic, ways: (true, false) } => {
                (Data, format!("The group {group} skips messages of {topic}."))
            }
            Self::Offsets { group, topic, ways: (false, true) } => {
                (Data, format!("The group {group} reads messages of {topic} again."))
            }
            Self::Offsets { group, topic, .. } => {
                (Data, format!("The group {group} may skip messages of {topic}, or read them again."))
            }
            Self::Group { group } => (
                Data,
                format!("The offsets of {group} are deleted. If it runs again, it skips messages or reads them again."),
            ),
            Self::Repeated { topic, groups: Some(groups) } if groups.is_empty() => {
                (Final, format!("They can't be taken out of {topic} again. No group reads it now."))
            }
            Self::Repeated { topic, groups } => {
                let named = groups.as_ref().map_or("the cluster didn't say which".into(), |all| all.join(", "));
                let seen =
                    format!("Every group that reads {topic} will see them, also one that has handled them before");
                (Final, format!("{seen}: {named}. One that got stuck on them will again, unless it has been mended."))
            }
            Self::Mask { topic, path } => (Data, format!("Whoever may read the messages of {topic} sees {path}.")),
            Self::Partitions { topic } => {
                (Final, format!("{topic}: Partitions can't be removed again, and keys move to other partitions."))
            }
            Self::Topic { topic, later: false } => (Final, format!("Deleting {topic} can't be undone.")),
            Self::Topic { topic, later: true } => {
                (Final, format!("Once its quarantine has ended, {topic} can't be restored."))
            }
            Self::Retirement { topic } => (
                Data,
                format!(
                    "From its date on, {topic} is quarantined as soon as nobody uses it. Unless it is restored, it is then deleted with all its messages."
                ),
            ),
            Self::ShutOut { topic } => (
                EffectKind::Access,
                format!(
                    "During the shut-out no client can read or write {topic}. A producer that gives up loses its messages."
                ),
            ),
            Self::Forgotten { topic } => (Final, format!("{topic} is forgotten, and can no longer be restored.")),
            Self::Password { user } => {
                (Final, format!("The present password of {user} stops working, and clients that use it can't sign in."))
            }
            Self::Place { connector } => (
                Data,
                format!(
                    "The connector {connector} loses its place in what it reads, so messages or changes may be repeated or skipped from there."
                ),
            ),
            Self::Connector { name } => (Final, format!("The connector {name} is deleted.")),
        };
        Effect { kind, text }
    }

    pub(crate) fn discards(&self) -> bool {
        matches!(self, Self::Setting { discards: true, .. } | Self::Messages { .. })
    }

    /// The one topic whose messages or clients are at risk.
    pub(crate) fn topic(&self) -> Option<&str> {
        match self {
            Self::Access(Access { on, .. }) | Self::Closed { on } => {
                (on.resource == Resource::Topic && !on.is_prefix()).then_some(on.name.as_str())
            }
            Self::Setting { topic, .. }
            | Self::Replicas { topic, .. }
            | Self::Partitions { topic }
            | Self::Messages { topic, .. }
            | Self::Topic { topic, .. }
            | Self::Forgotten { topic }
            | Self::Retirement { topic }
            | Self::ShutOut { topic }
            | Self::Offsets { topic, .. } => Some(topic),
            Self::Group { .. }
            | Self::Repeated { .. }
            | Self::Mask { .. }
            | Self::Subject { .. }
            | Self::Password { .. }
            | Self::Connector { .. }
            | Self::Place { .. }
            | Self::Role { .. }
            | Self::Cluster { .. } => None,
        }
    }
}

/// All of an item's losses, given the access that it takes.
pub(crate) fn of(s: &Snapshot, item: &Item, access: Vec<Access>) -> Vec<Loss> {
    let mut losses: Vec<Loss> = access.into_iter().map(Loss::Access).collect();
    for (steps, later) in [(&item.steps, false), (&item.later, true)] {
        losses.extend(steps.iter().flat_map(|step| of_step(s, step, None, later)));
    }
    for record in item.changes() {
        if let Record::Cluster { from, .. } = record {
            losses.push(Loss::Cluster { id: from.clone() });
        }
        if let Record::Connector(change) = record
            && let (Some(before), Some(after)) = (&change.before, &change.after)
        {
            let moves =
                before.settings.place() != after.settings.place() || before.needs().group != after.needs().group;
            losses.extend(
                (before.applied.is_some() && (moves || after.deleting))
                    .then(|| Loss::Place { connector: after.name.clone() }),
            );
            losses.extend(after.deleting.then(|| Loss::Connector { name: after.name.clone() }));
        }
        let Record::Topic(change) = record else { continue };
        let (Some(before), Some(after)) = (&change.before, &change.after) else { continue };
        let lifted = before.masks.iter().filter(|path| !after.masks.contains(path));
        losses.extend(lifted.map(|path| Loss::Mask { topic: after.name.to_string(), path: path.clone() }));
        losses.extend(of_deprecation(before, after));
        // The records give up settings that the broker has lost already. Its partitions are there to stay.
        let (from, topic) = (before.spec(), &after.name);
        let accepted = align(topic, &from, &difference(&from, &after.spec()), false).into_iter();
        let accepted = accepted.filter(|step| !matches!(step, Step::AddPartitions { .. }));
        losses.extend(accepted.flat_map(|step| of_step(s, &step, Some(&from), false)));
        let is_deleted = item.steps.iter().any(|step| matches!(step, Step::DeleteTopic { .. }));
        if after.status == Status::Deleting && !is_deleted {
            losses.push(Loss::Forgotten { topic: topic.to_string() });
        }
    }
    losses
}

/// What is agreed to now, and happens later with nobody there.
fn of_deprecation(before: &TopicRecord, after: &TopicRecord) -> impl Iterator<Item = Loss> {
    let (topic, old) = (|| after.name.to_string(), before.deprecation.as_ref());
    let is_nearer = after.deprecation.as_ref().is_some_and(|new| {
        old.is_none_or(|old| new.terms.retire_at < old.terms.retire_at || (new.approved && !old.approved))
    });
    let [was, is] = [before, after].map(|topic| topic.shut_out().map(|one| (one.from, one.until)));
    let shut_out = (is.is_some() && is != was).then(|| Loss::ShutOut { topic: topic() });
    is_nearer.then(|| Loss::Retirement { topic: topic() }).into_iter().chain(shut_out)
}

fn of_step(s: &Snapshot, step: &Step, settings: Option<&TopicSpec>, later: bool) -> Vec<Loss> {
    match step.clone() {
        Step::AlterConfigs { topic, changes } => {
            let known = settings.or(s.broker.topics.get(&topic).map(|seen| &seen.spec)).map(|spec| &spec.configs);
            let overrides = known.or(s.records.topic(&topic).map(|record| &record.configs));
            let effective = |pick: fn(&crate::ConfigChange) -> &Option<String>| -> Configs {
                let mut own = overrides.cloned().unwrap_or_default();
                for change in &changes {
                    own.remove(&change.key);
                    own.extend(pick(change).clone().map(|value| (change.key.clone(), value)));
                }
                s.facts.defaults.clone().into_iter().chain(own).collect()
            };
            let keys: Vec<&str> = changes.iter().filter(|c| c.from != c.to).map(|c| c.key.as_str()).collect();
            let harms = harm::of_change(&effective(|change| &change.from), &effective(|change| &change.to), &keys);
            let loss = |harm: harm::Harm| Loss::Setting {
                topic: topic.clone(),
                key: harm.key,
                discards: harm.kind == HarmKind::Discards,
                harm: harm.text,
            };
            harms.into_iter().map(loss).collect()
        }
        Step::AddPartitions { topic, .. } => vec![Loss::Partitions { topic }],
        Step::ChangeReplication { topic, from, to } => {
            Vec::from_iter((to < from).then_some(Loss::Replicas { topic, from, to }))
        }
        Step::DeleteTopic { topic } => {
            let seen = || s.broker.topics.get(&topic).and_then(|seen| seen.id.clone());
            let id = s.records.topic(&topic).map_or_else(seen, |record| record.kafka_id.clone());
            vec![Loss::Messages { topic: topic.clone(), id, later }, Loss::Topic { topic, later }]
        }
        Step::DeleteSubject { subject, .. } => vec![Loss::Subject { subject }],
        Step::SetPassword { user } => {
            let credentials = s.records.user(&user).into_iter().flat_map(|user| &user.credentials);
            let mut own = credentials.filter(|c| model::names::user_name(&c.principal) == user);
            Vec::from_iter(own.any(|c| c.password == Password::Set).then(|| Loss::Password { user: user.clone() }))
        }
        Step::DeleteCredential { user } | Step::CloseAccount { user } => vec![Loss::Password { user }],
        Step::MoveOffsets { group, topic, moves, .. } => {
            let any = |sign: i64| moves.iter().any(|one| one.ahead().signum() == sign);
            vec![Loss::Offsets { group, topic, ways: (any(1), any(-1)) }]
        }
        Step::DeleteGroup { group, .. } => vec![Loss::Group { group }],
        Step::CopyMessages { picks, parked_for: None, .. } => {
            let topics: std::collections::BTreeSet<String> = picks.into_iter().map(|pick| pick.to).collect();
            let loss = |topic: String| Loss::Repeated { groups: s.broker.readers.get(&topic).cloned(), topic };
            topics.into_iter().map(loss).collect()
        }
        Step::Unbind { binding } => vec![Loss::Role { binding: binding.to_string() }],
        Step::DeleteConnector { name, .. } => vec![Loss::Connector { name }],
        // What ACLs take is in the comparison of access.
        Step::AddAcl { .. } | Step::RemoveAcl { .. } => Vec::new(),
        Step::OpenAccount { .. }
        | Step::CreateTopic { .. }
        | Step::KeepPartitions { .. }
        | Step::StartMove { .. }
        | Step::EndMove { .. }
        | Step::RegisterSchema { .. }
        | Step::SetCompatibility { .. }
        | Step::Bind { .. }
        | Step::PutConnector { .. }
        | Step::SendMessage { .. }
        | Step::CopyMessages { .. }
        | Step::SetQuota { .. } => Vec::new(),
    }
}
