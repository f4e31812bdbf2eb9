//! Services. One is no record of its own, but a mark on a Kafka user in each environment, whose grants say the rest.

use std::collections::{BTreeMap, BTreeSet};

use model::acl::{Operation, Resource};
use model::actor::Standing;
use model::error::{Error, Problems, Result};
use model::grant::{GrantSpec, Role};
use model::names;
use model::platform::Feature;
use model::record::{Grant, GrantStatus, KafkaUser, TopicRecord};
use model::schema::DeclaredSubject;
use model::service::{self, Membership, Style, Wiring};
use model::typed::TeamName;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{grant, subject, topic, user};
use crate::diff::Draft;
use crate::{GrantOrder, Sign, TopicOrder, Turn, platform};

/// One environment of a service, as it is to be.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ServiceOrder {
    pub team: TeamName,
    pub membership: Membership,
    pub user: String,
    /// The environment's.
    pub suffix: String,
    pub wiring: Wiring,
    /// The settings of those that it produces, where they are new. A new one that is not here gets the defaults.
    pub topics: Vec<TopicOrder>,
    /// The value's schema, by the topic's final name.
    pub schemas: BTreeMap<String, DeclaredSubject>,
    /// The user must be new, so that a launch never changes a service that is there.
    pub is_new: bool,
}

impl ServiceOrder {
    pub(crate) fn grants(&self) -> Vec<GrantSpec> {
        self.wiring.grants(&self.membership.name, &self.suffix, &self.user)
    }

    fn companions(&self) -> Vec<String> {
        let all =
            service::companions(&self.membership.name).into_iter().filter(|_| self.wiring.style == Style::Retrying);
        all.map(|base| base + &self.suffix).collect()
    }

    /// The topics that it makes, unless they exist.
    pub(crate) fn own_topics(&self) -> BTreeSet<String> {
        self.wiring.produces.iter().map(|base| format!("{base}{}", self.suffix)).chain(self.companions()).collect()
    }
}

/// Gives a user its place in a service, or with `None` no place.
pub(super) fn place(d: &mut Draft<'_>, user: KafkaUser, service: Option<&Membership>) -> Result<()> {
    if user.service.as_ref() == service {
        return Ok(());
    }
    match (&user.service, service) {
        (Some(old), Some(new)) if (&old.name, &old.environment) == (&new.name, &new.environment) => {
            d.say(Sign::Change, format!("description of the service {}: {:?}", new.name, new.description));
        }
        (_, Some(new)) => d.say(Sign::Add, format!("{} is the service {} in {}", user.name, new.name, new.environment)),
        (Some(old), None) => {
            d.say(Sign::Remove, format!("{} is no longer part of the service {}", user.name, old.name))
        }
        (None, None) => {}
    }
    service.map_or(Ok(()), |service| check_place(d, &user, service))?;
    let (action, own) =
        if service.is_some() { ("service.join", service) } else { ("service.leave", user.service.as_ref()) };
    let detail = own.map(|own| format!("{}, in {}.", own.name, own.environment)).unwrap_or_default();
    let described = |own: Option<&Membership>| json!({"description": own.map(|own| &own.description).filter(|text| !text.is_empty())});
    d.record(user.entry(action).detail(detail).before(described(user.service.as_ref())).after(described(service)));
    d.put_user(KafkaUser { service: service.cloned(), ..user });
    Ok(())
}

fn check_place(
    d: &Draft<'_>,
    user: &KafkaUser,
    Membership { name, environment, description }: &Membership,
) -> Result<()> {
    let (mut problems, cluster) = (Problems::default(), &d.s.rules.cluster);
    problems.check("name", names::check_label(name));
    problems.description(description);
    if !d.s.rules.environments.contains(environment) {
        problems.add("environments", format!("{cluster} has no environment {environment:.100}."));
    }
    problems.finish()?;
    let team = user.team.as_ref().ok_or_else(|| Error::conflict(format!("No team owns {}.", user.name)))?;
    let mut namesakes = d.s.records.deployments.iter().filter(|other| other.service.eq_ignore_ascii_case(name));
    if let Some(other) = namesakes.find(|other| other.team != *team || other.service != *name) {
        return Err(
            Error::conflict(format!("The team {} has a service {} already.", other.team, other.service)).at("name")
        );
    }
    let is_here = |other: &KafkaUser| {
        other.service.as_ref().is_some_and(|own| (&own.name, &own.environment) == (name, environment))
    };
    match d.s.records.users().into_iter().find(|other| other.id != user.id && is_here(other)) {
        Some(other) => {
            Err(Error::conflict(format!("{name} has the Kafka user {} in {environment} already.", other.name))
                .at("name"))
        }
        None => Ok(()),
    }
}

