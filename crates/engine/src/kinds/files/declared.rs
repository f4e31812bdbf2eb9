//! Brings one declared topic, Kafka user or grant in line.

use std::collections::BTreeSet;

use crate::kinds::service;
use model::about::AboutEdit;
use model::acl::{Acl, Rule};
use model::actor::Standing;
use model::audit::Entry;
use model::configs;
use model::declaration::{DeclaredGrant, DeclaredTopic, DeclaredUser};
use model::error::{Error, Problems, Result};
use model::names::{self, Principal};
use model::platform::Feature;
use model::record::{Grant, GrantStatus, KafkaUser, ManagedBy, Status, TopicRecord};
use model::scalar::Scalar;

use crate::diff::Draft;
use crate::kinds::{grant, topic, user};
use crate::{GrantOrder, Sign, Snapshot, TopicEdit, TopicOrder, Turn, Work, platform};

fn owner(team: &Option<String>) -> Result<&str> {
    team.as_deref()
        .ok_or_else(|| Error::invalid("team", "Say which team owns it, on the item or at the top of the file."))
}

/// The source that something passes to, unless it has it already or the files name none.
pub(crate) fn take_over(
    d: &mut Draft<'_>,
    current: &Option<ManagedBy>,
    entry: impl FnOnce() -> Entry,
) -> Option<ManagedBy> {
    let source = d.s.source.as_ref().filter(|source| current.as_ref().is_none_or(|by| by.id != source.id))?.clone();
    d.say(Sign::Change, format!("managed by {} from now on", source.name));
    d.record(entry().detail(format!("By {}.", source.name)));
    Some(source)
}

pub(crate) fn topic(d: &mut Draft<'_>, name: &str, declared: &DeclaredTopic) -> Result<()> {
    let record = d.s.records.topic(name).cloned();
    let (sign, verb) = if record.is_some() { (Sign::Change, "Edit") } else { (Sign::Add, "Create") };
    d.label(sign, format!("topic {name}"), format!("{verb} {name}"));
    d.adds(Turn::topic(name));
    d.watch(name);
    let team = owner(&declared.team)?;
    d.act_for(Standing::Member, team);
    let counts = (declared.partitions.map(i64::from), declared.replication_factor.map(i64::from));
    let (description, organisation) = (declared.description.clone(), declared.organisation.clone());

    let (labels, links) = (declared.labels.clone(), declared.links.clone());
    let classification = declared.classification.map(|class| class.to_string());
    let Some(record) = record else {
        let mut problems = Problems::default();
        let about =
            AboutEdit { labels: labels.as_ref(), links: links.as_deref(), classification: classification.as_deref() };
        problems.check("name", names::check_topic(name));
        let (configs, description) = (declared.configs.clone(), description.unwrap_or_default());
        let order = TopicOrder {
            name: name.into(),
            configs,
            description,
            organisation,
            default_in_sync: declared.default_in_sync,
            about: problems.about(&about),
            ..TopicOrder::default()
        };
        let (partitions, replicas) = declared.first_counts(&d.s.facts);
        let order = order.checked((partitions.map(i64::from), replicas.map(i64::from)), &d.s.rules, &mut problems);
        return problems.finish().and_then(|()| topic::create(d, team, &[order]));
    };
    if record.team != team {
        return Err(Error::conflict(format!("{name} belongs to the team {}.", record.team)));
    }
    if record.status == Status::Quarantined {
        topic::restore(d, name)?;
        d.say(Sign::Change, "it was deleted, and is restored from its quarantine");
    }
    let is_missing = record.status != Status::Pending && !d.s.broker.topics.contains_key(name);
    if is_missing && d.s.read_is_current(Some(record.id)) && !d.s.records.creating.contains_key(&record.id) {
        topic::recreate(d, &record, record.entry("drift.restore").detail("The topic was gone from the broker."));
        d.item.note = Some("The broker has lost this topic. It is made anew, empty.".into());
    }

    // A key that was recorded and is no longer declared returns to its default. The replicas in sync go with the counts.
    let mut recorded = record.intended().configs;
    recorded.retain(|key, _| key != configs::MIN_ISR || declared.default_in_sync);
    let given = declared.configs.iter().map(|(key, value)| (key.clone(), Some(Scalar(value.clone()))));
    let configs = recorded.keys().map(|key| (key.clone(), None)).chain(given).collect();
    let (partitions, replication_factor) = counts;
    let edit = TopicEdit {
        partitions,
        replication_factor,
        configs,
        description,
        organisation,
        labels,
        links,
        classification,
        ..TopicEdit::default()
    };
    topic::edit(d, name, &edit)?;

    let live = d.s.broker.topics.get(name).into_iter().flat_map(|seen| &seen.spec.configs);
    let is_explained = |key: &str| edit.configs.contains_key(key) || key == configs::MIN_ISR || record.holds(key);
    let foreign = live.filter(|(key, _)| !is_explained(key) && d.s.read_is_current(Some(record.id)));
    d.item.differences.extend(foreign.map(|(key, value)| {
        let found = format!("The topic {name} has {key} = {} from another tool", configs::show(key, value));
        format!("{found}. It is left alone: declare it, or restore it under drift.")
    }));
    if let Some(source) = take_over(d, &record.source, || record.entry("topic.take_over")) {
        let current = d.s.records.topic(name).cloned().unwrap_or(record);
        d.put_topic(TopicRecord { source: Some(source), ..current });
    }
    Ok(())
}

