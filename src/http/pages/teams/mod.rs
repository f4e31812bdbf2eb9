//! The list of teams, a team's page, and what admins do there.

mod reorganise;
mod transfer;

use askama::Template;
use axum::extract::Path;
use store::teams::Team;
use uuid::Uuid;

use super::{Form, Page, Posted, Reader, Result, Routes, Visitor, ui};
use crate::portal::teams::Member;

pub fn routes() -> Routes {
    Routes::default()
        .get("/teams", list)
        .post("/teams", admit)
        .get("/teams/{team}", show)
        .post("/teams/{team}/contact", set_reach)
        .post("/teams/{team}/suspend", suspend)
        .post("/teams/{team}/members", add_member)
        .post("/teams/{team}/members/{person}/remove", remove_member)
        .post("/teams/{team}/members/{person}/sign-out", sign_out_member)
        .merge(reorganise::routes())
        .merge(transfer::routes())
}

fn team_path(team: &str) -> String {
    format!("/teams/{}", ui::encode(team))
}

#[derive(Template)]
#[template(path = "teams/list.html")]
struct List<'a> {
    page: Page,
    teams: Vec<Team>,
    form: &'a Form,
}

async fn list(visitor: Reader) -> Result {
    render_list(&visitor, Form::default()).await
}

async fn render_list(visitor: &Visitor, form: Form) -> Result {
    let teams = visitor.app.teams(&visitor.actor).await?;
    form.render(&List { page: visitor.page("Teams").await?, teams, form: &form })
}

async fn admit(Posted(visitor, form): Posted) -> Result {
    let name = form.get("name");
    match visitor.app.admit_team(&visitor.actor, name).await {
        Ok(()) => visitor.done(format!("The team {name} is admitted."), &team_path(name)).await,
        Err(error) => render_list(&visitor, form.refused(error)?).await,
    }
}

#[derive(Template)]
#[template(path = "teams/show.html")]
struct Show<'a> {
    page: Page,
    team: Team,
    members: Vec<Member>,
    /// Whom an admin can add, as ids and labels.
    people: Vec<(Uuid, String)>,
    /// Those that an admin can merge it into.
    others: Vec<String>,
    form: &'a Form,
}

async fn show(visitor: Reader, Path(team): Path<String>) -> Result {
    render_team(&visitor, &visitor.app.team_spelling(&team).await?, Form::default()).await
}

async fn render_team(visitor: &Visitor, name: &str, form: Form) -> Result {
    let Visitor { app, actor, .. } = visitor;
    let (team, members) = (app.team(actor, name).await?, app.members(actor, name).await?);
    let people = if actor.may_administer() { app.people(actor).await? } else { Vec::new() };
    // Anyone can call themselves anything, so the label adds what the provider vouches for.
    let people = people
        .into_iter()
        .filter(|p| p.offboarded_at.is_none())
        .map(|p| (p.id, format!("{} ({})", p.name, p.email.unwrap_or(p.subject))))
        .collect();
    let others = if actor.may_administer() { app.other_teams(actor, Some(name)).await? } else { Vec::new() };
    let page = visitor.page(name).await?.crumb("Teams", "/teams");
    let form = [("contact", &team.contact), ("channel", &team.channel)]
        .into_iter()
        .fold(form, |form, (name, value)| form.with(name, value).with(&format!("was.{name}"), value));
    form.render(&Show { page, team, members, people, others, form: &form })
}

/// A field that was left as it was keeps what someone else has made of it since.
async fn set_reach(Path(team): Path<String>, Posted(visitor, form): Posted) -> Result {
    let [contact, channel] = ["contact", "channel"]
        .map(|name| Some(form.get(name)).filter(|value| *value != form.get(&format!("was.{name}"))));
    match visitor.app.set_reach(&visitor.actor, &team, contact, channel).await {
        Ok(_) => visitor.done("Saved.", &team_path(&team)).await,
        Err(error) => render_team(&visitor, &team, form.refused(error)?).await,
    }
}

async fn suspend(Path(team): Path<String>, Posted(visitor, _): Posted) -> Result {
    visitor.app.suspend_team(&visitor.actor, &team).await?;
    visitor.done(format!("The team {team} is suspended. Its clients keep running."), &team_path(&team)).await
}

async fn add_member(Path(team): Path<String>, Posted(visitor, form): Posted) -> Result {
    let person = form.get("person").parse().unwrap_or_default();
    match visitor.app.add_member(&visitor.actor, &team, person, form.has("owner")).await {
        Ok(person) => visitor.done(format!("{} is in the team.", person.name), &team_path(&team)).await,
        Err(error) => render_team(&visitor, &team, form.refused(error)?).await,
    }
}

async fn remove_member(Path((team, person)): Path<(String, Uuid)>, Posted(visitor, _): Posted) -> Result {
    let person = visitor.app.remove_member(&visitor.actor, &team, person).await?;
    let stays = visitor.app.members(&visitor.actor, &team).await?.iter().any(|member| member.person.id == person.id);
    let outcome = if stays { "is still a member, through a sign-in group" } else { "has left the team" };
    visitor.done(format!("{} {outcome}.", person.name), &team_path(&team)).await
}

async fn sign_out_member(Path((team, person)): Path<(String, Uuid)>, Posted(visitor, _): Posted) -> Result {
    let person = visitor.app.end_sessions(&visitor.actor, person).await?;
    visitor.done(format!("{} is signed out everywhere.", person.name), &team_path(&team)).await
}
