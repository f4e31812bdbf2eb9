//! Pages skip and repeat nothing, whatever the log looks like.

use std::collections::BTreeMap;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use rdkafka::producer::Producer;
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use super::{Desk, assert_nowhere, audited, browse, values};
use crate::one_road::list;
use crate::support::records::{Record, record, send};
use crate::support::{Client, PATIENCE, Portal, ScratchBroker, Value, eventually, json, setting, text};

fn now() -> i64 {
    OffsetDateTime::now_utc().unix_timestamp() * 1000
}

/// Plain batches, and transactions that commit and abort, with clocks that disagree and keys that repeat.
fn generate(client: &Client, topic: &str, partitions: i32, seed: u64) {
    let (mut rng, start, mut n) = (StdRng::seed_from_u64(seed), now() - 3_600_000, 0);
    let (plain, transactional) = (client.producer(), client.transactional(topic).producer());
    transactional.init_transactions(PATIENCE).unwrap();
    for _ in 0..rng.gen_range(6..12) {
        let batch = Vec::from_iter((0..[1, 3, 20, 70][rng.gen_range(0..4)]).map(|_| {
            n += 1;
            // The last partition stays empty, and the first is the busiest.
            let partition = rng.gen_range(0..partitions).min(rng.gen_range(0..(partitions - 1).max(1)));
            let one = record(format!("{n} {}", ["red", "green", "blue"][rng.gen_range(0..3)]));
            let timestamp = Some(start + n / 3 * 10 + [0, 0, 0, -500, 500][rng.gen_range(0..5)]);
            Record { timestamp, ..one.at(partition).key(rng.gen_range(0..60).to_string()) }
        }));
        match rng.gen_range(0..3) {
            0 => send(&plain, topic, &batch),
            ending => {
                transactional.begin_transaction().unwrap();
                send(&transactional, topic, &batch);
                if ending == 1 {
                    transactional.commit_transaction(PATIENCE)
                } else {
                    transactional.abort_transaction(PATIENCE)
                }
                .unwrap();
            }
        }
    }
}

type Lanes = BTreeMap<i64, Vec<(i64, String)>>;

fn lanes(all: impl IntoIterator<Item = (i64, i64, String)>) -> Lanes {
    let mut lanes = Lanes::new();
    all.into_iter().for_each(|(partition, offset, text)| lanes.entry(partition).or_default().push((offset, text)));
    lanes
}

fn shown<'a>(messages: impl Iterator<Item = &'a Value>) -> Lanes {
    lanes(
        messages.map(|m| (m["partition"].as_i64().unwrap(), m["offset"].as_i64().unwrap(), text(&m["value"]["text"]))),
    )
}

/// `PAGING_SEEDS` sets how many topics it tries.
#[tokio::test]
async fn pages_in_either_direction_hold_just_what_a_plain_consumer_reads() {
    let broker = ScratchBroker::builder().properties("log.cleaner.backoff.ms=100").start().await;
    let portal = Portal::builder().clusters(&[]).scratch("own", &broker).start().await;
    let (team, cluster) = (portal.team("payments", "own"), broker.cluster());
    let client = cluster.super_client();
    for seed in 0..setting("PAGING_SEEDS", 4) as u64 {
        let (partitions, is_compacted) = ([1, 4, 7][seed as usize % 3], seed % 2 == 1);
        let topic = team.topic_with(&format!("seed{seed}"), json!({"partitions": partitions})).await;
        let (writer, name) = (client.clone(), topic.clone());
        tokio::task::spawn_blocking(move || generate(&writer, &name, partitions, seed)).await.unwrap();
        if is_compacted {
            let before = client.records(&topic).await.len();
            for (key, value) in
                [("segment.ms", "60000"), ("min.cleanable.dirty.ratio", "0.0"), ("cleanup.policy", "compact")]
            {
                cluster.set_config(&topic, key, value).await;
            }
            // An hour after the others, so it rolls the segment.
            client.write(&topic, &[record("last").key("last")]).await;
            eventually("the log is compacted", async || client.records(&topic).await.len() < before).await;
            cluster.set_config(&topic, "cleanup.policy", "delete").await;
        }
        // Markers arrive after the transaction's end has been answered.
        let open =
            async || cluster.kafka.ends([topic.as_str()].into()).await.unwrap().into_iter().map(|(_, end)| end.offset);
        let stable = async || cluster.kafka.spans(&topic, None).await.unwrap().1.into_iter().map(|span| span.until);
        eventually("no transaction is open", async || open().await.eq(stable().await)).await;

        let plain = client.records(&topic).await;
        let limit = (plain.len() / [4, 7, 11][seed as usize % 3]).max(1).to_string();
        for contains in ["", "blue"] {
            let expected = plain.iter().filter(|one| one.text().contains(contains));
            let expected = lanes(expected.map(|one| (one.partition.into(), one.offset, one.text())));
            let read =
                async |from| browse(&team, &topic, &[("from", from), ("limit", &limit), ("contains", contains)]).await;
            assert_eq!(shown(read("oldest").await.iter()), expected, "seed {seed}, forward");
            assert_eq!(shown(read("newest").await.iter().rev()), expected, "seed {seed}, backward");
        }
    }
}

