//! Turns a declaration into the engine's intents for a cluster with no portal. It does no I/O.

use std::collections::BTreeMap;

use engine::{Bare, Step};
use model::acl::{Acl, Resource};
use model::configs::MIN_ISR;
use model::count;
use model::declaration::{Declaration, DeclaredGrant, DeclaredTopic, Only};
use model::replicas::Move;
use model::topic::{Delta, TopicSpec};

use super::prune::{self, Guards};
use super::{Live, Run};

/// Every ACL that a grant stands for.
pub fn acls_of(declared: &DeclaredGrant) -> Vec<Acl> {
    let principal = format!("User:{}", declared.user);
    declared.grant.clone().with_default_group(&declared.user).rules().iter().map(|rule| rule.of(&principal)).collect()
}

pub fn is_left_alone(declaration: &Declaration, acl: &Acl) -> bool {
    acl.rule.resource == Resource::Topic && declaration.leaves_alone(&acl.rule.name)
}

/// Topics come first and go last, and a user's new ACLs come before its old ones go.
pub fn of_run(run: &Run, live: &Live, warnings: &mut Vec<String>) -> Vec<Bare> {
    let (declared, guards, mut all) = (&run.declaration, Guards::new(run, live), Vec::new());
    if run.includes(Only::Topics) {
        let topics = declared.topics.iter().filter(|(name, _)| !declared.leaves_alone(name));
        all.extend(topics.flat_map(|(name, wanted)| topic(name, wanted, live)));
        let tidy =
            |planned: Move| Bare::Step { subject: format!("topic {}", planned.topic), step: Step::EndMove { planned } };
        all.extend(live.throttles.iter().cloned().map(tidy));
    }
    if run.includes(Only::Acls) {
        let lacks_account = |name: &String| live.accounts.as_ref().is_some_and(|existing| !existing.contains(name));
        let missing = declared.users.iter().filter(|(name, user)| !user.managed_elsewhere && lacks_account(name));
        all.extend(missing.map(|(name, _)| Bare::account(name, None)));
        all.extend(
            declared
                .users
                .iter()
                .filter_map(|(name, user)| Some(Bare::Quota { user: name.clone(), quota: user.quota? })),
        );

        let mut by_user = grants(declared);
        for (user, acls) in guards.undeclared_acls(warnings) {
            if run.prune {
                let revoke = Bare::Revoke { subject: format!("undeclared ACLs of {user}"), user: user.clone(), acls };
                by_user.entry(user).or_default().push(revoke);
            } else {
                let held = count(acls.len(), "undeclared ACL");
                warnings.push(format!("The user {user} has {held}, which --prune would remove."));
            }
        }
        all.extend(by_user.into_values().flatten());
    }
    if run.includes(Only::Topics) {
        let mut doomed = guards.undeclared_topics(warnings);
        live.broker.order_for_deletion(&mut doomed);
        if !run.prune {
            warnings.extend(
                doomed.iter().map(|name| format!("The topic {name} is not declared. --prune would delete it.")),
            );
        }
        all.extend(subjects(run, live, warnings));
        let found = doomed.into_iter().filter(|name| run.prune && live.broker.topics.contains_key(*name));
        all.extend(found.map(|name| Bare::DeleteTopic { name: name.clone() }));
    }
    all
}

/// Deletes the declared topics themselves.
pub fn of_deletion(run: &Run, live: &Live, warnings: &mut Vec<String>) -> Vec<Bare> {
    let mut all = Vec::new();
    for name in live.broker.topics.keys() {
        match prune::belongs_to_a_system(name) {
            Some(why) => warnings.push(format!("The topic {name} is kept, because {why}.")),
            None if run.declaration.leaves_alone(name) => {}
            None => all.push(Bare::DeleteTopic { name: name.clone() }),
        }
    }
    all
}

/// What can't be done is a change of its own, so that the topic's others go ahead.
fn topic(name: &str, declared: &DeclaredTopic, live: &Live) -> Vec<Bare> {
    let now = live.broker.topics.get(name).map(|seen| &seen.spec);
    let (mut partitions, mut replication_factor) = match now {
        Some(_) => (declared.partitions, declared.replication_factor),
        None => declared.first_counts(&live.facts),
    };
    // Most topics are as declared, and an intent for each would copy all their settings.
    let is_as_declared = |now: &TopicSpec| {
        let is_count = |wanted: Option<i32>, actual| wanted.is_none_or(|n| n == actual);
        is_count(partitions, now.partitions)
            && is_count(replication_factor, now.replication_factor)
            && now
                .configs
                .iter()
                .filter(|(key, _)| {
                    *key != MIN_ISR || declared.default_in_sync || declared.configs.contains_key(MIN_ISR)
                })
                .eq(&declared.configs)
    };
    if now.is_some_and(is_as_declared) {
        return Vec::new();
    }
    let fewer = partitions.take_if(|n| now.is_some_and(|now| *n < now.partitions));
    let too_many = replication_factor.take_if(|n| now.is_some() && *n > live.facts.broker_count);
    let apart =
        [Delta { partitions: fewer, ..Delta::default() }, Delta { replication_factor: too_many, ..Delta::default() }];
    let apart = apart.into_iter().filter(|delta| !delta.is_empty());
    let whole = Bare::Topic {
        name: name.into(),
        partitions,
        replication_factor,
        configs: declared.configs.clone(),
        guards_writes: !declared.default_in_sync,
    };
    [whole].into_iter().chain(apart.map(|delta| Bare::Edit { name: name.into(), delta, resend: false })).collect()
}

/// By user.
fn grants(declaration: &Declaration) -> BTreeMap<String, Vec<Bare>> {
    let mut by_user = BTreeMap::<_, Vec<_>>::new();
    for declared @ DeclaredGrant { user, grant } in &declaration.grants {
        if !grant.topic().is_some_and(|topic| declaration.leaves_alone(topic)) {
            let acls = acls_of(declared).into_iter().filter(|acl| !is_left_alone(declaration, acl)).collect();
            let subject = format!("grant {user}: {}", grant.summary());
            by_user.entry(user.clone()).or_default().push(Bare::Allow { subject, user: user.clone(), acls });
        }
    }
    by_user
}

fn subjects(run: &Run, live: &Live, warnings: &mut Vec<String>) -> Vec<Bare> {
    let (mut declared, mut all) = (run.declaration.subjects(), Vec::new());
    live.broker.order_subjects(&mut declared);
    for (topic, subject, wanted) in declared {
        if run.prune || !wanted.delete {
            all.push(Bare::Subject { topic: topic.into(), subject: subject.into(), wanted: wanted.clone() });
        } else if matches!(live.broker.schemas.get(subject), Some(Ok(facts)) if facts.versions > 0) {
            warnings.push(format!("The subject {subject} is marked for deletion. --prune would delete it."));
        }
    }
    all
}
