//! Compares what each Kafka user can do before an item and after it, as the broker's authorizer would decide.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::iter::successors;

use model::acl::{Acl, Operation, Pattern, Resource, Rule};
use model::authorizer::{ANY_HOST, Authorizer};
use model::names::EVERYONE;
use model::ownership::Name;
use model::record::{KafkaUser, Password};
use model::typed::TeamName;
use serde::Serialize;

use crate::record::Record;
use crate::{Item, Snapshot, Step};

/// One thing that a Kafka user starts or ceases to be allowed.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Access {
    /// `*` is every user.
    pub user: String,
    #[serde(skip)]
    pub team: Option<TeamName>,
    /// A wildcard is the empty prefix.
    pub on: Name,
    pub operation: Operation,
    /// `None` for any host.
    pub host: Option<String>,
    /// The names under a prefix, the hosts and the users for which it doesn't hold, or not in the same way.
    pub except: Vec<Name>,
    pub other_hosts: Vec<String>,
    pub other_users: Vec<String>,
}

impl Access {
    /// Whether it is about this user doing this with a topic, from this address.
    pub fn covers(&self, user: &str, topic: &str, operation: Operation, host: &str) -> bool {
        let has = |on: &Name| if on.is_prefix() { topic.starts_with(&on.name) } else { topic == on.name };
        (self.on.resource, self.operation) == (Resource::Topic, operation)
            && (self.user == user || (self.user == "*" && !self.other_users.iter().any(|other| other == user)))
            && self.host.as_ref().map_or(!self.other_hosts.iter().any(|other| other == host), |own| own == host)
            && has(&self.on)
            && !self.except.iter().any(has)
    }

    /// `billing can read the topic orders`, with `can` as given.
    pub(crate) fn sentence(&self, can: &str) -> String {
        format!("{} {can} {self}.", if self.user == "*" { "Any Kafka user" } else { &self.user })
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Name { resource, pattern, name } = &self.on;
        let verb = match (self.operation, resource) {
            (Operation::Read, Resource::Group) | (Operation::Write, Resource::TransactionalId) => "use",
            (Operation::Read, _) => "read",
            (Operation::Write, _) => "write to",
            (Operation::Create, Resource::Cluster) => "create topics on",
            (Operation::Create, _) => "create",
            (Operation::Delete, _) => "delete",
            (Operation::Alter, _) => "alter",
            (Operation::Describe, _) => "describe",
            (Operation::DescribeConfigs, _) => "read the settings of",
            (Operation::AlterConfigs, _) => "change the settings of",
            (Operation::IdempotentWrite, _) => "write idempotently to",
            (Operation::ClusterAction, _) => "act as a broker of",
            (Operation::All | Operation::Other, _) => "act on",
        };
        match (resource, pattern) {
            (Resource::Cluster, _) => write!(f, "{verb} the cluster")?,
            (_, Pattern::Literal) => write!(f, "{verb} the {} {name}", resource.noun())?,
            _ if name.is_empty() => write!(f, "{verb} every {}", resource.noun())?,
            (_, Pattern::Prefixed | Pattern::Glob) => write!(f, "{verb} {}s that start with {name}", resource.noun())?,
        }
        if let Some(host) = &self.host {
            write!(f, " from {host}")?;
        }

        let exceptions = [
            ("apart from", "name", Vec::from_iter(self.except.iter().map(Name::starred))),
            ("but not from", "host", self.other_hosts.clone()),
            ("unless it is", "user", self.other_users.clone()),
        ];
        for (lead, noun, all) in exceptions.into_iter().filter(|(.., all)| !all.is_empty()) {
            let many = || format!("one of {}", model::count(all.len(), noun));
            write!(f, ", {lead} {}", if all.len() > 5 { many() } else { all.join(", ") })?;
        }
        Ok(())
    }
}

/// One question to the authorizer. A prefix stands for a name under it that no narrower ACL covers.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Probe {
    principal: String,
    operation: Operation,
    host: String,
    on: Name,
}

/// For a principal that starts or ceases to sign in: its user's principals before, and after.
type Turnover = BTreeMap<String, [Vec<String>; 2]>;