pub(crate) fn user(d: &mut Draft<'_>, name: &str, declared: &DeclaredUser) -> Result<()> {
    let known = d.s.records.user(name).filter(|user| user.team.is_some()).cloned();
    d.label(if known.is_some() { Sign::Change } else { Sign::Add }, format!("user {name}"), String::new());
    d.adds(Turn::user(name));
    let was_ours = known.as_ref().is_some_and(|user| super::prune::is_ours(d.s, &user.source));
    let (team, mut problems) = (owner(&declared.team)?, Problems::default());
    d.act_for(Standing::Owner, team);
    problems.check("name", Principal::parse(name));
    let organisation =
        problems.organisation(declared.organisation.as_deref(), &d.s.rules.cluster, d.s.rules.is_external);
    problems.finish()?;

    match known {
        Some(KafkaUser { team: Some(other), .. }) if other != team => {
            return Err(Error::conflict(format!("{name} belongs to the team {other}.")));
        }
        Some(user) if user.organisation != organisation => {
            let why = format!("The organisation of {name} can't change, since its grants were checked against it.");
            return Err(Error::conflict(why));
        }
        Some(user) => {
            if let Some(source) = take_over(d, &user.source, || user.entry("user.take_over")) {
                d.put_user(KafkaUser { source: Some(source), ..user });
            }
        }
        None if declared.managed_elsewhere => user::register(d, name, team, &organisation)?,
        None => {
            names::check_label(name).map_err(|why| Error::invalid("name", why))?;
            platform::require(&d.s.facts, Feature::Passwords).and(platform::check_user_name(&d.s.facts, name))?;
            user::create(d, name, team, &organisation)?;
            d.item.note =
                Some("It has no password yet. An owner of the team sets one on its page in the portal.".into());
        }
    }
    let user = d.user(name)?;
    if declared.service.is_some() || was_ours {
        service::place(d, user.clone(), declared.service.as_ref())?;
    }
    let intended = user.quota;
    declared
        .quota
        .filter(|quota| quota.over(&intended) != intended)
        .map_or(Ok(()), |quota| user::set_quota(d, name, quota))
}

/// The grant that is the declared one: of its kind, or adopted with just its ACLs. A lasting one comes first.
pub(super) fn held<'a>(s: &'a Snapshot, declared: &DeclaredGrant) -> Option<&'a Grant> {
    let user = s.records.user(&declared.user)?;
    let spec = declared.grant.clone().with_default_group(&user.name);
    let rules = spec.rules();
    let topics: BTreeSet<Option<&str>> = [spec.topic(), rules.iter().find_map(Rule::topic), None].into();
    let candidates = topics.into_iter().rev().flat_map(|topic| s.records.live_grants(user.id, topic));
    candidates.filter(|grant| grant.spec == spec || grant.acls == rules).min_by_key(|grant| grant.expires_at.is_some())
}

pub(crate) fn grant(d: &mut Draft<'_>, declared: &DeclaredGrant) -> Result<()> {
    let (what, found) = (format!("{}: {}", declared.user, declared.grant.summary()), held(d.s, declared).cloned());
    d.label(
        if found.is_some() { Sign::Change } else { Sign::Add },
        format!("grant {what}"),
        format!("Access for {what}"),
    );
    d.adds(Turn::user(found.as_ref().map_or(&declared.user, |grant| &grant.user)));
    let Some(grant) = found else {
        let mut problems = Problems::default();
        let order = GrantOrder::checked(&format!("User:{}", declared.user), &declared.grant, &mut problems);
        return problems.finish().and_then(|()| grant::allow(d, &order));
    };
    grant.spec.topic().into_iter().for_each(|name| d.watch(name));
    d.item.team.clone_from(&grant.team);

    let entry = grant::entry(d.s, &grant, "");
    let mut wanted = Grant { expires_at: grant::allowed_expiry(d.s, &grant, None), ..grant.clone() };
    if let Some(at) = grant.expires_at {
        d.say(Sign::Change, format!("no longer expires on {}", at.date()));
        d.record(
            Entry { action: "grant.extend", ..entry.clone() }
                .detail(format!("{what}, {}", grant::until(wanted.expires_at))),
        );
    }
    // Both a topic's team and a user's may declare one grant. It stays with whichever made it first.
    let is_theirs =
        d.s.speaks_for.as_ref().is_none_or(|teams| entry.team.as_ref().is_some_and(|t| teams.contains(t.as_str())));
    let has_acls = !d.s.facts.platform.is_iam(&grant.principal);
    if is_theirs && has_acls && grant.status == GrantStatus::Active && d.s.read_is_current(grant.topic_id) {
        let is_missing = |acl: &Acl| !d.s.acls().contains(acl) && d.s.records.is_due(acl);
        let missing: Vec<Acl> = d.s.records.acls_of(&grant).into_iter().filter(is_missing).collect();
        if !missing.is_empty() {
            d.add_acls(missing.clone());
            let entry = Entry { action: "drift.restore", ..entry.clone() };
            d.queue(
                Work::RepairAcls { acls: missing },
                entry.detail(format!("The broker lacked ACLs of {}.", grant.user)),
            );
        }
    }
    if grant.source.is_none() && (is_theirs || grant.expires_at.is_some()) {
        wanted.source = take_over(d, &None, || Entry { action: "grant.take_over", ..entry });
    }
    if (&wanted.source, wanted.expires_at) != (&grant.source, grant.expires_at) {
        d.put_grant(wanted);
    }
    Ok(())
}
