//! Changes to a cluster that has no portal: those of direct mode, `gitops` and `julie`. The broker is the only record.

use std::sync::Arc;

use model::acl::Acl;
use model::cluster::ClusterFacts;
use model::configs::Configs;
use model::configs::MIN_ISR;
use model::count;
use model::error::{Error, Kind, Result};
use model::quota::Quota;
use model::schema::DeclaredSubject;
use model::topic::{Delta, TopicSpec};

use super::subject;
use crate::diff::Draft;
use crate::step::{difference, quota_lines};
use crate::{Broker, Item, Sign, Snapshot, Step, Turn, align};

const DEFAULT_PARTITIONS: i32 = 1;

#[derive(Debug, Clone)]
pub enum Bare {
    /// Creates a topic or brings it in line. Overrides that it doesn't name are removed.
    /// A count that is left out takes the default at creation, and is left alone afterwards.
    Topic {
        name: String,
        partitions: Option<i32>,
        replication_factor: Option<i32>,
        configs: Configs,
        /// `min.insync.replicas` goes with the counts. The tools that we stand in for treat it as any other override.
        guards_writes: bool,
    },
    /// Sets just these parts of a topic. With `resend`, also those that look right.
    Edit {
        name: String,
        delta: Delta,
        resend: bool,
    },
    /// With the subjects that are its own.
    DeleteTopic {
        name: String,
    },
    /// Adds those of a user's ACLs that the broker lacks. `subject` names the item.
    Allow {
        subject: String,
        user: String,
        acls: Vec<Acl>,
    },
    Revoke {
        subject: String,
        user: String,
        acls: Vec<Acl>,
    },
    Quota {
        user: String,
        quota: Quota,
    },
    Subject {
        topic: String,
        subject: String,
        wanted: DeclaredSubject,
    },
    /// What needs no comparing: an account, a role binding or a connector that is known to be missing or unwanted.
    Step {
        subject: String,
        step: Step,
    },
}

impl Bare {
    pub fn whole(name: &str, spec: &TopicSpec) -> Self {
        let (partitions, replication_factor) = (Some(spec.partitions), Some(spec.replication_factor));
        Self::Topic {
            name: name.into(),
            partitions,
            replication_factor,
            configs: spec.configs.clone(),
            guards_writes: false,
        }
    }

    /// Any users' ACLs, for [`steps`], which needs no names for items.
    pub fn acls(add: Vec<Acl>, remove: Vec<Acl>) -> [Self; 2] {
        let none = String::new;
        [
            Self::Allow { subject: none(), user: none(), acls: add },
            Self::Revoke { subject: none(), user: none(), acls: remove },
        ]
    }

    /// A vendor's account that is missing.
    pub fn account(user: &str, description: Option<&str>) -> Self {
        let step = Step::OpenAccount { user: user.into(), description: description.map(String::from) };
        Self::Step { subject: format!("user {user}"), step }
    }
}

impl From<Step> for Bare {
    fn from(step: Step) -> Self {
        Self::Step { subject: step.subject(), step }
    }
}

/// The steps of some changes, in the executor's order. What can't be done is among them, and fails when it is run.
pub fn steps<'a>(broker: Broker, changes: impl IntoIterator<Item = &'a Bare>) -> Vec<Step> {
    let mut snapshot = Snapshot::bare(ClusterFacts::default(), Arc::new(broker));
    let mut draft = Draft { s: &mut snapshot, item: Item::default() };
    changes.into_iter().for_each(|bare| drop(change(&mut draft, bare)));
    let mut steps = draft.item.steps;
    steps.sort_by_key(Step::phase);
    steps
}

