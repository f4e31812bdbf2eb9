//! The page where admins trust CI projects for teams.

use askama::Template;
use axum::extract::Path;
use model::pipeline::Platform;
use store::trusts::Trust;
use uuid::Uuid;

use super::{Form, Page, Posted, Reader, Result, Routes, Visitor, ui};
use crate::portal::Standing;
use crate::portal::pipelines::NewTrust;

const PATH: &str = "/pipelines";

pub fn routes() -> Routes {
    Routes::default().get(PATH, list).post(PATH, create).post("/pipelines/{id}/remove", remove)
}

#[derive(Template)]
#[template(path = "pipelines.html")]
struct Pipelines<'a> {
    page: Page,
    trusts: Vec<Trust>,
    teams: Vec<String>,
    form: &'a Form,
    url: String,
}

async fn list(visitor: Reader) -> Result {
    show(&visitor, Form::default().with("platform", "github").with("ref", "main")).await
}

async fn show(visitor: &Visitor, form: Form) -> Result {
    let Visitor { app, actor, .. } = visitor;
    form.render(&Pipelines {
        page: visitor.page("Pipelines").await?,
        trusts: app.trusts(actor).await?,
        teams: app.teams_to_act_for(actor, Standing::Owner).await?,
        form: &form,
        url: app.config.server.url(""),
    })
}

async fn create(Posted(visitor, form): Posted) -> Result {
    let new = NewTrust {
        team: form.get("team").into(),
        platform: if form.get("platform") == "gitlab" { Platform::GitLab } else { Platform::GitHub },
        issuer: form.optional("issuer"),
        project_id: form.get("project_id").into(),
        owner_id: form.optional("owner_id"),
        project: form.get("project").into(),
        git_ref: form.optional("ref"),
        environment: form.optional("environment"),
    };
    match visitor.app.create_trust(&visitor.actor, &new).await {
        Ok(trust) => visitor.done(format!("{} is trusted for {}.", trust.project, trust.team), PATH).await,
        Err(error) => show(&visitor, form.refused(error)?).await,
    }
}

async fn remove(Path(id): Path<Uuid>, Posted(visitor, _): Posted) -> Result {
    let trust = visitor.app.remove_trust(&visitor.actor, id).await?;
    visitor.done(format!("That trust in {} is gone, with its jobs' tokens.", trust.project), PATH).await
}