pub(crate) fn gather(d: &mut Draft<'_>, name: &str, service: Option<&Membership>) -> Result<()> {
    d.label(Sign::Change, format!("user {name}"), format!("Change the service of {name}"));
    let user = d.user(name)?;
    if let Some((old, _)) = user
        .service
        .as_ref()
        .zip(service)
        .filter(|(old, new)| (&old.name, &old.environment) != (&new.name, &new.environment))
    {
        let advice = "Each environment needs a user of its own.";
        return Err(Error::conflict(format!(
            "{name} is the service {} in {} already. {advice}",
            old.name, old.environment
        )));
    }
    place(d, user, service)
}

fn own_user(d: &mut Draft<'_>, order: &ServiceOrder) -> Result<KafkaUser> {
    let (Membership { name, environment, .. }, user) = (&order.membership, &order.user);
    let is_member = |found: &&KafkaUser| {
        found.service.as_ref().is_some_and(|own| (&own.name, &own.environment) == (name, environment))
    };
    match d.s.records.user(user).filter(is_member) {
        Some(_) if order.is_new => {
            Err(Error::conflict(format!("The service {name} is in {environment} already.")).at("name"))
        }
        Some(_) => d.user(user),
        None if !order.is_new => {
            Err(Error::conflict(format!("{user} is no longer the service {name} in {environment}.")))
        }
        None => {
            names::check_label(user).map_err(|why| Error::invalid("name", why))?;
            platform::require(&d.s.facts, Feature::Passwords).and(platform::check_user_name(&d.s.facts, user))?;
            user::create(d, user, &order.team, &None)
        }
    }
}

fn companion(name: &str, order: &ServiceOrder, sources: &[TopicRecord]) -> TopicOrder {
    let fate = if name.ends_with(&format!("-dlq{}", order.suffix)) { "gave up on" } else { "has to try again" };
    TopicOrder {
        name: name.into(),
        description: format!("Messages that {} {fate}.", order.membership.name),
        ..TopicOrder::for_copies_of(sources)
    }
}

/// Has a service's retry and dead-letter topics follow a grant, by whatever route that comes.
pub(super) fn guard_companions(d: &mut Draft<'_>, user: &KafkaUser, grant: &GrantSpec) {
    let (Some(own), Some(team)) = (&user.service, &user.team) else { return };
    let reads =
        grant.rules().into_iter().filter(|rule| (rule.operation, rule.resource) == (Operation::Read, Resource::Topic));
    let sources = Vec::from_iter(reads.flat_map(|rule| d.s.records.topics_of(&rule)).cloned());
    for base in service::companions(&own.name) {
        topic::guard_copies(d, &(base + &d.s.rules.suffix.suffix(&own.environment)), team, &sources);
    }
}

fn make_topics(d: &mut Draft<'_>, order: &ServiceOrder) -> Result<()> {
    let (own, companions, mut sources) = (order.own_topics(), order.companions(), Vec::new());
    for name in
        order.wiring.consumes.iter().map(|base| format!("{base}{}", order.suffix)).filter(|name| !own.contains(name))
    {
        let found = d.s.records.topic(&name).cloned();
        sources.push(found.ok_or_else(|| match d.s.is_on_broker(&name) {
            true => Error::conflict(format!("No team owns {name}. An admin can assign it to one.")).at("consumes"),
            false => Error::invalid("consumes", format!("There is no topic {name} on {}.", d.s.rules.cluster)),
        })?);
    }
    for name in own {
        if d.s.records.topic(&name).is_some_and(|topic| topic.team == order.team || !companions.contains(&name)) {
            continue;
        }
        let wanted = match order.topics.iter().find(|topic| topic.name == name) {
            Some(given) => given.clone(),
            None if companions.contains(&name) => companion(&name, order, &sources),
            None => TopicOrder { name: name.as_str().into(), ..TopicOrder::default() },
        };
        let in_form = |mut error: Error| {
            error.fields.iter_mut().filter(|one| one.field == "name").for_each(|one| one.field = "produces".into());
            error
        };
        names::check_topic(&name).map_err(|why| Error::invalid("produces", why))?;
        topic::create(d, &order.team, &[wanted]).map_err(in_form)?;
    }
    Ok(())
}