#[tokio::test]
async fn a_read_begins_at_either_end_a_time_an_offset_or_a_key_and_leaves_nothing_behind() {
    let desk = Desk::on("test-int", "").await;
    let (team, topic) = (&desk.team, desk.team.topic_with("events", json!({"partitions": 3})).await);
    let (start, path) = (now() - 600_000, format!("/topics/{topic}/messages"));
    let one = |n: i64| {
        let one = record(format!(r#"{{"n":{n},"word":"sesame{n}"}}"#)).key(format!("k{}", n % 10));
        Record { timestamp: Some(start + n * 1000), ..one.at([0, 0, 1, 2][n as usize % 4]) }
    };
    desk.client.write(&topic, &Vec::from_iter((0..40).map(one))).await;
    let numbers = async |pairs: &[(&str, &str)]| -> Vec<i64> {
        let all = values(&browse(team, &topic, pairs).await);
        all.iter().map(|json| serde_json::from_str::<Value>(json).unwrap()["n"].as_i64().unwrap()).collect()
    };
    assert_eq!(numbers(&[("limit", "7")]).await, Vec::from_iter((0..40).rev()), "sorted across partitions");
    assert_eq!(numbers(&[("from", "Oldest"), ("limit", "7")]).await, Vec::from_iter(0..40));
    let time = OffsetDateTime::from_unix_timestamp(start / 1000 + 36).unwrap().format(&Rfc3339).unwrap();
    assert_eq!(numbers(&[("from", &time)]).await, [36, 37, 38, 39]);
    assert_eq!(
        [numbers(&[("from", "1 hour ago")]).await.len(), numbers(&[("from", "1960-01-01 00:00")]).await.len()],
        [40; 2]
    );
    assert_eq!(numbers(&[("from", "5 minutes ago")]).await, [0; 0]);
    assert_eq!(numbers(&[("partition", "1"), ("offset", "8")]).await, [34, 38]);
    assert_eq!(numbers(&[("partition", "1"), ("offset", "1"), ("from", "newest")]).await, [6, 2]);
    assert_eq!(numbers(&[("key", "k3")]).await, [33, 23, 13, 3]);
    assert_eq!(numbers(&[("contains", "sesame27")]).await, [27]);
    assert_eq!(numbers(&[("filter", "value.n > 30 && key == 'k5' // wanted")]).await, [35]);
    for (bad, field) in [
        ("from=soon", "from"),
        ("offset=3", "partition"),
        ("partition=3", "partition"),
        ("filter=value.n%20%3E", "filter"),
        ("filter=value.n", "filter"),
        ("cursor=zz", "cursor"),
        ("limit=1001", "limit"),
    ] {
        let problem = team.get(&format!("{path}?{bad}")).await.expect(422);
        assert_eq!(problem["errors"][0]["field"], field, "{bad}: {problem}");
    }
    team.get(&format!("{path}/0/20")).await.expect_problem(404, "doesn't reach that far");

    // What is written between two pages is on neither, and a follower gets it once.
    let first = team.get(&format!("{path}?limit=39")).await.expect(200);
    let tail = team.get(&format!("{path}?follow=true")).await.expect(200);
    desk.client.write(&topic, &[one(40), one(42)]).await;
    let rest = team.get(&format!("{path}?cursor={}", text(&first["next_cursor"]))).await.expect(200);
    assert_eq!((values(list(&rest["messages"])), &rest["next_cursor"]), (vec![one(0).text()], &Value::Null));
    let news = team.get(&format!("{path}?follow=true&cursor={}", text(&tail["next_cursor"]))).await.expect(200);
    assert_eq!(values(list(&news["messages"])), [one(40).text(), one(42).text()]);

    let groups = desk.broker.kafka.groups().await.unwrap();
    assert!(groups.iter().all(|group| !group.name.contains("topicdesk") && !group.name.contains(&desk.portal.id)));
    assert!(
        audited(&desk.portal, "messages.read").await[0]
            .ends_with("7 messages. Offsets of partition 0: 17–19, partition 1: 8–9, partition 2: 8–9.")
    );
    assert_nowhere(&desk.portal, &["sesame", "wanted"]).await;

    // A topic that is deleted outside stays deleted, and its successor's messages are not the team's.
    desk.broker.delete_topic(&topic).await;
    assert_eq!(team.get(&path).await.status, 404);
    assert!(desk.broker.topic(&topic).await.is_none());
    desk.broker.create_topic(&topic).await;
    team.get(&path).await.expect_problem(409, "made it anew");
}

#[tokio::test]
async fn an_open_transaction_and_expired_offsets_hold_no_page_up() {
    let desk = Desk::on("test-int", "").await;
    let (team, topic) = (&desk.team, desk.team.topic("ledger").await);
    let path = format!("/topics/{topic}/messages");
    desk.client.write(&topic, &["a", "b", "c", "d"].map(record)).await;
    let producer = desk.client.transactional(&topic).producer();
    producer.init_transactions(PATIENCE).unwrap();
    producer.begin_transaction().unwrap();
    send(&producer, &topic, &[record("open")]);
    assert_eq!(values(&browse(team, &topic, &[]).await), ["d", "c", "b", "a"]);

    let first = team.get(&format!("{path}?from=oldest&limit=1")).await.expect(200);
    desk.broker.delete_records(&topic, 0, 2).await;
    let rest = team.get(&format!("{path}?cursor={}", text(&first["next_cursor"]))).await.expect(200);
    assert_eq!(values(list(&rest["messages"])), ["c", "d"], "it doesn't jump to the end");
    team.get(&format!("{path}/0/1")).await.expect_problem(404, "It has expired.");
    producer.abort_transaction(PATIENCE).unwrap();
    eventually("it says why", async || team.get(&format!("{path}/0/4")).await.text.contains("an aborted message"))
        .await;
}
