//! Groups the planner's steps into tasks that succeed or fail on their own. It does no I/O.

use std::collections::{BTreeMap, BTreeSet};

use clients::registry::SubjectChange;
use engine::report::{Item, ItemStatus};
use engine::{Line, Reach, Scope, Sign, State, Step, plan, plan_acls};
use model::acl::{Acl, Resource};
use model::count;
use model::declaration::{Declaration, DeclaredGrant, Only};
use model::quota::Quota;
use model::topic::{LiveTopic, TopicSpec};

use super::prune::{self, Guards};
use super::{Live, Plan, Run};

const DEFAULT_PARTITIONS: i32 = 1;

/// A change that is none of the planner's steps.
#[derive(Clone)]
pub enum Beside {
    /// A vendor's account, which is made before any step.
    Account(String),
    Quota(String, Quota),
    Subject(SubjectChange),
}

pub struct Task {
    pub item: Item,
    pub steps: Vec<Step>,
    pub beside: Vec<Beside>,
    /// The topic as it was when the task was planned.
    pub before: Option<LiveTopic>,
}

impl Task {
    pub fn new(subject: String, sign: Sign, steps: Vec<Step>) -> Self {
        let item = Item { lines: Line::all(&steps), ..Item::new(subject, sign, ItemStatus::Planned) };
        Self { item, steps, beside: Vec::new(), before: None }
    }

    fn on_topic(name: &str, sign: Sign, steps: Vec<Step>, live: &Live) -> Self {
        Self { before: live.topics.live.get(name).cloned(), ..Self::new(format!("topic {name}"), sign, steps) }
    }

    /// The topic that it deletes.
    pub fn deleted(&self) -> Option<&String> {
        match self.steps.first()? {
            Step::DeleteTopic { topic } => Some(topic),
            _ => None,
        }
    }

    /// Keeps the first reason.
    pub fn fail(&mut self, why: impl Into<String>) {
        if self.item.status != ItemStatus::Failed {
            (self.item.status, self.item.note) = (ItemStatus::Failed, Some(why.into()));
        }
    }
}

/// Every ACL that a grant stands for.
pub fn acls_of(declared: &DeclaredGrant) -> Vec<Acl> {
    let principal = format!("User:{}", declared.user);
    declared.grant.clone().with_default_group(&declared.user).rules().iter().map(|rule| rule.of(&principal)).collect()
}

pub fn is_left_alone(declaration: &Declaration, acl: &Acl) -> bool {
    acl.rule.resource == Resource::Topic && declaration.leaves_alone(&acl.rule.name)
}

/// Topics come first and go last, and a user's new ACLs come before its old ones go.
pub fn changes(run: &Run, live: &Live) -> Plan {
    let (mut tasks, mut warnings, guards) = (Vec::new(), Vec::new(), Guards::new(run, live));
    if run.includes(Only::Topics) {
        tasks.extend(topics(&run.declaration, live));
    }
    if run.includes(Only::Acls) {
        tasks.extend(accounts(&run.declaration, live));
        tasks.extend(quotas(&run.declaration, live));
        let mut by_user = grants(&run.declaration, live);
        for (user, acls) in guards.undeclared_acls(&mut warnings) {
            if run.prune {
                let task = Task::new(format!("undeclared ACLs of {user}"), Sign::Remove, plan_acls([], acls));
                by_user.entry(user).or_default().push(task);
            } else {
                let held = count(acls.len(), "undeclared ACL");
                warnings.push(format!("The user {user} has {held}, which --prune would remove."));
            }
        }
        tasks.extend(by_user.into_values().flatten());
    }
    if run.includes(Only::Topics) {
        for name in guards.undeclared_topics(&mut warnings) {
            if run.prune {
                tasks.extend(removal(name, live));
            } else {
                warnings.push(format!("The topic {name} is not declared. --prune would delete it."));
            }
        }
    }
    Plan { tasks, warnings }
}

pub fn deletion(run: &Run, live: &Live) -> Plan {
    let (mut tasks, mut warnings) = (Vec::new(), Vec::new());
    for name in live.topics.live.keys() {
        match prune::belongs_to_a_system(name) {
            Some(why) => warnings.push(format!("The topic {name} is kept, because {why}.")),
            None if run.declaration.leaves_alone(name) => {}
            None => tasks.extend(removal(name, live)),
        }
    }
    Plan { tasks, warnings }
}

fn actual(name: &str, live: &Live) -> State {
    live.topics.live.get(name).map(|topic| State::of_topic(name, topic.spec())).unwrap_or_default()
}

