//! `topicdesk login` and `logout`: a person's sign-in for the command line, confirmed in a browser.

use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use clap::Args;
use clients::http;
use model::units::rough_duration;
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde_json::json;
use time::OffsetDateTime;
use url::Url;

use super::credentials::{self, origin, request, send, successful, variable};
use super::saved_logins::{self, SavedLogins};

#[derive(Args)]
pub struct Portal {
    /// The portal; by default the only one that you have signed in to
    #[arg(long, env = "TOPICDESK_URL")]
    url: Option<String>,
}

#[derive(Args)]
pub struct Login {
    #[command(flatten)]
    portal: Portal,
    /// What the portal calls this login; by default this computer's name
    #[arg(long)]
    name: Option<String>,
    /// Let it read and plan, but change nothing
    #[arg(long)]
    read_only: bool,
}

#[derive(Deserialize)]
struct Codes {
    device_code: String,
    user_code: String,
    verification_uri: Url,
    expires_in: u64,
    interval: u64,
}

#[derive(Deserialize)]
struct Waiting {
    interval: u64,
}

impl Login {
    pub async fn run(self) -> anyhow::Result<()> {
        let portal = credentials::portal(self.portal.url.as_deref(), &SavedLogins::load()?)?;
        let body = json!({ "name": self.name.unwrap_or_else(computer_name), "read_only": self.read_only });
        let codes: Codes = send(request(&portal, Method::POST, "/login/device")?.json(&body)).await?.json().await?;
        eprintln!("Open {} and enter this code:\n\n    {}\n", codes.verification_uri, codes.user_code);

        let login = wait(&portal, &codes).await?;
        let left = (login.expires_at - OffsetDateTime::now_utc()).whole_minutes() + 1;
        let done =
            format!("Signed in to {} as {}, for {}.", origin(&portal), login.person, rough_duration(left * 60_000));
        if let Some(old) = SavedLogins::replace(&portal, Some(login))?
            && let Err(error) = end(&portal, &old).await
        {
            eprintln!("note: your earlier login works until it expires: {error:#}");
        }
        eprintln!("{done}");
        if variable("TOPICDESK_TOKEN").is_some() {
            eprintln!("note: TOPICDESK_TOKEN is set, and is used in place of this login.");
        }
        Ok(())
    }
}

fn computer_name() -> String {
    let output = std::process::Command::new("uname").arg("-n").output().ok();
    let name = output.and_then(|output| String::from_utf8(output.stdout).ok()).unwrap_or_default();
    if name.trim().is_empty() { "command line".into() } else { name.trim().chars().take(100).collect() }
}

async fn wait(portal: &Url, codes: &Codes) -> anyhow::Result<saved_logins::Login> {
    let (started, mut interval) = (Instant::now(), codes.interval);
    while started.elapsed().as_secs() < codes.expires_in {
        tokio::time::sleep(Duration::from_secs(interval.max(1))).await;
        let poll = request(portal, Method::POST, "/login/token")?.json(&json!({ "device_code": codes.device_code }));
        match poll.send().await {
            Ok(answer) if answer.status() == StatusCode::ACCEPTED => {
                interval = answer.json::<Waiting>().await?.interval
            }
            Ok(answer) if !answer.status().is_server_error() => return Ok(successful(answer).await?.json().await?),
            // The code outlives a restart of the portal.
            _ => eprintln!("The portal doesn't answer. Trying again."),
        }
    }
    bail!("the code has expired; run `topicdesk login` again")
}

async fn end(portal: &Url, login: &saved_logins::Login) -> anyhow::Result<()> {
    let answer = request(portal, Method::DELETE, "/login")?.bearer_auth(&login.token).send().await;
    match answer.map_err(http::explain)? {
        ended_already if ended_already.status() == StatusCode::UNAUTHORIZED => Ok(()),
        answer => successful(answer).await.map(drop),
    }
}

pub async fn logout(portal: Portal) -> anyhow::Result<()> {
    let logins = SavedLogins::load()?;
    if logins.portals().is_empty() {
        eprintln!("You are not signed in.");
        return Ok(());
    }
    let portal = credentials::portal(portal.url.as_deref(), &logins)?;
    let Some(login) = SavedLogins::replace(&portal, None)? else {
        eprintln!("You are not signed in to {}.", origin(&portal));
        return Ok(());
    };
    let kept = "the login is forgotten here, but works until it expires or you revoke it under Tokens";
    end(&portal, &login).await.context(kept)?;
    eprintln!("Signed out of {}.", origin(&portal));
    Ok(())
}
