//! Gives a connector its settings, once they are found to confine it.

use std::collections::BTreeMap;

use model::connector::secrets::MASK;
use model::connector::{
    CLASS, CLIENTS, ConnectRules, ConnectorRecord, Direction, JAAS, Settings, confinement, login, needs, user_of, value,
};
use model::declaration::ConnectorConfig;
use model::error::{Error, Kind, Problems, Result};

use super::{rights, server, subject};
use crate::diff::Draft;
use crate::{Sign, Turn, Work};

/// A masked value means the stored one. It is not sent on to a host that it was never given for.
fn with_kept_secrets(record: &ConnectorRecord, given: &Settings, problems: &mut Problems) -> Settings {
    let mut settings = Settings { added: record.settings.added.clone(), ..given.clone() };
    if let Some(other) = settings.config.remove("name").filter(|name| *name != record.name) {
        problems
            .add("config.name", format!("The connector is named {}, and its config says {other:.100}.", record.name));
    }
    let kept = Vec::from_iter(
        given
            .config
            .iter()
            .filter(|(key, text)| *text == MASK && !given.secrets.contains_key(*key))
            .map(|(key, _)| key),
    );
    settings
        .secrets
        .extend(kept.iter().filter_map(|key| Some((key.to_string(), record.settings.secrets.get(*key)?.clone()))));
    let is_changed = !record.settings.is_confined() || !settings.differences(&record.settings).is_empty();
    let has_new_host = !confinement::hosts(&settings).is_subset(&confinement::hosts(&record.settings));
    for key in kept.into_iter().filter(|_| is_changed) {
        if !settings.secrets.contains_key(key) {
            problems.add(
                &format!("config.{key}"),
                "Topicdesk has no value for this secret. Enter it, or for a file, set its variable.",
            );
        } else if has_new_host {
            problems.add(
                &format!("config.{key}"),
                "Enter this secret again, since the connector is to reach another host.",
            );
        }
    }
    settings
}

/// What would have it lose its place, or take another connector's.
fn check_identity(d: &Draft<'_>, record: &ConnectorRecord, settings: &Settings, problems: &mut Problems) {
    let prefix = |of: &'_ Settings| value(&of.config, needs::PREFIX).filter(|_| of.is_debezium()).map(String::from);
    if let Some(before) = &record.applied {
        let is_alias = |class: &str| !class.contains('.') && settings.class().contains(class);
        if before.class() != settings.class() && !is_alias(before.class()) {
            problems.add(
                &format!("config.{CLASS}"),
                "A connector keeps its class, since its offsets belong to that. Make a new one.",
            );
        } else if prefix(before).is_some() && prefix(before) != prefix(settings) {
            problems.add(
                "config.topic.prefix",
                "Debezium's offsets are kept under this, so it can't change. Make a new connector.",
            );
        }
    }
    let group = needs::Needs::of(&record.name, record.direction, settings).group;
    for other in d.s.records.connectors.values().filter(|other| other.id != record.id) {
        if prefix(settings).is_some() && prefix(settings) == prefix(&other.settings) {
            problems.add(
                "config.topic.prefix",
                format!("The connector {} has this prefix, and each needs its own.", other.name),
            );
        }
        if [record, other].iter().all(|one| one.direction == Direction::Sink) && group == other.needs().group {
            let why =
                format!("The connector {} has this group, and two that share one each miss messages.", other.name);
            problems.add(&format!("config.{}", needs::GROUP), why);
        }
        if settings.slot().is_some() && settings.slot() == other.settings.slot() {
            problems.add(
                "config.slot.name",
                format!("The connector {} has this slot, and two that share one lose changes.", other.name),
            );
        }
    }
}

/// Its own login for every client, and what a source needs to make topics and to keep its offsets apart.
fn additions(d: &Draft<'_>, record: &ConnectorRecord, rules: &ConnectRules) -> ConnectorConfig {
    let (user, config) = (user_of(&record.name), &record.settings.config);
    let own = [
        (JAAS, login(&user, MASK)),
        ("sasl.mechanism", "SCRAM-SHA-512".into()),
        ("security.protocol", rules.protocol.clone()),
    ];
    let mut added = ConnectorConfig::from_iter(
        CLIENTS.iter().flat_map(|client| own.iter().map(move |(key, text)| (format!("{client}{key}"), text.clone()))),
    );
    if record.direction == Direction::Source && rules.exactly_once_group.is_some() {
        added.insert(needs::OFFSETS.into(), format!("{user}-offsets"));
    }
    // By these headers a dead letter is masked as its origin is, and can be replayed.
    if value(config, needs::DEAD_LETTERS).is_some() {
        added.insert("errors.deadletterqueue.context.headers.enable".into(), "true".into());
    }
    if record.needs().makes_topics() {
        let mut spec = rights::spec_of(d.s, &needs::creations(config)["default"]);
        if d.s.rules.policy.may_guard(&spec) {
            spec.guard_writes(&d.s.facts);
        }
        let counts = [
            ("partitions".into(), spec.partitions.to_string()),
            ("replication.factor".into(), spec.replication_factor.to_string()),
        ];
        for (key, text) in spec.configs.into_iter().chain(counts) {
            // The defaults move with the cluster, which is no reason to restart a connector.
            let key = format!("{}default.{key}", needs::CREATION);
            added.insert(key.clone(), record.settings.added.get(&key).cloned().unwrap_or(text));
        }
    }
    added.retain(|key, _| !config.contains_key(key));
    added
}