pub(crate) fn change(d: &mut Draft<'_>, bare: &Bare) -> Result<()> {
    match bare {
        Bare::Topic { name, partitions, replication_factor, configs, guards_writes } => {
            let now = d.s.broker.topics.get(name).map(|seen| &seen.spec);
            let default = (DEFAULT_PARTITIONS, d.s.facts.default_replication());
            let kept = now.map_or(default, |spec| (spec.partitions, spec.replication_factor));
            let (partitions, replication_factor) = (partitions.unwrap_or(kept.0), replication_factor.unwrap_or(kept.1));
            let mut spec = TopicSpec { partitions, replication_factor, configs: configs.clone() };
            let checked = |spec: &TopicSpec| if *guards_writes { super::topic::check_in_sync(spec) } else { Ok(()) };
            if let Some(now) = now {
                if let Some(kept) = now.configs.get(MIN_ISR).filter(|_| *guards_writes) {
                    spec.configs.entry(MIN_ISR.into()).or_insert_with(|| kept.clone());
                }
                let mut delta = difference(now, &spec);
                if let Some((key, _)) =
                    d.s.facts.platform.hidden_override(&now.configs, &spec.configs, &d.s.facts.defaults)
                {
                    delta.configs.remove(&key);
                }
                edit(d, name, &delta, false)?;
                return if delta.touches_replicas() { checked(&spec) } else { Ok(()) };
            }
            if *guards_writes && spec.guard_writes(&d.s.facts) {
                d.item.guarded.push(name.clone());
            }
            on_topic(d, name, Sign::Add, Turn::adding(Turn::topic(name)));
            d.step(Step::CreateTopic { topic: name.clone(), spec: spec.clone() });
            checked(&spec)?;
        }
        Bare::Edit { name, delta, resend } => return edit(d, name, delta, *resend),
        Bare::DeleteTopic { name } => {
            on_topic(d, name, Sign::Remove, Turn::last());
            d.step(Step::DeleteTopic { topic: name.clone() });
            let own = d.s.broker.subjects_of(name).into_iter().flatten().filter(|s| subject::goes_with_topic(s, None));
            let own = subject::unless_referred_to(d, own.collect());
            d.steps(own.into_iter().map(|subject| Step::DeleteSubject { topic: name.clone(), subject }));
        }
        Bare::Allow { subject, user, acls } => {
            d.label(Sign::Add, subject.clone(), String::new());
            let awaits = acls.iter().filter_map(|acl| acl.rule.topic()).map(Turn::topic).collect();
            d.item.turn = Turn { adds: Some(Turn::user(user)), awaits };
            if d.s.facts.platform.is_iam(user) {
                let advice = super::grant::iam_advice(&d.s.facts, acls.iter().map(|acl| &acl.rule));
                d.item.differences.push(format!("No ACL is written for the {subject}. {advice}"));
                return Ok(());
            }
            let missing: Vec<Acl> = acls.iter().filter(|acl| !d.s.acls().contains(acl)).cloned().collect();
            d.add_acls(missing.clone());
            if !missing.is_empty() && d.s.facts.authorizer == Some(false) {
                return Err(Error::new(Kind::Invalid, "This cluster has no authorizer, so it takes no ACLs."));
            }
        }
        Bare::Revoke { subject, user, acls } => {
            d.label(Sign::Remove, subject.clone(), String::new());
            d.item.turn = Turn::after(Turn::user(user));
            d.remove_acls(acls.iter().cloned());
        }
        Bare::Quota { user, quota } => {
            d.label(Sign::Change, format!("user {user}"), String::new());
            let from = d.s.broker.quotas.as_ref().and_then(|all| all.get(user)).copied().unwrap_or_default();
            let quota = &quota.over(&from);
            d.item.lines.extend(quota_lines("", &from, quota));
            d.item.steps.extend((from != *quota).then(|| Step::SetQuota { user: user.clone(), from, to: *quota }));
        }
        Bare::Subject { topic, subject, wanted } => {
            subject::label(d, topic, subject, wanted);
            let steps = subject::steps(d, topic, subject, wanted, false)?;
            d.steps(steps.clone());
            return subject::heed_doubt(&steps);
        }
        Bare::Step { subject, step } => {
            d.label(if step.removes() { Sign::Remove } else { Sign::Add }, subject.clone(), String::new());
            d.item.turn = if step.removes() { Turn::last() } else { Turn::adding(subject.clone()) };
            d.step(step.clone());
        }
    }
    Ok(())
}

fn on_topic(d: &mut Draft<'_>, name: &str, sign: Sign, turn: Turn) {
    d.label(sign, format!("topic {name}"), String::new());
    d.watch(name);
    d.item.turn = turn;
}

fn edit(d: &mut Draft<'_>, name: &str, delta: &Delta, resend: bool) -> Result<()> {
    on_topic(d, name, Sign::Change, Turn::adding(Turn::edit(name)));
    let (now, brokers) = (d.s.broker.topics.get(name).cloned().unwrap_or_default().spec, d.s.facts.broker_count);
    d.steps(align(name, &now, delta, resend));
    let why = if delta.partitions.is_some_and(|n| n < now.partitions) {
        format!("Kafka can't remove partitions. Declare {}.", now.partitions)
    } else if delta.replication_factor.is_some_and(|n| n != now.replication_factor && brokers > 0 && n > brokers) {
        format!("The cluster has only {} up.", count(brokers, "broker"))
    } else {
        return Ok(());
    };
    Err(Error::new(Kind::Invalid, why))
}
