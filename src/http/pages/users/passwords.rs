//! Everything that makes or ends a Kafka user's password. A password is rendered once, and never stored.

use askama::Template;
use axum::extract::Path;
use secrecy::ExposeSecret;
use store::sessions::Tone;

use super::user_path;
use crate::http::pages::{Form, Page, Posted, Reader, Result, Routes, Visitor, render, ui};
use crate::portal::users::{Issued, NewUser};
use crate::portal::{App, Outcome, Standing};

pub fn routes() -> Routes {
    Routes::default()
        .get("/users/new", blank)
        .post("/users/new", create)
        .post("/users/{cluster}/{user}/reset", reset)
        .post("/users/{cluster}/{user}/rotate", rotate)
        .post("/users/{cluster}/{user}/retire", retire)
        .post("/users/{cluster}/{user}/hand-over", hand_over)
}

#[derive(Template)]
#[template(path = "users/new.html")]
struct New<'a> {
    page: Page,
    app: &'a App,
    teams: Vec<String>,
    form: &'a Form,
    /// Whether the user could be an external organisation's.
    external: bool,
}

async fn blank(visitor: Reader) -> Result {
    show_form(&visitor, visitor.query()).await
}

async fn show_form(visitor: &Visitor, form: Form) -> Result {
    let Visitor { app, actor, .. } = visitor;
    actor.require_writer()?;
    let (mut page, cluster) = (visitor.page("Add a Kafka user").await?, app.cluster(form.get("cluster")).ok());
    if let Some(cluster) = cluster {
        page = page.on(cluster);
    }
    let external = cluster.map_or_else(|| app.clusters.iter().any(|c| c.is_external()), |c| c.is_external());
    let teams = app.teams_to_act_for(actor, Standing::Owner).await?;
    form.render(&New { page: page.crumb("Kafka users", "/users"), app, teams, form: &form, external })
}

#[derive(Template)]
#[template(path = "users/password.html")]
struct Shown<'a> {
    page: Page,
    issued: &'a Issued,
    password: &'a str,
    back: String,
    rotating: bool,
}

async fn show_password(
    visitor: &Visitor,
    cluster: &str,
    user: &str,
    outcome: Outcome<Issued>,
    rotating: bool,
) -> Result {
    let back = user_path(cluster, user);
    let Outcome::Done(issued @ Issued { password: Some(password), .. }) = &outcome else {
        let text = "The cluster didn't answer, so there is no new password. Reset it once the cluster is back.";
        return visitor.redirect(Tone::Warn, text, &back).await;
    };
    let page = visitor.page("Copy the password now").await?.on(visitor.app.cluster(cluster)?).crumb(user, &back);
    render(&Shown { page, issued, password: password.expose_secret(), back, rotating })
}

async fn create(Posted(visitor, form): Posted) -> Result {
    let (app, actor, cluster) = (&visitor.app, &visitor.actor, form.get("cluster"));
    let (team, organisation) = (form.optional("team"), form.optional("organisation"));
    let input = NewUser { name: form.get("name").into(), team, organisation };
    let refusal = if form.has("managed_elsewhere") {
        match app.register_user(actor, cluster, &input).await {
            Ok(view) => {
                return visitor.done("The principal is registered.", &user_path(cluster, &view.user.name)).await;
            }
            Err(error) => error,
        }
    } else {
        match app.create_user(actor, cluster, &input).await {
            Ok(outcome) => return show_password(&visitor, cluster, &input.name, outcome, false).await,
            Err(error) => error,
        }
    };
    show_form(&visitor, form.refused(refusal)?).await
}

async fn reset(Path((cluster, name)): Path<(String, String)>, Posted(visitor, _): Posted) -> Result {
    let outcome = visitor.app.reset_password(&visitor.actor, &cluster, &name).await?;
    show_password(&visitor, &cluster, &name, outcome, false).await
}

async fn rotate(Path((cluster, name)): Path<(String, String)>, Posted(visitor, _): Posted) -> Result {
    let outcome = visitor.app.rotate_password(&visitor.actor, &cluster, &name).await?;
    show_password(&visitor, &cluster, &name, outcome, true).await
}

async fn retire(Path((cluster, name)): Path<(String, String)>, Posted(visitor, form): Posted) -> Result {
    let outcome = visitor.app.retire_credential(&visitor.actor, &cluster, &name, form.get("credential")).await?;
    visitor.conclude(outcome, |()| ("The credential is retired.".into(), user_path(&cluster, &name))).await
}

async fn hand_over(Path((cluster, name)): Path<(String, String)>, Posted(visitor, _): Posted) -> Result {
    visitor.app.hand_over_password(&visitor.actor, &cluster, &name).await?;
    visitor.done("The team can now reset this password.", &user_path(&cluster, &name)).await
}
