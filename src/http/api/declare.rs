//! Topics as code: plan, apply, export, release and rebuild.

mod bounded;

use axum::Json;
use axum::extract::{DefaultBodyLimit, Path, State};
use engine::report::Report;
use engine::{Intent, Managed};
use model::declaration::{Declaration, Only};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use self::bounded::Bounded;
use super::extract::{Body, Caller, Params};
use super::plans::{self, Expected, Rebuild};
use super::problem::Result;
use super::{Routes, reply};
use crate::portal::declare::ChangeStatus;
use crate::portal::{App, Outcome, Terms, Wish};

const DECLARATION_LIMIT: usize = 16 << 20;

pub fn routes() -> Routes {
    let large =
        Routes::new().routes(routes!(plan)).routes(routes!(apply)).layer(DefaultBodyLimit::max(DECLARATION_LIMIT));
    large
        .routes(routes!(change_status))
        .routes(routes!(export))
        .routes(routes!(release))
        .routes(routes!(preview_rebuild, rebuild))
        .routes(routes!(preview_rebuilding))
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
struct Run {
    declaration: Declaration,
    /// Deletes what the source made or took over, and no longer declares.
    prune: bool,
    only: Option<Only>,
    /// The values of connectors' secrets, by the variables that the declaration names for them.
    secrets: std::collections::BTreeMap<String, String>,
    /// A plan's, to the same effect as `expect`.
    fingerprint: Option<String>,
}

impl From<Run> for engine::Run {
    fn from(Run { declaration, prune, only, .. }: Run) -> Self {
        Self { declaration, prune, only, connectors: Vec::new() }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Changes {
    changes: Vec<i64>,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct Part {
    team: Option<String>,
    topic: Option<String>,
}

/// See what applying a declaration would do
#[utoipa::path(post, path = "/clusters/{cluster}/plan", request_body = Run, responses((status = 200, body = Report)))]
async fn plan(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Bounded(mut run): Bounded<Run>,
) -> Result<Json<Report>> {
    let secrets = std::mem::take(&mut run.secrets);
    Ok(Json(app.plan(&actor, &cluster, run.into(), &secrets).await?))
}

/// Apply a declaration
///
/// Each item has a status of its own. One that fails doesn't stop the others.
#[utoipa::path(post, path = "/clusters/{cluster}/apply", params(Expected), request_body = Run, responses((status = 200, body = Report)))]
async fn apply(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Params(expected): Params<Expected>,
    Bounded(mut run): Bounded<Run>,
) -> Result {
    let expect = expected.expect.into_iter().chain(run.fingerprint.take()).collect();
    let secrets = std::mem::take(&mut run.secrets);
    Ok(reply::ok(Outcome::Done(app.apply(&actor, &cluster, run.into(), &secrets, expect).await?)))
}

/// Ask which of an apply's changes are still on their way
#[utoipa::path(post, path = "/clusters/{cluster}/change-status", request_body = Changes, responses((status = 200, body = ChangeStatus)))]
async fn change_status(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Body(input): Body<Changes>,
) -> Result<Json<ChangeStatus>> {
    Ok(Json(app.change_status(&actor, &cluster, &input.changes).await?))
}

/// Read what teams own as a declaration
#[utoipa::path(get, path = "/clusters/{cluster}/export", params(Part), responses((status = 200, body = Declaration)))]
async fn export(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Params(part): Params<Part>,
) -> Result<Json<Declaration>> {
    let (team, topic) = (part.team.filter(|team| !team.is_empty()), part.topic.filter(|topic| !topic.is_empty()));
    Ok(Json(app.export(&actor, &cluster, team.as_deref(), topic.as_deref()).await?))
}

/// Release something from the files that manage it
#[utoipa::path(post, path = "/clusters/{cluster}/release", request_body = Managed, responses((status = 204)))]
async fn release(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Body(what): Body<Managed>,
) -> Result {
    Ok(reply::no_content(app.submit(&actor, Wish::new(&cluster, Intent::Release { what }), Terms::default()).await?))
}

/// See what a rebuild would add
#[utoipa::path(get, path = "/clusters/{cluster}/rebuild", responses((status = 200, body = Rebuild)))]
async fn preview_rebuild(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
) -> Result<Json<Rebuild>> {
    plans::preview(&app, &actor, Wish::new(&cluster, Intent::Rebuild)).await
}

/// See what a rebuild would add, under the name that every preview has
#[utoipa::path(post, path = "/clusters/{cluster}/rebuild-preview", responses((status = 200, body = Rebuild)))]
async fn preview_rebuilding(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
) -> Result<Json<Rebuild>> {
    plans::preview(&app, &actor, Wish::new(&cluster, Intent::Rebuild)).await
}

/// Add every recorded topic, ACL and quota that the cluster lacks
#[utoipa::path(post, path = "/clusters/{cluster}/rebuild", params(Expected), responses((status = 200, body = Rebuild)))]
async fn rebuild(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Params(expected): Params<Expected>,
) -> Result {
    let outcome = app.submit(&actor, Wish::new(&cluster, Intent::Rebuild), expected.terms()).await?;
    Ok(reply::ok(outcome.map(|made| Rebuild::from(made.preview))))
}
