//! Measures each topic after an activity scan, and adds what it used to the history.

use std::collections::BTreeMap;

use clients::kafka::{ActivityScan, ReplicaSizes};
use clients::prometheus::{self, Traffic};
use model::health::Disks;
use model::usage::{Counters, Reading, Used};
use store::meters::{self, Additions, Clock, Meter};
use time::{Date, Duration, OffsetDateTime};

use crate::portal::{App, Cluster};

/// A topic that doesn't change is booked only this often, so that a quiet cluster writes little.
const QUIET: Duration = Duration::minutes(15);
/// Prometheus needs several scrapes in a window to tell an increase.
const TRAFFIC_WINDOW: Duration = Duration::minutes(5);

/// Call it after the scan's topics are stored.
pub async fn sample(app: &App, cluster: &Cluster, scan: &ActivityScan) -> anyhow::Result<()> {
    sample_at(app, cluster, scan, OffsetDateTime::now_utc()).await
}

pub async fn sample_at(app: &App, cluster: &Cluster, scan: &ActivityScan, now: OffsetDateTime) -> anyhow::Result<()> {
    let seen = meters::clock(&mut *app.db().await?, &cluster.name).await?;
    if seen.is_some_and(|clock| clock.sampled_at >= now) {
        return Ok(());
    }
    let since = seen.map_or(now, |clock| clock.traffic_at);
    let (sizes, traffic) = tokio::join!(replica_sizes(cluster), traffic(cluster, since, now));
    let (sizes, disks) = sizes.unzip();
    if let Some(disks) = &disks {
        store::clusters::set_disks(&mut *app.db().await?, &cluster.name, disks).await?;
    }
    let sizes = sizes.as_ref().map(topic_sizes).unwrap_or_default();
    let clock = Clock { sampled_at: now, traffic_at: if traffic.is_some() { now } else { since } };

    let mut db = app.pool.begin().await?;
    if !meters::advance(&mut db, &cluster.name, seen, clock).await? {
        return Ok(());
    }
    let on_disk = sizes.iter().map(|(topic, size)| (*topic, size.all_replicas)).collect();
    meters::set_sizes(&mut db, &cluster.name, &on_disk).await?;
    let mut topics = meters::topics(&mut db, &cluster.name).await?;
    let mut book = Book::new(now, traffic);
    for (topic, reading) in &mut topics {
        reading.counters = scan.topics.get(topic).map(|activity| Counters {
            written: activity.written,
            kept: activity.messages,
            kept_bytes: sizes.get(topic.as_str()).map_or(0, |size| size.one_copy),
            consumed: scan.consumed.get(topic).cloned().unwrap_or_default(),
            ..Counters::default()
        });
    }
    for meter in meters::meters(&mut db, &cluster.name).await? {
        let reading = topics.remove(&meter.topic);
        book.known_topic(meter, reading);
    }
    for (topic, reading) in topics {
        // What was written before the very first sample is nobody's to pay for.
        book.read(topic, reading, seen.map(|_| Counters::default()));
    }
    meters::add(&mut db, &cluster.name, &book.additions).await?;
    meters::save(&mut db, &cluster.name, &book.readings, &book.gone, now).await?;
    if seen.is_some_and(|clock| clock.sampled_at.date() != now.date()) {
        meters::compact(&mut db, &cluster.name, now.date()).await?;
    }
    Ok(db.commit().await?)
}

/// Without them, the last sizes stand and the rest is still measured.
async fn replica_sizes(cluster: &Cluster) -> Option<(ReplicaSizes, Disks)> {
    let read =
        async { cluster.kafka.log_dirs(cluster.kafka.facts().await?.brokers.iter().map(|b| b.id).collect()).await };
    read.await.inspect_err(|error| tracing::warn!(cluster = %cluster.name, %error, "can't read the log dirs")).ok()
}

