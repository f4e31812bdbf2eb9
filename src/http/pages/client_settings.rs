//! The settings that a client needs for a grant.

use askama::Template;
use axum::extract::Path;
use model::client_settings::ClientSettings;
use model::grant::Role;
use model::names::user_path;
use model::record::{Grant, GrantStatus};
use model::typed::GrantId;

use super::permissions::grant_page;
use super::{Page, Reader, Result, Routes, render, ui};
use crate::portal::Cluster;

pub fn routes() -> Routes {
    Routes::default().get("/grants/{cluster}/{id}", settings)
}

#[derive(Template)]
#[template(path = "grants/settings.html")]
struct Settings<'a> {
    page: Page,
    cluster: &'a Cluster,
    grant: &'a Grant,
    settings: ClientSettings<'a>,
    /// PEM text, if clients must trust an authority of the platform's own.
    ca: Option<String>,
    /// Why the platform's address and authority are not known.
    doubt: Option<String>,
}

async fn settings(visitor: Reader, Path((cluster, id)): Path<(String, GrantId)>) -> Result {
    let (app, actor) = (&visitor.app, &visitor.actor);
    let (cluster, grant) = (app.cluster(&cluster)?, app.grant_by_id(actor, &cluster, id).await?);
    let user = app.user(actor, &cluster.name, &grant.user).await?.user;
    let setup = cluster.setup_for(&user).await;
    let settings = ClientSettings {
        topic: grant.spec.topic().unwrap_or("TOPIC"),
        role: grant.spec.role().or(Some(Role::Consumer)),
        group: grant.spec.group(),
        transactional_id: grant.spec.transactional_id(),
        ..setup.settings()
    };
    let page = grant_page(&visitor, "Client settings", cluster, grant.spec.topic(), &grant).await?;
    render(&Settings { page, cluster, grant: &grant, settings, ca: setup.ca.clone(), doubt: setup.doubt.clone() })
}
