//! `messages`, `send`, `pass` and `masks`.

use std::io::Read as _;

use anyhow::Context;
use clap::Args;
use model::text::encode;
use reqwest::Method;
use serde_json::json;

use super::{Consent, Place, items, print_line, say, text};

#[derive(Args)]
pub struct Read {
    topic: String,
    #[command(flatten)]
    place: Place,
    /// newest, the default, reads backward; oldest, a time and '10 minutes ago' read forward
    #[arg(long)]
    from: Option<String>,
    #[arg(long)]
    partition: Option<i32>,
    /// Where to begin in the partition
    #[arg(long)]
    offset: Option<i64>,
    /// Only those with this whole key
    #[arg(long, allow_hyphen_values = true)]
    key: Option<String>,
    /// Only those with this text in the key, the value or a header
    #[arg(long, allow_hyphen_values = true)]
    contains: Option<String>,
    /// Only those that meet this CEL, such as 'value.status == "failed"'
    #[arg(long)]
    filter: Option<String>,
    /// The most to print, or 0 for all; by default 50, and all with --follow
    #[arg(long)]
    limit: Option<usize>,
    /// Keep printing new ones
    #[arg(long)]
    follow: bool,
}

impl Read {
    pub async fn run(self) -> anyhow::Result<()> {
        let (portal, path) = (self.place.connect().await?, format!("/topics/{}/messages", encode(&self.topic)));
        let mut left =
            Some(self.limit.unwrap_or(if self.follow { 0 } else { 50 })).filter(|n| *n > 0).unwrap_or(usize::MAX);
        let wanted = left;
        let (mut cursor, mut skipped) = (
            None,
            [
                ("undecoded", "couldn't be searched in full, for want of a schema or for a mask", 0),
                ("unevaluated", "made the filter fail, as for a missing field", 0),
            ],
        );
        loop {
            let query = [
                ("from", self.from.clone()),
                ("partition", self.partition.map(|n| n.to_string())),
                ("offset", self.offset.map(|n| n.to_string())),
                ("key", self.key.clone()),
                ("contains", self.contains.clone()),
                ("filter", self.filter.clone()),
                ("follow", self.follow.then(|| "true".into())),
                ("limit", Some(left.min(1000).to_string())),
                ("cursor", cursor),
            ];
            let page = portal.get(&path, &query).await?;
            for message in items(&page["messages"]) {
                left -= 1;
                if !print_line(message)? {
                    return Ok(());
                }
            }
            skipped.iter_mut().for_each(|(name, _, sum)| *sum += page[*name].as_u64().unwrap_or(0));
            cursor = page["next_cursor"].as_str().map(String::from);
            if cursor.is_none() || left == 0 {
                break;
            }
        }
        for (_, what, sum) in skipped.into_iter().filter(|(.., sum)| *sum > 0) {
            eprintln!("warning: {} {what}", model::count(sum, "message"));
        }
        if left == wanted {
            eprintln!("No message was found.");
        } else if cursor.is_some() && self.limit.is_none() {
            eprintln!("There may be more. --limit 0 prints them all.");
        }
        Ok(())
    }
}

#[derive(Args)]
pub struct Send {
    topic: String,
    #[command(flatten)]
    place: Place,
    /// By default null
    #[arg(long, allow_hyphen_values = true)]
    key: Option<String>,
    /// JSON, if the topic has a schema; - reads the standard input
    #[arg(long, allow_hyphen_values = true, required_unless_present = "tombstone")]
    value: Option<String>,
    /// Send a null value
    #[arg(long, conflicts_with = "value")]
    tombstone: bool,
    #[arg(long = "header", value_name = "NAME=VALUE")]
    headers: Vec<String>,
    /// By default the key decides, as with Java's producer
    #[arg(long)]
    partition: Option<i32>,
    /// Send the texts as they are, whatever schemas the topic has
    #[arg(long)]
    raw: bool,
}

impl Send {
    pub async fn run(mut self) -> anyhow::Result<()> {
        if let Some(value) = self.value.as_mut().filter(|value| *value == "-") {
            value.clear();
            std::io::stdin().take(2 << 20).read_to_string(value).context("the standard input is not text")?;
        }
        let header = |pair: &String| pair.split_once('=').map(|(name, value)| json!({"name": name, "value": value}));
        let headers: Vec<_> =
            self.headers.iter().map(header).collect::<Option<_>>().context("give each --header as NAME=VALUE")?;
        let body = json!({"key": self.key, "value": self.value, "headers": headers, "partition": self.partition, "raw": self.raw});
        let portal = self.place.connect().await?;
        let sent = portal
            .write(portal.request(Method::POST, &format!("/topics/{}/messages", encode(&self.topic)))?.json(&body))
            .await?;
        print_line(&sent.unwrap_or_default().1).map(drop)
    }
}

#[derive(Args)]
pub struct Pass {
    topic: String,
    #[command(flatten)]
    place: Place,
    #[arg(long)]
    reason: String,
    /// A span from its approval such as '4 hours', or a time
    #[arg(long, required_unless_present = "emergency")]
    expires: Option<String>,
    /// Also see through the topic's masks
    #[arg(long)]
    unmasked: bool,
    /// Let yourself in for an hour, at once. The topic's owners are told
    #[arg(long)]
    emergency: bool,
}

impl Pass {
    pub async fn run(self) -> anyhow::Result<()> {
        let body = json!({"reason": self.reason, "expires": self.expires, "unmasked": self.unmasked, "emergency": self.emergency});
        let portal = self.place.connect().await?;
        if portal
            .write(portal.request(Method::POST, &format!("/topics/{}/passes", encode(&self.topic)))?.json(&body))
            .await?
            .is_some()
        {
            say("You may read it for an hour. Its owners have been told.");
        }
        Ok(())
    }
}

#[derive(Args)]
pub struct Masks {
    topic: String,
    #[command(flatten)]
    place: Place,
    /// A field to mask, such as customer.email
    #[arg(long, value_name = "PATH")]
    add: Vec<String>,
    /// In production this is a request
    #[arg(long, value_name = "PATH")]
    remove: Vec<String>,
    /// For the approvers
    #[arg(long, default_value = "")]
    reason: String,
    #[command(flatten)]
    consent: Consent,
}

impl Masks {
    pub async fn run(self) -> anyhow::Result<()> {
        let (portal, path) = (self.place.connect().await?, format!("/topics/{}", encode(&self.topic)));
        let topic = portal.get(&path, &[]).await?;
        let masks = Vec::from_iter(items(&topic["masks"]).iter().map(text));
        if let Some(unknown) = self.remove.iter().find(|path| !masks.contains(path)) {
            anyhow::bail!("{} has no mask {unknown}", self.topic);
        } else if self.add.is_empty() && self.remove.is_empty() {
            masks.iter().for_each(say);
            return Ok(());
        }
        let masks = Vec::from_iter(masks.iter().filter(|path| !self.remove.contains(path)).chain(&self.add));
        let body = json!({"masks": masks, "version": topic["version"], "reason": self.reason});
        let (preview, write) =
            (portal.request(Method::POST, &format!("{path}/edit-preview"))?, portal.request(Method::PATCH, &path)?);
        if portal.confirmed(preview.json(&body), write.json(&body), &self.consent).await?.is_some() {
            say("Done.");
        }
        Ok(())
    }
}
