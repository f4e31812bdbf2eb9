//! Everything that makes or ends a Kafka user's password. A password is rendered once, and never stored.

use askama::Template;
use axum::extract::Path;
use engine::Intent;
use model::names::user_name;
use model::platform::Feature;
use secrecy::ExposeSecret;
use store::sessions::Tone;

use crate::http::pages::confirm::{Confirmed, Question};
use crate::http::pages::{Form, Page, Posted, Reader, Result, Routes, Visitor, render, ui};
use crate::portal::users::{Issued, NewUser};
use crate::portal::{App, Made, Outcome, Standing, Terms, Wish};
use model::names::user_path;

const ROTATING: &str =
    "The user name is new too. Both credentials work now: move every client to this one, then retire the old one.";
const LEAKED: &str =
    "The user name is new too. The old credential is blocked for good, so every client needs this one now.";

pub fn routes() -> Routes {
    Routes::default()
        .get("/users/new", blank)
        .post("/users/new", create)
        .post("/users/{cluster}/{user}/reset", reset)
        .post("/users/{cluster}/{user}/rotate", rotate)
        .post("/users/{cluster}/{user}/leak", replace_leaked)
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
    /// Why the chosen cluster can't give it a password.
    no_password: Option<String>,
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
    let facts = match cluster {
        Some(cluster) => app.facts(actor, &cluster.name).await?,
        None => Default::default(),
    };
    let no_password = facts.lacks(Feature::Passwords).map(String::from);
    form.render(&New { no_password, page: page.crumb("Kafka users", "/users"), app, teams, form: &form, external })
}

#[derive(Template)]
#[template(path = "users/password.html")]
struct Shown<'a> {
    page: Page,
    issued: &'a Issued,
    password: &'a str,
    back: String,
    /// What else to do, or empty.
    advice: &'a str,
    /// Kafka has yet to confirm it.
    pending: bool,
    /// How long the platform takes to hear of it.
    delay: Option<String>,
}

async fn show_password(visitor: &Visitor, cluster: &str, user: &str, outcome: Outcome<Made>, advice: &str) -> Result {
    let (back, outcome) = (user_path(cluster, user), outcome.map(|made| visitor.app.issued(made)));
    if matches!(outcome, Outcome::Requested(_)) {
        return visitor.concluded(outcome, "", &back).await;
    }
    let (Outcome::Done(issued @ Issued { password: Some(password), .. })
    | Outcome::Pending(issued @ Issued { password: Some(password), .. })) = &outcome
    else {
        let text = "The cluster didn't answer, so there is no new password, and an old one may be gone. Reset it once the cluster is back.";
        return visitor.redirect(Tone::Warn, text, &back).await;
    };
    let page = visitor.page("Copy the password now").await?.on(visitor.app.cluster(cluster)?).crumb(user, &back);
    render(&Shown {
        page,
        issued,
        password: password.expose_secret(),
        back,
        advice,
        delay: visitor.app.cluster(cluster)?.kafka.platform().password_delay,
        pending: matches!(outcome, Outcome::Pending(_)),
    })
}

async fn create(Posted(visitor, form): Posted) -> Result {
    let (app, actor, cluster) = (&visitor.app, &visitor.actor, form.get("cluster"));
    let (team, organisation) = (form.optional("team"), form.optional("organisation"));
    let input = NewUser { name: form.get("name").into(), team, organisation };
    let signs_in_elsewhere = form.has("managed_elsewhere");
    match app.submit(actor, app.wish_user(actor, cluster, &input, signs_in_elsewhere), form.terms()).await {
        Ok(outcome) if signs_in_elsewhere => {
            visitor
                .concluded(outcome, "The principal is registered.", &user_path(cluster, user_name(&input.name)))
                .await
        }
        Ok(outcome) => show_password(&visitor, cluster, &input.name, outcome, "").await,
        Err(error) => show_form(&visitor, form.clone().refused(error)?).await,
    }
}

async fn submit(visitor: &Visitor, cluster: &str, intent: Intent) -> Result<Outcome<Made>> {
    Ok(visitor.app.submit(&visitor.actor, Wish::new(cluster, intent), Terms::default()).await?)
}

async fn reset(Path((cluster, name)): Path<(String, String)>, Posted(visitor, form): Posted) -> Result {
    let back = user_path(&cluster, &name);
    let question = Question { cluster: &cluster, title: "Reset the password", back: (&name, &back) };
    match visitor
        .confirmed(&form, question, || Wish::new(&cluster, Intent::ResetPassword { user: name.clone() }))
        .await?
    {
        Confirmed::Asked(page) => Ok(page),
        Confirmed::Ended(result) => show_password(&visitor, &cluster, &name, result?, "").await,
    }
}

async fn rotate(Path((cluster, name)): Path<(String, String)>, Posted(visitor, _): Posted) -> Result {
    let outcome = submit(&visitor, &cluster, Intent::RotatePassword { user: name.clone() }).await?;
    show_password(&visitor, &cluster, &name, outcome, ROTATING).await
}

async fn replace_leaked(Path((cluster, name)): Path<(String, String)>, Posted(visitor, form): Posted) -> Result {
    let (back, intent) = (
        user_path(&cluster, &name),
        Intent::ReplaceLeaked { user: name.clone(), credential: form.optional("credential") },
    );
    let question = Question { cluster: &cluster, title: "Replace the leaked password", back: (&name, &back) };
    match visitor.confirmed(&form, question, || Wish::new(&cluster, intent.clone())).await? {
        Confirmed::Asked(page) => Ok(page),
        Confirmed::Ended(result) => show_password(&visitor, &cluster, &name, result?, LEAKED).await,
    }
}

async fn retire(Path((cluster, name)): Path<(String, String)>, Posted(visitor, form): Posted) -> Result {
    let intent = Intent::RetireCredential { user: name.clone(), credential: form.get("credential").into() };
    let back = user_path(&cluster, &name);
    let question = Question { cluster: &cluster, title: "Remove the credential", back: (&name, &back) };
    match visitor.confirmed(&form, question, || Wish::new(&cluster, intent.clone())).await? {
        Confirmed::Asked(page) => Ok(page),
        Confirmed::Ended(result) => visitor.concluded(result?, "The credential is retired.", &back).await,
    }
}

async fn hand_over(Path((cluster, name)): Path<(String, String)>, Posted(visitor, _): Posted) -> Result {
    let outcome = submit(&visitor, &cluster, Intent::HandOverPassword { user: name.clone() }).await?;
    visitor.concluded(outcome, "The team can now reset this password.", &user_path(&cluster, &name)).await
}
