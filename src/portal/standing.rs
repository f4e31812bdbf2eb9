//! What a person may do now, by their claims and by what admins have added.

use model::audit::Author;
use store::people::{self, Person};
use store::{Db, teams, tokens};
use uuid::Uuid;

use super::{Actor, App, Result, Standing};
use crate::auth::claims;

pub(super) fn author(person: &Person) -> Author {
    Author { label: person.name.clone(), person_id: Some(person.id), ..Author::default() }
}

impl App {
    /// Today's standing of someone who asked for something earlier. A dead token has none.
    pub async fn actor_of(
        &self,
        db: &mut Db,
        person_id: Option<Uuid>,
        token_id: Option<Uuid>,
    ) -> Result<Option<Actor>> {
        if let Some(id) = token_id {
            let Some(token) = tokens::get(db, id).await? else { return Ok(None) };
            return self.actor_for(db, token).await;
        }
        let Some(id) = person_id else { return Ok(None) };
        let Some(person) = self.person(db, id).await? else { return Ok(None) };
        Ok(Some(self.person_actor(db, &person).await?))
    }

    /// People from an earlier provider are strangers: their subjects and groups meant other things.
    pub(super) async fn person(&self, db: &mut Db, id: Uuid) -> Result<Option<Person>> {
        Ok(people::get(db, id).await?.filter(|person| person.issuer == self.config.oidc.issuer))
    }

    pub(super) async fn person_actor(&self, db: &mut Db, person: &Person) -> Result<Actor> {
        let (oidc, configured) = (&self.config.oidc, &self.config.teams);
        if person.offboarded_at.is_some() {
            return Ok(Actor { author: author(person), ..Actor::default() });
        }
        let claimed = claims::teams(oidc, configured, &person.groups);
        let seats = teams::seats(db, person.id, &Vec::from_iter(claimed.keys().map(String::as_str))).await?;
        let teams = seats.into_iter().map(|seat| {
            let names = || seat.former_names.iter().chain([&seat.team]);
            let has_owners = seat.has_named_owner || names().any(|name| claims::names_owners(oidc, configured, name));
            let owner = !has_owners || seat.owner == Some(true) || names().any(|name| claimed.get(name) == Some(&true));
            (seat.team.into(), if owner { Standing::Owner } else { Standing::Member })
        });
        Ok(Actor {
            author: author(person),
            admin: person.groups.has_any(&oidc.admin_groups) || oidc.admin_subjects.contains(&person.subject),
            auditor: person.groups.has_any(&oidc.auditor_groups),
            read_only: false,
            teams: teams.collect(),
        })
    }
}
