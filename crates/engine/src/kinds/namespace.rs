//! Namespaces, which admins give to teams.

use model::acl::Resource;
use model::audit::Entry;
use model::error::{Error, Result};
use model::grant::check_prefix;
use model::ownership::Name;

use crate::Sign;
use crate::diff::Draft;
use crate::item::Touch;
use crate::record::{Change, Record};

/// A namespace takes in the groups and transactional ids under its prefix too, as Streams names all three alike.
const KINDS: [Resource; 3] = [Resource::Topic, Resource::Group, Resource::TransactionalId];

pub(crate) fn create(d: &mut Draft<'_>, prefix: &str, team: &str) -> Result<()> {
    d.label(Sign::Add, format!("namespace {prefix}"), format!("Reserve {prefix} for {team}"));
    d.touch(Touch::Platform);
    check_prefix(prefix).map_err(|why| Error::invalid("prefix", why))?;
    d.admitted(team)?;
    for name in KINDS.map(|resource| Name::prefix(resource, prefix)) {
        let holders = d.s.holders(name.clone());
        holders.open_to(team).and_then(|()| holders.without_strangers(team)).map_err(|error| error.at("prefix"))?;
        if let Some(held) = holders.reservations.iter().find(|held| held.is_namespace) {
            let why = format!("{team} has the namespace {} already, which overlaps this.", held.name.name);
            return Err(Error::conflict(why).at("prefix"));
        }
        if name.resource == Resource::Topic {
            d.item.inherited = holders.inherited();
        }
        d.put(d.assignment(&name, team, true));
    }
    d.say(Sign::Add, format!("namespace {prefix} goes to {team}"));
    d.record(Entry::new("namespace.create", prefix).team(team));
    Ok(())
}

/// The team keeps its topics, and the groups and ids that its grants name.
pub(crate) fn delete(d: &mut Draft<'_>, prefix: &str) -> Result<()> {
    d.label(Sign::Remove, format!("namespace {prefix}"), format!("Release {prefix}"));
    d.touch(Touch::Platform);
    let missing = || Error::not_found(format!("There is no namespace {prefix} on {}.", d.s.rules.cluster));
    let team = d.s.records.namespaces().find(|held| held.name.name == prefix).ok_or_else(missing)?.team.clone();
    for resource in KINDS {
        let before = d.s.records.reservation(&Name::prefix(resource, prefix)).cloned();
        d.put(Record::Reservation(Change { before, after: None }));
    }
    let mut in_use = Vec::new();
    for grant in d.s.records.grants() {
        for name in grant.acls.iter().filter_map(Name::of).filter(|n| Name::prefix(n.resource, prefix).contains(n)) {
            if name.is_prefix() && name.resource == Resource::Topic {
                let why =
                    format!("{} has a grant on this prefix ({}). Revoke it first.", grant.user, grant.spec.summary());
                return Err(Error::conflict(why));
            }
            in_use.push(name);
        }
    }
    in_use.iter().for_each(|name| d.put_along(d.assignment(name, &team, false)));
    d.say(Sign::Remove, format!("namespace {prefix} of {team}"));
    d.record(Entry::new("namespace.delete", prefix).team(team.as_str()));
    Ok(())
}
