//! Says who uses the topics that a plan can hurt.

use std::collections::{BTreeMap, BTreeSet};

use engine::Step;
use model::acl::{Acl, Permission, Resource, Rule};
use model::activity::Activity;
use model::units::{rough_duration, thousands};
use model::{count, names};
use time::OffsetDateTime;

use super::{Direct, Live, Plan};

/// A prefix can cover thousands of topics.
const MAX_TOPICS_PER_ITEM: usize = 20;

/// The topics whose messages or clients a step puts at risk.
fn at_risk<'a>(step: &'a Step, live: &'a Live) -> Vec<&'a String> {
    let covered = |rule: &Rule| live.names.iter().filter(|name| rule.covers(Resource::Topic, name)).collect();
    match step {
        Step::DeleteTopic { topic } => vec![topic],
        Step::AlterConfigs { topic, .. } if step.discards_data(&live.facts.defaults) => vec![topic],
        Step::RemoveAcl { acl } if acl.rule.gives_use() => covered(&acl.rule),
        Step::AddAcl { acl } if acl.rule.permission == Permission::Deny => covered(&acl.rule),
        _ => Vec::new(),
    }
}

impl Direct {
    pub(super) async fn add_impact(&self, plan: &mut Plan, live: &Live) {
        let of_steps = |steps: &[Step]| steps.iter().flat_map(|step| at_risk(step, live)).cloned().collect();
        let risks: Vec<BTreeSet<String>> = plan.tasks.iter().map(|task| of_steps(&task.steps)).collect();
        let topics: BTreeSet<&String> =
            risks.iter().flat_map(|topics| topics.iter().take(MAX_TOPICS_PER_ITEM)).collect();
        if topics.is_empty() {
            return;
        }
        // A plan is still of use to a caller who may not see groups or ACLs.
        let activity = self.activity(&topics.into_iter().cloned().collect::<Vec<_>>()).await.unwrap_or_default();
        let acls = self.kafka.acls(None).await.unwrap_or_default();
        for (task, topics) in plan.tasks.iter_mut().zip(risks) {
            let impact = &mut task.item.impact;
            for topic in topics.iter().take(MAX_TOPICS_PER_ITEM) {
                match task.steps.first() {
                    Some(Step::DeleteTopic { .. }) => impact.extend(users(topic, &acls)),
                    Some(Step::AlterConfigs { .. }) => {
                        impact.push("Kafka may discard messages that it keeps now.".into())
                    }
                    _ => {}
                }
                impact.extend(usage(topic, activity.get(topic)));
            }
            if topics.len() > MAX_TOPICS_PER_ITEM {
                impact.push(format!("It also covers {}.", count(topics.len() - MAX_TOPICS_PER_ITEM, "more topic")));
            }
        }
    }

    async fn activity(&self, names: &[String]) -> clients::kafka::Result<BTreeMap<String, Activity>> {
        let topics = self.kafka.topics(names).await?.live.into_iter();
        let sizes = topics.map(|(name, topic)| (name, topic.partitions.len() as i32)).collect();
        Ok(self.kafka.activity(&sizes).await?.topics)
    }
}

fn users(topic: &str, acls: &BTreeSet<Acl>) -> Option<String> {
    let using = acls.iter().filter(|acl| acl.rule.gives_use() && acl.rule.covers(Resource::Topic, topic));
    let users = Vec::from_iter(using.map(|acl| names::user_name(&acl.principal)).collect::<BTreeSet<_>>());
    (!users.is_empty()).then(|| format!("These users may read or write it: {}.", users.join(", ")))
}

fn usage(topic: &str, activity: Option<&Activity>) -> Vec<String> {
    let Some(activity) = activity else { return vec![format!("The use of {topic} can't be read.")] };
    let age = |at: OffsetDateTime| rough_duration((OffsetDateTime::now_utc() - at).whole_seconds().max(0) * 1000);
    let last_write = activity.last_write.map(|at| format!(", the last written {} ago", age(at))).unwrap_or_default();
    let mut lines = vec![format!("{topic} holds {}{last_write}.", count(thousands(activity.messages), "message"))];
    for group in &activity.groups {
        lines.push(match group.is_live() {
            true => format!("The group {} reads it now, with {}.", group.name, count(group.members, "member")),
            false => format!("The group {} has read it, and is not running.", group.name),
        });
    }
    lines
}
