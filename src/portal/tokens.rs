//! Making, revoking and recognising API tokens.

use std::time::Duration;

use model::audit::Entry;
use model::{names, units};
use serde_json::json;
use store::audit;
use store::tokens::{self, Token};
use store::{Db, teams};
use time::OffsetDateTime;
use uuid::Uuid;

use super::{Actor, App, Error, Kind, Problems, Result, Standing};
use crate::auth::secret;

pub const DEFAULT_LIFE: &str = "90 days";
const MAX_LIFE_MS: i64 = 2 * 365 * 86_400_000;
/// Lets secret scanners and people tell what they have found.
const PREFIX: &str = "tdk_";

pub struct NewToken {
    pub name: String,
    /// `None` for an admin token.
    pub team: Option<String>,
    pub read_only: bool,
    /// As people say it: `90 days`.
    pub expires_in: String,
}

fn parse_life(text: &str) -> std::result::Result<Duration, String> {
    let life =
        units::span(text).ok().filter(|ms| *ms <= MAX_LIFE_MS).map(|ms| Duration::from_millis(ms.unsigned_abs()));
    life.ok_or_else(|| "Enter a time with its unit, such as “90 days”, of at most 2 years.".into())
}

pub(super) fn require_keeper(actor: &Actor, team: Option<&str>) -> Result<()> {
    if team.is_some() { actor.require(Standing::Owner, team) } else { actor.require_admin() }
}

/// Stores a token, and returns its secret.
pub(super) async fn issue(db: &mut Db, token: &Token) -> Result<String> {
    let secret = format!("{PREFIX}{}", secret::random());
    tokens::insert(db, token, &secret::hash(&secret)).await?;
    Ok(secret)
}

impl App {
    /// `None` while the token's team is not admitted, and once a token that someone made has expired.
    /// Logins and jobs' tokens expire sooner than their requests are approved, so the person or the trust counts.
    pub(super) async fn actor_for(&self, db: &mut Db, token: Token) -> Result<Option<Actor>> {
        let (author, read_only) = (token.author(), token.read_only);
        if token.personal {
            let Some(person) = self.person(db, token.person_id.unwrap_or_default()).await? else { return Ok(None) };
            return Ok(Some(Actor { author, read_only, ..self.person_actor(db, &person).await? }));
        }
        let admitted = match &token.team {
            Some(team) => teams::is_admitted(db, team).await?,
            None => true,
        };
        let alive = token.trust_id.is_some() || token.expires_at > OffsetDateTime::now_utc();
        let alive = alive && !self.has_lost_maker(db, &token).await?;
        Ok((admitted && alive).then(|| Actor {
            author,
            admin: token.team.is_none(),
            auditor: false,
            read_only,
            teams: token.team.into_iter().map(|team| (team.into(), Standing::Owner)).collect(),
        }))
    }

    pub async fn token_actor(&self, secret: &str) -> Result<Actor> {
        let refused = |why| Error::new(Kind::Unauthenticated, why);
        let mut db = self.db().await?;
        let token = tokens::present(&mut db, &secret::hash(secret)).await?;
        let token = token.ok_or_else(|| refused("This token is unknown, expired or revoked."))?;
        self.actor_for(&mut db, token).await?.ok_or_else(|| {
            refused("This token's team is not admitted to this platform, or whoever made it is no longer an owner.")
        })
    }

    /// Each with whether it has stopped because its maker has left.
    pub async fn tokens(&self, actor: &Actor) -> Result<Vec<(Token, bool)>> {
        actor.require_reader()?;
        let teams = (!actor.sees_all()).then(|| actor.team_names());
        let person = actor.author.person_id.filter(|_| !actor.is_token());
        let (db, mut all) = (&mut *self.db().await?, Vec::new());
        let revoked = tokens::lapsed(db).await?;
        for token in tokens::list(db, teams, person).await? {
            let has_lapsed = revoked.contains(&token.id) || self.has_lost_maker(db, &token).await?;
            all.push((token, has_lapsed));
        }
        Ok(all)
    }

    /// Returns the secret, which can't be had again.
    pub async fn create_token(&self, actor: &Actor, new: &NewToken) -> Result<String> {
        let (name, team) = (new.name.trim(), new.team.as_deref());
        let entry = Entry::new("token.create", name).team(team);
        self.attempt(actor, entry.clone(), async {
            require_keeper(actor, team)?;
            if actor.is_token() {
                return Err(Error::forbidden("A token can't make tokens: it could outlive its own expiry that way."));
            }
            let mut tx = self.pool.begin().await?;
            let mut problems = Problems::default();
            problems.check(
                "name",
                if name.is_empty() { Err("Enter a name.".into()) } else { names::check_line(name, 100) },
            );
            if let Some(team) = team
                && !teams::is_admitted(&mut tx, team).await?
            {
                problems.add("team", format!("No admitted team is named {team}."));
            }
            let life = problems.check("expires_in", parse_life(&new.expires_in)).unwrap_or_default();
            problems.finish()?;

            let token = Token {
                id: Uuid::now_v7(),
                name: name.into(),
                team: new.team.clone(),
                read_only: new.read_only,
                created_by: actor.author.label.clone(),
                person_id: actor.author.person_id,
                expires_at: OffsetDateTime::now_utc() + life,
                used_at: None,
                personal: false,
                trust_id: None,
            };
            let secret = issue(&mut tx, &token).await?;
            let expires = token.expires_at.date().to_string();
            let after = json!({ "admin": team.is_none(), "read_only": new.read_only, "expires": expires });
            audit::record(&mut tx, &actor.author, &entry.after(after)).await?;
            tx.commit().await?;
            Ok(secret)
        })
        .await
    }

    pub async fn revoke_token(&self, actor: &Actor, id: Uuid) -> Result<Token> {
        let token = tokens::find(&mut *self.db().await?, id, true).await?;
        // Even someone who may change nothing may end their own login.
        if let Some(own) = token.clone().filter(|token| token.is_login_of(actor)) {
            return self.revoke_checked(actor, own).await;
        }
        self.attempt(actor, Entry::new("token.revoke", id), async {
            let token = token.ok_or_else(|| Error::not_found("There is no such token."))?;
            require_keeper(actor, token.team.as_deref())?;
            self.revoke_checked(actor, token).await
        })
        .await
    }

    async fn revoke_checked(&self, actor: &Actor, token: Token) -> Result<Token> {
        let mut tx = self.pool.begin().await?;
        tokens::revoke(&mut tx, token.id).await?;
        let entry = Entry::new("token.revoke", &token.name).team(token.team.as_deref());
        audit::record(&mut tx, &actor.author, &entry).await?;
        tx.commit().await?;
        Ok(token)
    }
}
