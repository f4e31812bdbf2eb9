//! Renaming, merging and removing teams. Only records change, so no client notices.

use engine::{Line, Sign};
use model::audit::Entry;
use model::{count, names};
use store::teams::{self, Team};
use store::{Db, audit, team_changes};

use super::{Member, no_such_team};
use crate::portal::{Actor, App, Error, Preview, Result};

#[derive(Debug, Clone, Copy)]
pub enum TeamChange<'a> {
    Rename {
        name: &'a str,
    },
    Merge {
        into: &'a str,
    },
    /// Only a team that has nothing on any cluster.
    Remove,
}

impl TeamChange<'_> {
    fn entry(self, team: &str) -> Entry {
        match self {
            Self::Rename { name } => Entry::new("team.rename", team).detail(format!("To {}.", name.trim())),
            Self::Merge { into } => Entry::new("team.merge", team).detail(format!("Into {}.", into.trim())),
            Self::Remove => Entry::new("team.remove", team),
        }
        .team(team)
    }
}

fn names_of(team: &Team) -> Vec<String> {
    team.former_names.iter().chain([&team.name]).cloned().collect()
}

/// Who can act for things that they couldn't before, and who is no longer an owner.
fn standings(team: &str, before: &[Member], after: &[Member]) -> (Vec<String>, Vec<String>) {
    let (mut gains, mut losses) = (Vec::new(), Vec::new());
    for Member { person, owner, .. } in after {
        let (name, role) = (&person.name, if *owner { "an owner" } else { "a member" });
        match before.iter().find(|old| old.person.id == person.id).map(|old| old.owner) {
            Some(was_owner) if was_owner == *owner => {}
            Some(true) => losses.push(format!(
                "{name} is no longer an owner of what {team} has, and the tokens that they made for it stop."
            )),
            _ => gains.push(format!("{name} becomes {role} of what {team} has.")),
        }
    }
    (gains, losses)
}

/// The team that takes over, as it is before.
async fn heir(db: &mut Db, team: &Team, change: TeamChange<'_>) -> Result<Option<Team>> {
    let known = teams::spellings(db).await?;
    match change {
        TeamChange::Remove => Ok(None),
        TeamChange::Rename { name } => {
            let name = name.trim();
            names::check_label(name).map_err(|why| Error::invalid("name", why))?;
            let taken = known
                .iter()
                .find(|(typed, owner)| typed.eq_ignore_ascii_case(name) && (**owner != team.name || name == team.name));
            match taken {
                Some((_, owner)) => {
                    Err(Error::conflict(format!("The team {owner} has that name, or has had it.")).at("name"))
                }
                None => Ok(Some(Team { name: name.into(), ..Team::default() })),
            }
        }
        TeamChange::Merge { into } => {
            let found = teams::get(db, teams::spelled(into.trim(), &known)).await?;
            let other = found.filter(|other| other.admitted && other.name != team.name);
            let other = other.ok_or_else(|| Error::invalid("into", "Choose an admitted team other than this one."))?;
            if let Some(source) = team_changes::shared_source(db, &team.name, &other.name).await? {
                let why = "so each one's next apply would take the other's things for its own. Give one of them another name first.";
                return Err(Error::conflict(format!("Both teams have files whose source is {source}, {why}")));
            }
            Ok(Some(other))
        }
    }
}

impl App {
    fn refuse_reviewer(&self, team: &str) -> Result<()> {
        for cluster in self.clusters.iter() {
            let rules = cluster.rules();
            let by_class = rules.policy.classifications.values().map(|class| &class.reviewers);
            let mut all =
                by_class.chain([&rules.approvals.create, &rules.approvals.edit, &rules.approvals.grant]).flatten();
            if all.any(|reviewer| reviewer == team) {
                return Err(Error::conflict(format!(
                    "The config file makes {team} a reviewer on {}. Change that first.",
                    cluster.name
                )));
            }
        }
        Ok(())
    }

