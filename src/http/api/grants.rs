//! Grants, and why a principal has the rights that it has.

use axum::Json;
use axum::extract::{Path, State};
use engine::request::Request;
use model::grant::{GrantSpec, Role};
use model::record::Grant;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use uuid::Uuid;

use super::extract::{Body, Caller, Params};
use super::problem::Result;
use super::topics::Topics;
use super::{Routes, reply};
use crate::portal::explain::Explanation;
use crate::portal::grants::{Companions, NewGrant, RevokePreview};
use crate::portal::{App, Mode, Preview};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(grant_topic))
        .routes(routes!(request_access))
        .routes(routes!(revoke_on_topic))
        .routes(routes!(preview_revoke_on_topic))
        .routes(routes!(add_companions))
        .routes(routes!(explain_access))
        .routes(routes!(create_grant))
        .routes(routes!(preview_grant))
        .routes(routes!(get_grant, revoke_grant))
        .routes(routes!(preview_revoke))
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
    fn on(self, topic: String) -> (NewGrant, String) {
        let grant =
            GrantSpec::Topic { topic, role: self.role, group: self.group, transactional_id: self.transactional_id };
        (NewGrant { principal: self.principal, grant, expires: self.expires }, self.reason)
    }
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct Asking {
    /// Makes a request to whoever has to agree, where the grant would otherwise be refused.
    ask: bool,
    reason: String,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct Who {
    principal: String,
    /// The client's IP address, for ACLs that name a host.
    host: Option<String>,
}

/// Let a Kafka user produce to or consume a topic
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/grants", request_body = TopicGrant, responses((status = 201, body = Grant)))]
async fn grant_topic(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Body(input): Body<TopicGrant>,
) -> Result {
    let (grant, reason) = input.on(topic);
    Ok(reply::created(app.grant(&actor, &cluster, &grant, Mode::Do { reason: &reason }).await?))
}

/// Ask a topic's owners for access
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/access-requests", request_body = TopicGrant, responses((status = 202, body = Request)))]
async fn request_access(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Body(input): Body<TopicGrant>,
) -> Result {
    let (grant, reason) = input.on(topic);
    Ok(reply::created(app.grant(&actor, &cluster, &grant, Mode::Ask { reason: &reason }).await?))
}

/// Revoke what a grant gives on a topic
#[utoipa::path(delete, path = "/clusters/{cluster}/topics/{topic}/grants/{id}", responses((status = 204)))]
async fn revoke_on_topic(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic, id)): Path<(String, String, Uuid)>,
) -> Result {
    Ok(reply::no_content(app.revoke(&actor, &cluster, Some(&topic), id).await?))
}

/// See whom that would affect, and what access would remain
#[utoipa::path(get, path = "/clusters/{cluster}/topics/{topic}/grants/{id}/revoke-preview", responses((status = 200, body = RevokePreview)))]
async fn preview_revoke_on_topic(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic, id)): Path<(String, String, Uuid)>,
) -> Result<Json<RevokePreview>> {
    Ok(Json(app.preview_revoke(&actor, &cluster, Some(&topic), id).await?))
}

/// Make retry and dead-letter topics for a consumer
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/companions", request_body = Companions, responses((status = 201, body = Topics)))]
async fn add_companions(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Body(input): Body<Companions>,
) -> Result {
    Ok(reply::created(app.add_companions(&actor, &cluster, &topic, &input).await?.map(|topics| Topics { topics })))
}

/// Say whether a principal may read or write, and by which ACL
#[utoipa::path(get, path = "/clusters/{cluster}/topics/{topic}/why", params(Who), responses((status = 200, body = Explanation)))]
async fn explain_access(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Params(query): Params<Who>,
) -> Result<Json<Explanation>> {
    Ok(Json(app.explain(&actor, &cluster, &topic, &query.principal, query.host.as_deref()).await?))
}

/// Make a grant of any kind
#[utoipa::path(post, path = "/clusters/{cluster}/grants", params(Asking), request_body = NewGrant, responses((status = 201, body = Grant)))]
async fn create_grant(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Params(query): Params<Asking>,
    Body(input): Body<NewGrant>,
) -> Result {
    let reason = &query.reason;
    let mode = if query.ask { Mode::Ask { reason } } else { Mode::Do { reason } };
    Ok(reply::created(app.grant(&actor, &cluster, &input, mode).await?))
}

/// See the ACLs that a grant would make
#[utoipa::path(post, path = "/clusters/{cluster}/grant-preview", request_body = NewGrant, responses((status = 200, body = Preview)))]
async fn preview_grant(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Body(input): Body<NewGrant>,
) -> Result<Json<Preview>> {
    Ok(Json(app.preview_grant(&actor, &cluster, &input).await?))
}

/// Read a grant
#[utoipa::path(get, path = "/clusters/{cluster}/grants/{id}", responses((status = 200, body = Grant)))]
async fn get_grant(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, id)): Path<(String, Uuid)>,
) -> Result<Json<Grant>> {
    Ok(Json(app.grant_by_id(&actor, &cluster, id).await?))
}

/// Revoke a whole grant
#[utoipa::path(delete, path = "/clusters/{cluster}/grants/{id}", responses((status = 204)))]
async fn revoke_grant(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, id)): Path<(String, Uuid)>,
) -> Result {
    Ok(reply::no_content(app.revoke(&actor, &cluster, None, id).await?))
}

/// See what revoking a whole grant would do
#[utoipa::path(get, path = "/clusters/{cluster}/grants/{id}/revoke-preview", responses((status = 200, body = RevokePreview)))]
async fn preview_revoke(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, id)): Path<(String, Uuid)>,
) -> Result<Json<RevokePreview>> {
    Ok(Json(app.preview_revoke(&actor, &cluster, None, id).await?))
}
