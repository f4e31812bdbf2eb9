//! Lists groups of every type. librdkafka knows only consumer groups, so krafka asks about the others.

use std::collections::BTreeMap;

use engine::GroupFacts;
use krafka::admin::ConsumerGroupListing;
use model::activity::GroupState;
use model::lag::Member;

use super::error::COORDINATOR_LOADING;
use super::{Group, Kafka, KafkaError, Offset, Result, until_visible};

pub(super) const SHARE: &str = "share";
pub(super) const STREAMS: &str = "streams";

fn listed(listing: ConsumerGroupListing) -> Group {
    let state = match listing.state.unwrap_or_default().to_lowercase().as_str() {
        "stable" => GroupState::Stable,
        "empty" | "dead" => GroupState::Empty,
        "" | "unknown" => GroupState::Unknown,
        _ => GroupState::Rebalancing,
    };
    Group {
        name: listing.group_id,
        protocol: Some(listing.protocol_type),
        state,
        members: Vec::new(),
        assigned: [].into(),
    }
}

/// A group that can't be read just now must not pass for one that reads nothing.
pub(super) fn unless_closed<T: Default>(answer: Result<T>) -> Result<T> {
    answer.or_else(|error: KafkaError| if error.is_transient() { Err(error) } else { Ok(T::default()) })
}

impl Kafka {
    /// Names and states. A coordinator that has just taken over lists none until it has loaded them.
    pub async fn groups(&self) -> Result<Vec<Group>> {
        let is_settled =
            |listed: &Result<Vec<Group>>| !listed.as_ref().is_err_and(|error| error.code == COORDINATOR_LOADING);
        until_visible(|| async { Ok(self.list_groups().await) }, is_settled).await?
    }

    async fn list_groups(&self) -> Result<Vec<Group>> {
        let every_type = self.extra(|admin| async move {
            admin.list_consumer_groups(Default::default()).await?.into_values().collect::<krafka::Result<Vec<_>>>()
        });
        let (consumers, others) = tokio::join!(self.call(|admin| admin.list_groups()), every_type);
        // Brokers that are too old for krafka have neither share groups nor Streams groups.
        let others = if self.shared.extra.initialized() { unless_closed(others)? } else { Vec::new() };
        let others = others.into_iter().flatten().filter(|one| !["", "consumer"].contains(&one.protocol_type.as_str()));
        let all = others.map(listed).chain(consumers?).map(|group| (group.name.clone(), group));
        Ok(BTreeMap::from_iter(all).into_values().collect())
    }

    /// `None` if there is no such group.
    pub async fn group_facts(&self, name: &str) -> Result<Option<GroupFacts>> {
        let Some(group) = self.groups().await?.into_iter().find(|group| group.name == name) else { return Ok(None) };
        let (is_live, is_share_group) = (group.state != GroupState::Empty, group.protocol.as_deref() == Some(SHARE));
        let commits = if is_share_group { self.share_group(group).await?.1 } else { self.committed(name).await? };
        let commits = commits.into_iter().map(|one| ((one.topic, one.partition), one.offset)).collect();
        Ok(Some(GroupFacts { is_live, is_share_group, commits }))
    }

    pub(super) async fn delete_group(&self, name: &str) -> Result<()> {
        let name = name.to_string();
        self.call(move |admin| admin.delete_group(&name)).await
    }

    /// Where a share group starts in each partition. Kafka's count of its members is out of krafka's reach.
    pub(super) async fn share_group(&self, mut group: Group) -> Result<(Group, Vec<Offset>)> {
        let name = group.name.clone();
        let read =
            self.extra(|admin| async move { admin.describe_share_group_offsets(name, Default::default()).await });
        let mut starts = Vec::new();
        for (at, start) in unless_closed(read.await)? {
            group.assigned.insert(at.topic.clone());
            let offset = start.ok().map(|start| start.start_offset).filter(|offset| *offset >= 0);
            starts.extend(offset.map(|offset| Offset {
                topic: at.topic,
                partition: at.partition,
                offset,
                timestamp: -1,
            }));
        }
        Ok((group, starts))
    }

    /// These Streams groups with their members and the topics that they read, where that can be had.
    pub(super) async fn streams_groups(&self, mut groups: Vec<Group>) -> Vec<Group> {
        let names = Vec::from_iter(groups.iter().map(|group| group.name.clone()));
        if names.is_empty() {
            return groups;
        }
        let read = self.extra(|admin| async move { admin.describe_streams_groups(names, Default::default()).await });
        let mut found = read.await.unwrap_or_default();
        for group in &mut groups {
            let Some(Ok(described)) = found.remove(&group.name) else { continue };
            let member = |one: krafka::admin::StreamsGroupMember| Member {
                id: one.member_id,
                client_id: one.client_id,
                host: one.client_host,
                partitions: BTreeMap::new(),
            };
            group.members = described.members.into_iter().map(member).collect();
            for part in described.topology.and_then(|topology| topology.subtopologies).into_iter().flatten() {
                group.assigned.extend(part.repartition_source_topics.into_iter().map(|topic| topic.name));
                group.assigned.extend(part.source_topics);
            }
        }
        groups
    }
}
