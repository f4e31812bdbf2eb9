//! When each way into a topic was last seen in use. Kafka names a reader's group, and its ACLs say whose that is.

use std::collections::{BTreeMap, BTreeSet};

use model::acl::{Operation, Resource};
use model::history::{Period, Span};
use model::names::EVERYONE;
use model::typed::ClusterName;
use store::uses::{self, Use};
use store::{Db, history};

use super::TopicAccess;
use crate::portal::Result;

/// For topics of one cluster.
pub async fn add(db: &mut Db, topics: &mut [TopicAccess], period: Period) -> Result<()> {
    let Some(cluster) = topics.first().map(|first| ClusterName::from(first.cluster.as_str())) else { return Ok(()) };
    let names = BTreeSet::from_iter(topics.iter().map(|topic| topic.topic.as_str()));
    let seen = uses::last(db, &cluster, &Vec::from_iter(names), period.to).await?;
    attribute(db, &cluster, topics, period, &seen).await
}

/// Adds uses to those that the topics have.
pub async fn attribute(
    db: &mut Db,
    cluster: &ClusterName,
    topics: &mut [TopicAccess],
    period: Period,
    seen: &[Use],
) -> Result<()> {
    let groups =
        Vec::from_iter(BTreeSet::from_iter(seen.iter().map(|one| one.reader.as_str()).filter(|name| !name.is_empty())));
    let spans = if groups.is_empty() {
        Vec::new()
    } else {
        history::spans(db, cluster, Resource::Group, &groups, period).await?
    };
    let (mut rights, mut by_topic) = (BTreeMap::<&str, Vec<&Span>>::new(), BTreeMap::<&str, Vec<&Use>>::new());
    for span in spans.iter().filter(|span| span.acl.rule.gives_use() && span.acl.rule.operation != Operation::Write) {
        rights.entry(&span.acl.principal).or_default().push(span);
    }
    seen.iter().for_each(|one| by_topic.entry(&one.topic).or_default().push(one));
    let may_use = |principal: &str, group: &str| {
        principal == EVERYONE
            || [principal, EVERYONE]
                .iter()
                .filter_map(|who| rights.get(who))
                .flatten()
                .any(|span| span.acl.rule.covers(Resource::Group, group))
    };
    for topic in topics {
        for Use { reader, at, .. } in by_topic.get(topic.topic.as_str()).into_iter().flatten() {
            if reader.is_empty() {
                topic.last_written_at = topic.last_written_at.max(Some(*at));
                continue;
            }
            for access in topic.consumers.iter_mut().filter(|access| may_use(&access.principal, reader)) {
                access.last_used_at = access.last_used_at.max(Some(*at));
                access.groups.extend((!access.groups.contains(reader)).then(|| reader.clone()));
            }
        }
    }
    Ok(())
}
