//! Hands some or all of what a team has to another. Only records change, so no client notices.

use std::collections::BTreeSet;

use model::acl::{Operation, Resource, Rule};
use model::actor::Standing;
use model::audit::Entry;
use model::connector::ConnectorRecord;
use model::error::{Error, Result};
use model::ownership::Name;
use model::record::{KafkaUser, Status, TopicRecord};
use model::service;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Sign;
use crate::diff::Draft;
use crate::item::Touch;
use crate::snapshot::Records;

/// By name.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Holdings {
    pub everything: bool,
    pub topics: BTreeSet<String>,
    pub users: BTreeSet<String>,
    /// One that is not on the cluster is passed over.
    pub services: BTreeSet<String>,
    pub groups: BTreeSet<String>,
    pub namespaces: BTreeSet<String>,
    pub connectors: BTreeSet<String>,
}

impl Holdings {
    /// Without the names that are of one cluster. `None` if it has only those.
    pub(crate) fn on_any_cluster(&self) -> Option<Self> {
        let rest = Self { everything: self.everything, services: self.services.clone(), ..Self::default() };
        (rest != Self::default()).then_some(rest)
    }
}

/// All that moves.
#[derive(Default)]
struct Load {
    topics: BTreeSet<String>,
    users: BTreeSet<String>,
    connectors: BTreeSet<String>,
    names: BTreeSet<Name>,
}

/// Fails unless the team has each thing that is named.
fn check(records: &Records, from: &str, what: &Holdings) -> Result<()> {
    let has = |field: &str, noun: &str, names: &BTreeSet<String>, owner: &dyn Fn(&str) -> Option<String>| {
        let lacking = names.iter().find(|name| owner(name).as_deref() != Some(from));
        lacking.map_or(Ok(()), |name| {
            Err(Error::invalid(field, format!("The team {from} has no {noun} {name:.300} on this cluster.")))
        })
    };
    let holder = |name: Name| records.reservations_at(&name).first().map(|held| held.team.to_string());
    has("topics", "topic", &what.topics, &|name| Some(records.topic(name)?.team.to_string()))?;
    has("users", "Kafka user", &what.users, &|name| records.user(name)?.team.as_deref().map(String::from))?;
    has("groups", "group", &what.groups, &|name| holder(Name::literal(Resource::Group, name)))?;
    has("namespaces", "namespace", &what.namespaces, &|name| {
        Some(records.namespaces().find(|held| held.name.name == name)?.team.to_string())
    })?;
    has("connectors", "connector", &what.connectors, &|name| Some(records.connectors.get(name)?.team.to_string()))
}

/// The names that are there for a user's sake: its groups, its ids, and where its application makes topics.
fn names_of(records: &Records, user: &KafkaUser) -> BTreeSet<Name> {
    let is_own = |rule: &&Rule| rule.resource != Resource::Topic || rule.operation == Operation::Create;
    let granted =
        records.grants_of(user.id).into_iter().flat_map(|grant| &grant.acls).filter(is_own).filter_map(Name::of);
    granted.chain([Name::literal(Resource::Group, &user.name)]).collect()
}

/// The service or connector that a user moves with.
fn whole_of(records: &Records, user: &KafkaUser) -> Option<String> {
    let connector = || records.connectors.values().find(|one| one.user_name.as_ref() == Some(&user.name));
    let service = user.service.as_ref().map(|own| format!("service {}", own.name));
    service.or_else(|| Some(format!("connector {}", connector()?.name)))
}

