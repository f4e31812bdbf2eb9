//! Reads how much topics hold, and how far their consumer groups have come.

use std::collections::{BTreeMap, BTreeSet};

use model::activity::{Activity, GroupActivity, GroupState};
use model::lag::{Place, Sighting};
use time::OffsetDateTime;

use super::groups::{SHARE, STREAMS, unless_closed};
use super::{BATCH, Group, Kafka, Offset, OffsetQuery, Result, batches};

/// Offsets by topic and partition.
pub type Offsets = BTreeMap<(String, i32), Offset>;

/// The offsets that each of a topic's partitions holds.
type Spans = Vec<std::ops::Range<i64>>;

#[derive(Debug, Default)]
pub struct ActivityScan {
    /// Only topics for which every partition answered.
    pub topics: BTreeMap<String, Activity>,
    /// For each topic, the sum of each group's committed offsets.
    pub consumed: BTreeMap<String, BTreeMap<String, i64>>,
    /// Every group, with its places in those topics.
    pub groups: Vec<Sighting>,
}

fn by_partition(answers: Vec<Result<Offset>>) -> Offsets {
    answers.into_iter().flatten().map(|offset| ((offset.topic.clone(), offset.partition), offset)).collect()
}

fn topics_of<'a>(group: &'a Group, commits: &'a [Offset]) -> BTreeSet<&'a String> {
    group.assigned.iter().chain(commits.iter().map(|commit| &commit.topic)).collect()
}

impl Kafka {
    /// The offsets of those partitions that answer.
    pub async fn offsets(&self, partitions: &[(String, i32)], query: OffsetQuery) -> Offsets {
        by_partition(self.batched(batches(partitions), move |admin, batch| admin.list_offsets(batch, query)).await)
    }

    pub async fn committed(&self, group: &str) -> Result<Vec<Offset>> {
        let groups = [group.to_string()];
        self.call(move |admin| admin.committed_offsets(&groups)?.remove(0)).await
    }

    pub async fn commit(&self, group: &str, offsets: Vec<Offset>) -> Result<()> {
        let group = group.to_string();
        self.call(move |admin| admin.commit_offsets(&group, &offsets)).await
    }

    /// These groups with their members and commits.
    async fn consumers(&self, listed: Vec<Group>) -> Result<Vec<(Group, Vec<Offset>)>> {
        let of =
            |protocol: Option<&'static str>| listed.iter().filter(move |group| group.protocol.as_deref() == protocol);
        let is_live = |group: &&Group| group.state != GroupState::Empty;
        let names = Vec::from_iter(of(None).filter(is_live).map(|group| group.name.clone()));
        let described = self.batched(batches(&names), |admin, batch| admin.describe_groups(batch)).await;
        let streams = self.streams_groups(of(Some(STREAMS)).filter(is_live).cloned().collect()).await;
        let mut live: BTreeMap<String, Group> =
            described.into_iter().flatten().chain(streams).map(|group| (group.name.clone(), group)).collect();

        let committing = || of(None).chain(of(Some(STREAMS)));
        let names = Vec::from_iter(committing().map(|group| group.name.clone()));
        let commits =
            self.batched(names.chunks(BATCH / 5).collect(), |admin, batch| admin.committed_offsets(batch)).await;
        let mut all = Vec::new();
        for (group, commits) in committing().zip(commits) {
            all.push((live.remove(&group.name).unwrap_or_else(|| group.clone()), unless_closed(commits)?));
        }
        for group in of(Some(SHARE)) {
            all.push(self.share_group(group.clone()).await?);
        }
        let others = listed
            .iter()
            .filter(|group| group.protocol.as_deref().is_some_and(|kind| ![SHARE, STREAMS].contains(&kind)));
        all.extend(others.map(|group| (group.clone(), Vec::new())));
        Ok(all)
    }

    /// The partitions of those topics that can answer. One with no leader would hold up all that are asked with it.
    async fn answering(&self, topics: &[(&String, &i32)]) -> Result<Vec<(String, i32)>> {
        let names = Vec::from_iter(topics.iter().map(|(name, _)| (*name).clone()));
        let described = self.call(move |admin| admin.describe_topics(&names)).await?;
        let readable = described.into_iter().filter_map(|(name, topic)| Some((name, topic.ok()?.partitions)));
        let led = readable.filter(|(_, partitions)| partitions.iter().all(|partition| partition.leader.is_some()));
        Ok(led.flat_map(|(name, all)| all.into_iter().map(move |partition| (name.clone(), partition.id))).collect())
    }

    /// Asked for the newest message, a broker before 3.0 gives the oldest. These are the topics where that shows.
    async fn topics_with_later(&self, newest: &Offsets, ends: &Offsets) -> BTreeSet<String> {
        let is_last = |at, one: &Offset| ends.get(at).is_some_and(|end| one.offset + 1 >= end.offset);
        let doubtful = newest.iter().filter(|(at, one)| one.timestamp > 0 && !is_last(*at, one));
        let doubtful = Vec::from_iter(doubtful.map(|(_, one)| one.clone()));
        let later = by_partition(self.batched(batches(&doubtful), |admin, batch| admin.later_offsets(batch)).await);
        // One that was written just now is beyond the end that was read.
        let was_there = |(at, one): &(&(String, i32), &Offset)| {
            ends.get(*at).is_some_and(|end| (0..end.offset).contains(&one.offset))
        };
        later.iter().filter(was_there).map(|(_, one)| one.topic.clone()).collect()
    }

