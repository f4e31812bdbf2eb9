//! Gives many teams what they have on a cluster, in one plan. Nothing here writes to Kafka.

mod suggest;

use std::collections::{BTreeMap, BTreeSet};

use model::audit::Entry;
use model::error::{Error, Problems, Result};
use model::onboarding::{Assignment, MAX_ROWS, RowKind};
use model::{choice, grant, names};
pub use suggest::suggest;

use super::adoption::{self, MAX_NAMES, Selection, Unowned};
use super::namespace;
use crate::diff::{Draft, take_back};
use crate::item::Touch;
use crate::record::Record;
use crate::{Item, Sign};

const KINDS: [RowKind; 3] = [RowKind::Topic, RowKind::Group, RowKind::User];

impl Unowned {
    fn of_kind(&self, kind: RowKind) -> &[String] {
        match kind {
            RowKind::Topic => &self.topics,
            RowKind::Group => &self.groups,
            RowKind::User => &self.principals,
            RowKind::Namespace | RowKind::Prefix => &[],
        }
    }
}

/// By kind and name, each with its team. Both sorts of prefix are under [`RowKind::Prefix`].
type Table = BTreeMap<(RowKind, String), (String, RowKind)>;

/// A name or a prefix as the cluster spells it, if that differs in case at most.
fn spelled(row: &Assignment, unowned: &Unowned) -> std::result::Result<String, String> {
    let typed = if row.kind == RowKind::User { names::user_name(row.name.trim()) } else { row.name.trim() };
    if row.kind.is_prefix() {
        let typed = typed.trim_end_matches('*');
        grant::check_prefix(typed)?;
        let starts = KINDS.iter().flat_map(|kind| unowned.of_kind(*kind)).filter_map(|name| name.get(..typed.len()));
        let starts = BTreeSet::from_iter(starts.filter(|start| start.eq_ignore_ascii_case(typed)));
        return match choice::name(typed, starts.iter().copied()) {
            None if !starts.is_empty() => Err("Names start with it in several cases. Spell it as one of them.".into()),
            None if row.kind == RowKind::Prefix => Err("Nothing unowned starts with that.".into()),
            found => Ok(found.unwrap_or(typed).into()),
        };
    }
    let all = unowned.of_kind(row.kind);
    let exact = all.binary_search_by(|name| name.as_str().cmp(typed)).ok().map(|_| typed);
    let found = exact.or_else(|| choice::name(typed, all.iter().map(String::as_str)));
    found.map(String::from).ok_or_else(|| format!("The cluster has no such {}, or a team has it already.", row.kind))
}

/// Each team's name in lower case, with its spelling: that of the records, or else of the prefix that it is named after.
fn team_spellings(d: &Draft<'_>, rows: &[(&Assignment, String)]) -> BTreeMap<String, String> {
    let typed = BTreeSet::from_iter(rows.iter().map(|(row, _)| row.team.trim()));
    let stems = rows.iter().map(|(_, name)| suggest::team_name(name));
    let known = d.s.records.suspended.iter().chain(&d.s.records.admitted).map(|team| team.to_string());
    typed.into_iter().map(String::from).chain(stems).chain(known).map(|team| (team.to_lowercase(), team)).collect()
}

