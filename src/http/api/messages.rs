//! Reading and sending messages, and the passes that let people read them.

use axum::Json;
use axum::extract::{Path, State};
use axum::response::IntoResponse;
use engine::Intent;
use model::message::{Message, Position};
use serde::{Deserialize, Serialize};
use time::OffsetDateTime;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use uuid::Uuid;

use super::extract::{Body, Caller, Params};
use super::plans::{self, Expected, Preview};
use super::problem::Result;
use super::{Routes, reply};
use crate::http::middleware::download::Bytes;
use crate::portal::messages::{Browse, MessagePage, NewMessage, NewPass, Side};
use crate::portal::{Actor, App, Terms, Wish};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_messages, send_message))
        .routes(routes!(preview_message))
        .routes(routes!(get_message))
        .routes(routes!(download_message))
        .routes(routes!(get_access, ask_for_pass))
        .routes(routes!(preview_pass))
        .routes(routes!(end_pass))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Download {
    /// The default is `value`.
    #[param(inline)]
    part: Option<Side>,
}

#[derive(Serialize, ToSchema)]
struct Pass {
    id: Uuid,
    holder: String,
    unmasked: bool,
    emergency: bool,
    reason: String,
    #[serde(with = "time::serde::rfc3339")]
    expires_at: OffsetDateTime,
}

#[derive(Serialize, ToSchema)]
struct MessageAccess {
    may_read: bool,
    /// Why not.
    refusal: Option<String>,
    may_send: bool,
    masks: Vec<String>,
    /// The caller's own. The topic's team, admins and auditors see all.
    passes: Vec<Pass>,
}

async fn access(app: &App, actor: &Actor, cluster: &str, topic: &str) -> crate::portal::Result<MessageAccess> {
    let reach = app.reach(actor, cluster, topic).await?;
    let pass = |model::reading::Pass { id, holder, unmasked, emergency, reason, until, .. }| Pass {
        id,
        holder: holder.label,
        unmasked,
        emergency,
        reason,
        expires_at: until,
    };
    Ok(MessageAccess {
        may_read: reach.refusal.is_none(),
        refusal: reach.refusal.map(|refusal| refusal.message),
        may_send: reach.may_send,
        masks: reach.topic.masks,
        passes: reach.passes.into_iter().map(pass).collect(),
    })
}

/// Browse, search or follow messages
///
/// One call scans for a few seconds at most.
#[utoipa::path(get, path = "/clusters/{cluster}/topics/{topic}/messages", params(Browse), responses((status = 200, body = MessagePage)))]
async fn list_messages(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Params(browse): Params<Browse>,
) -> Result<Json<MessagePage>> {
    Ok(Json(app.messages(&actor, &cluster, &topic, &browse).await?))
}

/// Read one message
#[utoipa::path(get, path = "/clusters/{cluster}/topics/{topic}/messages/{partition}/{offset}", responses((status = 200, body = Message)))]
async fn get_message(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic, partition, offset)): Path<(String, String, i32, i64)>,
) -> Result<Json<Message>> {
    Ok(Json(app.message(&actor, &cluster, &topic, Position { partition, offset }).await?))
}

/// Download a message's key or value
///
/// It is the very bytes, or where masks apply, the masked text.
#[utoipa::path(get, path = "/clusters/{cluster}/topics/{topic}/messages/{partition}/{offset}/download", params(Download), responses((status = 200, content_type = "application/octet-stream")))]
async fn download_message(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic, partition, offset)): Path<(String, String, i32, i64)>,
    Params(Download { part }): Params<Download>,
) -> Result {
    let (at, side) = (Position { partition, offset }, part.unwrap_or(Side::Value));
    Ok(Bytes(app.message_file(&actor, &cluster, &topic, at, side).await?).into_response())
}

/// See whether a message would be sent
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/messages-preview", request_body = NewMessage, responses((status = 200, body = Preview)))]
async fn preview_message(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Body(new): Body<NewMessage>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, app.wish_message(&actor, &cluster, &topic, &new).await?).await
}

/// Send a message, on a test cluster
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/messages", params(Expected), request_body = NewMessage, responses((status = 201, body = Position)))]
async fn send_message(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Params(expected): Params<Expected>,
    Body(new): Body<NewMessage>,
) -> Result {
    let wish = app.wish_message(&actor, &cluster, &topic, &new).await?;
    Ok(reply::created(app.submit(&actor, wish, expected.terms()).await?.map(|made| made.landed)))
}

/// See who may read the messages
#[utoipa::path(get, path = "/clusters/{cluster}/topics/{topic}/passes", responses((status = 200, body = MessageAccess)))]
async fn get_access(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
) -> Result<Json<MessageAccess>> {
    Ok(Json(access(&app, &actor, &cluster, &topic).await?))
}

/// See who would have to approve a pass
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/passes-preview", request_body = NewPass, responses((status = 200, body = Preview)))]
async fn preview_pass(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Body(new): Body<NewPass>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, new.wish(&actor, &cluster, &topic)).await
}

/// Ask to read the messages, or let yourself in in an emergency
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/passes", params(Expected), request_body = NewPass, responses((status = 201, body = MessageAccess)))]
async fn ask_for_pass(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Params(expected): Params<Expected>,
    Body(new): Body<NewPass>,
) -> Result {
    let terms = Terms { reason: &new.reason, ..expected.terms() };
    let outcome = app.submit(&actor, new.wish(&actor, &cluster, &topic), terms).await?;
    Ok(reply::created(outcome.load(|_| access(&app, &actor, &cluster, &topic)).await?))
}

/// End a pass early
#[utoipa::path(delete, path = "/clusters/{cluster}/topics/{topic}/passes/{id}", responses((status = 204)))]
async fn end_pass(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic, pass)): Path<(String, String, Uuid)>,
) -> Result {
    let wish = Wish::new(&cluster, Intent::EndReading { topic: topic.into(), pass });
    Ok(reply::no_content(app.submit(&actor, wish, Terms::default()).await?))
}
