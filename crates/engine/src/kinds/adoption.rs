//! Giving teams what already exists on a cluster. Nothing here writes to Kafka.

use std::collections::BTreeSet;

use model::acl::{Acl, Resource};
use model::actor::Standing;
use model::adoption::into_grants;
use model::audit::Entry;
use model::error::{Error, Problems, Result};
use model::names::{self, Principal, user_name};
use model::ownership::Name;
use model::record::{Grant, KafkaUser, Status, TopicRecord};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{grant, user};
use crate::diff::Draft;
use crate::item::Touch;
use crate::record::Record;
use crate::{Sign, Snapshot};

pub(super) const MAX_NAMES: usize = 10_000;

/// What to assign. A principal brings along the groups and transactional ids that its ACLs name.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Selection {
    pub topics: Vec<String>,
    pub principals: Vec<String>,
    pub groups: Vec<String>,
    pub transactional_ids: Vec<String>,
    /// Adds every unowned topic, principal and group whose name starts with it.
    pub prefix: Option<String>,
}

/// What is on a cluster and no team's. Each list is sorted.
#[derive(Debug, Clone, Default, Serialize, ToSchema)]
pub struct Unowned {
    pub topics: Vec<String>,
    /// Names that have a SCRAM credential or an ACL, apart from reserved ones.
    pub principals: Vec<String>,
    pub groups: Vec<String>,
    /// ACLs that no grant explains, apart from the portal's own.
    pub acls: Vec<Acl>,
}

fn is_unexplained(s: &Snapshot, acl: &Acl) -> bool {
    !s.records.managed.contains(acl) && !s.records.is_desired(acl) && s.rules.can_adopt(acl)
}

impl Unowned {
    /// From a snapshot of [`crate::Concern::whole_scan`].
    pub fn of(s: &Snapshot) -> Self {
        let (broker, records) = (&s.broker, &s.records);
        let named = broker.acls.iter().filter(|acl| s.rules.can_adopt(acl)).map(|acl| user_name(&acl.principal));
        let mut principals: BTreeSet<&str> =
            broker.passwords.iter().flatten().map(String::as_str).chain(named).collect();
        principals
            .retain(|name| !s.rules.is_reserved(name) && records.user(name).is_none_or(|user| user.team.is_none()));
        let is_free = |group: &&String| records.reservations_at(&Name::literal(Resource::Group, group)).is_empty();
        Self {
            topics: broker.topic_names.iter().filter(|name| records.topic(name).is_none()).cloned().collect(),
            principals: principals.into_iter().map(String::from).collect(),
            groups: broker.groups.iter().filter(is_free).cloned().collect(),
            acls: broker.acls.iter().filter(|acl| is_unexplained(s, acl)).cloned().collect(),
        }
    }
}

impl Selection {
    pub fn summary(&self) -> String {
        let all: Vec<&String> =
            self.topics.iter().chain(&self.principals).chain(&self.groups).chain(&self.transactional_ids).collect();
        match (self.prefix.as_deref().filter(|prefix| !prefix.is_empty()), &all[..]) {
            (Some(prefix), _) => format!("what starts with {prefix}"),
            (None, [only]) => only.to_string(),
            (None, all) => model::count(all.len(), "name"),
        }
    }

    /// Checks the names, and replaces the prefix with what it matches.
    fn resolve(&self, s: &Snapshot) -> Result<Self> {
        type Parse = fn(&str) -> std::result::Result<String, String>;
        let (mut problems, prefix) = (Problems::default(), self.prefix.as_deref().filter(|prefix| !prefix.is_empty()));
        let unowned = prefix.map(|_| Unowned::of(s)).unwrap_or_default();
        let mut list = |field: &str, named: &[String], known: &[String], parse: Parse| {
            if named.len() > MAX_NAMES {
                problems.add(field, format!("Name at most {MAX_NAMES}."));
            }
            let named = named.iter().take(MAX_NAMES).filter_map(|name| problems.check(field, parse(name)));
            let matching = known.iter().filter(|name| name.starts_with(prefix.unwrap_or_default()));
            Vec::from_iter(named.chain(matching.filter_map(|name| parse(name).ok())).collect::<BTreeSet<_>>())
        };
        let id: Parse = |name| names::check_id(name).map(|()| name.into());
        let topic: Parse = |name| names::check_topic(name).map(|()| name.into());
        let principal: Parse = |name| Principal::parse(name).map(|principal| principal.name().into());
        let resolved = Self {
            topics: list("topics", &self.topics, &unowned.topics, topic),
            principals: list("principals", &self.principals, &unowned.principals, principal),
            groups: list("groups", &self.groups, &unowned.groups, id),
            transactional_ids: list("transactional_ids", &self.transactional_ids, &[], id),
            prefix: None,
        };
        let Self { topics, principals, groups, transactional_ids, .. } = &resolved;
        if [topics, principals, groups, transactional_ids].iter().all(|names| names.is_empty()) {
            let none = "Choose something to assign, or give a prefix.";
            problems.add("prefix", if prefix.is_some() { "Nothing unowned starts with that." } else { none });
        }
        problems.finish().map(|()| resolved)
    }
}

pub(crate) fn claim(d: &mut Draft<'_>, team: &str, selection: &Selection) -> Result<()> {
    d.label(Sign::Add, selection.summary(), format!("Assign {} to {team}", selection.summary()));
    assign(d, team, selection, |_, user| user)
}

