//! Grants.

use axum::Json;
use axum::extract::{Path, State};
use engine::Intent;
use model::grant::{GrantSpec, Role};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use uuid::Uuid;

use super::extract::{Body, Caller, Params};
use super::plans::{self, Expected, Preview, RevokePreview};
use super::problem::Result;
use super::topics::Topics;
use super::views::{Grant, Request};
use super::{Routes, reply};
use crate::portal::grants::{Companions, NewGrant, extension};
use crate::portal::{Actor, App, Terms, Wish};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(grant_topic))
        .routes(routes!(preview_topic_grant))
        .routes(routes!(request_access))
        .routes(routes!(revoke_on_topic))
        .routes(routes!(preview_revoke_on_topic))
        .routes(routes!(add_companions))
        .routes(routes!(preview_companions))
        .routes(routes!(create_grant))
        .routes(routes!(preview_grant))
        .routes(routes!(get_grant, revoke_grant))
        .routes(routes!(preview_revoke))
        .routes(routes!(extend_grant))
        .routes(routes!(preview_extension))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct TopicGrant {
    /// `User:name`, or the bare name.
    principal: String,
    role: Role,
    /// A consumer's. The default is the user's name.
    group: Option<String>,
    transactional_id: Option<String>,
    /// A time in RFC 3339, a date, or a span from now such as `30 days`.
    expires: Option<String>,
    /// For the approvers.
    #[serde(default)]
    reason: String,
}

impl TopicGrant {
    fn wish(&self, cluster: &str, topic: String) -> Wish {
        let (group, transactional_id) = (self.group.clone(), self.transactional_id.clone());
        let grant = GrantSpec::Topic { topic, role: self.role, group, transactional_id };
        NewGrant { principal: self.principal.clone(), grant, expires: self.expires.clone() }.wish(cluster)
    }
}

async fn grant(app: &App, actor: &Actor, wish: Wish, terms: Terms<'_>) -> Result {
    Ok(reply::created(
        app.submit(actor, wish, terms).await?.load(|made| app.made_grant(actor, made)).await?.map(Grant::from),
    ))
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct Asking {
    /// Makes a request to whoever has to agree, where the grant would otherwise be refused.
    ask: bool,
    reason: String,
}

/// See what letting a user produce or consume would do
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/grants-preview", request_body = TopicGrant, responses((status = 200, body = Preview)))]
async fn preview_topic_grant(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Body(input): Body<TopicGrant>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, input.wish(&cluster, topic)).await
}

/// Let a Kafka user produce to or consume a topic
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/grants", params(Expected), request_body = TopicGrant, responses((status = 201, body = Grant)))]
async fn grant_topic(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Params(expected): Params<Expected>,
    Body(input): Body<TopicGrant>,
) -> Result {
    grant(&app, &actor, input.wish(&cluster, topic), expected.terms().because(&input.reason)).await
}

/// Ask a topic's owners for access
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/access-requests", params(Expected), request_body = TopicGrant, responses((status = 202, body = Request)))]
async fn request_access(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Params(expected): Params<Expected>,
    Body(input): Body<TopicGrant>,
) -> Result {
    grant(&app, &actor, input.wish(&cluster, topic), expected.terms().asking().because(&input.reason)).await
}

/// Revoke what a grant gives on a topic
#[utoipa::path(delete, path = "/clusters/{cluster}/topics/{topic}/grants/{id}", params(Expected), responses((status = 204)))]
async fn revoke_on_topic(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic, id)): Path<(String, String, Uuid)>,
    Params(expected): Params<Expected>,
) -> Result {
    Ok(reply::no_content(
        app.submit(
            &actor,
            Wish::new(&cluster, Intent::Revoke { grant: id.into(), topic: Some(topic.into()) }),
            expected.terms(),
        )
        .await?,
    ))
}

/// See whom that would affect, and what access would remain
#[utoipa::path(get, path = "/clusters/{cluster}/topics/{topic}/grants/{id}/revoke-preview", responses((status = 200, body = RevokePreview)))]
async fn preview_revoke_on_topic(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic, id)): Path<(String, String, Uuid)>,
) -> Result<Json<RevokePreview>> {
    plans::preview(&app, &actor, Wish::new(&cluster, Intent::Revoke { grant: id.into(), topic: Some(topic.into()) }))
        .await
}