/// `None` leaves the time since `since` for a later sample to ask about.
async fn traffic(cluster: &Cluster, since: OffsetDateTime, now: OffsetDateTime) -> Option<Traffic> {
    let Some(source) = &cluster.prometheus else { return Some(Traffic::new()) };
    if now - since < TRAFFIC_WINDOW {
        return None;
    }
    let answer = prometheus::traffic(source, since, now).await;
    answer.inspect_err(|error| tracing::warn!(cluster = %cluster.name, %error, "can't read Prometheus")).ok()
}

#[derive(Default)]
struct Size {
    all_replicas: i64,
    one_copy: i64,
}

fn topic_sizes(replicas: &ReplicaSizes) -> BTreeMap<&str, Size> {
    let mut largest: BTreeMap<(&str, i32), i64> = BTreeMap::new();
    let mut sizes: BTreeMap<&str, Size> = BTreeMap::new();
    for ((topic, partition, _), bytes) in replicas {
        let (size, largest) = (sizes.entry(topic).or_default(), largest.entry((topic, *partition)).or_default());
        size.all_replicas += bytes;
        size.one_copy += (bytes - *largest).max(0);
        *largest = (*largest).max(*bytes);
    }
    sizes
}

/// What one sample has to write.
struct Book {
    now: OffsetDateTime,
    /// `None` while Prometheus has yet to be asked about this time.
    traffic: Option<Traffic>,
    additions: Additions,
    readings: BTreeMap<String, Reading>,
    gone: Vec<String>,
}

impl Book {
    fn new(now: OffsetDateTime, traffic: Option<Traffic>) -> Self {
        Self { now, traffic, additions: Additions::new(), readings: BTreeMap::new(), gone: Vec::new() }
    }

    fn add(&mut self, day: Date, topic: &str, reading: &Reading, used: Used) {
        let (namespace, sum) = self.additions.entry((day, topic.into(), reading.team.clone())).or_default();
        namespace.clone_from(&reading.namespace);
        *sum += used;
    }

    fn known_topic(&mut self, Meter { topic, reading: before, read_at }: Meter, reading: Option<Reading>) {
        let has_traffic = |traffic: &Traffic| traffic.contains_key(&topic) || before.unbilled() != (0, 0);
        let is_quiet =
            reading.as_ref().is_some_and(|now| now.repeats(&before)) && !self.traffic.as_ref().is_some_and(has_traffic);
        if is_quiet && self.now - read_at < QUIET && self.now.date() == read_at.date() {
            return;
        }
        for (day, used) in before.held(read_at, self.now) {
            self.add(day, &topic, &before, used);
        }
        if reading.as_ref().is_none_or(|reading| reading.replaces(&before)) {
            self.add(self.now.date(), &topic, &before, Used::default().or_estimate(before.unbilled()));
        }
        match reading {
            None => self.gone.push(topic),
            Some(reading) if reading.replaces(&before) => self.read(topic, reading, Some(Counters::default())),
            Some(reading) => self.read(topic, reading, before.counters),
        }
    }

    fn read(&mut self, topic: String, mut reading: Reading, earlier: Option<Counters>) {
        match (&mut reading.counters, earlier) {
            (Some(counters), Some(earlier)) => {
                if counters.kept_bytes == 0 && counters.kept > 0 {
                    // The log dirs didn't answer. The growth is booked once they do.
                    counters.kept_bytes = earlier.kept_bytes;
                }
                let Used { messages_in, messages_out, bytes_in, bytes_out, .. } = counters.follow(&earlier);
                counters.unbilled = (counters.unbilled.0 + bytes_in, counters.unbilled.1 + bytes_out);
                self.add(self.now.date(), &topic, &reading, Used { messages_in, messages_out, ..Used::default() });
            }
            (None, earlier) => reading.counters = earlier,
            (Some(_), None) => {}
        }
        if let Some(measured) = self.traffic.as_mut().map(|traffic| traffic.remove(&topic).unwrap_or_default()) {
            let estimate = reading.counters.as_mut().map(|counters| std::mem::take(&mut counters.unbilled));
            let used = measured.or_estimate(estimate.unwrap_or_default());
            if used != Used::default() {
                self.add(self.now.date(), &topic, &reading, used);
            }
        }
        self.readings.insert(topic, reading);
    }
}
