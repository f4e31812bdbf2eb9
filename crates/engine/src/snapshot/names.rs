//! The one check behind "every name has one owner".

use std::collections::BTreeMap;
use std::collections::BTreeSet;

use model::acl::Resource;
use model::acl::{Acl, Operation, Permission};
use model::error::{Error, Result};
use model::names::user_name;
use model::ownership::Name;
use model::record::Grant;
use model::record::{Reservation, TopicRecord};

use super::Snapshot;

/// Everything that a name or prefix runs into.
pub(crate) struct Holders<'a> {
    pub name: Name,
    pub reservations: Vec<&'a Reservation>,
    pub topics: Vec<&'a TopicRecord>,
    snapshot: &'a Snapshot,
}

impl Snapshot {
    pub(crate) fn holders(&self, name: Name) -> Holders<'_> {
        let (reservations, topics) = (self.records.reservations_at(&name), self.records.topics_under(&name));
        Holders { name, reservations, topics, snapshot: self }
    }

    /// The refusal for a name outside the team's namespaces, where the cluster requires one.
    pub(crate) fn namespace_rule(&self, team: &str) -> String {
        let own = self.records.namespaces().filter(|held| held.team == team);
        let advice = match Vec::from_iter(own.map(|held| held.name.name.as_str())).join(" or ").as_str() {
            "" => format!("{team} has none yet, and an admin can reserve one"),
            prefixes => format!("Start the name with {prefixes}"),
        };
        format!("This cluster's policy wants every topic in a namespace. {advice}.")
    }
}

impl<'a> Holders<'a> {
    /// Each team that holds something here, with one such name.
    pub fn teams(&self) -> BTreeMap<&'a str, Name> {
        let reserved = self.reservations.iter().map(|held| (held.team.as_str(), held.name.clone()));
        reserved.chain(self.topics.iter().map(|t| (t.team.as_str(), Name::literal(Resource::Topic, &t.name)))).collect()
    }

    /// The topic of exactly this name.
    pub fn topic(&self) -> Option<&'a TopicRecord> {
        self.topics.iter().copied().find(|topic| !self.name.is_prefix() && topic.name == self.name.name)
    }

    /// The reservation that takes in the whole name.
    pub fn enclosing(&self) -> Option<&'a Reservation> {
        self.reservations.iter().copied().find(|held| held.name.contains(&self.name))
    }

    /// The namespace that the name lies in, as Kafka would match it.
    pub fn namespace(&self) -> Option<&'a Reservation> {
        self.reservations.iter().copied().find(|held| held.is_namespace && self.name.name.starts_with(&held.name.name))
    }

    /// Passes when no other team holds any of the name.
    pub fn not_anothers(&self, team: &str) -> Result<()> {
        let name = &self.name;
        match self.teams().into_iter().find(|(holder, _)| *holder != team) {
            None => Ok(()),
            Some((holder, held)) if held == *name => {
                Err(Error::conflict(format!("The {name} belongs to the team {holder}.")))
            }
            Some((holder, held)) => {
                Err(Error::conflict(format!("The {name} overlaps the {held}, which belongs to the team {holder}.")))
            }
        }
    }

    /// Passes when all of the name is free or the team's own.
    pub fn open_to(&self, team: &str) -> Result<()> {
        self.not_anothers(team)?;
        let Some(found) = self.outside(team) else { return Ok(()) };
        let advice = "and no team owns it. An admin can assign it to a team.";
        Err(Error::conflict(format!("The {} is not free: {found}, {advice}", self.name)))
    }

    /// The ACLs that let a client at the messages or settings of topics here that don't exist yet.
    fn ways_in(&self) -> BTreeSet<Acl> {
        let (s, name) = (self.snapshot, &self.name);
        let granted = if name.is_prefix() { Vec::new() } else { s.records.grants_on(&name.name) };
        let waiting = granted.into_iter().flat_map(|grant| grant.acls.iter().map(|rule| rule.of(&grant.principal)));
        let on_broker = s.acls().overlapping(name).filter(|acl| !s.records.just_removed.contains(acl)).cloned();
        let lets_in = |Acl { principal, rule }: &Acl| {
            let alters = matches!(rule.operation, Operation::Delete | Operation::Alter | Operation::AlterConfigs);
            (rule.gives_use() || (alters && rule.permission == Permission::Allow))
                && rule.topic().is_none_or(|topic| s.records.topic(topic).is_none())
                && !s.rules.is_own(principal)
        };
        on_broker.chain(waiting.filter(|acl| acl.rule.covers(Resource::Topic, &name.name))).filter(lets_in).collect()
    }

    /// For the plan to show.
    pub fn inherited(&self) -> Vec<(Name, Acl)> {
        self.ways_in().into_iter().map(|acl| (self.name.clone(), acl)).collect()
    }

    /// Passes unless a new topic here would be open to someone whom its team has not let in. Kafka keeps a deleted
    /// topic's ACLs, and a prefix covers topics to come. Wildcards and reserved principals are the platform's.
    pub fn without_strangers(&self, team: &str) -> Result<()> {
        let (s, name) = (self.snapshot, &self.name);
        let is_agreed = |acl: &Acl| {
            let holds =
                |grant: &&Grant| grant.user == s.records.holder(&acl.principal).0 && grant.acls.contains(&acl.rule);
            self.reservations.iter().any(|held| held.team == team && held.name.contains(&acl.rule.area()))
                && (s.records.is_desired(acl) || s.records.grants_on(&name.name).iter().any(holds))
        };
        let is_strange = |acl: &Acl| {
            let is_platforms = s.rules.reserved.iter().any(|listed| user_name(listed) == user_name(&acl.principal));
            let is_teams = s.records.holder(&acl.principal).1.is_some_and(|own| own == team);
            !(acl.rule.is_wildcard() || is_platforms || is_teams || is_agreed(acl))
        };
        let found = (name.resource == Resource::Topic).then(|| self.ways_in().into_iter().find(is_strange));
        found.flatten().map_or(Ok(()), |acl| {
            let advice = format!("An admin can have that ACL removed, or assign its principal to {team}.");
            Err(Error::conflict(format!("The {name} is not free: the ACL “{acl}” would let a stranger in. {advice}")))
        })
    }

    /// In words, something here that is on the broker and no team's. The ACLs of `team`'s own users don't count.
    fn outside(&self, team: &str) -> Option<String> {
        let (snapshot, resource) = (self.snapshot, self.name.resource);
        let is_unheld = |other: &Name| !self.reservations.iter().any(|held| held.name.contains(other));
        let is_recorded = |other: &str| resource == Resource::Topic && snapshot.records.topic(other).is_some();
        let existing = snapshot.broker.covered_by(&self.name).filter(|other| !is_recorded(other));
        if let Some(other) = existing.map(|other| Name::literal(resource, other)).find(is_unheld) {
            return Some(format!("the {other} exists on the broker"));
        }
        if resource == Resource::Topic || self.enclosing().is_some() {
            return None;
        }
        // A transactional id shows only in ACLs, and so does a group that has not started yet.
        let mut naming = snapshot.acls().overlapping(&self.name).filter(|acl| acl.rule.gives_use());
        let foreign = naming.find(|acl| {
            Name::of(&acl.rule).is_some_and(|other| is_unheld(&other))
                && !snapshot.rules.is_own(&acl.principal)
                && snapshot.records.holder(&acl.principal).1.is_none_or(|own| own != team)
        });
        foreign.map(|acl| format!("an ACL of {} names it", acl.principal))
    }
}
