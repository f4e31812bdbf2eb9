//! Reading and sending messages.

use axum::Json;
use axum::extract::{Path, State};
use axum::response::IntoResponse;
use model::message::{Message, Position};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::extract::{Body, Caller, Params};
use super::plans::{self, Expected, Preview};
use super::problem::Result;
use super::{Routes, reply};
use crate::http::middleware::download::Bytes;
use crate::portal::App;
use crate::portal::messages::{Browse, MessagePage, NewMessage, Side};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_messages, send_message))
        .routes(routes!(preview_message))
        .routes(routes!(get_message))
        .routes(routes!(download_message))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Download {
    /// The default is `value`.
    #[param(inline)]
    part: Option<Side>,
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
