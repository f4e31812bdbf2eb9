//! A real consumer that commits each message, and tries a bad one again for ever.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rdkafka::Offset;
use rdkafka::consumer::{CommitMode, Consumer as _};

use crate::support::records::Record;
use crate::support::{Client, eventually_ok};

pub struct Consumer {
    handled: Arc<Mutex<Vec<String>>>,
    is_stopping: Arc<AtomicBool>,
    thread: Option<tokio::task::JoinHandle<()>>,
}

impl Consumer {
    pub fn start(client: &Client, topic: &str, group: &str, is_bad: fn(&Record) -> bool) -> Self {
        let (consumer, topic) = (client.consumer(topic, group), topic.to_string());
        let mut this = Self { handled: Arc::default(), is_stopping: Arc::default(), thread: None };
        let (handled, is_stopping) = (this.handled.clone(), this.is_stopping.clone());
        this.thread = Some(tokio::task::spawn_blocking(move || {
            while !is_stopping.load(Ordering::Relaxed) {
                let Some(Ok(message)) = consumer.poll(Duration::from_millis(50)) else { continue };
                let record = Record::of(&message);
                if is_bad(&record) {
                    _ = consumer.seek(&topic, record.partition, Offset::Offset(record.offset), Duration::from_secs(5));
                    std::thread::sleep(Duration::from_millis(100));
                } else {
                    while consumer.commit_message(&message, CommitMode::Sync).is_err()
                        && !is_stopping.load(Ordering::Relaxed)
                    {}
                    handled.lock().unwrap().push(record.text());
                }
            }
        }));
        this
    }

    /// Waits until it has handled just these, in any order.
    pub async fn has_handled(&self, expected: &[&str]) {
        let mut expected = expected.to_vec();
        expected.sort_unstable();
        eventually_ok(&format!("the consumer has handled {expected:?}"), async || {
            let mut handled = self.handled.lock().unwrap().clone();
            handled.sort();
            if handled == expected { Ok(()) } else { Err(handled) }
        })
        .await;
    }

    /// Leaves the group.
    pub async fn stop(mut self) {
        self.is_stopping.store(true, Ordering::Relaxed);
        self.thread.take().unwrap().await.unwrap();
    }
}

impl Drop for Consumer {
    fn drop(&mut self) {
        self.is_stopping.store(true, Ordering::Relaxed);
    }
}
