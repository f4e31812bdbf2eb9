//! A topic's dead letters by their errors, for those who may replay them.

use std::collections::{BTreeMap, BTreeSet};

use clients::kafka::{Kafka, Window};
use model::acl::{Operation, Resource};
use model::message::{Glimpse, Message, Position, Span};
use model::names;
use model::recovery::MAX_REPLAY;
use store::{grants, recoveries};

use super::messages::Browse;
use super::recovery::LOOK;
use super::topics::Listing;
use super::{Actor, App, Cluster, Error, Result};

/// Each with whether it has been replayed.
type Letters = Vec<(Message, bool)>;

pub struct DeadLetters {
    /// The most common first.
    pub by_error: Vec<(Option<String>, Letters)>,
    pub next_cursor: Option<String>,
}

fn is_for_dead_letters(topic: &str) -> bool {
    topic
        .to_lowercase()
        .split(['-', '.', '_'])
        .any(|word| ["dlq", "dlt", "dead", "deadletter", "deadletters"].contains(&word))
}

impl App {
    /// Those of these messages that are there.
    pub(super) async fn letters(
        &self,
        cluster: &Cluster,
        kafka: &Kafka,
        topic: &str,
        places: &BTreeSet<Position>,
    ) -> Result<Vec<Glimpse>> {
        names::check_topic(topic).map_err(|why| Error::invalid("topic", why))?;
        let logs = kafka.spans(topic, None).await?.1;
        let is_held = |at: &&Position| {
            logs.iter().any(|log| log.partition == at.partition && (log.from..log.until).contains(&at.offset))
        };
        let windows =
            places.iter().filter(is_held).map(|at| Window { topic: topic.into(), span: Span::of(*at) }).collect();
        Ok(self
            .glimpses(cluster, windows, LOOK)
            .await?
            .into_iter()
            .filter_map(std::result::Result::transpose)
            .collect::<std::result::Result<_, _>>()?)
    }

    /// The topics of this environment that may be the group's dead-letter topic. Those that its Kafka users may write
    /// to come before its team's others, and those named after the topic before the rest. Only the best are returned.
    pub async fn dead_letter_topics(
        &self,
        actor: &Actor,
        cluster: &str,
        group: &str,
        topic: &str,
    ) -> Result<Vec<String>> {
        let (reading, team) =
            (self.topic(actor, cluster, topic).await?.grants, self.group_owner(actor, cluster, group).await?);
        let users = reading.iter().filter(|grant| grant.acls.iter().any(|rule| rule.covers(Resource::Group, group)));
        let (users, cluster) = (Vec::from_iter(users.map(|grant| grant.user_id)), self.cluster(cluster)?);
        let held = grants::of_users(&mut *self.db().await?, &cluster.name, &users).await?;
        let writes = |name: &str| held.iter().any(|grant| grant.allows(Operation::Write, name));
        let mut all = Vec::from_iter(
            held.iter()
                .flat_map(|grant| &grant.acls)
                .filter_map(|rule| rule.topic().filter(|name| writes(name)).map(String::from)),
        );
        for q in team.iter().flat_map(|_| ["dl", "dead"]) {
            let listing = Listing {
                q: q.into(),
                team: team.as_deref().unwrap_or_default().into(),
                limit: Some(1000),
                ..Listing::default()
            };
            all.extend(
                self.topics(actor, Some(&cluster.name), &listing)
                    .await?
                    .items
                    .into_iter()
                    .map(|one| one.name.to_string()),
            );
        }
        let (base, environment) = cluster.suffix.split(topic, &cluster.environments);
        let fits = |name: &String| {
            let is_near = name.starts_with(topic) || cluster.suffix.split(name, &cluster.environments).1 == environment;
            name != topic && is_for_dead_letters(name) && is_near && (writes(name) || name.starts_with(base))
        };
        all.retain(fits);
        let rank = |name: &String| (writes(name), name.starts_with(base));
        let best = all.iter().map(rank).max();
        all.retain(|name| Some(rank(name)) == best);
        all.sort();
        all.dedup();
        Ok(all)
    }

    /// The newest thousand, or those before a cursor.
    pub async fn dead_letters(&self, actor: &Actor, cluster: &str, topic: &str, cursor: &str) -> Result<DeadLetters> {
        let browse = Browse { limit: Some(MAX_REPLAY as i64), cursor: cursor.into(), ..Browse::default() };
        let page = self.messages(actor, cluster, topic, &browse).await?;
        let (db, place) =
            (&mut *self.db().await?, |one: &Message| Position { partition: one.partition, offset: one.offset });
        let id = store::topics::by_name(db, &cluster.into(), topic).await?.and_then(|record| record.kafka_id);
        let replayed =
            recoveries::replayed_among(db, id.as_deref().unwrap_or(topic), &page.messages.iter().map(place).collect())
                .await?;
        let mut by_error: BTreeMap<Option<String>, Letters> = BTreeMap::new();
        for message in page.messages {
            let (error, is_replayed) =
                (message.origin.as_ref().and_then(|origin| origin.error.clone()), replayed.contains(&place(&message)));
            by_error.entry(error).or_default().push((message, is_replayed));
        }
        let mut by_error = Vec::from_iter(by_error);
        by_error.sort_by_key(|(_, all)| std::cmp::Reverse(all.len()));
        Ok(DeadLetters { by_error, next_cursor: page.next_cursor })
    }
}
