//! Guesses the owners of what no team has, from prefixes and ACLs.

use std::collections::{BTreeMap, BTreeSet};

use model::acl::{Acl, Operation, Resource};
use model::names::user_name;
use model::onboarding::{Assignment, RowKind};
use model::{choice, count, grant};

use super::super::adoption::Unowned;
use crate::Snapshot;

const DELIMITERS: [char; 3] = ['-', '.', '_'];

/// The last part of a prefix.
pub(super) fn team_name(prefix: &str) -> String {
    prefix.trim_end_matches(DELIMITERS).rsplit(DELIMITERS).next().unwrap_or_default().into()
}

/// Names by their start, up to the first delimiter after `from` bytes.
fn by_start<'a>(names: &[&'a str], from: usize) -> BTreeMap<&'a str, Vec<&'a str>> {
    let mut all: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for name in names {
        let start = name[from..].find(DELIMITERS).map(|at| &name[..=from + at]);
        start
            .filter(|start| grant::check_prefix(start).is_ok())
            .into_iter()
            .for_each(|start| all.entry(start).or_default().push(*name));
    }
    all
}

/// A start that says nothing of the owner, such as `com.` or `prod.`, is looked past.
fn prefixes<'a>(s: &Snapshot, names: &[&'a str], from: usize, total: usize) -> BTreeMap<&'a str, Vec<&'a str>> {
    let mut all = BTreeMap::new();
    for (prefix, under) in by_start(names, from) {
        let (stem, deeper) = (team_name(prefix), by_start(&under, prefix.len()));
        let is_team = s.records.admitted.iter().any(|team| team.eq_ignore_ascii_case(&stem));
        // Under it are several prefixes, most of which have several topics, or else just one.
        let shared = deeper.values().filter(|names| names.len() > 1).count();
        let is_everyones = total > 1 && under.len() * 10 > total * 8 && (shared * 2 > deeper.len());
        let is_environment = s.rules.environments.iter().any(|environment| environment.eq_ignore_ascii_case(&stem));
        if !is_team && from < 40 && (is_environment || (is_everyones && (deeper.len() > 2 || prefix.ends_with('.')))) {
            all.extend(prefixes(s, &under, prefix.len(), under.len()));
        } else {
            all.insert(prefix, under);
        }
    }
    all
}

/// The one that is named most often, unless there is a tie.
fn commonest<'a>(all: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let mut votes: BTreeMap<&str, usize> = BTreeMap::new();
    all.into_iter().for_each(|one| *votes.entry(one).or_default() += 1);
    let most = votes.values().copied().max()?;
    votes.retain(|_, n| *n == most);
    votes.pop_first().filter(|_| votes.is_empty()).map(|(one, _)| one)
}

struct Guesses<'a> {
    s: &'a Snapshot,
    rows: Vec<Assignment>,
    /// By prefix, and by topic and user: the team that has it or is to have it.
    prefixes: BTreeMap<&'a str, String>,
    topics: BTreeMap<&'a str, String>,
    users: BTreeMap<&'a str, String>,
}

impl<'a> Guesses<'a> {
    fn add(&mut self, kind: RowKind, name: &str, team: &str, why: String) {
        self.rows.push(Assignment { kind, name: name.into(), team: team.into(), why });
    }

    fn by_prefix(&self, name: &str) -> Option<&String> {
        (1..=name.len()).rev().find_map(|end| self.prefixes.get(name.get(..end)?))
    }

    fn team_of_user(&self, acl: &Acl) -> Option<&str> {
        let known = self.s.records.holder(&acl.principal).1.map(|team| team.as_str());
        let recorded = known.and_then(|team| self.s.records.admitted.get(team)).map(|team| team.as_str());
        recorded.or(self.users.get(user_name(&acl.principal)).map(String::as_str))
    }

