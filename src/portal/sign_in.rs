//! Signing in and out.

use model::audit::Entry;
use secrecy::ExposeSecret;
use serde::Deserialize;
use store::people::{self, Person};
use store::sessions::{self, Flash, SessionRow};
use store::{audit, tokens};
use time::OffsetDateTime;
use url::Url;
use uuid::Uuid;

use super::standing::author;
use super::{Actor, App, Error, Kind, Result};
use crate::auth::attempt::Attempt;
use crate::auth::secret;

/// A signed-in browser.
#[derive(Clone)]
pub struct Session {
    pub row: SessionRow,
    pub person: Person,
    pub actor: Actor,
}

/// What the provider sends the browser back with.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Callback {
    pub state: String,
    pub code: String,
    pub error: Option<String>,
    pub error_description: Option<String>,
}

pub struct SignedIn {
    pub session_secret: String,
    pub return_to: String,
}

impl App {
    /// Returns where to send the browser that holds the secret `browser`.
    pub async fn begin_sign_in(&self, browser: &str, return_to: &str) -> Result<Url> {
        let attempt = Attempt::begin(browser, return_to, OffsetDateTime::now_utc().unix_timestamp());
        self.oidc.begin(&attempt).await.map_err(|error| {
            tracing::error!(error = format!("{error:#}"), "the sign-in provider can't be used");
            let contact = &self.config.server.contact;
            Error::new(Kind::Unavailable, format!("Sign-in is unavailable: {error}. Try again, or ask {contact}."))
        })
    }

    /// Whether a sign-in has made its session already, as when a browser goes back to it.
    pub async fn has_signed_in(&self, callback: &Callback) -> Result<bool> {
        Ok(sessions::has_begun(&mut *self.db().await?, &secret::hash(&callback.state)).await?)
    }

    /// Starts a new session, in place of the one that the browser had.
    pub async fn finish_sign_in(&self, browser: &str, callback: &Callback, old: Option<&Session>) -> Result<SignedIn> {
        let refused = |why: String| Error::new(Kind::Unauthenticated, format!("You were not signed in: {why}."));
        let state = secret::hash(&callback.state);
        let is_used = sessions::has_begun(&mut *self.db().await?, &state).await?;
        let attempt = Attempt::resume(browser, &callback.state, OffsetDateTime::now_utc().unix_timestamp())
            .filter(|_| !is_used)
            .ok_or_else(|| refused("this sign-in is too old, was used already, or began in another browser".into()))?;
        if let Some(code) = &callback.error {
            let why: String = callback.error_description.as_ref().unwrap_or(code).chars().take(300).collect();
            return Err(refused(format!("the provider says “{why}”")));
        }
        let identity = self.oidc.finish(&callback.code, &attempt.nonce, &attempt.verifier).await.map_err(|error| {
            tracing::warn!(error = format!("{error:#}"), "a sign-in was refused");
            refused(error.to_string())
        })?;

        let mut tx = self.pool.begin().await?;
        let person = people::upsert(&mut tx, &self.config.oidc.issuer, &identity).await?;
        if person.offboarded_at.is_some() {
            return Err(refused(format!(
                "your access to this portal has ended. If that is a mistake, ask {}",
                self.config.server.contact
            )));
        }
        self.revoke_lapsed_tokens(&mut tx, None, Some(person.id)).await?;
        if let Some(old) = old {
            sessions::end(&mut tx, &old.row.id_hash).await?;
        }
        let session_secret = secret::random();
        let id_hash = secret::hash(&session_secret);
        let row = SessionRow {
            // With no key it is not kept, and signing out at the provider then takes one more click.
            id_token: self.seal.close(&id_hash, &identity.id_token).unwrap_or_default(),
            id_hash,
            person_id: person.id,
            csrf: secret::random(),
            flash: None,
        };
        sessions::create(&mut tx, &row, &state, self.config.server.session_max).await?;
        audit::record(&mut tx, &author(&person), &Entry::new("session.start", &person.name)).await?;
        tx.commit().await?;
        Ok(SignedIn { session_secret, return_to: attempt.return_to })
    }

    pub async fn session(&self, session_secret: &str) -> Result<Option<Session>> {
        let (server, mut db) = (&self.config.server, self.db().await?);
        let id = secret::hash(session_secret);
        let Some(row) = sessions::touch(&mut db, &id, server.session_idle, server.session_max).await? else {
            return Ok(None);
        };
        let Some(person) = self.person(&mut db, row.person_id).await? else { return Ok(None) };
        let actor = self.person_actor(&mut db, &person).await?;
        Ok(Some(Session { row, person, actor }))
    }

    pub async fn set_flash(&self, session: &Session, flash: Option<&Flash>) -> Result<()> {
        Ok(sessions::set_flash(&mut *self.db().await?, &session.row.id_hash, flash).await?)
    }

    /// Ends this session or all of the person's, and returns where to end the provider's.
    pub async fn sign_out(&self, session: &Session, everywhere: bool) -> Result<Option<String>> {
        let mut tx = self.pool.begin().await?;
        if everywhere {
            sessions::end_all(&mut tx, session.person.id).await?;
            tokens::expire_logins(&mut tx, session.person.id).await?;
        } else {
            sessions::end(&mut tx, &session.row.id_hash).await?;
        }
        let action = if everywhere { "session.end_all" } else { "session.end" };
        audit::record(&mut tx, &session.actor.author, &Entry::new(action, &session.person.name)).await?;
        tx.commit().await?;
        let id_token = self.seal.open(&session.row.id_hash, &session.row.id_token);
        Ok(self
            .oidc
            .logout_url(id_token.as_ref().map(ExposeSecret::expose_secret).filter(|hint| !hint.is_empty()))
            .await)
    }

    /// Signs someone else out, so that their next visit asks the provider about them again.
    pub async fn end_sessions(&self, actor: &Actor, person: Uuid) -> Result<Person> {
        self.attempt(actor, Entry::new("session.end_all", person), async {
            actor.require_admin()?;
            let mut tx = self.pool.begin().await?;
            let person = self.person(&mut tx, person).await?.ok_or_else(|| Error::not_found("Nobody has that id."))?;
            sessions::end_all(&mut tx, person.id).await?;
            tokens::expire_logins(&mut tx, person.id).await?;
            audit::record(&mut tx, &actor.author, &Entry::new("session.end_all", &person.name)).await?;
            tx.commit().await?;
            Ok(person)
        })
        .await
    }
}