fn read(d: &Draft<'_>, rows: &[Assignment], unowned: &Unowned) -> Result<Table> {
    if rows.len() > MAX_ROWS {
        return Err(Error::invalid("rows", format!("Give at most {MAX_ROWS} rows.")));
    }
    let (mut faults, mut table, mut named) = (Vec::new(), Table::new(), Vec::new());
    for row in rows {
        match spelled(row, unowned) {
            Ok(name) => named.push((row, name)),
            // It assigns nothing, and has nothing to keep from a prefix.
            Err(_) if row.team.trim().is_empty() => {}
            Err(why) => faults.push((row, why)),
        }
        if faults.len() == 20 {
            break;
        }
    }
    let spellings = team_spellings(d, &named);
    for (row, name) in named {
        let team = &spellings[&row.team.trim().to_lowercase()];
        let key = (if row.kind.is_prefix() { RowKind::Prefix } else { row.kind }, name);
        faults.extend(match table.insert(key, (team.clone(), row.kind)) {
            Some((other, _)) if other != *team => Some((row, "Another row gives it to another team.".into())),
            _ if d.s.records.suspended.contains(team.as_str()) => Some((row, format!("The team {team} is suspended."))),
            _ if team.is_empty() => None,
            _ => names::check_label(team).err().map(|why| (row, format!("Its team's name won't do. {why}"))),
        });
    }
    let (mut problems, is_sound) = (Problems::default(), faults.is_empty());
    problems.extend(
        faults.into_iter().take(20).map(|(row, why)| ("rows", format!("The {} {:.250}: {why}", row.kind, row.name))),
    );
    if is_sound && table.values().all(|(team, _)| team.is_empty()) {
        problems.add("rows", "Give at least one row a team.");
    }
    problems.finish().map(|()| table)
}

fn team_of<'a>(table: &'a Table, kind: RowKind, name: &str) -> Option<&'a str> {
    let prefixes =
        (1..=name.len()).rev().filter_map(|end| name.get(..end)).filter(|start| start.ends_with(['-', '.', '_']));
    let keys = [(kind, name)].into_iter().chain(prefixes.map(|prefix| (RowKind::Prefix, prefix)));
    let mut rows = keys.filter_map(|(kind, name)| table.get(&(kind, name.to_string())));
    rows.next().map(|(team, _)| team.as_str()).filter(|team| !team.is_empty())
}

/// A prefix that others have a share in stays open, and holds up nothing else.
fn reserve(d: &mut Draft<'_>, prefix: &str, team: &str) -> Result<()> {
    let mut trial = Draft { s: d.s, item: Item::default() };
    let outcome = namespace::create(&mut trial, prefix, team);
    take_back(trial.s, &trial.item);
    match outcome {
        Ok(()) => return namespace::create(d, prefix, team),
        Err(why) => d.say(Sign::Change, format!("no namespace {prefix} for {team}. {}", why.message)),
    }
    Ok(())
}

pub(crate) fn onboard(d: &mut Draft<'_>, rows: &[Assignment]) -> Result<()> {
    d.label(Sign::Add, "teams".into(), format!("Onboard teams on {}", d.s.rules.cluster));
    d.touch(Touch::Platform);
    let unowned = Unowned::of(d.s);
    let table = read(d, rows, &unowned)?;
    for team in BTreeSet::from_iter(table.values().map(|(team, _)| team.as_str())) {
        if !team.is_empty() && !d.s.records.admitted.contains(team) {
            d.say(Sign::Add, format!("the team {team} is admitted"));
            d.record(Entry::new("team.admit", team).team(team));
            d.put(Record::Team(team.into()));
        }
    }
    // Users come last, since each brings along the groups that are still free.
    for kind in KINDS {
        let mut by_team: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for name in unowned.of_kind(kind).iter().filter(|name| kind != RowKind::Group || names::check_id(name).is_ok())
        {
            team_of(&table, kind, name)
                .into_iter()
                .for_each(|team| by_team.entry(team).or_default().push(name.clone()));
        }
        for (team, some) in by_team.iter().flat_map(|(team, all)| all.chunks(MAX_NAMES).map(move |some| (team, some))) {
            let of = |wanted| if kind == wanted { some.to_vec() } else { Vec::new() };
            let [topics, groups, principals] = KINDS.map(of);
            let selection = Selection { topics, groups, principals, ..Selection::default() };
            adoption::assign(d, team, &selection, |_, user| user).map_err(|error| error.at("rows"))?;
        }
    }
    for ((_, prefix), (team, _)) in
        table.iter().filter(|(_, (team, kind))| *kind == RowKind::Namespace && !team.is_empty())
    {
        reserve(d, prefix, team)?;
    }
    d.item.team = None;
    Ok(())
}
