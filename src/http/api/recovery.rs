//! Parking a message that holds a group up, and replaying dead letters.

use axum::Json;
use axum::extract::{Path, State};
use engine::{Intent, ReplayOrder};
use model::dead_letter::Origin;
use model::message::Position;
use serde::{Deserialize, Serialize};
use time::OffsetDateTime;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use uuid::Uuid;

use super::extract::{Body, Caller, Params};
use super::plans::{self, Expected, Preview};
use super::problem::Result;
use super::views::{self, Recovery};
use super::{Routes, reply};
use crate::portal::recovery::NewPark;
use crate::portal::{App, Terms, Wish};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(preview_park))
        .routes(routes!(park))
        .routes(routes!(list_dead_letters))
        .routes(routes!(preview_replay))
        .routes(routes!(replay))
        .routes(routes!(list_recoveries))
        .routes(routes!(cancel_recovery))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Replay {
    /// At most 1,000.
    messages: Vec<Position>,
    /// The retry topic. By default each goes to its origin.
    to: Option<String>,
    /// Also those that were replayed before.
    #[serde(default)]
    again: bool,
    /// With one, a topic that the team may not write to is asked for.
    #[serde(default)]
    reason: String,
}

impl Replay {
    fn wish(&self, cluster: &str, topic: &str) -> Wish {
        let (messages, to) = (self.messages.iter().copied().collect(), self.to.as_deref().map(|to| to.trim().into()));
        Wish::new(cluster, Intent::Replay(ReplayOrder { topic: topic.into(), messages, to, again: self.again }))
    }
}

/// Whoever gives a reason asks for what they may not do themselves.
fn terms<'a>(expected: &'a Expected, reason: &'a str) -> Terms<'a> {
    Terms { ask: !reason.trim().is_empty(), reason, ..expected.terms() }
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Earlier {
    cursor: String,
}

#[derive(Serialize, ToSchema)]
struct DeadLetter {
    partition: i32,
    offset: i64,
    #[serde(with = "time::serde::rfc3339::option")]
    timestamp: Option<OffsetDateTime>,
    origin: Option<Origin>,
    replayed: bool,
}

#[derive(Serialize, ToSchema)]
struct DeadLetterError {
    /// The exception's class, if the headers name one.
    error: Option<String>,
    messages: Vec<DeadLetter>,
}

#[derive(Serialize, ToSchema)]
struct DeadLetters {
    errors: Vec<DeadLetterError>,
    next_cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Recoveries {
    recoveries: Vec<Recovery>,
}

/// See what parking and skipping would do
#[utoipa::path(post, path = "/clusters/{cluster}/groups/{group}/park-preview", request_body = NewPark, responses((status = 200, body = Preview)))]
async fn preview_park(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, group)): Path<(String, String)>,
    Body(new): Body<NewPark>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, app.wish_park(&actor, &cluster, &group, &new).await).await
}

/// Copy a partition's first unread message to a dead-letter topic, and move the group past it
///
/// While the group has members it answers 202, and acts once they have left.
#[utoipa::path(post, path = "/clusters/{cluster}/groups/{group}/park", params(Expected), request_body = NewPark, responses((status = 204)))]
async fn park(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, group)): Path<(String, String)>,
    Params(expected): Params<Expected>,
    Body(new): Body<NewPark>,
) -> Result {
    let wish = app.wish_park(&actor, &cluster, &group, &new).await;
    Ok(reply::no_content(app.submit(&actor, wish, terms(&expected, &new.reason)).await?))
}

/// List the newest dead letters by their errors
#[utoipa::path(get, path = "/clusters/{cluster}/topics/{topic}/dead-letters", params(Earlier), responses((status = 200, body = DeadLetters)))]
async fn list_dead_letters(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Params(Earlier { cursor }): Params<Earlier>,
) -> Result<Json<DeadLetters>> {
    let found = app.dead_letters(&actor, &cluster, &topic, &cursor).await?;
    let letter = |(model::message::Message { partition, offset, timestamp, origin, .. }, replayed)| DeadLetter {
        partition,
        offset,
        timestamp,
        origin,
        replayed,
    };
    let error = |(error, all): (_, Vec<_>)| DeadLetterError { error, messages: all.into_iter().map(letter).collect() };
    Ok(Json(DeadLetters { errors: found.by_error.into_iter().map(error).collect(), next_cursor: found.next_cursor }))
}

/// See what a replay would do, and which groups would see it
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/replay-preview", request_body = Replay, responses((status = 200, body = Preview)))]
async fn preview_replay(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Body(input): Body<Replay>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, input.wish(&cluster, &topic)).await
}

/// Send dead letters to a retry topic, or back to their origin
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/replay", params(Expected), request_body = Replay, responses((status = 204)))]
async fn replay(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Params(expected): Params<Expected>,
    Body(input): Body<Replay>,
) -> Result {
    Ok(reply::no_content(app.submit(&actor, input.wish(&cluster, &topic), terms(&expected, &input.reason)).await?))
}

/// List the parks and replays that have not ended, with their progress
#[utoipa::path(get, path = "/clusters/{cluster}/recoveries", responses((status = 200, body = Recoveries)))]
async fn list_recoveries(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
) -> Result<Json<Recoveries>> {
    Ok(Json(Recoveries { recoveries: views::all(app.recoveries(&actor, &cluster).await?) }))
}

/// Cancel what is left of a park or a replay
#[utoipa::path(delete, path = "/clusters/{cluster}/recoveries/{id}", responses((status = 204)))]
async fn cancel_recovery(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, id)): Path<(String, Uuid)>,
) -> Result {
    Ok(reply::no_content(
        app.submit(&actor, Wish::new(&cluster, Intent::CancelRecovery { id }), Terms::default()).await?,
    ))
}
