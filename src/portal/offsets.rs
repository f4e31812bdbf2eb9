//! Where a reset would put a group's offsets.

use clients::kafka::{Kafka, OffsetQuery};
use engine::OffsetMove;
use model::acl::Resource;
use model::activity::GroupState;
use model::ownership::Name;
use model::typed::TeamName;
use model::{choice, names, times};
use store::reservations;

use super::{Actor, App, Error, Kind, Result};

impl App {
    /// The team that a group belongs to.
    pub async fn group_owner(&self, actor: &Actor, cluster: &str, group: &str) -> Result<Option<TeamName>> {
        actor.require_reader()?;
        let (cluster, name) = (&self.cluster(cluster)?.name, Name::literal(Resource::Group, group));
        let near = reservations::near(&mut *self.db().await?, cluster, [&name]).await?;
        Ok(near.into_iter().find(|held| held.name.overlaps(&name)).map(|held| held.team))
    }
}

fn query(to: &str) -> Result<OffsetQuery> {
    let unreadable = || Err("Enter “earliest”, “latest”, or a time such as 2026-12-24 18:00 (UTC).".into());
    Ok(match choice::find(to, &["earliest", "latest"]) {
        Some("earliest") => OffsetQuery::Earliest,
        Some(_) => OffsetQuery::Latest,
        None => {
            let at = times::parse(to).unwrap_or_else(unreadable).map_err(|why| Error::invalid("to", why))?;
            // Kafka reads a negative time as one of its own words, such as “latest”.
            OffsetQuery::At((at.unix_timestamp_nanos() / 1_000_000).max(0) as i64)
        }
    })
}

/// `kafka` is `None` while the cluster is down.
pub(super) async fn moves(kafka: Option<&Kafka>, topic: &str, group: &str, to: &str) -> Result<Vec<OffsetMove>> {
    let unanswered = || Error::new(Kind::Unavailable, "Some partitions don't answer. Try again in a moment.");
    let (query, absent) = (query(to)?, || Error::not_found(format!("{topic} is not on the broker.")));
    names::check_id(group).and(names::check_topic(topic)).map_err(|_| absent())?;
    let kafka = &kafka.ok_or_else(unanswered)?.within(clients::kafka::TIMEOUT);
    if kafka.groups().await?.iter().any(|listed| listed.name == group && listed.state != GroupState::Empty) {
        return Err(Error::conflict(format!("{group} is active. Stop its consumers first.")).at("group"));
    }
    let live = kafka.topics(&[topic.to_string()]).await?.live.remove(topic).ok_or_else(absent)?;
    let partitions: Vec<(String, i32)> = live.partitions.iter().map(|p| (topic.to_string(), p.id)).collect();
    let committed = kafka.committed(group).await?;
    let (found, ends) =
        (kafka.offsets(&partitions, query).await, kafka.offsets(&partitions, OffsetQuery::Latest).await);
    let step = |at: &(String, i32)| {
        let end = ends.get(at)?.offset;
        // No message is that late, so the group goes to the end.
        let to = Some(found.get(at)?.offset).filter(|offset| *offset >= 0).unwrap_or(end);
        let from = committed.iter().find(|c| c.topic == at.0 && c.partition == at.1).map(|c| c.offset);
        Some(OffsetMove { partition: at.1, from, to, end })
    };
    partitions.iter().map(step).collect::<Option<_>>().ok_or_else(unanswered)
}
