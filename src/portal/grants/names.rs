//! Clears the names that a grant touches: each is free or agreed to by its owner, and is then reserved.

use std::collections::BTreeSet;

use model::acl::{Operation, Resource, Rule};
use model::actor::Party;
use model::grant::GrantSpec;
use model::ownership::Name;
use model::record::KafkaUser;

use super::other_organisation;
use crate::portal::desk::Desk;
use crate::portal::ownership::Holders;
use crate::portal::{Actor, Error, Result, Standing};

/// The input field that a name in a grant came from.
fn field_of(spec: &GrantSpec, name: &Name) -> &'static str {
    match (spec, name.resource) {
        (GrantSpec::Streams { inputs, .. }, Resource::Topic) if inputs.contains(&name.name) => "inputs",
        (GrantSpec::Streams { outputs, .. }, Resource::Topic) if outputs.contains(&name.name) => "outputs",
        (GrantSpec::Streams { .. }, _) => "application_id",
        (GrantSpec::Connect { config_topic, .. }, Resource::Topic) if *config_topic == name.name => "config_topic",
        (GrantSpec::Connect { offset_topic, .. }, Resource::Topic) if *offset_topic == name.name => "offset_topic",
        (GrantSpec::Connect { status_topic, .. }, Resource::Topic) if *status_topic == name.name => "status_topic",
        (GrantSpec::Connect { group, .. }, _) if *group != name.name => "connectors",
        (_, Resource::Group) => "group",
        (_, Resource::TransactionalId) => "transactional_id",
        _ if name.is_prefix() => "prefix",
        _ => "topic",
    }
}

impl Desk<'_> {
    /// Checks and reserves every name in a grant, and gets each owner's consent.
    pub(super) async fn clear_names(
        &mut self,
        spec: &GrantSpec,
        rules: &BTreeSet<Rule>,
        user: &KafkaUser,
        team: &str,
    ) -> Result<()> {
        let mut topic_owners = BTreeSet::new();
        let mut refusal = None;
        for name in rules.iter().filter_map(Name::of).collect::<BTreeSet<_>>() {
            let holders = self.holders(name, team).await?;
            let may = |operation| {
                rules.iter().any(|rule| rule.operation == operation && Name::of(rule).as_ref() == Some(&holders.name))
            };
            let cleared = match holders.name.resource {
                Resource::Topic => self.clear_topics(spec, &holders, user, team, may(Operation::Create)).await,
                _ => self.reserve(&holders, team).await.map(|()| team.to_string()),
            };
            match cleared {
                Ok(owner) if holders.name.resource == Resource::Topic => drop(topic_owners.insert(owner)),
                Ok(_) => {}
                Err(error) => refusal = refusal.or(Some(error.at(field_of(spec, &holders.name)))),
            }
        }
        // A team has agreed beforehand to its user reading or writing a topic under the user's own name.
        let plain = spec.role().is_some()
            && spec.transactional_id().is_none()
            && spec.group().is_none_or(|group| group == user.name);
        let involved = |actor: &Actor| {
            actor.may(Standing::Member, team) || topic_owners.iter().any(|t| actor.may(Standing::Member, t.as_str()))
        };
        if !involved(self.actor) && spec.topic().is_none_or(|_| self.asking) {
            self.actor.require(Standing::Member, team)?;
        }
        if !plain {
            let refusal = format!(
                "This grant names a group or id of the team {team}, so one of its owners must agree. Use the user's default group, or make a request."
            );
            let consents = self.actor.require(Standing::Owner, team).map_err(|_| Error::forbidden(refusal));
            self.allowed_or_ask(consents, Party::Owners(team.into()))?;
        }
        topic_owners.iter().try_for_each(|owner| self.consent_of(owner))?;
        refusal.map_or(Ok(()), Err)
    }

    /// Checks one topic or topic prefix of a grant, and returns the team whose consent it needs.
    async fn clear_topics(
        &mut self,
        spec: &GrantSpec,
        holders: &Holders,
        user: &KafkaUser,
        team: &str,
        creates: bool,
    ) -> Result<String> {
        let (name, policy) = (&holders.name, &self.cluster.policy);
        for topic in &holders.topics {
            if let Some(other) = other_organisation(user.organisation.as_deref(), topic) {
                let own = topic.organisation.as_deref().unwrap_or_default();
                return Err(Error::invalid(
                    "principal",
                    format!("{} holds the data of {own}, and {} belongs to {other}.", topic.name, user.name),
                ));
            }
        }
        if let Some(topic) = holders.topics.iter().find(|topic| !name.is_prefix() && topic.name == name.name) {
            self.effects.pins.insert(topic.id);
            return topic.require_usable().map(|()| topic.team.clone());
        }
        if matches!(spec, GrantSpec::Prefix { .. } | GrantSpec::Create { .. }) {
            let namespace = holders.namespace().ok_or_else(|| {
                Error::invalid("prefix", format!("{} is in no namespace. An admin reserves one for a team.", name.name))
            })?;
            return Ok(namespace.team.clone());
        }
        if !creates {
            holders.open_to(team)?;
            return Err(Error::invalid(
                "topic",
                format!("There is no topic {} on this cluster. Create it first.", name.name),
            ));
        }
        if let Some(topic) = holders.topics.first().filter(|_| !name.is_prefix()) {
            return Err(Error::conflict(format!(
                "{} collides with {}: to Kafka, “.” and “_” are the same.",
                name.name, topic.name
            )));
        }
        self.reserve(holders, team).await?;
        if policy.require_namespace && holders.namespace().is_none() {
            return Err(Error::invalid("topic", self.namespace_rule(team).await?));
        }
        if let Some(topic) = holders
            .topics
            .iter()
            .find(|topic| !topic.by_application)
            .filter(|_| self.cluster.is_production() && !self.actor.admin)
        {
            let why = format!(
                "The application could delete {}, and in production only admins delete. Choose another id, or make a request.",
                topic.name
            );
            self.allowed_or_ask(Err(Error::conflict(why)), Party::Admin)?;
        }
        Ok(team.into())
    }

    /// An admin's custom ACL may cross any team's names. Those that it finds free go to its user's team.
    pub async fn reserve_what_is_free(&mut self, rules: &BTreeSet<Rule>, team: Option<&str>) -> Result<()> {
        let Some(team) = team else { return Ok(()) };
        for name in rules
            .iter()
            .filter(|rule| rule.gives_use())
            .filter_map(Name::of)
            .filter(|name| name.resource != Resource::Topic)
        {
            let holders = self.holders(name, team).await?;
            if holders.open_to(team).is_ok() {
                self.reserve(&holders, team).await?;
            }
        }
        Ok(())
    }
}
