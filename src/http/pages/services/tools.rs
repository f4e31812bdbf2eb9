//! Gathering existing Kafka users into a service, promoting one, and disbanding one.

use askama::Template;
use axum::extract::Path;
use store::sessions::Tone;

use super::review::Step;
use crate::http::pages::{Form, Page, Posted, Reader, Result, Visitor, ui};
use crate::portal::paging::MAX_PAGE;
use crate::portal::services::{Launched, Member, service_path};
use crate::portal::stages::Stage;
use crate::portal::topics::Listing;
use crate::portal::{JointWish, Kind, Standing};

#[derive(Template)]
#[template(path = "services/gather.html")]
struct Gather<'a> {
    page: Page,
    form: &'a Form,
    /// Each with the visitor's users there that are in no service.
    stages: Vec<(Stage, Vec<String>)>,
}

pub async fn choose_users(visitor: Reader) -> Result {
    show(&visitor, visitor.query()).await
}

async fn show(visitor: &Visitor, form: Form) -> Result {
    let (Visitor { app, actor, .. }, mut stages) = (visitor, Vec::new());
    actor.require_writer()?;
    let listing = Listing { mine: !actor.admin, limit: Some(MAX_PAGE), ..Listing::default() };
    for (cluster, stage) in app.stages() {
        let mut users = app.users(actor, Some(&cluster.name), &listing).await?.items;
        users.retain(|user| {
            user.service.is_none() && !user.deleting && actor.may(Standing::Owner, user.team.as_deref())
        });
        stages.extend((!users.is_empty()).then(|| (stage, users.into_iter().map(|user| user.name).collect())));
    }
    let page = visitor.page("Gather existing users").await?.crumb("Services", "/services");
    form.render_step(&Gather { page, form: &form, stages })
}

pub async fn gather(Posted(visitor, form): Posted) -> Result {
    let Visitor { app, actor, .. } = &visitor;
    let member = |(_, stage): (_, Stage)| {
        Some(Member { name: form.optional(&stage.key())?, cluster: stage.cluster, environment: stage.environment })
    };
    let wish =
        app.wish_gathering(actor, form.get("name"), &Vec::from_iter(app.stages().into_iter().filter_map(member))).await;
    match app.launch(actor, wish, form.terms()).await {
        Ok(Launched { name, outcome, .. }) => {
            visitor.concluded_jointly(outcome, "Gathered. Nothing changed on the broker.", &service_path(&name)).await
        }
        Err(error) => show(&visitor, form.refused(error)?).await,
    }
}

/// For a button on a service's page, to which a refusal goes back.
async fn review(visitor: &Visitor, name: &str, form: Form, [title, button]: [&str; 2], wish: JointWish) -> Result {
    let back = service_path(name);
    match visitor.reviewed(form, Step { title, button, back: Some(&back) }, wish).await? {
        Ok(page) => Ok(page),
        Err(error) if matches!(error.kind, Kind::Invalid | Kind::Conflict | Kind::Unavailable) => {
            let all = Vec::from_iter(error.fields.iter().skip(1).map(|one| format!(" {}", one.message)));
            visitor.redirect(Tone::Bad, error.message + &all.concat(), &back).await
        }
        Err(error) => Err(error.into()),
    }
}

pub async fn promote(Path(name): Path<String>, Posted(visitor, form): Posted) -> Result {
    let wish = visitor.app.wish_service_promotion(&visitor.actor, &name, form.get("from"), form.get("to")).await;
    review(&visitor, &name, form, ["Promote the service", "Promote"], wish).await
}

pub async fn disband(Path(name): Path<String>, Posted(visitor, form): Posted) -> Result {
    let wish = visitor.app.wish_disbanding(&visitor.actor, &name).await;
    review(&visitor, &name, form, ["Disband the service", "Disband it, and keep its users"], wish).await
}
