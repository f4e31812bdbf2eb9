//! Looks at the first unread offsets of partitions, to tell a message from a marker and to learn its age.

use std::collections::BTreeMap;
use std::time::Duration;

use clients::kafka::{OffsetQuery, Window};
use model::lag::{Next, Place};
use model::message::Span;

use crate::portal::{App, Cluster};

/// The most looks at once. The rest wait for the next scan.
const MOST: usize = 1000;

/// By topic, partition and first unread offset.
#[derive(Default)]
pub struct Found(BTreeMap<(String, i32, i64), Next>);

impl Found {
    pub fn at(&self, place: &Place) -> Option<Next> {
        self.0.get(&(place.topic.clone(), place.partition, place.unread())).copied()
    }
}

impl App {
    /// It finds nothing where reading is off, or fails. Lag is then told from offsets alone.
    pub(crate) async fn looks(&self, cluster: &Cluster, mut places: Vec<&Place>, within: Duration) -> Found {
        let key = |place: &Place| (place.topic.clone(), place.partition, place.unread());
        // A small lag is the most likely to be none.
        places.sort_by_key(|place| (place.behind(), key(place)));
        places.dedup_by_key(|place| key(place));
        places.truncate(if cluster.messages.read && !within.is_zero() { MOST } else { 0 });
        let partitions =
            std::collections::BTreeSet::from_iter(places.iter().map(|place| (place.topic.clone(), place.partition)));
        if partitions.is_empty() {
            return Found::default();
        }
        let stable = cluster.kafka.offsets(&Vec::from_iter(partitions), OffsetQuery::Stable).await;
        let window = |place: &&Place| {
            let until = stable.get(&(place.topic.clone(), place.partition)).map_or(0, |end| end.offset.min(place.end));
            Window {
                topic: place.topic.clone(),
                span: Span { partition: place.partition, from: place.unread(), until },
            }
        };
        let windows = Vec::from_iter(places.iter().map(window));
        let answers = self.glimpses(cluster, windows.clone(), within).await;
        let answers = answers
            .inspect_err(|error| tracing::debug!(cluster = %cluster.name, %error, "can't look at unread offsets"));
        let next = |((place, window), answer): ((&Place, Window), Result<Option<model::message::Glimpse>, _>)| {
            let message = answer.ok()?.map(|first| (first.at.offset, first.timestamp));
            // Behind an open transaction there may be anything.
            (message.is_some() || window.span.until == place.end)
                .then(|| (key(place), Next { from: place.unread(), message, end: place.end }))
        };
        Found(places.into_iter().zip(windows).zip(answers.unwrap_or_default()).filter_map(next).collect())
    }
}