    fn add_prefixes(&mut self, topics: &[&'a str]) {
        let (s, owned) = (self.s, self.s.records.topics());
        for (prefix, under) in prefixes(s, topics, 0, topics.len()) {
            let holders =
                BTreeSet::from_iter(owned.iter().filter(|t| t.name.starts_with(prefix)).map(|t| t.team.as_str()));
            let stem = team_name(prefix);
            let named = choice::name(&stem, s.records.admitted.iter().map(|team| team.as_str()));
            let (team, why) = match (holders.first().filter(|_| holders.len() == 1), named) {
                (Some(team), _) => (team.to_string(), "of others that the team has"),
                (None, Some(team)) => (team.into(), "is the team's name"),
                // One topic makes no team.
                (None, None)
                    if under.len() == 1
                        && !s.broker.acls.iter().any(|acl| user_name(&acl.principal).starts_with(&stem)) =>
                {
                    continue;
                }
                (None, None) => (stem, "the team is new"),
            };
            let kind = if holders.len() > 1 { RowKind::Prefix } else { RowKind::Namespace };
            self.add(kind, prefix, &team, format!("it starts the name of {}, and {why}", count(under.len(), "topic")));
            self.topics.extend(under.into_iter().map(|topic| (topic, team.clone())));
            self.prefixes.insert(prefix, team);
        }
    }

    /// Writing says more of ownership than reading does.
    fn add_user(&mut self, name: &'a str, acls: &[&Acl]) {
        if let Some(team) = self.by_prefix(name).cloned() {
            return drop(self.users.insert(name, team));
        }
        let stem = name.split(DELIMITERS).next().unwrap_or(name);
        let namesake = self
            .prefixes
            .values()
            .find(|team| team.eq_ignore_ascii_case(stem))
            .map(|team| (team.as_str(), "it is named after the team"));
        let using = |operation, why| {
            let on_topics = acls.iter().filter(|acl| {
                acl.rule.resource == Resource::Topic && [operation, Operation::All].contains(&acl.rule.operation)
            });
            let teams = on_topics
                .filter_map(|acl| self.topics.get(acl.rule.name.as_str()).or_else(|| self.by_prefix(&acl.rule.name)));
            commonest(teams.map(String::as_str)).map(|team| (team, why))
        };
        let groups = acls
            .iter()
            .filter(|acl| acl.rule.resource == Resource::Group)
            .filter_map(|acl| self.by_prefix(&acl.rule.name));
        let by_group = commonest(groups.map(String::as_str)).map(|team| (team, "its group has the team's prefix"));
        let found = namesake.or_else(|| using(Operation::Write, "it writes the team's topics")).or(by_group);
        let (team, why) = found
            .or_else(|| using(Operation::Read, "it only reads the team's topics, so check this"))
            .unwrap_or(("", "no ACL ties it to one team"));
        let (team, why) = (team.to_string(), why.to_string());
        self.add(RowKind::User, name, &team, why);
        self.users.extend((!team.is_empty()).then_some((name, team)));
    }

    /// A topic with no prefix goes with those who write it, and a group with those who use it.
    fn add_by_clients(&mut self, kind: RowKind, name: &str, acls: &[&Acl]) {
        let (operation, verb) =
            if kind == RowKind::Topic { (Operation::Write, "write") } else { (Operation::Read, "use") };
        let clients = acls.iter().filter(|acl| [operation, Operation::All].contains(&acl.rule.operation));
        let team = commonest(clients.filter_map(|acl| self.team_of_user(acl))).map(String::from);
        match (team, self.by_prefix(name)) {
            (None, Some(_)) => {}
            (Some(team), Some(other)) if team == *other => {}
            (Some(team), _) => self.add(kind, name, &team, format!("the team's Kafka users {verb} it")),
            (None, None) => self.add(kind, name, "", "no prefix or ACL ties it to one team".into()),
        }
    }
}

/// From a snapshot of [`crate::Concern::whole_scan`].
pub fn suggest(s: &Snapshot) -> Vec<Assignment> {
    let unowned = Unowned::of(s);
    let mut topics = Vec::from_iter(unowned.topics.iter().map(String::as_str));
    topics.retain(|name| !name.starts_with('_'));
    let owned = s.records.topics().into_iter().map(|topic| (topic.name.as_str(), topic.team.to_string()));
    let mut guesses =
        Guesses { s, rows: Vec::new(), prefixes: BTreeMap::new(), topics: owned.collect(), users: BTreeMap::new() };
    guesses.add_prefixes(&topics);
    let (mut of_user, mut on_name) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for acl in s.broker.acls.iter().filter(|acl| acl.rule.gives_use()) {
        of_user.entry(user_name(&acl.principal)).or_default().push(acl);
        on_name.entry((acl.rule.resource, acl.rule.name.as_str())).or_default().push(acl);
    }
    for name in &unowned.principals {
        guesses.add_user(name, &of_user.remove(name.as_str()).unwrap_or_default());
    }
    topics.retain(|name| !guesses.topics.contains_key(name));
    let groups = unowned.groups.iter().map(|name| (RowKind::Group, Resource::Group, name.as_str()));
    for (kind, resource, name) in topics.into_iter().map(|name| (RowKind::Topic, Resource::Topic, name)).chain(groups) {
        guesses.add_by_clients(kind, name, &on_name.remove(&(resource, name)).unwrap_or_default());
    }
    guesses.rows
}
