//! Releasing things from the files that manage them.

use axum::extract::Path;
use engine::{Intent, Managed};
use model::names::user_path;
use model::typed::GrantId;

use super::{Posted, Result, Routes, Visitor};
use crate::portal::{Terms, Wish};

pub fn routes() -> Routes {
    Routes::default()
        .post("/topics/{cluster}/{topic}/release", release_topic)
        .post("/users/{cluster}/{user}/release", release_user)
        .post("/grants/{cluster}/{id}/release", release_grant)
        .post("/connectors/{cluster}/{connector}/release", release_connector)
}

async fn release(visitor: &Visitor, cluster: &str, what: Managed, name: &str, back: &str) -> Result {
    visitor.app.submit(&visitor.actor, Wish::new(cluster, Intent::Release { what }), Terms::default()).await?;
    visitor
        .done(format!("{name} is released. Remove it from the files, or their next apply takes it back."), back)
        .await
}

async fn release_topic(Path((cluster, name)): Path<(String, String)>, Posted(visitor, _): Posted) -> Result {
    release(&visitor, &cluster, Managed::Topic(name.clone()), &name, &visitor.app.topic_path(&cluster, &name)).await
}

async fn release_user(Path((cluster, name)): Path<(String, String)>, Posted(visitor, _): Posted) -> Result {
    release(&visitor, &cluster, Managed::User(name.clone()), &name, &user_path(&cluster, &name)).await
}

async fn release_grant(Path((cluster, id)): Path<(String, GrantId)>, Posted(visitor, form): Posted) -> Result {
    release(&visitor, &cluster, Managed::Grant(id), "The grant", form.get("back")).await
}

async fn release_connector(Path((cluster, name)): Path<(String, String)>, Posted(visitor, _): Posted) -> Result {
    release(&visitor, &cluster, Managed::Connector(name.clone()), &name, &model::connector::path(&cluster, &name)).await
}