/// Makes the item's changes to the snapshot's ACLs, and returns what is gained and what is lost.
pub(crate) fn compare(s: &mut Snapshot, item: &mut Item) -> (Vec<Access>, Vec<Access>) {
    let written = item.steps.iter().filter_map(|step| Some((step.acl()?.clone(), !step.removes())));
    let (moves, turnover): (Vec<(Acl, bool)>, _) = (written.chain(item.promises.clone()).collect(), turnover(item));
    if moves.is_empty() && turnover.is_empty() {
        return Default::default();
    }
    for (acl, promised) in &item.promises {
        item.replaced.push((acl.clone(), s.set_acl(acl, !promised)));
    }

    // With both sides' ACLs in place, so that each is probed against all the others.
    let arriving: Vec<&Acl> = moves.iter().map(|(acl, _)| acl).filter(|acl| !s.set_acl(acl, true)).collect();
    let leaving = turnover.iter().filter(|(principal, [_, after])| !after.contains(principal));
    let idle = leaving.flat_map(|(principal, _)| s.acls().of_principal(principal));
    let mut probes = BTreeSet::new();
    moves.iter().map(|(acl, _)| acl).chain(idle).for_each(|acl| add_probes(s.acls(), acl, &mut probes));
    for acl in arriving {
        s.set_acl(acl, false);
    }

    let ask = |s: &Snapshot, side: usize| -> Vec<bool> {
        let may = |principal: &str, probe: &Probe| s.acls().allows(principal, &probe.host, &probe.on, probe.operation);
        let answer = |probe: &Probe| match turnover.get(&probe.principal) {
            // A credential that isn't there counts as the user's others do.
            Some(sides) if !sides[side].contains(&probe.principal) => sides[side].iter().any(|p| may(p, probe)),
            _ => may(&probe.principal, probe),
        };
        probes.iter().map(answer).collect()
    };
    let before = ask(s, 0);
    for (acl, present) in moves {
        let was_present = s.set_acl(&acl, present);
        item.replaced.push((acl, was_present));
    }
    let after = ask(s, 1);

    let shifts = probes.iter().zip(before.into_iter().zip(after).map(|(was, is)| (was != is).then_some(is))).collect();
    let (mut gains, mut losses) = summarise(s, &shifts);
    let deleted: Vec<&str> = item.steps.iter().filter(|step| step.removes()).filter_map(Step::topic).collect();
    gains.retain(|gain| gain.on.resource != Resource::Topic || !deleted.contains(&gain.on.name.as_str()));
    for list in [&mut gains, &mut losses] {
        list.sort();
        list.dedup();
    }
    (gains, losses)
}

/// A password that is not the portal's goes on working, whatever becomes of its record.
fn turnover(item: &Item) -> Turnover {
    let signing_in = |user: &KafkaUser| -> Vec<String> {
        let working = user.credentials.iter().filter(|c| !c.retiring || c.password == Password::Elsewhere);
        working.map(|credential| credential.principal.clone()).collect()
    };
    let mut all = Turnover::new();
    for record in item.changes() {
        if let Record::User(change) = record
            && let (Some(before), Some(after)) = (&change.before, &change.after)
        {
            let sides = [signing_in(before), signing_in(after)];
            let moving = sides.concat().into_iter().filter(|principal| !sides.iter().all(|s| s.contains(principal)));
            all.extend(moving.map(|principal| (principal, sides.clone())).collect::<Vec<_>>());
        }
    }
    all
}

fn operations(rule: &Rule) -> Vec<Operation> {
    use Operation::{Alter, AlterConfigs, ClusterAction, Create, Delete, Describe, DescribeConfigs, Read, Write};
    match (rule.operation, rule.resource) {
        (Operation::All, Resource::Topic) => {
            vec![Read, Write, Create, Delete, Alter, Describe, DescribeConfigs, AlterConfigs]
        }
        (Operation::All, Resource::Group) => vec![Read, Delete, Describe],
        (Operation::All, Resource::TransactionalId) => vec![Write, Describe],
        (Operation::All, _) => vec![Create, Alter, Describe, ClusterAction, DescribeConfigs, AlterConfigs],
        (operation, _) => vec![operation],
    }
}

