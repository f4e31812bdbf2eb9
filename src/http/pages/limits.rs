//! The form for a team's limits.

use askama::Template;
use axum::extract::Path;
use engine::Intent;
use model::limits::Limits;
use model::units::Quantity;

use super::namespaces::{path, submit};
use super::{Form, Page, Posted, Reader, Result, Routes, Visitor};
use crate::portal::{self, Error, Problems};

pub fn routes() -> Routes {
    Routes::default()
        .get("/namespaces/{cluster}/limits/{team}", edit_limits)
        .post("/namespaces/{cluster}/limits/{team}", save_limits)
}

#[derive(Template)]
#[template(path = "namespaces/limits.html")]
struct EditLimits<'a> {
    page: Page,
    form: &'a Form,
}

async fn edit_limits(Path((cluster, team)): Path<(String, String)>, visitor: Reader) -> Result {
    visitor.actor.require_admin()?;
    let found = visitor.app.allowances(&visitor.actor, &cluster).await?.into_iter().find(|one| one.team == team);
    let Limits { topics, partitions, connectors, storage, quota } =
        found.ok_or_else(|| Error::not_found("There is no admitted team of that name."))?.limits;
    let fields = [("topics", topics), ("partitions", partitions), ("connectors", connectors), ("storage", storage)]
        .into_iter()
        .chain(quota.entries());
    let form = fields.fold(Form::default(), |form, (name, value)| match value {
        Some(bytes) if is_size(name) => form.with(name, Quantity::Size.show(bytes)),
        Some(n) => form.with(name, n),
        None => form,
    });
    show_limits(&visitor, &cluster, &team, form).await
}

async fn show_limits(visitor: &Visitor, cluster: &str, team: &str, form: Form) -> Result {
    let page = visitor.page(format!("Limits of {team}")).await?.on(visitor.app.cluster(cluster)?);
    form.render(&EditLimits { page: page.crumb("Namespaces and limits", path(cluster)), form: &form })
}

fn is_size(field: &str) -> bool {
    field == "storage" || field.ends_with("byte_rate")
}

fn read_limits(form: &Form) -> portal::Result<Limits> {
    let mut problems = Problems::default();
    let [topics, partitions, connectors] = ["topics", "partitions", "connectors"]
        .map(|name| form.parse(name, "Enter a whole number, or leave it empty.", &mut problems));
    let storage = form.optional("storage").and_then(|text| problems.check("storage", Limits::read_storage(&text))?);
    let quota = form.quota(&mut problems);
    problems.finish().map(|()| Limits { topics, partitions, connectors, storage, quota })
}

async fn save_limits(Path((cluster, team)): Path<(String, String)>, Posted(visitor, form): Posted) -> Result {
    visitor.actor.require_admin()?;
    let save = async {
        let limits = if form.has("default") { None } else { Some(read_limits(&form)?) };
        submit(&visitor, &cluster, Intent::SetLimits { team: team.as_str().into(), limits }).await
    };
    match save.await {
        Ok(()) => visitor.done(format!("The limits of {team} are saved."), &path(&cluster)).await,
        Err(error) => show_limits(&visitor, &cluster, &team, form.refused(error)?).await,
    }
}
