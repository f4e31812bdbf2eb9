//! The page where admins and owners say where notifications go.

use askama::Template;
use axum::extract::Path;
use secrecy::{ExposeSecret, SecretString};
use store::sessions::Tone;
use store::targets::{Audience, Target};
use uuid::Uuid;

use super::{Form, Page, Posted, Reader, Result, Routes, Visitor, ui};
use crate::portal::Standing;
use crate::portal::notifications::NewTarget;

const PATH: &str = "/notifications";

pub fn routes() -> Routes {
    Routes::default()
        .get(PATH, list)
        .post(PATH, add)
        .post("/notifications/{id}/test", test)
        .post("/notifications/{id}/remove", remove)
}

#[derive(Template)]
#[template(path = "notifications.html")]
struct Notifications<'a> {
    page: Page,
    form: &'a Form,
    targets: Vec<Target>,
    /// `admins`, `everything`, or `team:NAME`.
    audiences: Vec<(String, String)>,
    /// Those that teams may name.
    hosts: String,
    /// Shown this once.
    secret: Option<&'a str>,
}

async fn list(visitor: Reader) -> Result {
    show(&visitor, Form::default(), None).await
}

async fn show(visitor: &Visitor, form: Form, secret: Option<SecretString>) -> Result {
    let Visitor { app, actor, .. } = visitor;
    let targets = app.notification_targets(actor).await?;
    let teams = app.teams(actor).await?.into_iter().filter(|team| actor.may(Standing::Owner, team.name.as_str()));
    let hosts = app.config.notifications.allowed_hosts.join(", ");
    let audiences = teams.map(|team| (format!("team:{}", team.name), format!("What concerns {}", team.name))).collect();
    let secret = secret.as_ref().map(ExposeSecret::expose_secret);
    form.render(&Notifications {
        page: visitor.page("Notifications").await?,
        form: &form,
        targets,
        audiences,
        hosts,
        secret,
    })
}

async fn add(Posted(visitor, form): Posted) -> Result {
    let team = form.get("audience").strip_prefix("team:").map(String::from);
    let audience = form.get("audience").parse().unwrap_or(Audience::Team);
    let new =
        NewTarget { address: form.get("address").into(), format: form.get("format").parse().ok(), audience, team };
    match visitor.app.add_notification_target(&visitor.actor, new).await {
        Ok((target, None)) => visitor.done(format!("Notifications now go to {}.", target.label), PATH).await,
        Ok((_, secret)) => show(&visitor, Form::default(), secret).await,
        Err(error) => show(&visitor, form.refused(error)?, None).await,
    }
}

async fn test(Path(id): Path<Uuid>, Posted(visitor, _): Posted) -> Result {
    let target = visitor.app.test_notification_target(&visitor.actor, id).await?;
    match target.error {
        None => visitor.done(format!("The test was delivered to {}.", target.label), PATH).await,
        Some(why) => visitor.redirect(Tone::Bad, format!("The test didn't reach {}. {why}", target.label), PATH).await,
    }
}

async fn remove(Path(id): Path<Uuid>, Posted(visitor, _): Posted) -> Result {
    visitor.app.remove_notification_target(&visitor.actor, id).await?;
    visitor.done("The target is removed.", PATH).await
}
