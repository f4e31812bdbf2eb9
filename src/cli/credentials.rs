//! Finds the portal and a token for it: one that is given, one for a CI job, or a saved login.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use clients::http;
use reqwest::{Method, RequestBuilder, Response};
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::{Value, json};
use time::OffsetDateTime;
use url::Url;

use super::saved_logins::SavedLogins;

/// The portal may have to fetch an issuer's keys before it answers.
const PATIENCE: Duration = Duration::from_secs(45);

/// The URL is the portal's origin, with the path `/`.
pub async fn resolve(url: Option<&str>) -> anyhow::Result<(Url, SecretString)> {
    if let Some(token) = variable("TOPICDESK_TOKEN") {
        // Never a saved login's portal: the token may be for another.
        let portal = named_portal(url)?.context("TOPICDESK_TOKEN is set, but not TOPICDESK_URL")?;
        return Ok((portal, token.into()));
    }
    if let Some(portal) = named_portal(url)?
        && let Some(job_token) = job_token(&portal).await?
    {
        let token = exchange(&portal, &job_token).await.context("the portal didn't accept this job")?;
        return Ok((portal, token));
    }
    let logins = SavedLogins::load()?;
    let portal = portal(url, &logins)?;
    let origin = origin(&portal);
    match logins.get(&portal) {
        Some(login) if login.expires_at > OffsetDateTime::now_utc() => Ok((portal, login.token.as_str().into())),
        Some(_) => bail!("your login has expired; run `topicdesk login --url {origin}`"),
        None if variable("GITHUB_ACTIONS").is_some() => bail!(
            "this job has no ID token: give it the permission `id-token: write`, or set TOPICDESK_TOKEN \
             (pull requests from forks get neither)"
        ),
        None if variable("GITLAB_CI").is_some() => {
            bail!("this job has no ID token: declare TOPICDESK_ID_TOKEN under `id_tokens`, with `aud: {origin}`")
        }
        None => bail!("you are not signed in; run `topicdesk login --url {origin}`, or set TOPICDESK_TOKEN"),
    }
}

/// The portal that is named, or else the only one with a saved login.
pub(super) fn portal(url: Option<&str>, logins: &SavedLogins) -> anyhow::Result<Url> {
    match (named_portal(url)?, &logins.portals()[..]) {
        (Some(portal), _) => Ok(portal),
        (None, [only]) => Ok(only.parse()?),
        (None, []) => bail!("name the portal with --url or TOPICDESK_URL"),
        (None, several) => bail!("choose one of {} with --url or TOPICDESK_URL", several.join(", ")),
    }
}

fn named_portal(url: Option<&str>) -> anyhow::Result<Option<Url>> {
    let given = url.map(str::trim).filter(|url| !url.is_empty()).map(String::from);
    let Some(text) = given.or_else(|| variable("TOPICDESK_URL")) else { return Ok(None) };
    let url = Url::parse(&text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let url = url.context("the portal's URL must look like https://kafka.example.com")?;
    Ok(Some(origin(&url).parse()?))
}

pub(super) fn origin(portal: &Url) -> String {
    portal.origin().ascii_serialization()
}

/// CI systems set a variable that has no value to the empty string.
pub(super) fn variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_string()).filter(|value| !value.is_empty())
}

async fn job_token(portal: &Url) -> anyhow::Result<Option<String>> {
    #[derive(Deserialize)]
    struct Issued {
        value: String,
    }
    if let Some(token) = variable("TOPICDESK_ID_TOKEN") {
        return Ok(Some(token));
    }
    let Some((url, bearer)) = variable("ACTIONS_ID_TOKEN_REQUEST_URL").zip(variable("ACTIONS_ID_TOKEN_REQUEST_TOKEN"))
    else {
        return Ok(None);
    };
    let request = http::client()?.get(url).query(&[("audience", origin(portal))]).bearer_auth(bearer);
    let issued = async { request.send().await?.error_for_status()?.json::<Issued>().await };
    Ok(Some(issued.await.map_err(http::explain).context("GitHub Actions gave this job no ID token")?.value))
}

async fn exchange(portal: &Url, job_token: &str) -> anyhow::Result<SecretString> {
    #[derive(Deserialize)]
    struct Exchanged {
        token: SecretString,
        read_only_because: Option<String>,
    }
    let body = json!({ "id_token": job_token, "team": variable("TOPICDESK_TEAM") });
    let exchanged: Exchanged =
        send(request(portal, Method::POST, "/login/pipeline")?.json(&body)).await?.json().await?;
    if let Some(why) = exchanged.read_only_because {
        eprintln!("note: this job may plan but not apply, as {why}.");
    }
    Ok(exchanged.token)
}

pub(super) fn request(portal: &Url, method: Method, path: &str) -> anyhow::Result<RequestBuilder> {
    Ok(http::client()?.request(method, format!("{}{}{path}", origin(portal), crate::http::api::BASE)).timeout(PATIENCE))
}

const LONGEST_WAIT_SECONDS: u64 = 60;

/// A request beyond the portal's rate limit has done nothing, so it is sent again after a short wait.
pub(super) async fn send(mut request: RequestBuilder) -> anyhow::Result<Response> {
    let mut waited = 0;
    loop {
        let again = request.try_clone();
        let response = request.send().await.map_err(http::explain).context("no answer from the portal")?;
        let pause =
            http::retry_after(&response).filter(|_| response.status() == reqwest::StatusCode::TOO_MANY_REQUESTS);
        match (again, pause.map(|pause| pause.as_secs().max(1))) {
            (Some(again), Some(seconds)) if seconds <= LONGEST_WAIT_SECONDS - waited => {
                eprintln!("Waiting {seconds} s for the portal's rate limit.");
                tokio::time::sleep(std::time::Duration::from_secs(seconds)).await;
                (request, waited) = (again, waited + seconds);
            }
            _ => return successful(response).await,
        }
    }
}

/// Any other answer becomes an error in the portal's words.
pub(super) async fn successful(response: Response) -> anyhow::Result<Response> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let problem: Value = response.json().await.unwrap_or_default();
    ensure!(problem["detail"].is_string(), "the answer is {status}; check the portal's URL");
    bail!("{}", problem["detail"].as_str().unwrap_or_default())
}
