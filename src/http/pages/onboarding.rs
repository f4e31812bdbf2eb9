//! The table in which an admin gives a cluster's topics, Kafka users and groups to many teams at once.

use std::collections::BTreeMap;

use askama::Template;
use axum::extract::Path;
use model::onboarding::{Assignment, RowKind};

use super::{Form, Page, Posted, Reader, Result, Routes, Visitor, ui};
use crate::portal::onboarding::Onboarding;
use crate::portal::{Cluster, Preview};

/// Each takes two of a form's fields. The spreadsheet has room for more.
const MAX_SHOWN: usize = 2000;

pub fn routes() -> Routes {
    Routes::default()
        .get("/onboard/{cluster}", open)
        .post("/onboard/{cluster}", submit)
        .get("/onboard/{cluster}/sheet", sheet)
}

#[derive(Template)]
#[template(path = "onboarding/table.html")]
struct Table<'a> {
    page: Page,
    cluster: &'a Cluster,
    form: &'a Form,
    rows: Vec<Assignment>,
    teams: Vec<String>,
}

#[derive(Template)]
#[template(path = "onboarding/review.html")]
struct Review<'a> {
    page: Page,
    form: &'a Form,
    preview: Preview,
}

/// The table's rows: each `row` is a kind and a name, and is followed by its `team`.
fn typed(form: &Form) -> Vec<Assignment> {
    let read = |(row, team): (String, String)| {
        let (kind, name) = row.split_once(':')?;
        Some(Assignment { kind: kind.parse().ok()?, name: name.into(), team: team.trim().into(), why: String::new() })
    };
    form.all("row").into_iter().zip(form.all("team")).filter_map(read).collect()
}

async fn open(Path(cluster): Path<String>, visitor: Reader) -> Result {
    show(&visitor, &cluster, Form::default()).await
}

async fn show(visitor: &Visitor, cluster: &str, form: Form) -> Result {
    let Visitor { app, actor, .. } = visitor;
    actor.require_admin()?;
    let (mut rows, cluster) = (app.suggest_owners(actor, cluster).await?, app.cluster(cluster)?);
    let key = |row: &Assignment| (if row.kind.is_prefix() { RowKind::Prefix } else { row.kind }, row.name.clone());
    let mut typed = BTreeMap::from_iter(typed(&form).into_iter().map(|row| (key(&row), row)));
    for row in rows.iter_mut() {
        if let Some(own) = typed.remove(&key(&*row)) {
            (row.kind, row.team) = (own.kind, own.team);
        }
    }
    let (page, teams) = (visitor.page("Onboard teams").await?.on(cluster), app.team_names(actor).await?);
    form.render_step(&Table { page, cluster, form: &form, rows, teams })
}

async fn sheet(Path(cluster): Path<String>, visitor: Reader) -> Result {
    Ok(visitor.app.owners_sheet(&visitor.actor, &cluster).await?.for_spreadsheet())
}

async fn submit(Path(name): Path<String>, Posted(visitor, mut form): Posted) -> Result {
    let (Visitor { app, actor, .. }, cluster) = (&visitor, visitor.app.cluster(&name)?);
    let input = Onboarding { rows: typed(&form), sheet: form.all("sheet").pop() };
    if form.has("back") {
        return show(&visitor, &name, form).await;
    } else if form.has("confirm") {
        match app.submit(actor, input.wish(&name), form.terms()).await {
            Ok(outcome) => {
                return visitor
                    .concluded(
                        outcome,
                        "The teams have what was theirs. Nothing changed on the broker.",
                        &cluster.path(),
                    )
                    .await;
            }
            Err(error) => form = form.refused(error)?,
        }
    }
    match app.preview_briefly(actor, input.wish(&name)).await {
        Ok(preview) => {
            let page =
                visitor.page("Check the plan").await?.on(cluster).crumb("Onboard teams", format!("/onboard/{name}"));
            form.render_step(&Review { page, form: &form, preview })
        }
        Err(error) => show(&visitor, &name, form.refused(error)?).await,
    }
}
