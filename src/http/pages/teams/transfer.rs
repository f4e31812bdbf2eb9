//! Handing one thing, several or all that a team has to another.

use std::collections::BTreeSet;

use askama::Template;
use axum::extract::Path;

use super::team_path;
use crate::http::pages::confirm::Confirmed;
use crate::http::pages::{Form, Page, Posted, Reader, Result, Routes, Visitor};
use crate::portal::teams::Handover;
use crate::portal::{App, Standing, Terms};

/// Each one's field, its label, and what one of them is called.
const KINDS: [(&str, &str, &str); 6] = [
    ("services", "Services", "service"),
    ("topics", "Topics", "topic"),
    ("users", "Kafka users", "Kafka user"),
    ("groups", "Consumer groups", "group"),
    ("namespaces", "Namespaces", "namespace"),
    ("connectors", "Connectors", "connector"),
];

pub fn routes() -> Routes {
    Routes::default().get("/teams/{team}/transfer", open).post("/teams/{team}/transfer", submit)
}

#[derive(Template)]
#[template(path = "teams/transfer.html")]
struct Transfer<'a> {
    page: Page,
    app: &'a App,
    team: &'a str,
    others: Vec<String>,
    form: &'a Form,
    /// What the one thing is called that a link has named.
    noun: Option<&'a str>,
}

async fn open(visitor: Reader, Path(team): Path<String>) -> Result {
    show(&visitor, &team, visitor.query()).await
}

async fn show(visitor: &Visitor, team: &str, form: Form) -> Result {
    visitor.actor.require(Standing::Owner, team)?;
    let noun = KINDS
        .into_iter()
        .find(|(field, ..)| *field == form.get("kind"))
        .map(|(.., noun)| noun)
        .filter(|_| !form.get("name").is_empty());
    let title = noun.map_or("Transfer".into(), |noun| format!("Transfer the {noun}"));
    let page = visitor.page(title).await?.crumb("Teams", "/teams").crumb(team, team_path(team));
    form.render(&Transfer {
        page,
        app: &visitor.app,
        team,
        others: visitor.app.other_teams(&visitor.actor, Some(team)).await?,
        form: &form,
        noun,
    })
}

async fn submit(Path(team): Path<String>, Posted(visitor, form): Posted) -> Result {
    let [services, topics, users, groups, namespaces, connectors] = KINDS.map(|(field, ..)| {
        let named = Some(form.get("name")).filter(|_| form.get("kind") == field);
        BTreeSet::from_iter(
            form.get(field).split(',').map(str::trim).chain(named).filter(|name| !name.is_empty()).map(String::from),
        )
    });
    let (to, cluster, everything) = (form.get("to").to_string(), form.get("cluster").into(), form.has("everything"));
    let input = Handover {
        to,
        everything,
        services,
        cluster,
        topics,
        users,
        groups,
        namespaces,
        connectors,
        reason: String::new(),
    };
    let Visitor { app, actor, .. } = &visitor;
    let wish = app.wish_transfer(actor, &team, &input).await;
    let preview = async { app.preview_jointly(actor, wish.clone()).await.map(|joint| joint.whole()) };
    let commit = app.submit_jointly(actor, wish.clone(), Terms { expect: form.seen(), ..form.terms().asking() });
    match visitor
        .planned(&form, &format!("Transfer to {}", input.to), (&team, &team_path(&team)), preview, commit)
        .await?
    {
        Confirmed::Asked(page) => Ok(page),
        Confirmed::Ended(Ok(outcome)) => {
            visitor.concluded_jointly(outcome, format!("{} has it now.", input.to), &team_path(&input.to)).await
        }
        Confirmed::Ended(Err(error)) => show(&visitor, &team, form.clone().refused(error)?).await,
    }
}
