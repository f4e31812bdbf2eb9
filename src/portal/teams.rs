//! Reading, admitting and suspending teams.

mod members;
mod reorganise;
mod spelling;
mod transfer;

pub use members::Member;
pub use reorganise::TeamChange;
pub use transfer::Handover;

use model::audit::Entry;
use model::names;
use serde_json::json;
use store::audit;
use store::people::{self, Person};
use store::teams::{self, Team};

use super::{Actor, App, Error, Problems, Result};

fn no_such_team(name: &str) -> Error {
    Error::not_found(format!("There is no team named {name}."))
}

impl App {
    pub async fn teams(&self, actor: &Actor) -> Result<Vec<Team>> {
        actor.require_reader()?;
        Ok(teams::all(&mut *self.db().await?).await?)
    }

    /// The admitted teams but one, to which it can hand things.
    pub async fn other_teams(&self, actor: &Actor, team: Option<&str>) -> Result<Vec<String>> {
        actor.require_reader()?;
        let admitted = teams::admitted(&mut *self.db().await?).await?;
        Ok(admitted.into_iter().filter(|other| Some(other.as_str()) != team).map(String::from).collect())
    }

    /// Suspended ones too.
    pub async fn team_names(&self, actor: &Actor) -> Result<Vec<String>> {
        actor.require_reader()?;
        Ok(teams::names(&mut *self.db().await?).await?)
    }

    pub async fn team(&self, actor: &Actor, name: &str) -> Result<Team> {
        actor.require_reader()?;
        teams::get(&mut *self.db().await?, name).await?.ok_or_else(|| no_such_team(name))
    }

    /// Says whom to ask about a team's things, and where. What is left out stays.
    pub async fn set_reach(
        &self,
        actor: &Actor,
        team: &str,
        contact: Option<&str>,
        channel: Option<&str>,
    ) -> Result<Team> {
        self.attempt(actor, Entry::new("team.edit", team).team(team), async {
            actor.require(super::Standing::Owner, team)?;
            let (before, mut problems) = (self.team(actor, team).await?, Problems::default());
            let [contact, channel] = [contact, channel].map(|text| text.map(str::trim));
            problems.check("contact", names::check_line(contact.unwrap_or_default(), 200));
            problems.check("channel", names::check_line(channel.unwrap_or_default(), 200));
            problems.finish()?;
            let mut tx = self.pool.begin().await?;
            teams::set_reach(&mut tx, team, contact, channel).await?;
            let after = teams::get(&mut tx, team).await?.ok_or_else(|| no_such_team(team))?;
            let [from, to] = [&before, &after].map(|team| json!({"contact": team.contact, "channel": team.channel}));
            if from != to {
                audit::record(&mut tx, &actor.author, &Entry::new("team.edit", team).team(team).before(from).after(to))
                    .await?;
            }
            tx.commit().await?;
            Ok(after)
        })
        .await
    }

    /// A team's contact and channel.
    pub async fn team_reach(&self, actor: &Actor, team: &str) -> Result<(String, String)> {
        actor.require_reader()?;
        Ok(teams::reach(&mut *self.db().await?, team).await?)
    }

    /// The teams for which the actor may do what needs this standing.
    pub async fn teams_to_act_for(&self, actor: &Actor, standing: super::Standing) -> Result<Vec<String>> {
        let admitted = teams::admitted(&mut *self.db().await?).await?;
        Ok(admitted.into_iter().filter(|team| actor.may(standing, team.as_str())).map(String::from).collect())
    }

    pub async fn people(&self, actor: &Actor) -> Result<Vec<Person>> {
        actor.require_sees_all()?;
        Ok(people::all(&mut *self.db().await?, &self.config.oidc.issuer).await?)
    }

    pub async fn admit_team(&self, actor: &Actor, name: &str) -> Result<()> {
        self.set_admission(actor, Entry::new("team.admit", name), true).await
    }

    /// Its people and tokens stop acting for it. Its topics, users and ACLs stay as they are.
    pub async fn suspend_team(&self, actor: &Actor, name: &str) -> Result<()> {
        self.set_admission(actor, Entry::new("team.suspend", self.team_spelling(name).await?), false).await
    }

    async fn set_admission(&self, actor: &Actor, entry: Entry, admitted: bool) -> Result<()> {
        let name = entry.object.as_str();
        let entry = entry.clone().team(name);
        self.attempt(actor, entry.clone(), async {
            actor.require_admin()?;
            names::check_label(name).map_err(|why| Error::invalid("name", why))?;
            let mut tx = self.pool.begin().await?;
            if admitted {
                teams::refuse_twin(&mut tx, name).await.map_err(|error| error.at("name"))?;
            }
            match teams::get(&mut tx, name).await? {
                None if !admitted => return Err(no_such_team(name)),
                Some(team) if team.admitted == admitted => return Ok(()),
                Some(team) if team.in_config => {
                    return Err(Error::conflict(format!("The config file admits {name}. Remove it there.")));
                }
                _ => teams::set_admitted(&mut tx, name, admitted).await?,
            }
            let entry = entry.before(json!({ "admitted": !admitted })).after(json!({ "admitted": admitted }));
            audit::record(&mut tx, &actor.author, &entry).await?;
            Ok(tx.commit().await?)
        })
        .await
    }
}
