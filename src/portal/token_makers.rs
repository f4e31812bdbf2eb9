//! A token works only while the person who made it could make it again, unless an owner takes it over.

use model::audit::{Author, Entry};
use serde_json::json;
use store::tokens::{self, Token};
use store::{Db, audit, teams};
use time::OffsetDateTime;
use uuid::Uuid;

use super::tokens::require_keeper;
use super::{Actor, App, Error, Result, Standing};

impl App {
    /// A suspended team's tokens stop too, but they come back with the team.
    pub(super) async fn has_lost_maker(&self, db: &mut Db, token: &Token) -> Result<bool> {
        let Some(maker) = token.maker() else { return Ok(false) };
        let Some(person) = self.person(db, maker).await? else { return Ok(true) };
        if self.person_actor(db, &person).await?.may(Standing::Owner, token.team.as_deref()) {
            return Ok(false);
        }
        match &token.team {
            Some(team) => Ok(teams::is_admitted(db, team).await?),
            None => Ok(true),
        }
    }

    /// Call it in the transaction that changes a team's members, or what is known of a person.
    pub(super) async fn revoke_lapsed_tokens(
        &self,
        db: &mut Db,
        team: Option<&str>,
        person: Option<Uuid>,
    ) -> Result<()> {
        for token in tokens::made(db, team, person).await? {
            if self.has_lost_maker(db, &token).await? {
                tokens::lapse(db, token.id).await?;
                let why = format!("{}, who made it, no longer may.", token.created_by);
                let entry = Entry::new("token.revoke", &token.name).team(token.team.as_deref()).detail(why);
                audit::record(db, &Author::portal(), &entry).await?;
            }
        }
        Ok(())
    }

    /// The token then rests on the actor's standing, and works again if its maker has left.
    pub async fn take_over_token(&self, actor: &Actor, id: Uuid) -> Result<Token> {
        self.attempt(actor, Entry::new("token.take_over", id), async {
            let (mut tx, missing) = (self.pool.begin().await?, || Error::not_found("There is no such token."));
            let token = tokens::find(&mut tx, id, true).await?.ok_or_else(missing)?;
            require_keeper(actor, token.team.as_deref())?;
            if actor.is_token() {
                return Err(Error::forbidden("Only a person takes a token over."));
            } else if token.maker().is_none() || token.expires_at <= OffsetDateTime::now_utc() {
                return Err(Error::conflict(
                    "Only a token that someone made here, and that has not expired, can be taken over.",
                ));
            } else if !tokens::take_over(&mut tx, id, &actor.author).await? {
                return Err(missing());
            }
            let entry = Entry::new("token.take_over", &token.name).team(token.team.as_deref());
            let entry =
                entry.before(json!({ "made_by": token.created_by })).after(json!({ "made_by": actor.author.label }));
            audit::record(&mut tx, &actor.author, &entry).await?;
            tx.commit().await?;
            Ok(token)
        })
        .await
    }
}