/// `finish` has the last word on each Kafka user's record.
pub(super) fn assign(
    d: &mut Draft<'_>,
    team: &str,
    selection: &Selection,
    finish: impl Fn(&Draft<'_>, KafkaUser) -> KafkaUser,
) -> Result<()> {
    d.act_for(Standing::Owner, team);
    d.touch(Touch::Unowned);
    d.admitted(team)?;
    d.item.team = Some(team.into());
    let selection = selection.resolve(d.s)?;
    selection.topics.iter().try_for_each(|name| adopt_topic(d, name, team))?;
    for name in &selection.principals {
        let user = adopt_principal(d, name, team)?;
        d.put_user(finish(d, user));
    }
    let ids = selection.transactional_ids.iter().map(|id| Name::literal(Resource::TransactionalId, id));
    for name in selection.groups.iter().map(|group| Name::literal(Resource::Group, group)).chain(ids) {
        adopt_name(d, name, team)?;
    }

    let is_in = |names: &[String], name: &str| names.binary_search_by(|other| other.as_str().cmp(name)).is_ok();
    let is_chosen = |acl: &Acl| is_in(&selection.principals, user_name(&acl.principal));
    let is_taken = |acl: &&Acl| is_chosen(acl) || acl.rule.topic().is_some_and(|topic| is_in(&selection.topics, topic));
    let taken: BTreeSet<Acl> =
        d.s.broker.acls.iter().filter(is_taken).filter(|acl| is_unexplained(d.s, acl)).cloned().collect();
    let used = taken.iter().filter(|acl| is_chosen(acl) && acl.rule.gives_use());
    for name in used.filter_map(|acl| Name::of(&acl.rule)).collect::<BTreeSet<_>>() {
        // A topic that exists is assigned by itself. The name of one that doesn't is kept from other teams.
        let comes_along = name.resource != Resource::Topic || !(name.is_prefix() || d.s.is_on_broker(&name.name));
        if comes_along && d.s.holders(name.clone()).teams().is_empty() {
            adopt_name(d, name, team)?;
        }
    }
    adopt_acls(d, taken);
    Ok(())
}

fn adopt_topic(d: &mut Draft<'_>, name: &str, team: &str) -> Result<()> {
    if let Some(topic) = d.s.records.topic(name) {
        return Err(Error::conflict(format!("{name} belongs to the team {} already.", topic.team)).at("topics"));
    }
    let reserved = d.s.records.reservations_at(&Name::literal(Resource::Topic, name));
    if let Some(held) = reserved.iter().find(|held| held.team != team) {
        let why = format!("{name} lies under the {} of the team {}.", held.name, held.team);
        return Err(Error::conflict(why).at("topics"));
    }
    let missing = || Error::invalid("topics", format!("There is no topic {name} on {}.", d.s.rules.cluster));
    let seen = d.s.broker.topics.get(name).cloned().ok_or_else(missing)?;
    let record = TopicRecord::new(d.s.new_id(), name, team, Status::Active, seen.spec);
    d.say(Sign::Add, format!("topic {name} goes to {team}"));
    d.record(record.entry("topic.adopt").after(record.spec()));
    d.put_topic(TopicRecord { kafka_id: seen.id, ..record });
    Ok(())
}

fn adopt_principal(d: &mut Draft<'_>, name: &str, team: &str) -> Result<KafkaUser> {
    if d.s.rules.is_reserved(name) {
        let why = format!("{name} is reserved on this cluster, so no team can have it.");
        return Err(Error::conflict(why).at("principals"));
    }
    let mut user = user::known_as(d, name);
    if let Some(owner) = user.team.replace(team.into()) {
        return Err(Error::conflict(format!("{name} belongs to the team {owner} already.")).at("principals"));
    }
    d.say(Sign::Add, format!("Kafka user {name} goes to {team}"));
    d.record(user.entry("user.adopt"));
    Ok(user)
}

fn adopt_name(d: &mut Draft<'_>, name: Name, team: &str) -> Result<()> {
    d.s.holders(name.clone()).not_anothers(team)?;
    d.put(d.assignment(&name, team, false));
    d.say(Sign::Add, format!("{name} goes to {team}"));
    d.record(Entry::new("name.adopt", name.to_string()).team(team));
    Ok(())
}

/// Turns ACLs that no grant explains into grants, which makes them the portal's to remove.
pub(super) fn adopt_acls(d: &mut Draft<'_>, taken: BTreeSet<Acl>) {
    if taken.is_empty() {
        return;
    }
    d.manage(taken.iter().cloned(), true);
    let overtaken = d.s.records.drift.values().filter(|row| row.finding.acls().iter().any(|acl| taken.contains(acl)));
    overtaken.cloned().collect::<Vec<_>>().into_iter().for_each(|row| d.put_along(Record::Settled(row)));
    for adopted in into_grants(taken) {
        let user = user::known_as(d, user_name(&adopted.principal));
        let rules = Vec::from_iter(adopted.rules.iter().map(ToString::to_string)).join("; ");
        d.say(Sign::Add, format!("grant for {}: {rules}", user.name));
        let topic_id = adopted.topic.and_then(|name| d.s.records.topic(&name)).map(|topic| topic.id);
        let grant = grant::new_grant(d, &user, adopted.spec, adopted.rules);
        d.put_grant(Grant { topic_id, ..grant });
    }
}
