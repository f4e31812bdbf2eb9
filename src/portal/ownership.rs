//! The one check behind "every name has one owner".

use std::collections::{BTreeMap, BTreeSet};

use model::acl::Resource;
use model::names::user_name;
use model::ownership::Name;
use model::record::Reservation;
use model::record::TopicRecord;
use store::reservations;
use store::topics;
use store::users;

use super::desk::Desk;
use super::outside::Outside;
use super::{Error, Result};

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
    fn new(name: Name, reservations: Vec<Reservation>, topics: Vec<TopicRecord>, outside: &Outside) -> Self {
        let mut holders = Self { name, reservations, topics, outside: Vec::new() };
        let recorded: BTreeSet<&String> = holders.topics.iter().map(|topic| &topic.name).collect();
        let unowned = outside
            .covered_by(&holders.name)
            .filter(|other| !recorded.contains(other))
            .map(|other| Name::literal(holders.name.resource, other))
            .find(|other| holders.leaves_unheld(other));
        holders.outside.extend(unowned.map(|other| format!("the {other} exists on the broker")));
        holders
    }

    /// Whether `other` runs into the name, and lies in no reservation.
    fn leaves_unheld(&self, other: &Name) -> bool {
        other.overlaps(&self.name) && !self.reservations.iter().any(|held| held.name.contains(other))
    }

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
        let mut holders = Holders::new(name, reservations, topics, outside);

        // A transactional id shows only in ACLs, and so does a group that has not started yet.
        if is_topic || holders.enclosing().is_some() {
            return Ok(holders);
        }
        let resource = holders.name.resource;
        for acl in outside.acls.iter().filter(|acl| acl.rule.resource == resource && acl.rule.gives_use()) {
            if Name::of(&acl.rule).is_some_and(|other| holders.leaves_unheld(&other))
                && !config.is_own(&acl.principal)
                && users::by_name(db, cluster, user_name(&acl.principal))
                    .await?
                    .is_none_or(|user| user.team.as_deref() != Some(team))
            {
                holders.outside.push(format!("an ACL of {} names it", acl.principal));
                break;
            }
        }
        Ok(holders)
    }

    /// [`Self::holders`], for any number of topics' names in two queries.
    pub async fn holders_of_topics(&mut self, names: Vec<Name>) -> Result<Vec<Holders>> {
        let outside = self.outside;
        let (db, cluster) = self.db();
        let reserved = reservations::of_topics(db, cluster).await?;
        let mut recorded: BTreeMap<String, Vec<TopicRecord>> = BTreeMap::new();
        for topic in topics::colliding(db, cluster, &names.iter().map(Name::key).collect::<Vec<_>>()).await? {
            recorded.entry(Name::literal(Resource::Topic, &topic.name).key()).or_default().push(topic);
        }
        let holders = |name: Name| {
            let reservations = reserved.iter().filter(|held| held.name.overlaps(&name)).cloned().collect();
            let topics = recorded.get(&name.key()).cloned().unwrap_or_default();
            Holders::new(name, reservations, topics, outside)
        };
        Ok(names.into_iter().map(holders).collect())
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