/// Whether a grant is the one that a service wants, whatever its group.
fn stands_for(held: &GrantSpec, wanted: &GrantSpec) -> bool {
    let sorted = |topics: &Vec<String>| BTreeSet::from_iter(topics.clone());
    match (held, wanted) {
        (GrantSpec::Streams { inputs, outputs, .. }, GrantSpec::Streams { inputs: others, outputs: more, .. }) => {
            (sorted(inputs), sorted(outputs)) == (sorted(others), sorted(more))
        }
        (GrantSpec::Topic { .. }, GrantSpec::Topic { .. }) => {
            (held.topic(), held.role()) == (wanted.topic(), wanted.role())
        }
        _ => false,
    }
}

fn rewire(d: &mut Draft<'_>, order: &ServiceOrder, user: &KafkaUser) -> Result<()> {
    let (name, live) = (&order.membership.name, |grant: &&Grant| grant.status != GrantStatus::Revoking);
    let held = Vec::from_iter(d.s.records.grants_of(user.id).into_iter().filter(live).cloned());
    let before =
        Wiring::of(name, &order.suffix, held.iter().map(|grant| &grant.spec)).grants(name, &order.suffix, &user.name);
    let wired = Vec::from_iter(held.iter().filter(|grant| before.iter().any(|spec| stands_for(&grant.spec, spec))));
    // A user that was gathered goes on with the group or the application's id that it has, and so with its offsets.
    let groups = BTreeSet::from_iter(wired.iter().filter_map(|grant| grant.spec.group()));
    let own_group = groups.first().filter(|_| groups.len() == 1).map(|group| group.to_string());
    let wanted = order.grants();
    for mut spec in wanted.iter().filter(|spec| !held.iter().any(|grant| stands_for(&grant.spec, spec))).cloned() {
        let mut expires_at = None;
        match (&mut spec, own_group.clone()) {
            (GrantSpec::Topic { role: Role::Consumer, group, .. }, own) => *group = own,
            (GrantSpec::Streams { application_id, .. }, Some(own)) => *application_id = own,
            _ => {}
        }
        // What takes the place of an expiring grant doesn't outlast it.
        for old in
            wired.iter().filter(|old| old.acls.iter().any(|rule| rule.topic().is_some() && spec.rules().contains(rule)))
        {
            expires_at = expires_at.into_iter().chain(old.expires_at).min();
        }
        let field = if spec.role() == Some(Role::Producer) { "produces" } else { "consumes" };
        let mut problems = Problems::default();
        let given = GrantOrder { expires_at, ..GrantOrder::checked(&user.name, &spec, &mut problems) };
        problems.finish().and_then(|()| grant::allow(d, &given)).map_err(|error| error.at(field))?;
    }
    for old in wired.iter().filter(|old| !wanted.iter().any(|spec| stands_for(&old.spec, spec))) {
        grant::revoke(d, old.id, None)?;
    }
    Ok(())
}

pub(crate) fn align(d: &mut Draft<'_>, order: &ServiceOrder) -> Result<()> {
    let Membership { name, environment, .. } = &order.membership;
    let (sign, verb) = if order.is_new { (Sign::Add, "Launch") } else { (Sign::Change, "Change") };
    d.label(sign, format!("service {name} in {environment}"), format!("{verb} the service {name}"));
    d.act_for(Standing::Owner, order.team.as_str());
    let mut problems = Problems::default();
    problems.extend(order.wiring.problems());
    problems.finish()?;
    let user = own_user(d, order)?;
    place(d, user.clone(), Some(&order.membership))?;
    make_topics(d, order)?;
    for (topic, wanted) in &order.schemas {
        let field = format!("schemas.{}", topic.strip_suffix(&order.suffix).unwrap_or(topic));
        subject::declare(d, topic, &format!("{topic}-value"), wanted).map_err(|error| error.at(&field))?;
    }
    rewire(d, order, &user)?;
    d.say_acls_once();
    (d.item.team, d.item.turn) = (Some(order.team.clone()), Turn::adding(Turn::user(&user.name)));
    Ok(())
}
