//! Whom a plan tells, and what. Whoever loses access or may lose messages is among them.

use std::collections::{BTreeMap, BTreeSet};

use model::acl::Operation;
use model::actor::Actor;
use model::names::user_name;
use model::typed::TeamName;

use crate::{Item, Loss, Snapshot};

/// How many losses one notice spells out.
const SPELLED_OUT: usize = 10;

#[derive(Debug, Clone, Default, PartialEq, serde::Serialize)]
pub struct Notice {
    /// `noun.verb`, such as `topic.deleted`.
    pub kind: &'static str,
    pub teams: Vec<TeamName>,
    pub for_admins: bool,
    pub text: String,
    /// The portal's page that shows it.
    pub path: String,
    /// The text goes on from the actor's name.
    pub(crate) names_actor: bool,
    /// It is no news to the actor's own teams.
    pub(crate) for_others: bool,
}

impl Notice {
    pub fn new(kind: &'static str, teams: Vec<TeamName>, text: String, path: String) -> Self {
        Self { kind, teams, text, path, ..Self::default() }
    }

    pub fn to_admins(self, for_admins: bool) -> Self {
        Self { for_admins, ..self }
    }
}

/// The notices of the items that go ahead. A team hears of all its other losses in one.
pub(crate) fn of<'a>(s: &Snapshot, items: impl Iterator<Item = &'a Item>, actor: &Actor) -> Vec<Notice> {
    let (mut notices, mut merged) = (Vec::new(), BTreeMap::<_, Vec<&Loss>>::new());
    for item in items {
        let mut told = BTreeSet::new();
        for mut notice in item.notices.iter().cloned() {
            notice.teams.retain(|team| !(notice.for_others && actor.teams.contains_key(team)));
            if notice.names_actor {
                notice.text = format!("{} {}", actor.author.label, notice.text);
            }
            told.extend(notice.teams.clone());
            notices.extend((notice.for_admins || !notice.teams.is_empty()).then_some(notice));
        }
        for loss in &item.losses {
            let (kind, teams) = audience(s, loss);
            teams.difference(&told).for_each(|team| merged.entry((kind, team.clone())).or_default().push(loss));
        }
    }
    for ((kind, team), losses) in merged {
        let mut sentences: Vec<String> = losses.iter().take(SPELLED_OUT).map(|loss| loss.in_words().text).collect();
        sentences.extend((losses.len() > SPELLED_OUT).then(|| format!("And {} more.", losses.len() - SPELLED_OUT)));
        let text = format!("A change by {} on {}: {}", actor.author.label, s.rules.cluster, sentences.join(" "));
        let path = losses.iter().find_map(|loss| loss.topic()).map_or("/users".into(), |t| s.rules.topic_path(t));
        notices.push(Notice { kind, teams: vec![team], text, path, ..Notice::default() });
    }
    notices
}

fn audience(s: &Snapshot, loss: &Loss) -> (&'static str, BTreeSet<TeamName>) {
    match loss {
        Loss::Access(access) => ("access.lost", access.team.iter().cloned().collect()),
        Loss::Closed { .. } => (
            "access.lost",
            loss.topic().and_then(|name| s.records.topic(name)).map(|t| t.team.clone()).into_iter().collect(),
        ),
        Loss::Password { user } => {
            ("access.lost", s.records.user(user_name(user)).and_then(|user| user.team.clone()).into_iter().collect())
        }
        Loss::Setting { topic, .. } | Loss::Replicas { topic, .. } | Loss::Forgotten { topic } => {
            let readers = s.records.grants_on(topic).into_iter().filter(|grant| grant.allows(Operation::Read, topic));
            let owner = s.records.topic(topic).map(|topic| topic.team.clone());
            ("data.at_risk", readers.filter_map(|grant| grant.team.clone()).chain(owner).collect())
        }
        Loss::Mask { topic, .. } => {
            ("messages.unmasked", s.records.topic(topic).map(|t| t.team.clone()).into_iter().collect())
        }
        // A delete and a retirement have notices of their own, and the rest concern only the team that asks.
        Loss::Messages { .. }
        | Loss::Topic { .. }
        | Loss::Partitions { .. }
        | Loss::Retirement { .. }
        | Loss::ShutOut { .. }
        | Loss::Subject { .. }
        | Loss::Offsets { .. }
        | Loss::Group { .. }
        | Loss::Repeated { .. }
        | Loss::Connector { .. }
        | Loss::Place { .. }
        | Loss::Cluster { .. }
        | Loss::Role { .. } => ("", BTreeSet::new()),
    }
}
