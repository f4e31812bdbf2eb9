//! Says who uses the topics that a plan can hurt.

use std::collections::{BTreeMap, BTreeSet};

use engine::{Access, Item, Loss, Plan, Step};
use model::acl::{Acl, Operation, Resource};
use model::activity::Activity;
use model::units::{rough_duration, thousands};
use model::{count, names};
use time::OffsetDateTime;

use super::{Direct, Live};

/// A prefix can cover thousands of topics.
const MAX_TOPICS_PER_ITEM: usize = 20;

/// The topics whose messages or clients a step puts at risk.
fn at_risk(item: &Item, live: &Live) -> BTreeSet<String> {
    let mut topics = BTreeSet::new();
    for loss in &item.losses {
        match loss {
            Loss::Access(Access { on, operation: Operation::Read | Operation::Write, .. })
                if on.resource == Resource::Topic =>
            {
                let from = live.broker.topic_names.range(on.name.clone()..);
                topics.extend(
                    from.take_while(|name| name.starts_with(&on.name) && (on.is_prefix() || **name == on.name)),
                );
            }
            Loss::Messages { topic, .. } | Loss::Setting { topic, discards: true, .. } => drop(topics.insert(topic)),
            _ => {}
        }
    }
    topics.into_iter().cloned().collect()
}

impl Direct {
    /// For each of a plan's items.
    pub(super) async fn impacts(&self, plan: &Plan, live: &Live) -> Vec<Vec<String>> {
        let risks: Vec<BTreeSet<String>> = plan.items.iter().map(|item| at_risk(item, live)).collect();
        let topics: BTreeSet<&String> =
            risks.iter().flat_map(|topics| topics.iter().take(MAX_TOPICS_PER_ITEM)).collect();
        if topics.is_empty() {
            return Vec::new();
        }
        // A plan is still of use to a caller who may not see groups or ACLs.
        let activity = self.activity(&topics.into_iter().cloned().collect::<Vec<_>>()).await.unwrap_or_default();
        let acls = self.kafka.acls(None).await.unwrap_or_default();
        let impact = |(item, topics): (&Item, BTreeSet<String>)| {
            let mut lines = Vec::new();
            for topic in topics.iter().take(MAX_TOPICS_PER_ITEM) {
                if item.steps.iter().any(|step| matches!(step, Step::DeleteTopic { .. })) {
                    lines.extend(users(topic, &acls));
                } else if item.discards_data() {
                    lines.push("Kafka may discard messages that it keeps now.".into());
                }
                lines.extend(usage(topic, activity.get(topic)));
            }
            let more = topics.len().saturating_sub(MAX_TOPICS_PER_ITEM);
            lines.extend((more > 0).then(|| format!("It also covers {}.", count(more, "more topic"))));
            lines
        };
        plan.items.iter().zip(risks).map(impact).collect()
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