/// Every question whose answer an ACL may change. Only where another ACL lies under it can answers differ.
fn add_probes(acls: &Authorizer, Acl { principal, rule }: &Acl, probes: &mut BTreeSet<Probe>) {
    let area = rule.area();
    let bears = |other: &&Acl| principal == EVERYONE || other.principal == *principal || other.principal == EVERYONE;
    let nearby: Vec<&Acl> = match (principal == EVERYONE, area.is_prefix()) {
        (false, false) => acls.bearing_on(principal, &area).collect(),
        _ => acls.overlapping(&area).filter(bears).collect(),
    };
    let principals: BTreeSet<&String> = match principal == EVERYONE {
        true => nearby.iter().map(|other| &other.principal).chain([principal]).collect(),
        false => [principal].into(),
    };
    let mut by_principal: BTreeMap<&str, Vec<&Rule>> = BTreeMap::new();
    nearby.iter().for_each(|other| by_principal.entry(&other.principal).or_default().push(&other.rule));
    for who in principals {
        let rules = || [who, EVERYONE].into_iter().filter_map(|one| by_principal.get(one)).flatten();
        let is_under = |other: &Name| area.is_prefix() && other.name.starts_with(&area.name);
        let names: BTreeSet<Name> = rules().map(|other| other.area()).filter(is_under).chain([area.clone()]).collect();
        let hosts: BTreeSet<&str> = rules().map(|other| other.host.as_str()).chain([ANY_HOST]).collect();
        for (on, host) in names.iter().flat_map(|on| hosts.iter().map(move |host| (on, host))) {
            let probe = |operation| Probe { principal: who.clone(), operation, on: on.clone(), host: host.to_string() };
            probes.extend(operations(rule).into_iter().map(probe));
        }
    }
}

/// Each probe has its new answer, if that changed. One that changed as a wider one did needs no word of its own.
fn summarise(s: &Snapshot, shifts: &BTreeMap<&Probe, Option<bool>>) -> (Vec<Access>, Vec<Access>) {
    let mut prefixes: BTreeMap<(&str, Operation, &str), Vec<&Probe>> = BTreeMap::new();
    for probe in shifts.keys().filter(|probe| probe.on.is_prefix()) {
        prefixes.entry((&probe.principal, probe.operation, &probe.host)).or_default().push(probe);
    }
    let parent = |probe: &Probe| {
        let wider = prefixes.get(&(&probe.principal, probe.operation, &probe.host))?.iter().filter(|other| {
            other.on != probe.on && other.on.resource == probe.on.resource && probe.on.name.starts_with(&other.on.name)
        });
        wider.max_by_key(|other| other.on.name.len()).copied()
    };
    let mut excepted: BTreeMap<&Probe, Vec<Name>> = BTreeMap::new();
    for (probe, shift) in shifts {
        let nearest = parent(probe).filter(|parent| shifts[parent] != *shift);
        let alike = successors(nearest, |under| parent(under).filter(|wider| shifts[wider] == shifts[under]));
        alike.last().into_iter().for_each(|widest| excepted.entry(widest).or_default().push(probe.on.clone()));
    }

    let is_widest = |probe: &Probe, is_gain| parent(probe).is_none_or(|parent| shifts[parent] != Some(is_gain));
    let findings: BTreeMap<&Probe, (bool, Vec<Name>)> = shifts
        .iter()
        .filter_map(|(probe, shift)| Some((*probe, shift.filter(|is_gain| is_widest(probe, *is_gain))?)))
        .map(|(probe, is_gain)| (probe, (is_gain, excepted.remove(probe).unwrap_or_default())))
        .collect();
    let mut places: BTreeMap<(&Name, Operation), Vec<&Probe>> = BTreeMap::new();
    shifts.keys().for_each(|probe| places.entry((&probe.on, probe.operation)).or_default().push(probe));

    let (mut gains, mut losses) = (Vec::new(), Vec::new());
    for (probe, finding @ (is_gain, except)) in &findings {
        if s.rules.is_own(&probe.principal) {
            continue;
        }
        let host = Some(probe.host.clone()).filter(|host| host != ANY_HOST);
        let is_alike = |other: &Probe| findings.get(other) == Some(finding);
        if host.is_some() && is_alike(&Probe { host: ANY_HOST.into(), ..(*probe).clone() }) {
            continue;
        }
        let (mut other_hosts, mut other_users) = (Vec::new(), BTreeSet::new());
        for other in &places[&(&probe.on, probe.operation)] {
            if other.principal == probe.principal {
                other_hosts.extend((host.is_none() && !is_alike(other)).then(|| other.host.clone()));
            } else if probe.principal == EVERYONE {
                other_users.insert(s.records.holder(&other.principal).0.to_string());
            }
        }
        let ((user, team), on) = (s.records.holder(&probe.principal), probe.on.clone());
        let (user, team, except, other_users) =
            (user.into(), team.cloned(), except.clone(), Vec::from_iter(other_users));
        let list = if *is_gain { &mut gains } else { &mut losses };
        list.push(Access { user, team, on, operation: probe.operation, host, except, other_hosts, other_users });
    }
    (gains, losses)
}
