//! The one check behind "every name has one owner".

use std::collections::BTreeMap;

use super::desk::Desk;
use super::{Error, Result};
use crate::model::acl::Resource;
use crate::model::names::{self, user_name};
use crate::model::ownership::Name;
use crate::store::reservations::{self, Reservation};
use crate::store::topics::{self, TopicRecord};
use crate::store::users;

/// Everything that a name or prefix runs into.
#[derive(Debug)]
pub(super) struct Holders {
    pub name: Name,
    pub reservations: Vec<Reservation>,
    pub topics: Vec<TopicRecord>,
    /// What exists on the broker and is no team's, each in words.
    pub outside: Vec<String>,
}

impl Holders {
    /// Each team that holds something here, with one such name.
    pub fn teams(&self) -> BTreeMap<&str, Name> {
        let reserved = self.reservations.iter().map(|held| (held.team.as_str(), held.name.clone()));
        reserved.chain(self.topics.iter().map(|t| (t.team.as_str(), Name::literal(Resource::Topic, &t.name)))).collect()
    }

    /// The reservation that takes in the whole name.
    pub fn enclosing(&self) -> Option<&Reservation> {
        self.reservations.iter().find(|held| held.name.contains(&self.name))
    }

    /// The namespace that the name lies in, as Kafka would match it.
    pub fn namespace(&self) -> Option<&Reservation> {
        self.reservations.iter().find(|held| held.is_namespace && self.name.name.starts_with(&held.name.name))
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
        match self.outside.first() {
            None => Ok(()),
            Some(found) => Err(Error::conflict(format!(
                "The {} is not free: {found}, and no team owns it. An admin can assign it to a team.",
                self.name
            ))),
        }
    }
}

impl Desk<'_> {
    /// Who holds a name, as seen by `team`, whose own Kafka users' ACLs don't count against it.
    pub async fn holders(&mut self, name: Name, team: &str) -> Result<Holders> {
        let (outside, config) = (self.outside, self.cluster);
        let (db, cluster) = self.db();
        let reservations = reservations::overlapping(db, cluster, &name).await?;
        let is_topic = name.resource == Resource::Topic;
        let topics = if is_topic { topics::overlapping(db, cluster, &name).await? } else { Vec::new() };
        let unheld = |other: &Name| other.overlaps(&name) && !reservations.iter().any(|held| held.name.contains(other));

        let existing: Vec<&str> = match name.resource {
            Resource::Topic => outside.topic_names.iter().map(String::as_str).chain(names::INTERNAL_TOPICS).collect(),
            Resource::Group => outside.groups.iter().map(String::as_str).collect(),
            _ => Vec::new(),
        };
        let existing =
            existing.into_iter().filter(|other| name.covers(other)).map(|other| Name::literal(name.resource, other));
        let unowned = existing.filter(|other| unheld(other) && !topics.iter().any(|t| t.name == other.name));
        let mut found: Vec<String> = unowned.take(1).map(|other| format!("the {other} exists on the broker")).collect();

        // A transactional id shows only in ACLs, and so does a group that has not started yet.
        let claimed = !is_topic && !reservations.iter().any(|held| held.name.contains(&name));
        for acl in outside.acls.iter().filter(|acl| claimed && acl.rule.gives_use() && !config.is_own(&acl.principal)) {
            if Name::of(&acl.rule).is_some_and(|other| unheld(&other))
                && users::by_name(db, cluster, user_name(&acl.principal))
                    .await?
                    .is_none_or(|user| user.team.as_deref() != Some(team))
            {
                found.push(format!("an ACL of {} names it", acl.principal));
                break;
            }
        }
        Ok(Holders { name, reservations, topics, outside: found })
    }

    /// Takes a name for a team, if it is free or the team's own.
    pub async fn reserve(&mut self, holders: &Holders, team: &str) -> Result<()> {
        holders.open_to(team)?;
        if holders.enclosing().is_none_or(|held| held.name == holders.name) {
            let (db, cluster) = self.db();
            reservations::put(db, cluster, &holders.name, team, false).await?;
        }
        Ok(())
    }
}
