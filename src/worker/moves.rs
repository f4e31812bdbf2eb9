//! Takes a change of replication factor one step further each time it is called.

use clients::kafka::error::UNKNOWN_TOPIC;
use clients::kafka::{KafkaError, Topics, until_visible};
use engine::drift::Drift;
use engine::{Step, Work};
use model::record::TopicRecord;
use model::replicas::Move;
use model::topic::Delta;
use store::changes::{self, Change};
use store::topics;
use store::{drift, observed};

use super::leader::{Leader, locked};

fn has_factor(seen: &Topics, topic: &str, factor: i32) -> bool {
    seen.live.get(topic).is_some_and(|live| live.partitions.iter().all(|p| p.replicas.len() == factor as usize))
}

impl Leader {
    pub async fn move_replicas(&mut self, change: &Change) -> anyhow::Result<()> {
        let Work::Replicate { factor, planned } = &change.work else { return Ok(()) };
        let topic = topics::by_id(&mut self.db, change.topic_id.unwrap_or_default()).await?;
        let stepped = match (planned, &change.refusal, topic) {
            (Some(planned), Some(why), _) => self.abandon(change, planned, why).await,
            (_, _, None) => Err(KafkaError::new(UNKNOWN_TOPIC, "The topic is gone.").into()),
            (None, _, Some(topic)) => self.plan_move(change, &topic, *factor).await,
            (Some(planned), _, Some(topic)) => self.follow_move(change, &topic, *factor, planned).await,
        };
        let Err(error) = stepped else { return Ok(()) };
        match error.downcast::<KafkaError>()? {
            why if why.is_transient() || (why.is_unexplained() && change.recent) => self.retry(change, &why).await,
            // The throttle may be set by now, so the next step removes it before anything is settled.
            why if planned.is_some() && change.refusal.is_none() => {
                Ok(changes::advance(&mut self.db, change.id, &change.work, Some(&why)).await?)
            }
            why => self.undo(change, change.refusal.as_ref().unwrap_or(&why)).await,
        }
    }

    async fn abandon(&mut self, change: &Change, planned: &Move, why: &KafkaError) -> anyhow::Result<()> {
        self.execute_all(&[Step::EndMove { planned: planned.clone() }]).await??;
        self.undo(change, why).await
    }

    /// Records the whole move before any of it is sent.
    async fn plan_move(&mut self, change: &Change, topic: &TopicRecord, factor: i32) -> anyhow::Result<()> {
        let kafka = &self.cluster.kafka;
        if kafka.reassigning().await?.iter().any(|(name, _)| topic.name == *name) {
            return Ok(changes::postpone(&mut self.db, &[change.id], 5.0, None).await?);
        }
        let names = [topic.name.to_string()];
        let seen = until_visible(|| kafka.topics(&names), |seen| !seen.live.is_empty()).await?;
        let live = seen
            .live
            .get(topic.name.as_str())
            .ok_or_else(|| KafkaError::new(UNKNOWN_TOPIC, "The topic is not on the broker."))?;
        if !live.is(topic.kafka_id.as_ref()) {
            return Err(super::topics::replaced().into());
        }
        let planned = kafka.plan_move(&topic.name, live, factor, self.cluster.replication_throttle).await?;
        Ok(changes::advance(&mut self.db, change.id, &Work::Replicate { factor, planned: Some(planned) }, None).await?)
    }

    async fn follow_move(
        &mut self,
        change: &Change,
        topic: &TopicRecord,
        factor: i32,
        planned: &Move,
    ) -> anyhow::Result<()> {
        let kafka = &self.cluster.kafka.clone();
        if !change.sent {
            self.execute_all(&[Step::StartMove { planned: planned.clone() }]).await??;
            changes::mark_sent(&mut self.db, &[change.id]).await?;
        }
        let progress = kafka.move_progress(planned).await?;
        if progress.partitions_done < progress.partitions {
            return Ok(changes::postpone(&mut self.db, &[change.id], 0.5, Some(progress)).await?);
        }
        self.execute_all(&[Step::EndMove { planned: planned.clone() }]).await??;
        let names = [topic.name.to_string()];
        let settled = |seen: &Topics| {
            has_factor(seen, &topic.name, factor)
                && seen.live.values().all(|live| live.overrides.len() == live.spec().configs.len())
        };
        let seen = until_visible(|| kafka.topics(&names), settled).await?;
        if seen.live.get(topic.name.as_str()).is_some_and(|live| live.partitions.len() > planned.to.len())
            && !has_factor(&seen, &topic.name, factor)
        {
            // Partitions were added meanwhile, and need a move of their own.
            return Ok(
                changes::advance(&mut self.db, change.id, &Work::Replicate { factor, planned: None }, None).await?
            );
        }
        if !has_factor(&seen, &topic.name, factor) {
            return Err(KafkaError::invalid("The reassignment was cancelled on the broker.").into());
        }
        let (mut tx, cluster) = (locked(&mut self.db, &self.cluster).await?, &self.cluster.name);
        topics::merge(&mut tx, topic.id, &Delta { replication_factor: Some(factor), ..Delta::default() }).await?;
        observed::put_topics(&mut tx, cluster, &seen.live).await?;
        drift::remove_where(&mut tx, cluster, |row| {
            row.topic_id == Some(topic.id) && matches!(row.finding, Drift::Replication { .. })
        })
        .await?;
        changes::finish(&mut tx, &[change.id]).await?;
        Ok(tx.commit().await?)
    }
}