    /// What the logs hold, for the topics whose partitions all answer. `None` in an outage.
    async fn logs<'a>(&self, topics: &[(&'a String, &i32)]) -> Option<Vec<(&'a str, Activity, Spans)>> {
        let partitions = self.answering(topics).await.ok()?;
        let ends = self.offsets(&partitions, OffsetQuery::Latest).await;
        let written: Vec<_> = ends.iter().filter(|(_, end)| end.offset > 0).map(|(at, _)| at.clone()).collect();
        let starts = self.offsets(&written, OffsetQuery::Earliest).await;
        let newest = self.offsets(&written, OffsetQuery::Newest).await;
        let untrue = self.topics_with_later(&newest, &ends).await;
        let measure = |(name, count): &(&'a String, &i32)| {
            let (mut activity, mut spans) = (Activity::default(), Spans::new());
            for at in (0..**count).map(|p| ((*name).clone(), p)) {
                let end = ends.get(&at)?.offset;
                let start = if end > 0 { starts.get(&at)?.offset } else { 0 };
                activity.messages += (end - start).max(0);
                activity.written += end;
                let stamp = newest
                    .get(&at)
                    .filter(|o| o.timestamp > 0 && !untrue.contains(*name))
                    .and_then(|o| OffsetDateTime::from_unix_timestamp(o.timestamp / 1000).ok());
                activity.last_write = activity.last_write.max(stamp);
                spans.push(start..end);
            }
            Some((name.as_str(), activity, spans))
        };
        Some(topics.iter().filter_map(measure).collect())
    }

    /// The activity of topics, each given with its number of partitions.
    pub async fn activity(&self, topics: &BTreeMap<String, i32>) -> Result<ActivityScan> {
        self.measure(self.consumers(self.groups().await?).await?, topics).await
    }

    /// One group as it is now, if it exists.
    pub async fn sighting(&self, name: &str) -> Result<Option<Sighting>> {
        let mut listed = self.groups().await?;
        listed.retain(|group| group.name == name);
        let consumers = self.consumers(listed).await?;
        let names = Vec::from_iter(consumers.iter().flat_map(|(group, commits)| topics_of(group, commits)).cloned());
        let live = self.topics(&names).await?.live;
        let counts = live.into_iter().map(|(name, topic)| (name, topic.partitions.len() as i32)).collect();
        Ok(self.measure(consumers, &counts).await?.groups.pop())
    }

    /// Commits are read before the log's end, so that lag is never negative.
    async fn measure(
        &self,
        consumers: Vec<(Group, Vec<Offset>)>,
        topics: &BTreeMap<String, i32>,
    ) -> Result<ActivityScan> {
        let (mut scan, mut spans) = (ActivityScan::default(), BTreeMap::new());
        for some in Vec::from_iter(topics).chunks(BATCH) {
            // In an outage, each further batch would only wait out its time limit.
            let Some(logs) = self.logs(some).await else { break };
            for (name, activity, each) in logs {
                scan.topics.insert(name.into(), activity);
                spans.insert(name, each);
            }
        }
        for (group, commits) in consumers {
            let committed = BTreeMap::from_iter(commits.iter().map(|one| ((&one.topic, one.partition), one.offset)));
            let (mut places, mut unanswered) = (Vec::new(), BTreeSet::new());
            for topic in topics_of(&group, &commits) {
                let (Some(spans), Some(activity)) = (spans.get(topic.as_str()), scan.topics.get_mut(topic)) else {
                    unanswered.extend(topics.contains_key(topic).then(|| topic.clone()));
                    continue;
                };
                let own = Vec::from_iter(spans.iter().zip(0..).map(|(span, partition)| Place {
                    topic: topic.clone(),
                    partition,
                    committed: committed.get(&(topic, partition)).copied(),
                    start: span.start,
                    end: span.end,
                }));
                if let Some(sum) = own.iter().filter_map(|place| place.committed).reduce(|a, b| a + b) {
                    scan.consumed.entry(topic.clone()).or_default().insert(group.name.clone(), sum);
                }
                let (name, lag) = (group.name.clone(), Some(own.iter().map(Place::behind).sum()));
                activity.groups.push(GroupActivity {
                    name,
                    state: group.state,
                    members: group.members.len(),
                    lag,
                    status: None,
                });
                places.extend(own);
            }
            let Group { name, protocol, state, members, assigned } = group;
            let kind = protocol.unwrap_or_else(|| "consumer".into());
            scan.groups.push(Sighting { name, kind, state, members, assigned, places, unanswered });
        }
        scan.topics.values_mut().for_each(|activity| activity.groups.sort_by(|a, b| a.name.cmp(&b.name)));
        Ok(scan)
    }
}
