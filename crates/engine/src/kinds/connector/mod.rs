//! Connectors: making, editing, steering, adopting and deleting them.

mod drift;
mod rights;
mod settings;

pub(crate) use drift::{accept, restore};
pub(crate) use rights::spec_of;

use model::acl::Resource;
use model::actor::Standing;
use model::audit::Entry;
use model::connector::{ConnectRules, ConnectorRecord, Direction, Found, RunState, Settings, needs, user_of, value};
use model::error::{Error, Kind, Result};
use model::names;
use model::ownership::Name;
use model::record::Status;
use model::typed::TeamName;
use serde::{Deserialize, Serialize};

use super::user;
use crate::diff::Draft;
use crate::item::Touch;
use crate::record::{Change, Record};
use crate::{Sign, Turn, Work};

/// A connector as it is to be. Its secrets are sealed already, since a request stores this.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ConnectorOrder {
    pub name: String,
    pub team: TeamName,
    /// `None` is the one that it is on, or else the only one.
    pub connect: Option<String>,
    /// `None` while Connect has not said what the class is.
    pub direction: Option<Direction>,
    pub settings: Settings,
    pub state: Option<RunState>,
    pub expects: Expects,
}

/// What the asker takes to be there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Expects {
    Nothing,
    /// The connector, in this version or in any.
    Version(Option<i64>),
    /// Files make it or bring it in line.
    Either,
}

model::word_enum! { Restart { Failed, All } }

/// Its item's subject, which is also what others wait for and the key of Connect's refusal.
pub fn subject(name: &str) -> String {
    format!("connector {name}")
}

impl Draft<'_> {
    /// A recorded connector, to be changed by someone with this standing in its team.
    pub fn connector(&mut self, name: &str, standing: Standing) -> Result<ConnectorRecord> {
        let Some(record) = self.s.records.connectors.get(name).cloned() else {
            if !self.s.records.found.iter().any(|found| found.name == name) {
                return Err(Error::not_found(format!("There is no connector {name} on {}.", self.s.rules.cluster)));
            }
            self.act_for(standing, None);
            return Err(Error::conflict(format!(
                "No team owns {name}, so Topicdesk leaves it alone. Assign it to a team first."
            )));
        };
        self.act_for(standing, record.team.as_str());
        self.item.team = Some(record.team.clone());
        self.pin(record.id, &record.team, Status::Active);
        if record.deleting { Err(Error::conflict(format!("{name} is being deleted."))) } else { Ok(record) }
    }

    pub fn put_connector(&mut self, record: ConnectorRecord) {
        let before = self.s.records.connectors.get(&record.name).cloned();
        if before.as_ref() != Some(&record) {
            self.put(Record::Connector(Box::new(Change { before, after: Some(record) })));
        }
    }
}

fn server(d: &Draft<'_>, named: Option<&str>) -> Result<ConnectRules> {
    let (all, cluster) = (&d.s.rules.connect, &d.s.rules.cluster);
    let names = Vec::from_iter(all.iter().map(|one| one.name.as_str()));
    match (named, &all[..]) {
        (_, []) => Err(Error::new(
            Kind::Invalid,
            format!("{cluster} has no Kafka Connect. An admin can add one to the portal's config."),
        )),
        (None, [only]) => Ok(only.clone()),
        _ => {
            let found = all.iter().find(|one| named.is_some_and(|name| one.name.eq_ignore_ascii_case(name.trim())));
            found.cloned().ok_or_else(|| {
                Error::invalid(
                    "connect",
                    format!("Name one of the Connect clusters of {cluster}: {}.", names.join(", ")),
                )
            })
        }
    }
}

fn found(d: &Draft<'_>, connect: &str, name: &str) -> Option<Found> {
    d.s.records.found.iter().find(|one| one.connect == connect && one.name == name).cloned()
}

