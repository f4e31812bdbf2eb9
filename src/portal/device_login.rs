//! Signing a person in to the command line: it shows a code, and they confirm that code in the browser.

use std::time::Duration;

use model::audit::Entry;
use model::names;
use rand::{rngs::OsRng, seq::SliceRandom};
use serde::{Deserialize, Serialize};
use serde_json::json;
use store::audit;
use store::device_logins::{self, DeviceLogin};
use store::tokens::{self, Token};
use time::OffsetDateTime;
use utoipa::ToSchema;
use uuid::Uuid;

use super::sign_in::Session;
use super::{Actor, App, Error, Kind, Result};
use crate::auth::secret;

pub const PAGE: &str = "/device";

const CODE_LIFE: Duration = Duration::from_secs(10 * 60);
const LOGIN_LIFE: Duration = Duration::from_secs(8 * 3600);
const POLL_SECONDS: i32 = 2;
const SLOW_DOWN_SECONDS: i32 = 5;
/// For the whole portal, as the caller is unknown and may be behind any proxy.
const MAX_CODES_A_MINUTE: i64 = 120;
const MAX_MISSES: i64 = 10;
const ALLOW: &str = "login.allow";
/// No vowels, so no words; no digits, so nothing to mistake for a letter.
const ALPHABET: &[u8] = b"BCDFGHJKLMNPQRSTVWXZ";

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewLogin {
    /// What the confirmation page and the list of tokens call it.
    pub name: String,
    #[serde(default)]
    pub read_only: bool,
}

#[derive(Serialize, ToSchema)]
pub struct Codes {
    /// The program's secret, with which it polls.
    pub device_code: String,
    /// What the person types. No link holds it, as a link is easily sent to a victim.
    pub user_code: String,
    pub verification_uri: String,
    pub expires_in: u64,
    /// Seconds between polls.
    pub interval: i32,
}

#[derive(Serialize, ToSchema)]
pub struct LoginToken {
    pub token: String,
    pub person: String,
    #[serde(with = "time::serde::rfc3339")]
    pub expires_at: OffsetDateTime,
}

#[derive(Serialize, ToSchema)]
pub struct LoginWaits {
    /// `authorization_pending`, or `slow_down` after a poll that came too soon.
    pub status: &'static str,
    pub interval: i32,
}

pub enum Poll {
    Waiting(LoginWaits),
    SignedIn(LoginToken),
}

fn user_code() -> String {
    let half = || String::from_iter((0..4).filter_map(|_| ALPHABET.choose(&mut OsRng)).map(|byte| char::from(*byte)));
    format!("{}-{}", half(), half())
}

/// Case, spaces and dashes don't matter.
fn code_hash(typed: &str) -> Vec<u8> {
    secret::hash(&typed.replace(|c: char| !c.is_alphanumeric(), "").to_uppercase())
}

impl App {
    /// A person's groups are only as fresh as their sign-in, so a login lasts no longer than a session may.
    pub fn login_life(&self) -> Duration {
        LOGIN_LIFE.min(self.config.server.session_max)
    }

    pub async fn begin_login(&self, new: &NewLogin) -> Result<Codes> {
        let name = new.name.trim();
        let checked = if name.is_empty() { Err("Enter a name.".into()) } else { names::check_line(name, 100) };
        checked.map_err(|why| Error::invalid("name", why))?;
        let mut db = self.db().await?;
        if device_logins::count_recent(&mut db).await? >= MAX_CODES_A_MINUTE {
            return Err(Error::new(Kind::TooMany, "Too many logins have just begun. Try again in a minute."));
        }
        let login = DeviceLogin {
            name: name.into(),
            read_only: new.read_only,
            poll_interval: POLL_SECONDS,
            person_id: None,
            allowed: None,
            created_at: OffsetDateTime::now_utc(),
        };
        let (device_code, user_code) = (secret::random(), user_code());
        device_logins::insert(&mut db, &secret::hash(&device_code), &code_hash(&user_code), &login, CODE_LIFE).await?;
        let verification_uri = self.config.server.url(PAGE);
        Ok(Codes { device_code, user_code, verification_uri, expires_in: CODE_LIFE.as_secs(), interval: POLL_SECONDS })
    }

    /// Finds the login that waits for a code, and allows or denies it if `allow` says which.
    /// It takes a session, since a token must not be able to make another.
    pub async fn review_login(&self, session: &Session, code: &str, allow: Option<bool>) -> Result<DeviceLogin> {
        let (actor, person, code) = (&session.actor, session.person.id, code_hash(code));
        actor.require_reader()?;
        let mut tx = self.pool.begin().await?;
        if device_logins::misses(&mut tx, person, ALLOW, CODE_LIFE).await? >= MAX_MISSES {
            return Err(Error::new(Kind::TooMany, "You have entered too many wrong codes. Try again in ten minutes."));
        }
        let Some(login) = device_logins::undecided(&mut tx, &code).await? else {
            let why = "No login waits for this code. Check it, or run “topicdesk login” again.";
            audit::record_refusal(&mut tx, &actor.author, &Entry::new(ALLOW, "a code").detail(why)).await?;
            tx.commit().await?;
            return Err(Error::invalid("code", why));
        };
        if let Some(allow) = allow {
            device_logins::decide(&mut tx, &code, person, allow).await?;
            let entry = Entry::new(if allow { ALLOW } else { "login.deny" }, &login.name);
            audit::record(&mut tx, &actor.author, &entry.after(json!({ "read_only": login.read_only }))).await?;
        }
        tx.commit().await?;
        Ok(login)
    }

    pub async fn poll_login(&self, device_code: &str) -> Result<Poll> {
        let gone = || Error::new(Kind::Unauthenticated, "This code has expired or was used. Begin the login again.");
        let (device, mut tx) = (secret::hash(device_code), self.pool.begin().await?);
        let Some(login) = device_logins::take_decided(&mut tx, &device).await? else {
            let (interval, soon) = device_logins::poll(&mut tx, &device, SLOW_DOWN_SECONDS).await?.ok_or_else(gone)?;
            tx.commit().await?;
            let status = if soon { "slow_down" } else { "authorization_pending" };
            return Ok(Poll::Waiting(LoginWaits { status, interval }));
        };
        let Some(person) = login.person_id.filter(|_| login.allowed == Some(true)) else {
            tx.commit().await?;
            return Err(Error::forbidden("This login was denied in the browser."));
        };
        let person = self.person(&mut tx, person).await?.ok_or_else(gone)?;
        let token = Token {
            id: Uuid::now_v7(),
            name: login.name,
            team: None,
            read_only: login.read_only,
            created_by: person.name.clone(),
            person_id: Some(person.id),
            expires_at: OffsetDateTime::now_utc() + self.login_life(),
            used_at: None,
            personal: true,
            trust_id: None,
        };
        let secret = super::tokens::issue(&mut tx, &token).await?;
        tx.commit().await?;
        Ok(Poll::SignedIn(LoginToken { token: secret, person: person.name, expires_at: token.expires_at }))
    }

    /// Ends the login that the actor came with. Its open requests stand, as they do when a browser signs out.
    pub async fn end_login(&self, actor: &Actor) -> Result<()> {
        let mut tx = self.pool.begin().await?;
        let name = tokens::expire_login(&mut tx, actor.author.token_id).await?;
        let name = name.ok_or_else(|| Error::forbidden("This token is not a login. Revoke it under Tokens."))?;
        audit::record(&mut tx, &actor.author, &Entry::new("login.end", name)).await?;
        Ok(tx.commit().await?)
    }
}