    /// Also returns the team's name, and its heir's.
    async fn plan_team_change(
        &self,
        db: &mut Db,
        typed: &str,
        change: TeamChange<'_>,
    ) -> Result<(Preview, String, Option<String>)> {
        // Not by a former name, or a repeated call would act on the heir.
        let team = teams::all(db)
            .await?
            .into_iter()
            .filter(|team| team.name.eq_ignore_ascii_case(typed))
            .max_by_key(|team| team.name == typed);
        let Some(team) = team else {
            let heir = teams::spelling(db, typed).await?;
            return Err(if heir == typed {
                no_such_team(typed)
            } else {
                Error::not_found(format!("{typed} is a former name of the team {heir}."))
            });
        };
        self.refuse_reviewer(&team.name)?;
        let (from, shares) = (&team.name, team_changes::shares(db, &team.name).await?);
        let counted = |share: &team_changes::Share| count(share.count, &share.noun);
        let before = self.members_under(db, &names_of(&team)).await?;
        let Some(heir) = heir(db, &team, change).await? else {
            let held = Vec::from_iter(shares.iter().filter(|share| share.is_held).map(counted));
            if !held.is_empty() {
                return Err(Error::conflict(format!(
                    "{from} still has {}. Transfer or delete that first.",
                    held.join(", ")
                )));
            } else if team.in_config {
                return Err(Error::conflict(format!("The config file admits {from}. Remove it there first.")));
            }
            let lines = [format!("the team {from}")]
                .into_iter()
                .chain(shares.iter().map(counted))
                .map(|text| Line::new(Sign::Remove, text));
            let losses = before.iter().map(|member| format!("{} is no longer in {from}.", member.person.name));
            return Ok((Preview::of_records(lines.collect(), Vec::new(), losses.collect()), team.name, None));
        };
        let (to, is_merge) = (&heir.name, matches!(change, TeamChange::Merge { .. }));
        let mut lines = vec![Line::new(
            Sign::Change,
            format!("{from} {} {to}", if is_merge { "becomes part of" } else { "is renamed to" }),
        )];
        lines.extend(
            shares.iter().map(|share| Line::new(Sign::Change, format!("owner of {}: {from} → {to}", counted(share)))),
        );
        let after = self.members_under(db, &[names_of(&team), names_of(&heir)].concat()).await?;
        let (mut gains, mut losses) = standings(from, if team.admitted || !is_merge { &before } else { &[] }, &after);
        if is_merge {
            let (more, fewer) = standings(to, &self.members_under(db, &names_of(&heir)).await?, &after);
            gains.extend(more);
            losses.extend(fewer);
        }
        let finality = if is_merge { " A merge can't be undone, but things can be transferred again." } else { "" };
        let note = format!(
            "No ACL or password changes. Sign-in groups and files that say {from} mean {to} from now on.{finality}"
        );
        let mut preview = Preview::of_records(lines, gains, losses);
        preview.note = Some(note);
        Ok((preview, team.name, Some(heir.name)))
    }

    pub async fn preview_team_change(&self, actor: &Actor, team: &str, change: TeamChange<'_>) -> Result<Preview> {
        actor.require_admin()?;
        Ok(self.plan_team_change(&mut *self.db().await?, team, change).await?.0)
    }

    /// Returns the name of the team that has taken over.
    pub async fn change_team(
        &self,
        actor: &Actor,
        team: &str,
        change: TeamChange<'_>,
        expect: Option<&str>,
    ) -> Result<Option<String>> {
        self.attempt(actor, change.entry(team), async {
            actor.require_admin()?;
            let all = Vec::from_iter(self.clusters.iter());
            let (first, others) =
                all.split_first().ok_or_else(|| Error::conflict("The config file has no cluster."))?;
            let mut desk = self.lock_all(first, others).await?;
            let db = &mut *desk.tx;
            team_changes::hold_teams(db).await?;
            let (preview, from, to) = self.plan_team_change(db, team, change).await?;
            preview.require_seen(expect)?;
            match &to {
                Some(to) => {
                    team_changes::merge(db, &from, to).await?;
                    self.revoke_lapsed_tokens(db, Some(to), None).await?;
                }
                None => team_changes::remove(db, &from).await?,
            }
            audit::record(db, &actor.author, &change.entry(&from).team(to.as_deref().unwrap_or(&from))).await?;
            desk.commit().await.map(|()| to)
        })
        .await
    }

    /// Whoever is in the team only by a sign-in group of that name then leaves it.
    pub async fn forget_team_name(&self, actor: &Actor, team: &str, name: &str) -> Result<()> {
        let entry = Entry::new("team.forget_name", name).team(team);
        self.attempt(actor, entry.clone(), async {
            actor.require_admin()?;
            let mut tx = self.pool.begin().await?;
            if !team_changes::forget_name(&mut tx, team, name).await? {
                return Err(Error::not_found(format!("{name} is no former name of {team}.")));
            } else if self.config.teams.iter().any(|listed| listed.name == name) {
                return Err(Error::conflict(format!(
                    "The config file still lists {name}, which would come back as a team. Remove it there first."
                )));
            }
            self.revoke_lapsed_tokens(&mut tx, Some(team), None).await?;
            audit::record(&mut tx, &actor.author, &entry).await?;
            Ok(tx.commit().await?)
        })
        .await
    }
}
