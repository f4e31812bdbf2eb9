//! `groups` and its verbs.

use clap::{Args, Subcommand};
use model::text::encode;
use model::units::rough_duration;
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use super::{Consent, Place, clean, items, print_line, say, text};

#[derive(Args)]
pub struct Group {
    group: String,
    #[command(flatten)]
    place: Place,
}

#[derive(Subcommand)]
pub enum Command {
    /// List the groups as last scanned, the worst first
    List {
        #[command(flatten)]
        place: Place,
        #[arg(long)]
        team: Option<String>,
        /// Print JSON Lines
        #[arg(long)]
        json: bool,
    },
    /// Show a group's partitions as they are now
    Show {
        #[command(flatten)]
        group: Group,
        #[arg(long)]
        json: bool,
    },
    /// Move the offsets of a group that has no members
    Move {
        #[command(flatten)]
        group: Group,
        #[arg(long)]
        topic: String,
        /// earliest, latest, a time, an offset, or a count such as +1 or -100
        #[arg(long, allow_hyphen_values = true)]
        to: String,
        /// By default all of them
        #[arg(long, value_delimiter = ',', alias = "partition")]
        partitions: Option<Vec<i32>>,
        #[command(flatten)]
        consent: Consent,
    },
    /// Copy a partition's first unread message to a dead-letter topic, and move the group past it
    Park {
        #[command(flatten)]
        group: Group,
        #[arg(long)]
        topic: String,
        #[arg(long)]
        partition: i32,
        /// Do nothing unless it is this message
        #[arg(long)]
        offset: Option<i64>,
        /// By default the consumer's
        #[arg(long, value_name = "TOPIC")]
        dead_letter: Option<String>,
        /// Asks for a topic that the team may not write to
        #[arg(long, default_value = "")]
        reason: String,
        #[command(flatten)]
        consent: Consent,
    },
    /// Cancel the parks that wait for a group's members to leave
    Cancel(Group),
    /// Delete a group that has no members
    Delete {
        #[command(flatten)]
        group: Group,
        #[command(flatten)]
        consent: Consent,
    },
    /// Show a group's alerts, or change those that are named
    Alerts {
        #[command(flatten)]
        group: Group,
        #[arg(long, value_name = "on|off")]
        stuck: Option<String>,
        #[arg(long, value_name = "on|off")]
        expired: Option<String>,
        /// Such as '10 minutes'
        #[arg(long, value_name = "SPAN")]
        stuck_after: Option<String>,
        /// '' removes it
        #[arg(long, value_name = "MESSAGES")]
        max_lag: Option<String>,
        /// '' removes it
        #[arg(long, value_name = "SPAN")]
        max_delay: Option<String>,
    },
}

impl Group {
    fn path(&self) -> String {
        format!("/groups/{}", encode(&self.group))
    }
}

fn table(rows: &[Value], columns: &[&str]) {
    let cell = |row: &Value, name: &str| match (name, &row[name]) {
        (_, Value::Null) => "-".into(),
        ("lag_seconds", seconds) => {
            seconds.as_i64().filter(|n| *n > 0).map_or("-".into(), |n| rough_duration(n * 1000))
        }
        ("state", word) => text(word).replace('_', " "),
        (_, value) => clean(&text(value)),
    };
    let head = columns.iter().map(|name| name.replace("lag_seconds", "behind by").to_uppercase()).collect();
    let lines: Vec<Vec<String>> =
        [head].into_iter().chain(rows.iter().map(|row| columns.iter().map(|name| cell(row, name)).collect())).collect();
    let widths =
        Vec::from_iter((0..columns.len()).map(|n| lines.iter().map(|line| line[n].chars().count()).max().unwrap_or(0)));
    for line in &lines {
        say(String::from_iter(line.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  "))).trim_end());
    }
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let status = match self {
            Self::List { place, team, json } => {
                let (portal, mut all, mut cursor) = (place.connect().await?, Vec::new(), Some(String::new()));
                while cursor.is_some() {
                    let page = portal
                        .get("/groups", &[("team", team.clone()), ("limit", Some("1000".into())), ("cursor", cursor)])
                        .await?;
                    all.extend_from_slice(items(&page["groups"]));
                    cursor = page["next_cursor"].as_str().map(String::from);
                }
                if json {
                    return all.iter().try_for_each(|group| print_line(group).map(drop));
                }
                table(&all, &["name", "state", "team", "lag", "lag_seconds"]);
                None
            }
            Self::Show { group, json } => {
                let found = group.place.connect().await?.get(&group.path(), &[]).await?;
                if json {
                    return print_line(&found).map(drop);
                }
                let members = model::count(items(&found["members"]).len(), "member");
                say(format!(
                    "{}: {}, {members}, lag up to {}",
                    group.group,
                    text(&found["state"]).replace('_', " "),
                    found["lag"]
                ));
                table(
                    items(&found["partitions"]),
                    &["topic", "partition", "state", "offset", "end", "lag", "lag_seconds"],
                );
                for park in items(&found["parks"]) {
                    say(format!("A park in {} waits for its members to leave.", text(&park["topic"])));
                }
                None
            }
            Self::Move { group, topic, to, partitions, consent } => {
                let (path, body) = (
                    format!("/topics/{}/offsets", encode(&topic)),
                    json!({"group": group.group, "to": to, "partitions": partitions}),
                );
                group.place.connect().await?.post_confirmed(&path, &body, &consent).await?
            }
            Self::Park { group, topic, partition, offset, dead_letter, reason, consent } => {
                let body = json!({"topic": topic, "partition": partition, "offset": offset, "dead_letter": dead_letter, "reason": reason});
                group.place.connect().await?.post_confirmed(&format!("{}/park", group.path()), &body, &consent).await?
            }
            Self::Cancel(group) => {
                let portal = group.place.connect().await?;
                let found = portal.get(&group.path(), &[]).await?;
                for park in items(&found["parks"]) {
                    portal
                        .write(portal.request(Method::DELETE, &format!("/recoveries/{}", encode(text(&park["id"]))))?)
                        .await?;
                }
                say(format!("Cancelled {}.", model::count(items(&found["parks"]).len(), "park")));
                None
            }
            Self::Delete { group, consent } => {
                let (portal, path) = (group.place.connect().await?, group.path());
                portal
                    .confirmed(
                        portal.request(Method::GET, &format!("{path}/delete-preview"))?,
                        portal.request(Method::DELETE, &path)?,
                        &consent,
                    )
                    .await?
            }
            Self::Alerts { group, stuck, expired, stuck_after, max_lag, max_delay } => {
                let portal = group.place.connect().await?;
                let given = [
                    ("stuck", stuck),
                    ("expired", expired),
                    ("stuck_after", stuck_after),
                    ("max_lag", max_lag),
                    ("max_delay", max_delay),
                ];
                let given = Vec::from_iter(given.into_iter().filter_map(|(name, value)| Some((name, value?))));
                let mut alerts = portal.get(&group.path(), &[]).await?["alerts"].take();
                if !given.is_empty() {
                    given.into_iter().for_each(|(name, value)| alerts[name] = value.into());
                    let request = portal.request(Method::PUT, &format!("{}/alerts", group.path()))?.json(&alerts);
                    alerts = portal.write(request).await?.unwrap_or_default().1;
                }
                return print_line(&alerts).map(drop);
            }
        };
        status.inspect(|status| {
            say(if *status == StatusCode::ACCEPTED {
                "Not done yet: it waits until the group has no members. Stop its consumers."
            } else {
                "Done."
            })
        });
        Ok(())
    }
}
