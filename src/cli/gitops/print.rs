//! Prints a kafka-gitops plan, with the marks and count lines that scripts look for.

use formats::gitops::plan_file::{Action, PlanFile, TopicPlan};

use crate::cli::code::say;

fn mark(action: Action) -> char {
    match action {
        Action::Add => '+',
        Action::Remove => '-',
        Action::Update | Action::NoChange => '~',
    }
}

fn counts(label: &str, actions: &[Action]) -> String {
    let [create, update, delete] = [Action::Add, Action::Update, Action::Remove]
        .map(|wanted| actions.iter().filter(|action| **action == wanted).count());
    format!("{label}: {create} to create, {update} to update, {delete} to delete.")
}

fn settings(topic: &TopicPlan) {
    let setting = |action, key: &str, from: Option<String>, to: Option<String>| match (from, to) {
        (Some(from), Some(to)) => say(format!("    {} {key}: {from} → {to}", mark(action))),
        (from, to) => say(format!("    {} {key}: {}", mark(action), from.or(to).unwrap_or_default())),
    };
    if let Some(d) = &topic.topic_details_plan {
        let numbers = [
            ("partitions", d.partitions_action, d.previous_partitions, d.partitions),
            ("replication", d.replication_action, d.previous_replication, d.replication),
        ];
        for (key, action, from, to) in numbers.into_iter().filter(|(_, action, ..)| *action != Action::NoChange) {
            setting(action, key, from.map(|n| n.to_string()), to.map(|n| n.to_string()));
        }
    }
    for config in &topic.topic_config_plans {
        setting(config.action, &config.key, config.previous_value.clone(), config.value.clone());
    }
}

/// Takes a plan of changes only.
pub fn plan(plan: &PlanFile) {
    let topics: Vec<Action> = plan.topic_plans.iter().map(|topic| topic.action).collect();
    let acls: Vec<Action> = plan.acl_plans.iter().map(|acl| acl.action).collect();
    for (name, _) in &plan.accounts {
        [&format!("+ [ACCOUNT] {name}"), ""].into_iter().for_each(say);
    }
    for line in ["The plan, in which + creates, ~ updates and - deletes:", "", &counts("Topics", &topics), ""] {
        say(line);
    }
    for topic in &plan.topic_plans {
        say(format!("{} [TOPIC] {}", mark(topic.action), topic.name));
        settings(topic);
        say("");
    }
    [&counts("ACLs", &acls), ""].into_iter().for_each(say);
    for entry in &plan.acl_plans {
        [&format!("{} [ACL] {}", mark(entry.action), entry.name), &format!("    {}", entry.acl()), ""]
            .into_iter()
            .for_each(say);
    }
    say(counts("Plan", &[topics, acls].concat()));
}
