//! Renaming, merging and removing a team, each after a look at its plan.

use axum::extract::Path;

use super::{render_team, team_path};
use crate::http::pages::confirm::Confirmed;
use crate::http::pages::{Form, Posted, Result, Routes, Visitor};
use crate::portal::teams::TeamChange;

pub fn routes() -> Routes {
    Routes::default()
        .post("/teams/{team}/rename", rename)
        .post("/teams/{team}/merge", merge)
        .post("/teams/{team}/remove", remove)
        .post("/teams/{team}/forget-name", forget_name)
}

async fn change(visitor: &Visitor, form: &Form, team: &str, title: &str, change: TeamChange<'_>) -> Result {
    let (app, actor) = (&visitor.app, &visitor.actor);
    let (preview, commit) =
        (app.preview_team_change(actor, team, change), app.change_team(actor, team, change, form.seen()));
    match visitor.planned(form, title, (team, &team_path(team)), preview, commit).await? {
        Confirmed::Asked(page) => Ok(page),
        Confirmed::Ended(Ok(Some(heir))) => visitor.done(format!("{team} is now {heir}."), &team_path(&heir)).await,
        Confirmed::Ended(Ok(None)) => visitor.done(format!("The team {team} is removed."), "/teams").await,
        Confirmed::Ended(Err(error)) => render_team(visitor, team, form.clone().refused(error)?).await,
    }
}

async fn rename(Path(team): Path<String>, Posted(visitor, form): Posted) -> Result {
    change(&visitor, &form, &team, "Rename the team", TeamChange::Rename { name: form.get("name") }).await
}

async fn merge(Path(team): Path<String>, Posted(visitor, form): Posted) -> Result {
    change(&visitor, &form, &team, "Merge the team", TeamChange::Merge { into: form.get("into") }).await
}

async fn remove(Path(team): Path<String>, Posted(visitor, form): Posted) -> Result {
    change(&visitor, &form, &team, "Remove the team", TeamChange::Remove).await
}

async fn forget_name(Path(team): Path<String>, Posted(visitor, form): Posted) -> Result {
    let name = form.get("former");
    match visitor.app.forget_team_name(&visitor.actor, &team, name).await {
        Ok(()) => visitor.done(format!("{name} no longer means this team."), &team_path(&team)).await,
        Err(error) => render_team(&visitor, &team, form.refused(error)?).await,
    }
}
