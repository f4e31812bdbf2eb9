//! Sends a message, and copies messages from one topic to others so that a second try adds no twins.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use model::dead_letter::{self, COPY};
use model::message::{Body, Position, Span};
use model::recovery::Pick;
use uuid::Uuid;

use super::ffi::{self, Outgoing};
use super::{Kafka, KafkaError, OffsetQuery, Reader, Result, Window, blocking};

/// The most that is held in memory between reading and writing.
const HELD_BYTES: usize = 16 << 20;

fn silent(topic: &str, partition: i32) -> KafkaError {
    KafkaError::unanswered(format!("Partition {partition} of {topic} doesn't answer."))
}

impl Kafka {
    /// The topic's id, with all its partitions or one. It fails if one of those has no leader.
    async fn led_partitions(&self, topic: &str, only: Option<i32>) -> Result<(Option<String>, Vec<(String, i32)>)> {
        let names = [topic.to_string()];
        let described = self.call(move |admin| admin.describe_topics(&names)).await?.pop();
        let live = described.ok_or_else(|| KafkaError::unanswered("No answer came."))?.1?;
        let chosen = live.partitions.iter().filter(|one| only.is_none_or(|only| only == one.id));
        let led =
            chosen.map(|one| one.leader.map(|_| (topic.to_string(), one.id)).ok_or_else(|| silent(topic, one.id)));
        Ok((live.id.clone(), led.collect::<Result<_>>()?))
    }

    /// What can be read of each partition of a topic, or of one. It ends before any open transaction.
    pub async fn spans(&self, topic: &str, only: Option<i32>) -> Result<(Option<String>, Vec<Span>)> {
        let (id, partitions) = self.led_partitions(topic, only).await?;
        let (starts, ends) = tokio::join!(
            self.offsets(&partitions, OffsetQuery::Earliest),
            self.offsets(&partitions, OffsetQuery::Stable)
        );
        let span = |at: &(String, i32)| {
            let (start, end) = starts.get(at).zip(ends.get(at)).ok_or_else(|| silent(topic, at.1))?;
            Ok(Span { partition: at.1, from: start.offset.min(end.offset), until: end.offset })
        };
        Ok((id, partitions.iter().map(span).collect::<Result<_>>()?))
    }

    /// Where these topics end now, open transactions included.
    pub async fn ends(&self, topics: BTreeSet<&str>) -> Result<Vec<(String, Position)>> {
        let mut all = Vec::new();
        for topic in topics {
            let partitions = self.led_partitions(topic, None).await?.1;
            let ends = self.offsets(&partitions, OffsetQuery::Latest).await;
            if ends.len() < partitions.len() {
                return Err(KafkaError::unanswered(format!("Some partitions of {topic} don't answer.")));
            }
            all.extend(
                ends.into_values().map(|end| (end.topic, Position { partition: end.partition, offset: end.offset })),
            );
        }
        Ok(all)
    }

    pub(super) async fn send(&self, topic: &str, partition: Option<i32>, body: &Body) -> Result<Vec<Position>> {
        let (reach, timeout, message) =
            (self.reach()?, self.timeout, Outgoing { topic: topic.into(), partition, body: body.clone() });
        blocking(move || ffi::write(&reach, &[message], timeout)).await
    }

    /// Key, value and headers stay as they are. Further headers say where each came from.
    pub(super) async fn copy(
        &self,
        topic: &str,
        picks: &[Pick],
        parked_for: Option<&str>,
        id: Uuid,
        since: &[(String, Position)],
    ) -> Result<()> {
        let now = self.ends(picks.iter().map(|pick| pick.to.as_str()).collect()).await?;
        let earlier = BTreeMap::from_iter(since.iter().map(|(topic, at)| ((topic, at.partition), at.offset)));
        let added = Vec::from_iter(now.iter().map(|(topic, end)| {
            let from = earlier.get(&(topic, end.partition)).copied().unwrap_or(0);
            Window { topic: topic.clone(), span: Span { partition: end.partition, from, until: end.offset } }
        }));
        let (reach, timeout, topic, group) =
            (self.reach()?, self.timeout, topic.to_string(), parked_for.map(String::from));
        let mut picks = picks.to_vec();
        blocking(move || {
            let (mut reader, mut there) = (Reader::connect(&reach)?, BTreeSet::new());
            let mark = |pick: &Pick| format!("{topic}/{}/{id}", pick.at).into_bytes();
            // What this can't get through in time may be copied twice, which is better than never.
            reader.sweep(&added, Instant::now() + timeout / 3, |_, raw| {
                let last = raw.body.headers.into_iter().rfind(|(name, _)| name == COPY.as_bytes());
                there.extend(last.and_then(|(_, mark)| mark).filter(|mark| mark.ends_with(id.to_string().as_bytes())));
                true
            })?;
            picks.retain(|pick| !there.contains(&mark(pick)));
            while !picks.is_empty() {
                let windows =
                    Vec::from_iter(picks.iter().map(|pick| Window { topic: topic.clone(), span: Span::of(pick.at) }));
                let (mut originals, mut found, mut held) = (BTreeMap::new(), BTreeSet::new(), 0);
                let ended = reader.firsts(&windows, Instant::now() + timeout, |n, raw| {
                    found.insert(n);
                    if held < HELD_BYTES {
                        held += raw.body.size();
                        originals.insert(n, raw.clone());
                    }
                })?;
                ended.into_iter().collect::<Result<()>>()?;
                if let Some(gone) = (0..picks.len()).find(|n| !found.contains(n)) {
                    return Err(KafkaError::invalid(format!("{topic} no longer has the message {}.", picks[gone].at)));
                }
                let (done, mut copies) = (BTreeSet::from_iter(originals.keys().map(|n| picks[*n].at)), Vec::new());
                for (n, mut raw) in originals {
                    let pick = &picks[n];
                    raw.body.headers.extend(
                        group.iter().flat_map(|group| dead_letter::parked(&topic, raw.at, raw.timestamp, group)),
                    );
                    raw.body.headers.push((COPY.into(), Some(mark(pick))));
                    let exists = |partition: &i32| {
                        now.iter().any(|(topic, end)| (topic, end.partition) == (&pick.to, *partition))
                    };
                    copies.push(Outgoing {
                        topic: pick.to.clone(),
                        partition: pick.partition.filter(exists),
                        body: raw.body,
                    });
                }
                ffi::write(&reach, &copies, timeout)?;
                picks.retain(|pick| !done.contains(&pick.at));
            }
            Ok(())
        })
        .await
    }
}