/// See what making retry and dead-letter topics would do
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/companions-preview", request_body = Companions, responses((status = 200, body = Preview)))]
async fn preview_companions(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Body(input): Body<Companions>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, app.wish_companions(&actor, &cluster, &topic, &input).await).await
}

/// Make retry and dead-letter topics for a consumer
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/companions", params(Expected), request_body = Companions, responses((status = 201, body = Topics)))]
async fn add_companions(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Params(expected): Params<Expected>,
    Body(input): Body<Companions>,
) -> Result {
    let wish = app.wish_companions(&actor, &cluster, &topic, &input).await;
    let outcome = app.submit(&actor, wish, expected.terms().because(&input.reason)).await?;
    Ok(reply::created(outcome.load(|made| app.made_topics(made)).await?.map(Topics::from)))
}

/// Make a grant of any kind
#[utoipa::path(post, path = "/clusters/{cluster}/grants", params(Asking, Expected), request_body = NewGrant, responses((status = 201, body = Grant)))]
async fn create_grant(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Params(Asking { ask, reason }): Params<Asking>,
    Params(expected): Params<Expected>,
    Body(input): Body<NewGrant>,
) -> Result {
    grant(&app, &actor, input.wish(&cluster), Terms { ask, reason: &reason, ..expected.terms() }).await
}

/// See the ACLs that a grant would make
#[utoipa::path(post, path = "/clusters/{cluster}/grant-preview", request_body = NewGrant, responses((status = 200, body = Preview)))]
async fn preview_grant(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Body(input): Body<NewGrant>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, input.wish(&cluster)).await
}

/// Read a grant
#[utoipa::path(get, path = "/clusters/{cluster}/grants/{id}", responses((status = 200, body = Grant)))]
async fn get_grant(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, id)): Path<(String, Uuid)>,
) -> Result<Json<Grant>> {
    Ok(Json(app.grant_by_id(&actor, &cluster, id.into()).await?.into()))
}

/// Revoke a whole grant
#[utoipa::path(delete, path = "/clusters/{cluster}/grants/{id}", params(Expected), responses((status = 204)))]
async fn revoke_grant(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, id)): Path<(String, Uuid)>,
    Params(expected): Params<Expected>,
) -> Result {
    Ok(reply::no_content(
        app.submit(&actor, Wish::new(&cluster, Intent::Revoke { grant: id.into(), topic: None }), expected.terms())
            .await?,
    ))
}

/// See what revoking a whole grant would do
#[utoipa::path(get, path = "/clusters/{cluster}/grants/{id}/revoke-preview", responses((status = 200, body = RevokePreview)))]
async fn preview_revoke(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, id)): Path<(String, Uuid)>,
) -> Result<Json<RevokePreview>> {
    plans::preview(&app, &actor, Wish::new(&cluster, Intent::Revoke { grant: id.into(), topic: None })).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Extension {
    /// A time, a date, a span from the approval such as `30 days`, or `never`.
    expires: String,
    #[serde(default)]
    reason: String,
}

/// See what extending a grant would do
#[utoipa::path(post, path = "/clusters/{cluster}/grants/{id}/extend-preview", request_body = Extension, responses((status = 200, body = Preview)))]
async fn preview_extension(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, id)): Path<(String, Uuid)>,
    Body(input): Body<Extension>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, extension(&cluster, id.into(), &input.expires)).await
}

/// Put off a grant's expiry, or ask to
#[utoipa::path(post, path = "/clusters/{cluster}/grants/{id}/extend", params(Expected), request_body = Extension, responses((status = 200, body = Grant)))]
async fn extend_grant(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, id)): Path<(String, Uuid)>,
    Params(expected): Params<Expected>,
    Body(input): Body<Extension>,
) -> Result {
    let wish = extension(&cluster, id.into(), &input.expires);
    let outcome = app.submit(&actor, wish, expected.terms().asking().because(&input.reason)).await?;
    Ok(reply::ok(outcome.load(|_| app.grant_by_id(&actor, &cluster, id.into())).await?.map(Grant::from)))
}
