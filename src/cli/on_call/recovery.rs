//! `dead-letters` and `replay`.

use std::time::Duration;

use anyhow::ensure;
use clap::Args;
use model::message::Position;
use model::recovery::MAX_REPLAY;
use model::text::encode;
use reqwest::StatusCode;
use serde_json::{Value, json};

use super::{Consent, Place, Portal, items, print_line, say};

#[derive(Args)]
pub struct List {
    topic: String,
    #[command(flatten)]
    place: Place,
    /// Only those whose error has this text
    #[arg(long)]
    error: Option<String>,
}

impl List {
    /// Gives each to `more`, a page of the newest at a time, until that answers false.
    async fn each(&self, portal: &Portal, mut more: impl FnMut(&Value) -> anyhow::Result<bool>) -> anyhow::Result<()> {
        let mut cursor = Some(String::new());
        while cursor.is_some() {
            let page =
                portal.get(&format!("/topics/{}/dead-letters", encode(&self.topic)), &[("cursor", cursor)]).await?;
            let is_chosen = |kind: &&Value| {
                self.error.as_ref().is_none_or(|part| kind["error"].as_str().is_some_and(|error| error.contains(part)))
            };
            for letter in items(&page["errors"]).iter().filter(is_chosen).flat_map(|kind| items(&kind["messages"])) {
                if !more(letter)? {
                    return Ok(());
                }
            }
            cursor = page["next_cursor"].as_str().map(String::from);
        }
        Ok(())
    }

    pub async fn run(self) -> anyhow::Result<()> {
        self.each(&self.place.connect().await?, print_line).await
    }
}

#[derive(Args)]
pub struct Replay {
    #[command(flatten)]
    list: List,
    /// The messages, such as 0:42
    #[arg(value_name = "PARTITION:OFFSET", conflicts_with_all = ["error", "all"])]
    messages: Vec<Position>,
    /// All that have not been replayed, 1,000 at most
    #[arg(long)]
    all: bool,
    /// The retry topic; by default each one's origin
    #[arg(long, value_name = "TOPIC")]
    to: Option<String>,
    /// Also those that were replayed before
    #[arg(long)]
    again: bool,
    /// Asks for a topic that the team may not write to
    #[arg(long, default_value = "")]
    reason: String,
    #[command(flatten)]
    consent: Consent,
}

impl Replay {
    pub async fn run(self) -> anyhow::Result<()> {
        let is_chosen = self.all || self.list.error.is_some() || !self.messages.is_empty();
        ensure!(is_chosen, "name the messages, such as 0:42, or give --error or --all");
        let (portal, mut messages) =
            (self.list.place.connect().await?, Vec::from_iter(self.messages.iter().map(|at| json!(at))));
        if messages.is_empty() {
            let choose = |letter: &Value| {
                messages.extend(
                    (self.again || letter["replayed"] == false)
                        .then(|| json!({"partition": letter["partition"], "offset": letter["offset"]})),
                );
                Ok(true)
            };
            self.list.each(&portal, choose).await?;
            ensure!(!messages.is_empty(), "there is no such dead letter that has not been replayed");
            // The oldest go first, so that a key's messages keep their order.
            messages.sort_by_key(|at| at["offset"].as_i64());
            if messages.len() > MAX_REPLAY {
                eprintln!("These are the first {MAX_REPLAY} of {}. Run it again for more.", messages.len());
                messages.truncate(MAX_REPLAY);
            }
        }
        let body = json!({"messages": messages, "to": self.to, "again": self.again, "reason": self.reason});
        let Some(status) = portal
            .post_confirmed(&format!("/topics/{}/replay", encode(&self.list.topic)), &body, &self.consent)
            .await?
        else {
            return Ok(());
        };
        if status == StatusCode::ACCEPTED {
            let is_ours = |one: &&Value| one["topic"] == self.list.topic && one["group"].is_null();
            while let Some(replay) = items(&portal.get("/recoveries", &[]).await?["recoveries"]).iter().find(is_ours) {
                eprintln!("{} of {} are replayed.", replay["copied"], replay["messages"]);
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
            say("It has ended. The audit log has its outcome, and your team is told of a failure.");
        } else {
            say(format!("Replayed {}.", model::count(messages.len(), "message")));
        }
        Ok(())
    }
}