fn removal(name: &str, live: &Live) -> Option<Task> {
    let steps = plan(&State::default(), &actual(name, live), &Scope::of_topic(name, Reach::Removal));
    (!steps.is_empty()).then(|| Task::on_topic(name, Sign::Remove, steps, live))
}

fn topics(declaration: &Declaration, live: &Live) -> Vec<Task> {
    let mut tasks = Vec::new();
    for (name, declared) in declaration.topics.iter().filter(|(name, _)| !declaration.leaves_alone(name)) {
        let actual = actual(name, live);
        let now = actual.topics.get(name);
        let replication_factor = declared.replication_factor.or(now.map(|spec| spec.replication_factor));
        let wanted = TopicSpec {
            partitions: declared.partitions.or(now.map(|spec| spec.partitions)).unwrap_or(DEFAULT_PARTITIONS),
            replication_factor: replication_factor.unwrap_or(live.facts.default_replication()),
            configs: declared.configs.clone(),
        };
        let steps = plan(&State::of_topic(name, wanted), &actual, &Scope::of_topic(name, Reach::Whole));
        // What can't be done is a task of its own, so that the topic's other changes go ahead.
        let (impossible, possible): (Vec<_>, Vec<_>) =
            steps.into_iter().partition(|step| obstacle(step, live).is_some());
        if !possible.is_empty() {
            tasks.push(Task::on_topic(name, if now.is_some() { Sign::Change } else { Sign::Add }, possible, live));
        }
        for step in impossible {
            let why = obstacle(&step, live).unwrap_or_default();
            tasks.push_mut(Task::on_topic(name, Sign::Change, vec![step], live)).fail(why);
        }
    }
    tasks
}

fn obstacle(step: &Step, live: &Live) -> Option<String> {
    match step {
        Step::KeepPartitions { actual, .. } => Some(format!("Kafka can't remove partitions. Declare {actual}.")),
        Step::ChangeReplication { to, .. } if *to > live.facts.broker_count => {
            Some(format!("The cluster has only {} up.", count(live.facts.broker_count, "broker")))
        }
        _ => None,
    }
}

fn accounts(declaration: &Declaration, live: &Live) -> Vec<Task> {
    let Some(existing) = &live.accounts else { return Vec::new() };
    let missing = declaration.users.iter().filter(|(name, user)| !user.managed_elsewhere && !existing.contains(*name));
    let task = |(name, _): (&String, _)| {
        let mut task = Task::new(format!("user {name}"), Sign::Add, Vec::new());
        task.item.lines.push(Line::new(Sign::Add, "an account, whose key or password is in the vendor's console"));
        Task { beside: vec![Beside::Account(name.clone())], ..task }
    };
    missing.map(task).collect()
}

fn quotas(declaration: &Declaration, live: &Live) -> Vec<Task> {
    let mut tasks = Vec::new();
    for (name, user) in &declaration.users {
        let now = live.quotas.get(name).copied().unwrap_or_default();
        let Some(wanted) = user.quota.filter(|quota| *quota != now) else { continue };
        let mut task = Task::new(format!("user {name}"), Sign::Change, Vec::new());
        for ((key, from), (_, to)) in now.entries().into_iter().zip(wanted.entries()).filter(|(a, b)| a != b) {
            let text = format!("{key}: {} → {}", Quota::show(key, from), Quota::show(key, to));
            task.item.lines.push(Line::new(Sign::Change, text));
        }
        tasks.push(Task { beside: vec![Beside::Quota(name.clone(), wanted)], ..task });
    }
    tasks
}

/// By user. An ACL that several grants need is added by the first.
fn grants(declaration: &Declaration, live: &Live) -> BTreeMap<String, Vec<Task>> {
    let (mut by_user, mut added) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
    for declared @ DeclaredGrant { user, grant } in &declaration.grants {
        if grant.topic().is_some_and(|topic| declaration.leaves_alone(topic)) {
            continue;
        }
        let mut missing = acls_of(declared);
        missing.retain(|acl| !live.acls.contains(acl) && !is_left_alone(declaration, acl) && added.insert(acl.clone()));
        if missing.is_empty() {
            continue;
        }
        let mut task = Task::new(format!("grant {user}: {}", grant.summary()), Sign::Add, plan_acls(missing, []));
        if live.facts.authorizer == Some(false) {
            task.fail("This cluster has no authorizer, so it takes no ACLs.");
        }
        by_user.entry(user.clone()).or_default().push(task);
    }
    by_user
}
