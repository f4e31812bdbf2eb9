//! Carries out parks and replays. Each stage can be cut off and run again: a message is copied before an offset moves
//! past it, an offset moves only from where the plan found it, and a copy that is there already is not made again.

use clients::kafka::error::HAS_MEMBERS;
use clients::kafka::{self, KafkaError};
use engine::{OffsetMove, Step, Work};
use model::recovery::{Recovery, Skip};
use store::changes::{self, Change};
use store::{Tx, recoveries};
use time::OffsetDateTime;

use super::RETRY;
use super::leader::Leader;

/// So that other changes get their turn, and the page can show progress.
const AT_ONCE: usize = 100;

enum Stage {
    Done,
    /// There is more to do at once.
    Advanced,
    /// For the group's members to leave.
    Waiting,
}

impl Leader {
    pub async fn recover(&mut self, change: &Change) -> anyhow::Result<()> {
        let Work::Recover(recovery) = &change.work else { return Ok(()) };
        // It may have been cancelled since the round began.
        if changes::mark_sent(&mut self.db, &[change.id]).await?.is_empty() {
            return Ok(());
        }
        let is_late = OffsetDateTime::now_utc().unix_timestamp() > recovery.expires;
        let why = match self.next_stage(change.id, (**recovery).clone()).await? {
            Ok(Stage::Done) => return Ok(changes::finish(&mut self.db, &[change.id]).await?),
            Ok(Stage::Advanced) => return Ok(()),
            Ok(Stage::Waiting) if is_late => KafkaError::invalid("The group's members didn't leave within a day."),
            Ok(Stage::Waiting) => {
                return Ok(changes::postpone(&mut self.db, &[change.id], RETRY.as_secs_f64(), None).await?);
            }
            Err(why) if why.is_transient() && !is_late => return self.retry(change, &why).await,
            Err(why) => why,
        };
        let copied = if recovery.copied > 0 { format!(" {} had been copied.", recovery.copied) } else { String::new() };
        Ok(changes::refuse(&mut self.db, change.id, &KafkaError { message: why.message + &copied, ..why }).await?)
    }

    /// `None` if the group is empty, and still where the plan found it.
    async fn group_stands(&self, recovery: &Recovery, Skip { group, from, .. }: &Skip) -> kafka::Result<Option<Stage>> {
        let (facts, at) = (self.cluster.kafka.group_facts(group).await?.unwrap_or_default(), recovery.picks[0].at);
        match facts.commits.get(&(recovery.topic.clone(), at.partition)).copied() {
            Some(now) if recovery.copied > 0 && now > at.offset => Ok(Some(Stage::Done)),
            now if now != *from => {
                Err(KafkaError::invalid("The group's offset has moved meanwhile, so nothing was skipped."))
            }
            _ => Ok(facts.is_live.then_some(Stage::Waiting)),
        }
    }

    async fn topics_stand(&self, recovery: &Recovery) -> kafka::Result<()> {
        let names = Vec::from_iter(recovery.topic_ids.iter().map(|(name, _)| name.clone()));
        let live = self.cluster.kafka.topics(&names).await?.live;
        let other =
            recovery.topic_ids.iter().find(|(name, id)| !live.get(name).is_some_and(|topic| topic.is(id.as_ref())));
        other.map_or(Ok(()), |(name, _)| Err(KafkaError::invalid(format!("{name} was deleted meanwhile."))))
    }

    /// The outer error is the database's.
    async fn next_stage(&mut self, change: i64, recovery: Recovery) -> anyhow::Result<kafka::Result<Stage>> {
        let stands = async {
            let stage = match &recovery.skip {
                Some(skip) => self.group_stands(&recovery, skip).await?,
                None => (recovery.copied == recovery.picks.len()).then_some(Stage::Done),
            };
            if stage.is_none() { self.topics_stand(&recovery).await.map(|()| None) } else { Ok(stage) }
        };
        if let Some(ended) = stands.await.transpose() {
            return Ok(ended);
        }
        let Some(Skip { group, from, .. }) = recovery.skip.clone().filter(|_| recovery.copied > 0) else {
            return self.copy_some(change, recovery).await;
        };
        let (at, topic) = (recovery.picks[0].at, recovery.topic);
        let moves =
            vec![OffsetMove { partition: at.partition, from, to: at.offset + 1, start: at.offset, end: at.offset + 1 }];
        Ok(match self.execute_all(&[Step::MoveOffsets { group, topic, to: String::new(), moves }]).await? {
            Err(why) if HAS_MEMBERS.contains(&why.code) => Ok(Stage::Waiting),
            moved => moved.map(|()| Stage::Done),
        })
    }

    async fn copy_some(&mut self, change: i64, mut recovery: Recovery) -> anyhow::Result<kafka::Result<Stage>> {
        let picks = Vec::from_iter(recovery.picks.iter().skip(recovery.copied).take(AT_ONCE).cloned());
        if recovery.ends.is_none() {
            recovery.ends = match self.cluster.kafka.ends(picks.iter().map(|pick| pick.to.as_str()).collect()).await {
                Ok(ends) => Some(ends),
                Err(why) => return Ok(Err(why)),
            };
            changes::advance(&mut self.db, change, &Work::Recover(Box::new(recovery.clone())), None).await?;
        }
        let (places, since) = (picks.iter().map(|pick| pick.at).collect(), recovery.ends.take().unwrap_or_default());
        let (topic, parked_for) = (recovery.topic.clone(), recovery.skip.as_ref().map(|skip| skip.group.clone()));
        recovery.copied += picks.len();
        if let Err(why) =
            self.execute_all(&[Step::CopyMessages { topic, picks, parked_for, id: recovery.id, since }]).await?
        {
            return Ok(Err(why));
        }
        let mut tx = Tx::begin(&mut self.db).await?;
        if recovery.skip.is_none() {
            let id =
                recovery.topic_ids.iter().find(|(name, _)| *name == recovery.topic).and_then(|(_, id)| id.as_ref());
            recoveries::note_replayed(&mut tx, id.unwrap_or(&recovery.topic), &places).await?;
        }
        changes::advance(&mut tx, change, &Work::Recover(Box::new(recovery)), None).await?;
        tx.commit().await?;
        Ok(Ok(Stage::Advanced))
    }
}
