//! Who is in a team: by sign-in groups, or added by an admin.

use std::collections::BTreeMap;

use model::audit::Entry;
use serde_json::json;
use store::people::{self, Person};
use store::{Db, audit, members, teams};
use uuid::Uuid;

use super::no_such_team;
use crate::auth::claims;
use crate::portal::{Actor, App, Error, Result};

pub struct Member {
    pub person: Person,
    pub owner: bool,
    /// By the provider's groups, as of the person's last sign-in.
    pub claimed: bool,
    /// By an admin.
    pub added: bool,
}

impl App {
    /// The members who have signed in at least once.
    pub async fn members(&self, actor: &Actor, team: &str) -> Result<Vec<Member>> {
        actor.require_reader()?;
        let db = &mut *self.db().await?;
        let names = teams::with_former_names(db, &[team]).await?;
        self.members_under(db, &names).await
    }

    /// The members that a team with all these names has.
    pub(super) async fn members_under(&self, db: &mut Db, names: &[String]) -> Result<Vec<Member>> {
        let (oidc, configured, mut added) = (&self.config.oidc, &self.config.teams, BTreeMap::<Uuid, bool>::new());
        for name in names {
            for (person, owner) in members::added(db, name).await? {
                *added.entry(person).or_default() |= owner;
            }
        }
        let has_owners =
            names.iter().any(|name| claims::names_owners(oidc, configured, name)) || added.values().any(|owner| *owner);
        let present = people::all(db, &oidc.issuer).await?.into_iter().filter(|person| person.offboarded_at.is_none());
        let members = present.filter_map(|person| {
            let claims = claims::teams(oidc, configured, &person.groups);
            let (claimed, added) =
                (names.iter().filter_map(|name| claims.get(name).copied()).max(), added.get(&person.id).copied());
            let named = claimed.max(added)?;
            Some(Member { person, owner: named || !has_owners, claimed: claimed.is_some(), added: added.is_some() })
        });
        Ok(members.collect())
    }

    pub async fn add_member(&self, actor: &Actor, team: &str, person: Uuid, owner: bool) -> Result<Person> {
        self.attempt(actor, Entry::new("team.add_member", person).team(team), async {
            actor.require_admin()?;
            let mut tx = self.pool.begin().await?;
            teams::get(&mut tx, team).await?.ok_or_else(|| no_such_team(team))?;
            let person = self.person(&mut tx, person).await?.filter(|person| person.offboarded_at.is_none());
            let person = person
                .ok_or_else(|| Error::invalid("person", "Choose someone who has signed in, and is not offboarded."))?;
            members::set(&mut tx, team, person.id, owner).await?;
            // Naming a team's first owner demotes all its other members.
            self.revoke_lapsed_tokens(&mut tx, Some(team), None).await?;
            let after = json!({ "subject": person.subject, "role": if owner { "owner" } else { "member" } });
            let entry = Entry::new("team.add_member", &person.name).team(team).after(after);
            audit::record(&mut tx, &actor.author, &entry).await?;
            tx.commit().await?;
            Ok(person)
        })
        .await
    }

    pub async fn remove_member(&self, actor: &Actor, team: &str, person: Uuid) -> Result<Person> {
        self.attempt(actor, Entry::new("team.remove_member", person).team(team), async {
            actor.require_admin()?;
            let mut tx = self.pool.begin().await?;
            let removed = members::remove(&mut tx, team, person).await?;
            let person = people::get(&mut tx, person).await?.filter(|_| removed);
            let person = person.ok_or_else(|| Error::not_found(format!("No admin added that person to {team}.")))?;
            audit::record(&mut tx, &actor.author, &Entry::new("team.remove_member", &person.name).team(team)).await?;
            self.revoke_lapsed_tokens(&mut tx, Some(team), None).await?;
            tx.commit().await?;
            Ok(person)
        })
        .await
    }
}