fn gather(d: &Draft<'_>, from: &str, what: &Holdings) -> Result<Load> {
    let (records, all, mut load) =
        (&d.s.records, what.everything, Load { topics: what.topics.clone(), ..Load::default() });
    let connectors = records.connectors.values().filter(|one| one.team == from);
    for one in connectors.filter(|one| all || what.connectors.contains(&one.name)) {
        load.connectors.insert(one.name.clone());
        load.users.extend(one.user_name.clone());
        let written = one.needs().writes.into_keys().filter_map(|name| records.topic(&name.name));
        load.topics.extend(
            written
                .filter(|topic| {
                    topic.by_application
                        && records.reservations_at(&Name::literal(Resource::Topic, &topic.name)).is_empty()
                })
                .map(|topic| topic.name.to_string()),
        );
    }
    let named = BTreeSet::from_iter(what.users.iter().filter_map(|name| Some(records.user(name)?.id)));
    let is_named_group =
        |name: &&Name| name.resource == Resource::Group && !name.is_prefix() && what.groups.contains(&name.name);
    let (mut leaving, mut staying) = (BTreeSet::new(), BTreeSet::new());
    for user in records.users().into_iter().filter(|user| user.team.as_deref() == Some(from)) {
        let service = user.service.as_ref().filter(|own| what.services.contains(&own.name));
        let moves = all || service.is_some() || load.users.contains(&user.name);
        let (is_named, names) = (named.contains(&user.id), names_of(records, user));
        let asked = if is_named {
            Some(("users", user.name.clone()))
        } else {
            names.iter().find(is_named_group).map(|group| ("groups", format!("The group {}", group.name)))
        };
        if !moves
            && let Some((field, part)) = asked
            && let Some(whole) = whole_of(records, user)
        {
            return Err(Error::conflict(format!("{part} is part of the {whole}. Transfer that.")).at(field));
        }
        if moves || is_named {
            load.users.insert(user.name.clone());
            leaving.extend(names);
        } else {
            staying.extend(names);
        }
        for (own, base) in service.into_iter().flat_map(|own| service::companions(&own.name).map(|base| (own, base))) {
            let name = Name::literal(Resource::Topic, &(base + &d.s.rules.suffix.suffix(&own.environment)));
            load.topics.extend(records.reservations_at(&name).is_empty().then_some(name.name));
        }
    }
    leaving.retain(|name| !staying.contains(name));
    leaving.extend(what.groups.iter().map(|name| Name::literal(Resource::Group, name)));
    leaving.extend(what.topics.iter().map(|name| Name::literal(Resource::Topic, name)));
    let held = Vec::from_iter(records.reservations().filter(|held| held.team == from));
    let is_chosen = |name: &Name, is_namespace: bool| {
        all || if is_namespace { what.namespaces.contains(&name.name) } else { leaving.contains(name) }
    };
    let (going, kept): (Vec<_>, Vec<_>) = held
        .iter()
        .filter(|one| one.name.is_prefix())
        .map(|one| (&one.name, is_chosen(&one.name, one.is_namespace)))
        .partition(|(_, goes)| *goes);
    // What lies under a prefix has the prefix's team.
    let stays_under = |name: &Name| {
        kept.iter()
            .map(|(prefix, _)| *prefix)
            .find(|prefix| prefix.contains(name) && !going.iter().any(|(wider, _)| wider.contains(prefix)))
    };
    let goes_under = |name: &Name| going.iter().any(|(prefix, _)| prefix.contains(name));
    for (resource, field, names) in
        [(Resource::Topic, "topics", &what.topics), (Resource::Group, "groups", &what.groups)]
    {
        if let Some((name, prefix)) =
            names.iter().find_map(|name| Some((name, stays_under(&Name::literal(resource, name))?)))
        {
            return Err(Error::conflict(format!("{name} lies under the {prefix}, and moves only with that.")).at(field));
        }
    }
    let goes = |name: &Name, is_chosen: bool| (is_chosen || goes_under(name)) && stays_under(name).is_none();
    load.names.extend(
        held.iter().filter(|one| goes(&one.name, is_chosen(&one.name, one.is_namespace))).map(|one| one.name.clone()),
    );
    let own = records.topics().into_iter().filter(|topic| topic.team == from && topic.status != Status::Deleting);
    let moves = |topic: &&TopicRecord| {
        let name = Name::literal(Resource::Topic, &topic.name);
        goes(&name, all || load.topics.contains(&name.name) || load.names.contains(&name))
    };
    Ok(Load { topics: own.filter(moves).map(|topic| topic.name.to_string()).collect(), ..load })
}

pub(crate) fn transfer(d: &mut Draft<'_>, from: &str, to: &str, what: &Holdings) -> Result<()> {
    let named = [
        ("service", &what.services),
        ("namespace", &what.namespaces),
        ("connector", &what.connectors),
        ("Kafka user", &what.users),
        ("group", &what.groups),
        ("topic", &what.topics),
    ];
    let subject =
        match Vec::from_iter(named.into_iter().flat_map(|(noun, all)| all.iter().map(move |name| (noun, name))))[..] {
            [(noun, name)] if !what.everything => format!("the {noun} {name}"),
            _ => format!("{} of {from}", if what.everything { "everything" } else { "several things" }),
        };
    d.label(Sign::Change, subject.clone(), format!("Transfer {subject} to {to}"));
    d.act_for(Standing::Owner, from);
    d.touch(Touch::Lent(to.into()));
    d.item.team = Some(from.into());
    d.admitted(to).map_err(|error| error.at("to"))?;
    if from == to {
        return Err(Error::invalid("to", format!("The team {to} has that already. Choose another team.")));
    }
    check(&d.s.records, from, what)?;
    let load = gather(d, from, what)?;
    let note = |d: &mut Draft<'_>, what: String, entry: Entry| {
        d.say(Sign::Change, format!("owner of the {what}: {from} → {to}"));
        d.record(entry.team(to).before(json!({ "team": from })).after(json!({ "team": to })));
    };
    for name in &load.topics {
        let topic = d.topic(name, Standing::Owner)?;
        note(d, format!("topic {name}"), topic.entry("topic.transfer"));
        d.save_topic(TopicRecord { team: to.into(), ..topic });
    }
    for name in &load.names {
        note(d, name.to_string(), Entry::new("name.transfer", name.to_string()));
        d.put(d.assignment(name, to, false));
    }
    for name in &load.connectors {
        let record = d.connector(name, Standing::Owner)?;
        note(d, format!("connector {name}"), record.entry("connector.transfer"));
        d.put_connector(ConnectorRecord { team: to.into(), ..record });
    }
    for name in &load.users {
        let user = d.user(name)?;
        note(d, format!("Kafka user {name}"), user.entry("user.transfer"));
        d.put_user(KafkaUser { team: Some(to.into()), ..user });
    }
    let stays = |user: &&KafkaUser| user.team.as_deref() == Some(from) && !load.users.contains(&user.name);
    let mut guests = Vec::new();
    for user in d.s.records.users().into_iter().filter(stays) {
        let granted =
            d.s.records
                .grants_of(user.id)
                .into_iter()
                .flat_map(|grant| &grant.acls)
                .filter(|rule| rule.resource == Resource::Group);
        let kept = BTreeSet::from_iter(
            granted.filter_map(Name::of).filter(|name| load.names.iter().any(|moved| moved.contains(name))),
        );
        guests.extend(kept.into_iter().map(|name| {
            format!(
                "{} of {from} keeps its place in the {name}, and needs {to}'s consent for further grants with it",
                user.name
            )
        }));
    }
    guests.into_iter().for_each(|text| d.say(Sign::Change, text));
    if !load.users.is_empty() {
        d.item.note = Some(format!(
            "Grants and passwords stay as they are, so people of {from} may still know those. Rotate them afterwards."
        ));
    }
    Ok(())
}
