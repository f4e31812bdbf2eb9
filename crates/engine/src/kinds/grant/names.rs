//! Clears the names that a grant touches: each is a topic that has an owner, or is free and is then reserved.

use std::collections::BTreeSet;

use model::acl::{Operation, Resource, Rule};
use model::error::{Error, Result};
use model::grant::GrantSpec;
use model::ownership::Name;
use model::record::Grant;

use crate::diff::Draft;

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

/// `team` is that of the grant's user.
pub(super) fn clear(d: &mut Draft<'_>, grant: &Grant, team: &str) -> Result<()> {
    for name in grant.acls.iter().filter_map(Name::of).collect::<BTreeSet<_>>() {
        let cleared =
            if name.resource == Resource::Topic { topics(d, grant, &name, team) } else { d.reserve(&name, team) };
        cleared.map_err(|error| error.at(field_of(&grant.spec, &name)))?;
    }
    Ok(())
}

fn topics(d: &mut Draft<'_>, grant: &Grant, name: &Name, team: &str) -> Result<()> {
    let (holders, text) = (d.s.holders(name.clone()), &name.name);
    if let Some(topic) = holders.topic().cloned() {
        d.pin_topic(&topic);
        return topic.require_usable();
    }
    if matches!(grant.spec, GrantSpec::Connector { .. }) {
        return d.reserve(name, team);
    }
    let has_namespace = holders.namespace().is_some();
    if matches!(grant.spec, GrantSpec::Prefix { .. } | GrantSpec::Create { .. }) {
        let why = || Error::invalid("prefix", format!("{text} is in no namespace. An admin reserves one for a team."));
        return has_namespace.then_some(()).ok_or_else(why);
    }
    if !grant.acls.iter().any(|rule| rule.operation == Operation::Create && Name::of(rule).as_ref() == Some(name)) {
        holders.open_to(team)?;
        return Err(Error::invalid("topic", format!("There is no topic {text} on this cluster. Create it first.")));
    }
    if let Some(topic) = holders.topics.first().filter(|_| !name.is_prefix()) {
        return Err(Error::conflict(format!(
            "{text} collides with {}: to Kafka, “.” and “_” are the same.",
            topic.name
        )));
    }
    d.reserve(name, team)
}

/// Custom ACLs may cross any team's names. The groups and ids that they find free go to their user's team.
pub(crate) fn reserve_what_is_free(d: &mut Draft<'_>, rules: &BTreeSet<Rule>, team: Option<&str>) {
    for rule in rules {
        if let Some(topic) = rule.topic().and_then(|name| d.s.records.topic(name)).cloned() {
            d.pin_topic(&topic);
        } else if let (Some(name), Some(team)) = (Name::of(rule), team)
            && rule.gives_use()
            && name.resource != Resource::Topic
        {
            d.reserve(&name, team).ok();
        }
    }
}