/// Has the worker bring Connect in line with the record. With `put`, that takes in its settings.
fn send(d: &mut Draft<'_>, record: &ConnectorRecord, put: bool, restart: Option<Restart>, entry: Entry) {
    let work = Work::Connector { connector: record.id, put, restart, grants: Vec::new() };
    d.queue(work, entry).turn = Turn::adding(subject(&record.name));
}

fn blank(d: &mut Draft<'_>, name: &str, team: &str, connect: &str, direction: Direction) -> ConnectorRecord {
    ConnectorRecord {
        id: d.s.new_id(),
        name: name.into(),
        team: team.into(),
        connect: connect.into(),
        direction,
        settings: Settings::default(),
        state: RunState::Running,
        user_name: None,
        deleting: false,
        version: 0,
        source: d.s.source.clone(),
        sent: false,
        applied: None,
        problem: None,
    }
}

fn create(d: &mut Draft<'_>, order: &ConnectorOrder) -> Result<()> {
    let (name, rules) = (&order.name, server(d, order.connect.as_deref())?);
    d.admitted(&order.team)?;
    match found(d, &rules.name, name) {
        Some(found) if order.expects == Expects::Either && order.settings.differences(&found.settings).is_empty() => {
            return adopt(d, Some(&rules.name), name, &order.team);
        }
        Some(_) => {
            let why = format!("Connect has a connector {name} that no team owns. An admin can assign it to one.");
            return Err(Error::conflict(why).at("name"));
        }
        None => {}
    }
    names::check_label(name).and(names::check_line(name, 80)).map_err(|why| Error::invalid("name", why))?;
    let record = blank(d, name, &order.team, &rules.name, order.direction.unwrap_or(Direction::Source));
    settings::configure(
        d,
        ConnectorRecord { state: order.state.unwrap_or(record.state), ..record },
        &order.settings,
        order.direction.is_some(),
    )
}

pub(crate) fn put(d: &mut Draft<'_>, order: &ConnectorOrder) -> Result<()> {
    let (name, known) = (&order.name, d.s.records.connectors.get(&order.name).map(|record| record.team.clone()));
    let is_new = order.expects == Expects::Nothing || (order.expects == Expects::Either && known.is_none());
    let (sign, verb) = if is_new { (Sign::Add, "Create") } else { (Sign::Change, "Edit") };
    d.label(sign, subject(name), format!("{verb} the connector {name}"));
    if order.team.is_empty() {
        return Err(Error::invalid("team", "Say which team owns it, on the item or at the top of the file."));
    }
    d.act_for(Standing::Owner, order.team.as_str());
    let outcome = match known {
        Some(team) if is_new || team != order.team => {
            Err(Error::conflict(format!("The connector {name} exists already, and belongs to the team {team}."))
                .at("name"))
        }
        None if is_new => create(d, order),
        _ => edit(d, order),
    };
    let awaits = order.topics().iter().map(|topic| Turn::topic(topic)).collect();
    (d.item.team, d.item.turn) = (Some(order.team.clone()), Turn { adds: Some(subject(name)), awaits });
    outcome.and(d.s.refusals.get(&subject(name)).map_or(Ok(()), |why| Err(Error::new(Kind::Invalid, why))))
}

fn edit(d: &mut Draft<'_>, order: &ConnectorOrder) -> Result<()> {
    let (name, mut record) = (&order.name, d.connector(&order.name, Standing::Owner)?);
    if matches!(order.expects, Expects::Version(Some(seen)) if seen != record.version) {
        let why = format!("{name} has changed since you loaded it. Look at it again, and redo your edit.");
        return Err(Error::conflict(why).at("version"));
    } else if order.connect.as_ref().is_some_and(|other| !other.eq_ignore_ascii_case(&record.connect)) {
        return Err(Error::invalid(
            "connect",
            format!("{name} runs on {}, where its offsets are, and can't move.", record.connect),
        ));
    }
    if let Some(source) = super::files::take_over(d, &record.source, || record.entry("connector.take_over")) {
        record.source = Some(source);
    }
    // Files that say what an adopted connector has already leave it as it is.
    if order.expects == Expects::Either
        && !record.settings.is_confined()
        && order.settings.differences(&record.settings).is_empty()
    {
        d.put_connector(record);
    } else {
        settings::configure(d, record, &order.settings, true)?;
    }
    order.state.map_or(Ok(()), |state| set_state(d, name, state))
}