/// Returns the values that change, before and after, for the audit log.
pub(super) fn show(d: &mut Draft<'_>, before: &Settings, after: &Settings) -> [BTreeMap<String, String>; 2] {
    let (sides, mut logged) = ([before.whole(), after.whole()], [BTreeMap::new(), BTreeMap::new()]);
    let is_login = |key: &String| CLIENTS.iter().any(|client| key.starts_with(client)) && after.added.contains_key(key);
    for key in before.differences(after).into_iter().filter(|key| !is_login(key)) {
        let from = sides[0].get(&key).map(|text| format!("{text:.300}"));
        let to = sides[1]
            .get(&key)
            .map(|text| if after.secrets.contains_key(&key) { "a new secret".into() } else { format!("{text:.300}") });
        match (&from, &to) {
            (Some(from), Some(to)) => d.say(Sign::Change, format!("{key}: {from} → {to}")),
            (None, to) => d.say(Sign::Add, format!("{key} = {}", to.as_deref().unwrap_or_default())),
            (Some(_), None) => d.say(Sign::Remove, &key),
        }
        logged.iter_mut().zip([from, to]).for_each(|(all, text)| all.extend(text.map(|text| (key.clone(), text))));
    }
    logged
}

/// What an edit undoes on Connect, and what it leaves behind in a database.
fn say_what_else_changes(d: &mut Draft<'_>, record: &ConnectorRecord, after: &Settings) {
    let (Some(applied), false) = (&record.applied, *after == record.settings) else { return };
    if let Some(seen) = super::found(d, &record.connect, &record.name) {
        let overwritten = after.differences(&seen.settings);
        for key in applied.differences(&seen.settings).iter().filter(|key| overwritten.contains(key)) {
            d.say(Sign::Change, format!("another tool's change of {key} is undone"));
        }
    }
    if applied.place() != after.place() {
        super::say_that_slot_stays(d, applied);
    }
}

/// `is_described` is whether Connect has said what the class is, and so which of its settings are secrets.
pub(super) fn configure(
    d: &mut Draft<'_>,
    record: ConnectorRecord,
    given: &Settings,
    is_described: bool,
) -> Result<()> {
    let (rules, mut problems, name) = (server(d, Some(&record.connect))?, Problems::default(), record.name.clone());
    let (settings, is_new) = (with_kept_secrets(&record, given, &mut problems), record.version == 0);
    let is_same = record.settings.is_confined() && settings.differences(&record.settings).is_empty();
    let mut wanted = ConnectorRecord { settings, user_name: Some(user_of(&name)), ..record.clone() };
    let in_form = |(key, why): (String, String)| (format!("config.{key:.250}"), why);
    if !is_same {
        problems.extend(confinement::problems(&wanted.settings, &record.team, &rules).into_iter().map(in_form));
        check_identity(d, &record, &wanted.settings, &mut problems);
    }
    problems.finish()?;
    if !is_described {
        let why = format!(
            "Kafka Connect ({}) has yet to describe this class. It may be down, or lack the plugin.",
            rules.name
        );
        return Err(Error::new(Kind::Unavailable, why).at(&format!("config.{CLASS}")));
    }
    wanted.settings.added.remove(needs::OFFSETS);
    wanted.settings.added = additions(d, &wanted, &rules);
    let mut problems = Problems::default();
    problems.extend(wanted.needs().problems.into_iter().map(in_form));
    problems.finish()?;

    if record.settings.is_confined() && wanted.settings.differences(&record.settings).is_empty() {
        wanted.settings = record.settings.clone();
    } else if is_new {
        d.say(Sign::Add, format!("{} connector {name}, on {}", wanted.direction, rules.name));
    }
    let [before, after] = show(d, &record.settings, &wanted.settings);
    let is_changed = wanted.settings != record.settings;
    // A form that was opened on a deleted namesake must not fit this one.
    wanted.version = if is_new { d.s.now.unix_timestamp().max(1) } else { wanted.version + i64::from(is_changed) };
    say_what_else_changes(d, &record, &wanted.settings);
    d.put_connector(wanted.clone());
    let grants = rights::align(d, &record, &wanted, &rules)?;
    if is_changed {
        let entry = if is_new {
            wanted.entry("connector.create").detail(wanted.settings.class())
        } else {
            wanted.entry("connector.edit").before(before)
        };
        let work = Work::Connector { connector: wanted.id, put: true, restart: None, grants };
        d.queue(work, entry.after(after)).turn =
            Turn { adds: Some(subject(&name)), awaits: vec![Turn::user(&user_of(&name))] };
    }
    Ok(())
}
