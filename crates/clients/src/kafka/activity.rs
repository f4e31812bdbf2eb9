//! Reads how much topics hold, and how far their consumer groups have come.

use std::collections::BTreeMap;

use model::activity::{Activity, GroupActivity, GroupState};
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
}

fn by_partition(answers: Vec<Result<Offset>>) -> Offsets {
    answers.into_iter().flatten().map(|offset| ((offset.topic.clone(), offset.partition), offset)).collect()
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

    /// Every group that reads topics, with its members and commits.
    async fn consumers(&self) -> Result<Vec<(Group, Vec<Offset>)>> {
        let listed = self.groups().await?;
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

    /// What the logs hold, for the topics whose partitions all answer. `None` in an outage.
    async fn logs<'a>(&self, topics: &[(&'a String, &i32)]) -> Option<Vec<(&'a str, Activity, Spans)>> {
        let partitions = self.answering(topics).await.ok()?;
        let ends = self.offsets(&partitions, OffsetQuery::Latest).await;
        let written: Vec<_> = ends.iter().filter(|(_, end)| end.offset > 0).map(|(at, _)| at.clone()).collect();
        let starts = self.offsets(&written, OffsetQuery::Earliest).await;
        let newest = self.offsets(&written, OffsetQuery::Newest).await;
        let measure = |(name, count): &(&'a String, &i32)| {
            let (mut activity, mut spans) = (Activity::default(), Spans::new());
            for at in (0..**count).map(|p| ((*name).clone(), p)) {
                let end = ends.get(&at)?.offset;
                let start = if end > 0 { starts.get(&at)?.offset } else { 0 };
                activity.messages += (end - start).max(0);
                activity.written += end;
                let stamp = newest
                    .get(&at)
                    .filter(|o| o.timestamp > 0)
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
        // Commits are read before the log's end, so that lag is never negative.
        let consumers = self.consumers().await?;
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
            let mut lags: BTreeMap<String, Option<i64>> =
                group.assigned.iter().map(|topic| (topic.clone(), None)).collect();
            for commit in commits {
                let span = spans.get(commit.topic.as_str()).and_then(|each| each.get(commit.partition as usize));
                let Some(span) = span else { continue };
                let behind = span.end - commit.offset.max(span.start);
                *lags.entry(commit.topic.clone()).or_default().get_or_insert(0) += behind.max(0);
                *scan.consumed.entry(commit.topic).or_default().entry(group.name.clone()).or_default() += commit.offset;
            }
            for (topic, lag) in lags {
                if let Some(activity) = scan.topics.get_mut(&topic) {
                    activity.groups.push(GroupActivity {
                        name: group.name.clone(),
                        state: group.state,
                        members: group.members,
                        lag,
                    });
                }
            }
        }
        scan.topics.values_mut().for_each(|activity| activity.groups.sort_by(|a, b| a.name.cmp(&b.name)));
        Ok(scan)
    }
}
