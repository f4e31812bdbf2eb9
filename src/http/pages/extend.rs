//! Putting off a grant's expiry.

use askama::Template;
use axum::extract::Path;
use model::record::Grant;
use model::typed::GrantId;

use super::{Form, Page, Posted, Reader, Result, Routes, Visitor, ui};
use crate::portal::grants::extension;
use model::names::user_path;

pub fn routes() -> Routes {
    Routes::default().get("/grants/{cluster}/{id}/extend", open).post("/grants/{cluster}/{id}/extend", submit)
}

#[derive(Template)]
#[template(path = "grants/extend.html")]
struct Extend<'a> {
    page: Page,
    grant: Grant,
    form: &'a Form,
}

async fn open(visitor: Reader, Path((cluster, id)): Path<(String, GrantId)>) -> Result {
    show(&visitor, &cluster, id, Form::default().with("expires", "30 days")).await
}

async fn show(visitor: &Visitor, cluster: &str, id: GrantId, form: Form) -> Result {
    visitor.actor.require_writer()?;
    let grant = visitor.app.grant_by_id(&visitor.actor, cluster, id).await?;
    let page = visitor.page("Extend access").await?.on(visitor.app.cluster(cluster)?);
    form.render(&Extend { page: page.crumb(&grant.user, user_path(cluster, &grant.user)), grant, form: &form })
}

async fn submit(Path((cluster, id)): Path<(String, GrantId)>, Posted(visitor, form): Posted) -> Result {
    let Visitor { app, actor, .. } = &visitor;
    match app.submit(actor, extension(&cluster, id, form.get("expires")), form.terms().asking()).await {
        Ok(outcome) => {
            let user = app.grant_by_id(actor, &cluster, id).await?.user;
            visitor.concluded(outcome, "The access is extended.", &user_path(&cluster, &user)).await
        }
        Err(error) => show(&visitor, &cluster, id, form.refused(error)?).await,
    }
}
