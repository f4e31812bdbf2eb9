//! The list of people, and a person's page with their offboarding.

use askama::Template;
use axum::extract::Path;
use store::people::Person;
use uuid::Uuid;

use super::confirm::Confirmed;
use super::{Page, Posted, Reader, Result, Routes, render, ui};
use crate::portal::App;
use crate::portal::people::Profile;
use model::names::user_path;

pub fn routes() -> Routes {
    Routes::default()
        .get("/people", list)
        .get("/people/{person}", show)
        .post("/people/{person}/offboard", offboard)
        .post("/people/{person}/reinstate", reinstate)
}

#[derive(Template)]
#[template(path = "people/list.html")]
struct List {
    page: Page,
    people: Vec<Person>,
}

async fn list(visitor: Reader) -> Result {
    let people = visitor.app.people(&visitor.actor).await?;
    render(&List { page: visitor.page("People").await?.crumb("Teams", "/teams"), people })
}

#[derive(Template)]
#[template(path = "people/show.html")]
struct Show<'a> {
    page: Page,
    app: &'a App,
    profile: Profile,
}

async fn show(visitor: Reader, Path(id): Path<Uuid>) -> Result {
    let profile = visitor.app.profile(&visitor.actor, id).await?;
    let page = visitor.page(&profile.person.name).await?;
    render(&Show {
        page: if visitor.actor.sees_all() { page.crumb("People", "/people") } else { page },
        app: &visitor.app,
        profile,
    })
}

async fn offboard(Path(id): Path<Uuid>, Posted(visitor, form): Posted) -> Result {
    let (app, actor, back) = (&visitor.app, &visitor.actor, format!("/people/{id}"));
    let name = app.profile(actor, id).await.map(|profile| profile.person.name).unwrap_or_default();
    match visitor
        .planned(
            &form,
            &format!("Offboard {name}"),
            (&name, &back),
            app.preview_offboarding(actor, id),
            app.offboard(actor, id, form.seen()),
        )
        .await?
    {
        Confirmed::Asked(page) => Ok(page),
        Confirmed::Ended(left) => {
            let rest = if left?.passwords.is_empty() {
                "They know no password that still works."
            } else {
                "Now rotate the passwords that they were shown."
            };
            visitor.done(format!("{name} is offboarded. {rest}"), &back).await
        }
    }
}

async fn reinstate(Path(id): Path<Uuid>, Posted(visitor, _): Posted) -> Result {
    let profile = visitor.app.reinstate(&visitor.actor, id).await?;
    visitor.done(format!("{} may sign in again.", profile.person.name), &format!("/people/{id}")).await
}
