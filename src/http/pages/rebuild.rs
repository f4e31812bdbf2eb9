//! The pages where an admin rebuilds a cluster from the records.

use askama::Template;
use axum::extract::Path;
use engine::Intent;

use super::{Form, Page, Posted, Reader, Result, Routes, Visitor, render, ui};
use crate::portal::{Cluster, Error, Outcome, Preview, Wish};
use model::names::user_path;

/// A large cluster's plan has a line for each of its many thousand ACLs.
const SHOWN_LINES: usize = 500;

pub fn routes() -> Routes {
    Routes::default().get("/rebuild/{cluster}", open).post("/rebuild/{cluster}", rebuild)
}

#[derive(Template)]
#[template(path = "rebuild/preview.html")]
struct Review<'a> {
    page: Page,
    cluster: &'a Cluster,
    /// `None` while the cluster doesn't answer, which the form's error says.
    rebuild: Option<Preview>,
    unshown: usize,
    form: &'a Form,
}

#[derive(Template)]
#[template(path = "rebuild/done.html")]
struct Done<'a> {
    page: Page,
    cluster: &'a Cluster,
    rebuild: &'a Preview,
    pending: bool,
}

async fn open(visitor: Reader, Path(cluster): Path<String>) -> Result {
    preview(&visitor, visitor.app.cluster(&cluster)?, Form::default()).await
}

async fn preview(visitor: &Visitor, cluster: &Cluster, form: Form) -> Result {
    let (form, mut rebuild) = match visitor.app.preview(&visitor.actor, Wish::new(&cluster.name, Intent::Rebuild)).await
    {
        Ok(rebuild) => (form, Some(rebuild)),
        Err(error) => (form.refused(error)?, None),
    };
    let unshown = rebuild.as_mut().map_or(0, |Preview { plan, .. }| plan.drain(plan.len().min(SHOWN_LINES)..).len());
    let page = visitor.page("Rebuild the cluster").await?.on(cluster);
    form.render(&Review { page, cluster, rebuild, unshown, form: &form })
}

async fn rebuild(Path(name): Path<String>, Posted(visitor, form): Posted) -> Result {
    let cluster = visitor.app.cluster(&name)?;
    let result = if form.get("confirm") == name {
        visitor.app.submit(&visitor.actor, Wish::new(&name, Intent::Rebuild), form.terms()).await
    } else {
        Err(Error::invalid("confirm", format!("Type the name exactly: {name}")))
    };
    let (rebuild, pending) = match result {
        Ok(Outcome::Done(made)) => (made.preview, false),
        Ok(Outcome::Pending(made)) => (made.preview, true),
        Ok(Outcome::Requested(request)) => return visitor.done("This waits for approval.", &request.path()).await,
        Err(error) => return preview(&visitor, cluster, form.refused(error)?).await,
    };
    let page =
        visitor.page(if pending { "The rebuild has begun" } else { "The cluster is rebuilt" }).await?.on(cluster);
    render(&Done { page, cluster, rebuild: &rebuild, pending })
}
