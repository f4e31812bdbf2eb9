//! The message that is in a group's way, and the wish to park it.

use std::time::Duration;

use clients::kafka::{Kafka, Window};
use engine::{Intent, ParkOrder};
use model::audit::Entry;
use model::message::Span;
use model::names;
use model::recovery::Recovery;
use serde::Deserialize;
use store::recoveries;
use utoipa::ToSchema;

use super::{Actor, App, Cluster, Error, Result, Wish};

pub(super) const LOOK: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPark {
    pub topic: String,
    pub partition: i32,
    /// The message that you have seen. If another holds the partition up by now, nothing is done.
    pub offset: Option<i64>,
    /// By default the consumer's, if it has just one for this topic.
    pub dead_letter: Option<String>,
    /// For the approvers, if the group's team may not write there.
    #[serde(default)]
    pub reason: String,
}

impl App {
    /// The first message that a group has yet to read in a partition.
    pub(super) async fn blocker(
        &self,
        cluster: &Cluster,
        kafka: &Kafka,
        (topic, group, partition): &(String, String, i32),
    ) -> Result<Option<i64>> {
        names::check_topic(topic).and(names::check_id(group)).map_err(|why| Error::invalid("topic", why))?;
        let committed =
            kafka.committed(group).await?.into_iter().find(|one| (&one.topic, one.partition) == (topic, *partition));
        let log = kafka.spans(topic, Some(*partition)).await?.1.pop();
        let log = log.ok_or_else(|| Error::invalid("partition", format!("{topic} has no such partition.")))?;
        let span = Span { from: committed.map_or(0, |one| one.offset).max(log.from), ..log };
        let first = self.glimpses(cluster, vec![Window { topic: topic.clone(), span }], LOOK).await?.remove(0)?;
        Ok(first.map(|first| first.at.offset))
    }

    /// Where the group stands in a partition. It tells no more than the group's page does.
    pub async fn first_unread(
        &self,
        actor: &Actor,
        cluster: &str,
        group: &str,
        topic: &str,
        partition: i32,
    ) -> Result<Option<i64>> {
        self.topic(actor, cluster, topic).await?;
        let cluster = self.cluster(cluster)?;
        let down = || Error::new(super::Kind::Unavailable, format!("{} doesn't answer.", cluster.name));
        self.blocker(
            cluster,
            &self.reachable(cluster).await?.ok_or_else(down)?,
            &(topic.into(), group.into(), partition),
        )
        .await
    }

    pub async fn wish_park(&self, actor: &Actor, cluster: &str, group: &str, new: &NewPark) -> Wish {
        let order = async {
            names::check_id(group).map_err(|why| Error::invalid("group", why))?;
            let dead_letter = match new.dead_letter.as_deref().map(str::trim).filter(|name| !name.is_empty()) {
                Some(name) => Some(name.to_string()),
                None => <[String; 1]>::try_from(self.dead_letter_topics(actor, cluster, group, &new.topic).await?)
                    .ok()
                    .map(|[only]| only),
            };
            let (topic, dead_letter) = (new.topic.as_str().into(), dead_letter.map(Into::into));
            Ok(Intent::Park(ParkOrder {
                topic,
                group: group.into(),
                partition: new.partition,
                offset: new.offset,
                dead_letter,
            }))
        };
        Wish::checked(cluster, Entry::new("group.park", group), order.await)
    }

    /// The parks and replays that have not ended.
    pub async fn recoveries(&self, actor: &Actor, cluster: &str) -> Result<Vec<Recovery>> {
        actor.require_reader()?;
        Ok(recoveries::pending(&mut *self.db().await?, &self.cluster(cluster)?.name).await?.into_values().collect())
    }
}