impl ConnectorOrder {
    pub(crate) fn needs(&self) -> needs::Needs {
        needs::Needs::of(&self.name, self.direction.unwrap_or(Direction::Source), &self.settings)
    }

    /// Those that it names one by one.
    pub(crate) fn topics(&self) -> Vec<String> {
        let needs::Needs { reads, writes, .. } = self.needs();
        reads.into_keys().chain(writes.into_keys()).filter(|name| !name.is_prefix()).map(|name| name.name).collect()
    }
}

pub(crate) fn set_state(d: &mut Draft<'_>, name: &str, state: RunState) -> Result<()> {
    let (verb, action) = match state {
        RunState::Running => ("Resume", "connector.resume"),
        RunState::Paused => ("Pause", "connector.pause"),
        RunState::Stopped => ("Stop", "connector.stop"),
    };
    d.label(Sign::Change, subject(name), format!("{verb} the connector {name}"));
    let record = d.connector(name, Standing::Member)?;
    let seen = found(d, &record.connect, name).and_then(|found| found.status.connector.state.parse::<RunState>().ok());
    if record.state != state || seen.is_some_and(|seen| seen != state) {
        d.say(
            Sign::Change,
            format!("connector {name}: {} → {state}", seen.filter(|seen| *seen != state).unwrap_or(record.state)),
        );
        let piles_up = record.settings.slot().filter(|_| state != RunState::Running);
        d.item.note =
            piles_up.map(|(slot, _)| format!("Until it runs again, the slot {slot} has Postgres keep its log."));
        send(d, &record, false, None, record.entry(action));
        d.put_connector(ConnectorRecord { state, ..record });
    }
    Ok(())
}

pub(crate) fn restart(d: &mut Draft<'_>, name: &str, what: Restart) -> Result<()> {
    d.label(Sign::Change, subject(name), format!("Restart the connector {name}"));
    let record = d.connector(name, Standing::Member)?;
    if record.state == RunState::Stopped {
        return Err(Error::conflict(format!("{name} is stopped, and has no tasks. Resume it.")));
    }
    let tasks = if what == Restart::All { "with all its tasks" } else { "as far as it has failed" };
    d.say(Sign::Change, format!("connector {name} restarts, {tasks}"));
    send(d, &record, false, Some(what), record.entry("connector.restart").detail(format!("It restarts {tasks}.")));
    Ok(())
}

/// For the admin who agrees to a connector that the portal doesn't confine.
fn say_what_it_reaches(d: &mut Draft<'_>, record: &ConnectorRecord) {
    let needs = record.needs();
    d.say(Sign::Change, format!("it is a {} of the class {:.200}", record.direction, record.settings.class()));
    for (verb, name) in
        needs.reads.keys().map(|name| ("reads", name)).chain(needs.writes.keys().map(|name| ("writes", name))).take(50)
    {
        let owners = Vec::from_iter(d.s.holders(name.clone()).teams().into_keys()).join(" and ");
        d.say(
            Sign::Change,
            format!("it {verb} the {name}, of {}", if owners.is_empty() { "no team" } else { &owners }),
        );
    }
    if record.settings.has_workers_rights() {
        d.say(Sign::Change, "it has the worker's rights, until its first edit gives it a Kafka user of its own");
    }
}

