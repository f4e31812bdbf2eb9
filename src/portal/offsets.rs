//! Resetting an inactive group's offsets on one topic.

use clients::kafka::{Offset, OffsetQuery, until_visible};
use model::acl::Resource;
use model::activity::GroupState;
use model::audit::Entry;
use model::names;
use model::ownership::Name;
use serde::{Deserialize, Serialize};
use store::reservations;
use utoipa::ToSchema;

use super::desk::Desk;
use super::{Actor, App, Cluster, Error, Kind, Result, Standing};

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Reset {
    pub group: String,
    /// `earliest`, `latest`, or a time: RFC 3339, or a date and time in UTC.
    pub to: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct OffsetMove {
    pub partition: i32,
    /// Absent where the group has committed nothing.
    pub from: Option<i64>,
    pub to: i64,
    /// The end of the partition.
    pub end: i64,
}

impl App {
    /// The team that a group belongs to.
    pub async fn group_owner(&self, actor: &Actor, cluster: &str, group: &str) -> Result<Option<String>> {
        actor.require_reader()?;
        let held = reservations::overlapping(
            &mut *self.db().await?,
            &self.cluster(cluster)?.name,
            &Name::literal(Resource::Group, group),
        )
        .await?;
        Ok(held.into_iter().next().map(|held| held.team))
    }

    pub async fn preview_reset(
        &self,
        actor: &Actor,
        cluster: &str,
        topic: &str,
        reset: &Reset,
    ) -> Result<Vec<OffsetMove>> {
        actor.require_writer()?;
        names::check_id(&reset.group).map_err(|why| Error::invalid("group", why))?;
        actor.require(Standing::Owner, self.group_owner(actor, cluster, &reset.group).await?.as_deref())?;
        let query = match reset.to.trim() {
            "earliest" => OffsetQuery::Earliest,
            "latest" => OffsetQuery::Latest,
            text => {
                let at = super::grants::parse_time(text).ok_or_else(|| {
                    Error::invalid("to", "Enter “earliest”, “latest”, or a time such as 2026-12-24 18:00 (UTC).")
                })?;
                OffsetQuery::At((at.unix_timestamp_nanos() / 1_000_000) as i64)
            }
        };
        let view = self.topic(actor, cluster, topic).await?;
        view.topic
            .purge_at
            .map_or(Ok(()), |_| Err(Error::conflict(format!("{topic} is quarantined. Restore it first."))))?;
        let granted =
            view.grants.iter().any(|grant| grant.acls.iter().any(|rule| rule.covers(Resource::Group, &reset.group)));
        let moves = moves(self.cluster(cluster)?, topic, &reset.group, query).await?;
        if !granted && moves.iter().all(|step| step.from.is_none()) {
            return Err(Error::invalid(
                "group",
                format!("{} has never read {topic}, and has no grant to.", reset.group),
            ));
        }
        Ok(moves)
    }

    /// Done within the request and never later, since by then the group may be running again.
    pub async fn reset_offsets(
        &self,
        actor: &Actor,
        cluster: &str,
        topic: &str,
        reset: &Reset,
    ) -> Result<Vec<OffsetMove>> {
        self.attempt(actor, Entry::new("group.reset", &reset.group).on(cluster), async {
            let moves = self.preview_reset(actor, cluster, topic, reset).await?;
            let (team, topic_id) = (
                self.group_owner(actor, cluster, &reset.group).await?,
                self.topic(actor, cluster, topic).await?.topic.id,
            );
            let cluster = self.cluster(cluster)?;
            let by_partition = |offset: fn(&OffsetMove) -> Option<i64>| {
                moves
                    .iter()
                    .map(|m| (format!("partition {}", m.partition), offset(m)))
                    .collect::<std::collections::BTreeMap<_, _>>()
            };
            let entry = Entry::new("group.reset", &reset.group)
                .team(team.as_deref())
                .topic(topic_id)
                .detail(format!("On {topic}, to {}.", reset.to));
            let mut desk = Desk::open(self, actor, cluster).await?;
            desk.record(entry.before(by_partition(|m| m.from)).after(by_partition(|m| Some(m.to)))).await?;
            desk.commit().await?;
            let offsets: Vec<Offset> = moves
                .iter()
                .map(|m| Offset { topic: topic.into(), partition: m.partition, offset: m.to, timestamp: -1 })
                .collect();
            cluster.kafka.commit(&reset.group, offsets.clone()).await?;
            until_visible(
                || cluster.kafka.committed(&reset.group),
                |seen| offsets.iter().all(|offset| seen.contains(offset)),
            )
            .await?;
            Ok(moves)
        })
        .await
    }
}

async fn moves(cluster: &Cluster, topic: &str, group: &str, query: OffsetQuery) -> Result<Vec<OffsetMove>> {
    let kafka = &cluster.kafka;
    if kafka.groups().await?.iter().any(|listed| listed.name == group && listed.state != GroupState::Empty) {
        return Err(Error::conflict(format!("{group} is active. Stop its consumers first.")).at("group"));
    }
    let live = kafka
        .topics(&[topic.to_string()])
        .await?
        .live
        .remove(topic)
        .ok_or_else(|| Error::not_found(format!("{topic} is not on the broker.")))?;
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
    partitions
        .iter()
        .map(step)
        .collect::<Option<_>>()
        .ok_or_else(|| Error::new(Kind::Unavailable, "Some partitions don't answer. Try again in a moment."))
}
