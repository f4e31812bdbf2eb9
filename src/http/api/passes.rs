//! The passes that let people read messages.

use axum::Json;
use axum::extract::{Path, State};
use engine::Intent;
use serde::Serialize;
use time::OffsetDateTime;
use utoipa::ToSchema;
use utoipa_axum::routes;
use uuid::Uuid;

use super::extract::{Body, Caller, Params};
use super::plans::{self, Expected, Preview};
use super::problem::Result;
use super::{Routes, reply};
use crate::portal::messages::NewPass;
use crate::portal::{Actor, App, Terms, Wish};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_access, ask_for_pass)).routes(routes!(preview_pass)).routes(routes!(end_pass))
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