/// Nothing changes on Connect, so it goes on with whatever rights it has.
pub(crate) fn adopt(d: &mut Draft<'_>, connect: Option<&str>, name: &str, team: &str) -> Result<()> {
    d.label(Sign::Add, subject(name), format!("Assign the connector {name} to {team}"));
    d.item.title = format!("Assign the connector {name} to {team}");
    d.act_for(Standing::Owner, team);
    d.touch(Touch::Unowned);
    d.admitted(team)?;
    d.item.team = Some(team.into());
    if let Some(record) = d.s.records.connectors.get(name) {
        return Err(Error::conflict(format!("{name} belongs to the team {} already.", record.team)));
    }
    let has_it = |one: &&Found| one.name == name && connect.is_none_or(|own| one.connect.eq_ignore_ascii_case(own));
    let found = match Vec::from_iter(d.s.records.found.iter().filter(has_it))[..] {
        [one] => one.clone(),
        [] => return Err(Error::not_found(format!("There is no connector {name} on {}.", d.s.rules.cluster))),
        _ => {
            return Err(Error::invalid("connect", "Several Connect clusters have a connector of this name. Name one."));
        }
    };
    let record = ConnectorRecord {
        state: found.status.connector.state.parse().unwrap_or(RunState::Running),
        applied: Some(found.settings.clone()),
        settings: found.settings,
        sent: true,
        version: 1,
        ..blank(d, name, team, &found.connect, found.direction)
    };
    d.say(Sign::Add, format!("connector {name} goes to {team}, as it is"));
    say_what_it_reaches(d, &record);
    let group = Name::literal(Resource::Group, &record.needs().group);
    if record.direction == Direction::Sink
        && names::check_id(&group.name).is_ok()
        && d.s.holders(group.clone()).teams().is_empty()
    {
        d.say(Sign::Add, format!("{group} goes to {team}"));
        d.put(d.assignment(&group, team, false));
    }

    d.record(record.entry("connector.adopt").detail(record.settings.class()));
    d.put_connector(record);
    Ok(())
}

fn say_that_slot_stays(d: &mut Draft<'_>, settings: &Settings) {
    if let Some((slot, server)) = settings.slot() {
        let remedy = format!("SELECT pg_drop_replication_slot('{slot}')");
        d.say(
            Sign::Change,
            format!("the replication slot {slot} stays on {server}, and fills its disk until you run {remedy}"),
        );
    }
}

fn say_what_stays(d: &mut Draft<'_>, record: &ConnectorRecord) {
    let needs = record.needs();
    say_that_slot_stays(d, &record.settings);
    if record.settings.slot().is_some() {
        let publication = value(&record.settings.config, "publication.name").unwrap_or("dbz_publication");
        d.say(Sign::Change, format!("the publication {publication} stays in the database"));
    }
    needs.writes.keys().for_each(|name| d.say(Sign::Change, format!("the {name} stays, with its messages")));
    if record.direction == Direction::Sink {
        d.say(Sign::Change, "what it has written outside Kafka stays");
        if needs.group != user_of(&record.name) {
            d.say(Sign::Change, format!("the group {} stays, with its offsets", needs.group));
        }
    }
}

/// Its user goes only once Connect has let go of it.
pub(crate) fn delete(d: &mut Draft<'_>, name: &str) -> Result<()> {
    d.label(Sign::Remove, subject(name), format!("Delete the connector {name}"));
    let record = d.connector(name, Standing::Owner)?;
    d.say(Sign::Remove, format!("connector {name}, with its offsets"));
    d.put_connector(ConnectorRecord { deleting: true, ..record.clone() });
    let own = record.user_name.as_ref().and_then(|name| d.s.records.user(name)).filter(|user| !user.deleting).cloned();
    if let Some(own) = &own {
        user::delete(d, &own.name)?;
        d.item.entries.extend(d.item.jobs.pop().map(|job| job.entry));
    }
    say_what_stays(d, &record);
    let group = Name::literal(Resource::Group, &user_of(name));
    let is_own = record.direction == Direction::Sink
        && record.needs().group == group.name
        && d.s.holders(group.clone()).not_anothers(&record.team).is_ok();
    d.item.turn = Turn::last();
    let work = Work::DeleteConnector {
        connector: record.id,
        user: own.map(|user| user.id),
        group: is_own.then_some(group.name),
    };
    d.queue(work, record.entry("connector.delete").before(&record.settings.config));
    Ok(())
}
