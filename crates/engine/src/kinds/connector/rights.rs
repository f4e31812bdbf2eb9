//! A connector's own Kafka user, with the topics and the grants that its config implies.

use model::connector::needs::{self, Creation, Needs};
use model::connector::{ConnectRules, ConnectorRecord, Direction, user_of};
use model::error::{Error, Problems, Result};
use model::grant::GrantSpec;
use model::platform::Feature;
use model::record::{Grant, GrantStatus};
use model::topic::TopicSpec;
use model::typed::GrantId;
use model::{configs, names};

use super::subject;
use crate::diff::Draft;
use crate::kinds::{grant, topic, user};
use crate::{GrantOrder, Snapshot, TopicOrder, Turn, Work};

/// A count that is left out is the cluster's default.
pub(crate) fn spec_of(s: &Snapshot, creation: &Creation) -> TopicSpec {
    TopicSpec {
        partitions: creation.partitions.unwrap_or_else(|| s.rules.default_partitions()),
        replication_factor: creation.replication_factor.unwrap_or(s.facts.default_replication()),
        configs: creation.configs.clone(),
    }
}

/// The portal makes what can be named beforehand, so that it meets every rule for topics.
fn make_topics(d: &mut Draft<'_>, record: &ConnectorRecord, needs: &Needs) -> Result<()> {
    let sources = Vec::from_iter(needs.reads.keys().flat_map(|name| d.s.records.topics_under(name)).cloned());
    for (name, key) in needs.writes.iter().filter(|(name, _)| !name.is_prefix()) {
        if d.s.records.topic(&name.name).is_some() {
            topic::guard_copies(d, &name.name, &record.team, &sources);
            continue;
        }
        let Creation { partitions, replication_factor, configs } =
            needs::creations(&record.settings.config)["default"].clone();
        let (order, counts) = match key.as_str() {
            needs::DEAD_LETTERS => (TopicOrder::for_copies_of(&sources), (None, None)),
            needs::OFFSETS => (
                TopicOrder { configs: [(configs::CLEANUP.into(), "compact".into())].into(), ..TopicOrder::default() },
                (None, None),
            ),
            _ => (
                TopicOrder { configs, ..TopicOrder::default() },
                (partitions.map(i64::from), replication_factor.map(i64::from)),
            ),
        };
        let (description, mut problems) = (format!("Written by the connector {}.", record.name), Problems::default());
        let order = TopicOrder { name: name.name.as_str().into(), description, by_application: true, ..order };
        let order = order.checked(counts, &d.s.rules, &mut problems);
        problems
            .finish()
            .and_then(|()| topic::create(d, &record.team, &[order]))
            .map_err(|error| error.at(&format!("config.{key}")))?;
    }
    Ok(())
}

fn check_read(d: &Draft<'_>, needs: &Needs) -> Result<()> {
    let Some((name, key)) =
        needs.reads.iter().find(|(name, _)| !name.is_prefix() && d.s.records.topic(&name.name).is_none())
    else {
        return Ok(());
    };
    let error = match d.s.is_on_broker(&name.name) {
        true => Error::conflict(format!("No team owns {}. An admin can assign it to one.", name.name)),
        false => Error::new(
            model::error::Kind::Invalid,
            format!("There is no topic {} on {}.", name.name, d.s.rules.cluster),
        ),
    };
    Err(error.at(&format!("config.{key}")))
}

fn regrant(
    d: &mut Draft<'_>,
    before: &ConnectorRecord,
    after: &ConnectorRecord,
    rules: &ConnectRules,
) -> Result<Vec<GrantId>> {
    let (name, needs, first_job) = (user_of(&after.name), after.needs(), d.item.jobs.len());
    let own = match before.user_name.as_ref().and_then(|own| d.s.records.user(own)) {
        Some(_) => d.user(&name)?,
        None => {
            names::check_label(&name).map_err(|why| Error::invalid("name", why))?;
            crate::platform::require(&d.s.facts, Feature::Passwords)
                .and(crate::platform::check_user_name(&d.s.facts, &name))?;
            user::create(d, &name, &after.team, &None)?
        }
    };
    make_topics(d, after, &needs)?;
    check_read(d, &needs)?;
    let held = Vec::from_iter(
        d.s.records.grants_of(own.id).into_iter().filter(|grant| grant.status != GrantStatus::Revoking).cloned(),
    );
    let [earlier, wanted] = [before, after].map(|record| record.grants(rules.exactly_once_group.as_deref()));
    for (key, spec) in wanted.iter().filter(|(_, spec)| !held.iter().any(|grant| grant.spec == *spec)) {
        let in_form = |error: Error| match error.fields.iter().any(|one| one.field == "group") {
            true if needs.group == name => error.at("name"),
            is_of_group => error.at(&format!("config.{}", if is_of_group { needs::GROUP } else { key })),
        };
        grant::allow(d, &GrantOrder { principal: name.clone(), spec: spec.clone(), expires_at: None, span: None })
            .map_err(in_form)?;
    }
    // What an owner has allowed it by hand stays.
    let is_among = |all: &[(String, GrantSpec)], grant: &Grant| all.iter().any(|(_, spec)| *spec == grant.spec);
    let was_implied = |grant: &Grant| is_among(&earlier, grant) || matches!(grant.spec, GrantSpec::Connector { .. });
    for old in held.iter().filter(|grant| was_implied(grant) && !is_among(&wanted, grant)) {
        grant::revoke(d, old.id, None)?;
        d.item.jobs.last_mut().into_iter().for_each(|job| job.turn.awaits.push(subject(&after.name)));
    }
    if after.direction == Direction::Source && needs.writes.is_empty() {
        d.item.note = Some(format!(
            "Its config names no topic that Topicdesk can make out. Allow {name} as a producer on each that it writes."
        ));
    }
    let made = |work: &Work| if let Work::Grant { grant } = work { Some(*grant) } else { None };
    Ok(d.item.jobs[first_job..].iter().filter_map(|job| made(&job.work)).collect())
}

/// Returns the new grants. They, the user and the topics follow the connector, so no files manage them.
pub(super) fn align(
    d: &mut Draft<'_>,
    before: &ConnectorRecord,
    after: &ConnectorRecord,
    rules: &ConnectRules,
) -> Result<Vec<GrantId>> {
    let source = d.s.source.take();
    let grants = regrant(d, before, after, rules);
    d.say_acls_once();
    (d.s.source, d.item.team, d.item.turn) = (source, Some(after.team.clone()), Turn::adding(subject(&after.name)));
    (d.item.watched, d.item.revoked) = (None, None);
    grants
}
