//! The commands for someone on call: messages, groups and recovery, all through the portal.

mod groups;
mod messages;
mod recovery;

use std::io::Write;
use std::time::Duration;

use anyhow::{Context, ensure};
use clap::{Args, Subcommand};
use model::text::encode;
use reqwest::{Method, RequestBuilder, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use url::Url;

use super::code::{agrees, clean, is_interactive, say};
use super::credentials::{self, origin, request, send};

/// A search may wait its turn.
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Subcommand)]
pub enum Command {
    /// Print a topic's messages as JSON Lines
    Messages(messages::Read),
    /// Send a message, on a test cluster
    Send(messages::Send),
    /// Ask to read a topic's messages, or let yourself in in an emergency
    Pass(messages::Pass),
    /// List a topic's masks, or change them
    Masks(messages::Masks),
    /// See how far consumer groups are behind, and get them moving
    #[command(subcommand)]
    Groups(groups::Command),
    /// Print a topic's dead letters as JSON Lines, by their errors
    DeadLetters(recovery::List),
    /// Send dead letters to a retry topic, or back to their origin
    Replay(recovery::Replay),
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Messages(read) => read.run().await,
            Self::Send(send) => send.run().await,
            Self::Pass(pass) => pass.run().await,
            Self::Masks(masks) => masks.run().await,
            Self::Groups(command) => command.run().await,
            Self::DeadLetters(list) => list.run().await,
            Self::Replay(replay) => replay.run().await,
        }
    }
}

#[derive(Args)]
pub struct Place {
    /// The cluster's name in the portal
    #[arg(long)]
    cluster: String,
    /// The portal; by default the only one that you have signed in to
    #[arg(long, env = "TOPICDESK_URL")]
    url: Option<String>,
}

#[derive(Args)]
pub struct Consent {
    /// Don't ask before it is done. Without a terminal, this is needed
    #[arg(long, short)]
    yes: bool,
    /// Only show the plan
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
}

struct Portal {
    url: Url,
    token: SecretString,
    cluster: String,
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A string without its quotes, and anything else as JSON.
fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

/// False once nobody reads any more, as after `head`.
fn print_line(json: &Value) -> anyhow::Result<bool> {
    match writeln!(std::io::stdout(), "{}", model::text::visible(&json.to_string())) {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(false),
        other => Ok(other.map(|()| true)?),
    }
}

impl Place {
    async fn connect(&self) -> anyhow::Result<Portal> {
        let (url, token) = credentials::resolve(self.url.as_deref()).await?;
        Ok(Portal { url, token, cluster: encode(&self.cluster) })
    }
}

impl Portal {
    fn request(&self, method: Method, path: &str) -> anyhow::Result<RequestBuilder> {
        let request = request(&self.url, method, &format!("/clusters/{}{path}", self.cluster))?;
        Ok(request.bearer_auth(self.token.expose_secret()).timeout(PATIENCE))
    }

    async fn get(&self, path: &str, query: &[(&str, Option<String>)]) -> anyhow::Result<Value> {
        send(self.request(Method::GET, path)?.query(query))
            .await?
            .json()
            .await
            .context("the portal's answer can't be read")
    }

    /// Returns the answer's status and body. `None` if it has become a request, whose page is then printed.
    async fn write(&self, request: RequestBuilder) -> anyhow::Result<Option<(StatusCode, Value)>> {
        let answer = send(request).await?;
        let (status, is_filed) = (answer.status(), answer.headers().contains_key("location"));
        let body: Value = answer.json().await.unwrap_or_default();
        if is_filed {
            say(format!("It waits for approval: {}/requests/{}", origin(&self.url), body["id"]));
        }
        Ok((!is_filed).then_some((status, body)))
    }

    /// Shows the plan, asks, and runs just that plan. `None` if nothing is done now.
    async fn confirmed(
        &self,
        preview: RequestBuilder,
        write: RequestBuilder,
        consent: &Consent,
    ) -> anyhow::Result<Option<StatusCode>> {
        let plan: Value = send(preview).await?.json().await.context("the portal's answer can't be read")?;
        for line in items(&plan["plan"]) {
            let sign = [("add", '+'), ("remove", '-')].into_iter().find(|(word, _)| line["sign"] == *word);
            say(format!("{} {}", sign.map_or('~', |(_, sign)| sign), text(&line["text"])));
        }
        items(&plan["losses"]).iter().for_each(|loss| say(format!("! {}", text(&loss["text"]))));
        if !items(&plan["needs"]).is_empty() {
            say("It needs somebody else's approval. With --reason, it is asked for.");
        }
        if consent.dry_run {
            return Ok(None);
        } else if !consent.yes {
            ensure!(is_interactive(), "nothing was done; add --yes to do it");
            ensure!(agrees("Do this?")?, "nothing was done");
        }
        Ok(self.write(write.query(&[("expect", clean(&text(&plan["digest"])))])).await?.map(|(status, _)| status))
    }

    /// [`Self::confirmed`], for a POST whose preview has its path and `-preview`.
    async fn post_confirmed(&self, path: &str, body: &Value, consent: &Consent) -> anyhow::Result<Option<StatusCode>> {
        let post = |path: &str| self.request(Method::POST, path).map(|request| request.json(body));
        self.confirmed(post(&format!("{path}-preview"))?, post(path)?, consent).await
    }
}
