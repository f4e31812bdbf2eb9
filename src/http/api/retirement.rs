//! A topic's way from its deprecation to its end.

use axum::Json;
use axum::extract::{Path, State};
use engine::Intent;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::extract::{Body, Caller, Params};
use super::plans::{self, Expected, Preview};
use super::problem::Result;
use super::views::TopicView;
use super::{Routes, reply};
use crate::portal::retirement::{APPROVAL_REASON, MoreTime, NewDeprecation, NewShutOut, Tracker};
use crate::portal::{Actor, App, Terms, Wish};

type TopicPath = Path<(String, String)>;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_deprecation, deprecate_topic, keep_topic))
        .routes(routes!(preview_deprecate_topic))
        .routes(routes!(preview_keep_topic))
        .routes(routes!(approve_retirement))
        .routes(routes!(preview_approve_retirement))
        .routes(routes!(schedule_shut_out, end_shut_out))
        .routes(routes!(preview_schedule_shut_out))
        .routes(routes!(preview_end_shut_out))
        .routes(routes!(postpone_retirement))
        .routes(routes!(preview_postpone_retirement))
        .routes(routes!(ask_for_successor))
        .routes(routes!(preview_ask_for_successor))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Mover {
    /// The Kafka user.
    user: String,
}

async fn change(app: &App, actor: &Actor, wish: Wish, terms: Terms<'_>) -> Result {
    let outcome = app.submit(actor, wish, terms).await?;
    Ok(reply::ok(outcome.load(|made| app.made_topic(actor, made)).await?.map(TopicView::from)))
}

/// See who has moved off a deprecated topic, and what its retirement waits for
#[utoipa::path(get, path = "/clusters/{cluster}/topics/{topic}/deprecation", responses((status = 200, body = Tracker)))]
async fn get_deprecation(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): TopicPath,
) -> Result<Json<Tracker>> {
    Ok(Json(app.track_retirement(&actor, &cluster, &topic).await?))
}

/// See what deprecating a topic would do
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/deprecation-preview", request_body = NewDeprecation, responses((status = 200, body = Preview)))]
async fn preview_deprecate_topic(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): TopicPath,
    Body(input): Body<NewDeprecation>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, input.wish(&cluster, &topic)).await
}

/// Deprecate a topic, or change the terms
#[utoipa::path(put, path = "/clusters/{cluster}/topics/{topic}/deprecation", params(Expected), request_body = NewDeprecation, responses((status = 200, body = TopicView)))]
async fn deprecate_topic(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): TopicPath,
    Params(expected): Params<Expected>,
    Body(input): Body<NewDeprecation>,
) -> Result {
    change(&app, &actor, input.wish(&cluster, &topic), expected.terms()).await
}

/// See what withdrawing a deprecation would do
#[utoipa::path(get, path = "/clusters/{cluster}/topics/{topic}/deprecation/delete-preview", responses((status = 200, body = Preview)))]
async fn preview_keep_topic(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): TopicPath,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, Wish::new(&cluster, Intent::Deprecate { topic: topic.into(), terms: None })).await
}

/// Withdraw a deprecation
#[utoipa::path(delete, path = "/clusters/{cluster}/topics/{topic}/deprecation", params(Expected), responses((status = 200, body = TopicView)))]
async fn keep_topic(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): TopicPath,
    Params(expected): Params<Expected>,
) -> Result {
    change(&app, &actor, Wish::new(&cluster, Intent::Deprecate { topic: topic.into(), terms: None }), expected.terms())
        .await
}

/// See what approving a retirement would do
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/deprecation/approve-preview", responses((status = 200, body = Preview)))]
async fn preview_approve_retirement(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): TopicPath,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, Wish::new(&cluster, Intent::ApproveRetirement { topic: topic.into() })).await
}

/// Approve a retirement in production
///
/// From a member of the topic's team, it is a request to the admins.
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/deprecation/approve", params(Expected), responses((status = 200, body = TopicView)))]
async fn approve_retirement(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): TopicPath,
    Params(expected): Params<Expected>,
) -> Result {
    change(
        &app,
        &actor,
        Wish::new(&cluster, Intent::ApproveRetirement { topic: topic.into() }),
        expected.terms().asking().because(APPROVAL_REASON),
    )
    .await
}

/// See what scheduling a shut-out would do
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/deprecation/shut-out-preview", request_body = NewShutOut, responses((status = 200, body = Preview)))]
async fn preview_schedule_shut_out(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): TopicPath,
    Body(input): Body<NewShutOut>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, input.wish(&cluster, &topic)).await
}

/// Schedule a shut-out
#[utoipa::path(put, path = "/clusters/{cluster}/topics/{topic}/deprecation/shut-out", params(Expected), request_body = NewShutOut, responses((status = 200, body = TopicView)))]
async fn schedule_shut_out(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): TopicPath,
    Params(expected): Params<Expected>,
    Body(input): Body<NewShutOut>,
) -> Result {
    change(&app, &actor, input.wish(&cluster, &topic), expected.terms()).await
}

/// See what ending a shut-out would do
#[utoipa::path(get, path = "/clusters/{cluster}/topics/{topic}/deprecation/shut-out/delete-preview", responses((status = 200, body = Preview)))]
async fn preview_end_shut_out(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): TopicPath,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, Wish::new(&cluster, Intent::ScheduleShutOut { topic: topic.into(), times: None }))
        .await
}

/// Call a shut-out off, or end it early
#[utoipa::path(delete, path = "/clusters/{cluster}/topics/{topic}/deprecation/shut-out", params(Expected), responses((status = 200, body = TopicView)))]
async fn end_shut_out(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): TopicPath,
    Params(expected): Params<Expected>,
) -> Result {
    change(
        &app,
        &actor,
        Wish::new(&cluster, Intent::ScheduleShutOut { topic: topic.into(), times: None }),
        expected.terms(),
    )
    .await
}

/// See what asking for more time would do
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/deprecation/extend-preview", request_body = MoreTime, responses((status = 200, body = Preview)))]
async fn preview_postpone_retirement(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): TopicPath,
    Body(input): Body<MoreTime>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, input.wish(&actor, &cluster, &topic)).await
}

/// Ask a deprecated topic's owner for more time
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/deprecation/extend", params(Expected), request_body = MoreTime, responses((status = 200, body = TopicView)))]
async fn postpone_retirement(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): TopicPath,
    Params(expected): Params<Expected>,
    Body(input): Body<MoreTime>,
) -> Result {
    change(&app, &actor, input.wish(&actor, &cluster, &topic), expected.terms().asking().because(&input.reason)).await
}

/// See what asking for the successor would do
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/deprecation/successor-preview", request_body = Mover, responses((status = 200, body = Preview)))]
async fn preview_ask_for_successor(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): TopicPath,
    Body(input): Body<Mover>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, app.wish_successor(&actor, &cluster, &topic, &input.user).await.0).await
}

/// Ask for the same access on the successor
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/deprecation/successor", params(Expected), request_body = Mover, responses((status = 204)))]
async fn ask_for_successor(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): TopicPath,
    Params(expected): Params<Expected>,
    Body(input): Body<Mover>,
) -> Result {
    let (wish, reason) = app.wish_successor(&actor, &cluster, &topic, &input.user).await;
    Ok(reply::no_content(app.submit(&actor, wish, expected.terms().asking().because(&reason)).await?))
}
