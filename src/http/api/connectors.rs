//! Kafka Connect's connectors.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::{Path, State};
use engine::{Intent, Restart};
use model::connector::template::ConnectorTemplate;
use model::connector::{Direction, RunState, Task};
use model::scalar::Scalar;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use time::OffsetDateTime;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::extract::{Body, Caller, Params};
use super::plans::{self, Expected, Preview};
use super::problem::Result;
use super::{Routes, reply};
use crate::portal::connectors::{Connector, ConnectorInput};
use crate::portal::{self, Actor, App, Made, Outcome, Wish};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_connect_clusters))
        .routes(routes!(list_connectors, create_connector))
        .routes(routes!(preview_create_connector))
        .routes(routes!(get_connector, edit_connector, delete_connector))
        .routes(routes!(preview_edit_connector))
        .routes(routes!(preview_delete_connector))
        .routes(routes!(get_connector_offsets))
        .routes(routes!(set_connector_state))
        .routes(routes!(preview_set_connector_state))
        .routes(routes!(restart_connector))
        .routes(routes!(preview_restart_connector))
        .routes(routes!(promote_connector))
        .routes(routes!(preview_promote_connector))
        .routes(routes!(adopt_connector))
        .routes(routes!(preview_adopt_connector))
}

#[derive(Serialize, ToSchema)]
struct ConnectorView {
    name: String,
    team: Option<String>,
    connect: String,
    direction: Direction,
    /// `running`, `paused`, `stopped`, `failed` (also if only a task has), `pending`, `deleting`, `missing`, `unknown` while
    /// Connect is down, or another word of Connect's.
    state: String,
    /// With every secret masked.
    config: BTreeMap<String, String>,
    tasks: Vec<Task>,
    /// Of a failure, for the team.
    cause: Option<String>,
    /// Its own Kafka user.
    user: Option<String>,
    /// No login of its own confines it.
    workers_rights: bool,
    /// The topics that its config names. A prefix ends in `*`.
    reads: Vec<String>,
    writes: Vec<String>,
    /// The grants that it needs and has lost. Sending its config again restores them.
    lacks: Vec<String>,
    /// A sink's, as of the last scan.
    lag: Option<i64>,
    version: Option<i64>,
    /// A change is on its way, and why that takes a while.
    changing: bool,
    problem: Option<String>,
    /// When Connect was last read.
    #[serde(with = "time::serde::rfc3339::option")]
    as_of: Option<OffsetDateTime>,
}

async fn view(app: &App, one: Connector) -> portal::Result<ConnectorView> {
    let (needs, record, status) = (one.needs(), one.record.as_ref(), one.found.as_ref().map(|found| &found.status));
    let [reads, writes] = [needs.reads, needs.writes].map(|all| all.into_keys().map(|name| name.starred()).collect());
    Ok(ConnectorView {
        team: one.team().map(String::from),
        state: one.state().into(),
        tasks: status.map(|status| status.tasks.clone()).unwrap_or_default(),
        cause: status.and_then(|status| status.failure()?.cause()).map(String::from),
        user: record.and_then(|record| record.user_name.clone()),
        workers_rights: one.has_workers_rights(),
        lacks: app.connector_lacks(&one).await?,
        lag: app.connector_group(&one).await?.map(|group| group.detail.lag()),
        version: record.map(|record| record.version),
        problem: record.and_then(|record| record.problem.clone()),
        changing: one.is_busy,
        as_of: one.server.read_at,
        name: one.name,
        connect: one.connect,
        direction: one.direction,
        config: one.settings.config,
        reads,
        writes,
    })
}

async fn viewed(app: &App, actor: &Actor, outcome: Outcome<Made>) -> portal::Result<Outcome<ConnectorView>> {
    outcome
        .load(|made| async move {
            view(app, app.connector(actor, &made.cluster, &made.connector.unwrap_or_default()).await?).await
        })
        .await
}

#[derive(Serialize, ToSchema)]
struct ConnectCluster {
    name: String,
    /// Why it is down.
    error: Option<String>,
    classes: Vec<String>,
    transforms: Vec<String>,
    hosts: Vec<String>,
    templates: BTreeMap<String, ConnectorTemplate>,
}

#[derive(Serialize, ToSchema)]
struct ConnectClusters {
    connect: Vec<ConnectCluster>,
}

#[derive(Serialize, ToSchema)]
struct Connectors {
    connectors: Vec<ConnectorView>,
}

#[derive(Serialize, ToSchema)]
struct ConnectorOffsets {
    /// As Connect gives them.
    #[schema(value_type = Vec<Object>)]
    offsets: Vec<Value>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewState {
    state: RunState,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ConnectorPromotion {
    /// An environment, such as `prod` or `prod-int/prod`.
    to: String,
    /// Its secrets, its hosts and its database there, and whatever else is to differ.
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, Option<String>>)]
    config: BTreeMap<String, Option<Scalar>>,
    #[serde(default)]
    reason: String,
}

impl ConnectorPromotion {
    fn given(&self) -> ConnectorInput {
        ConnectorInput { config: self.config.clone(), reason: self.reason.clone(), ..ConnectorInput::default() }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ConnectorClaim {
    team: String,
    /// The Connect cluster, if several have one of this name.
    connect: Option<String>,
    /// For the admins, unless one asks.
    #[serde(default)]
    reason: String,
}

#[derive(Default, Deserialize, utoipa::IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct Deletion {
    /// The `digest` of the preview.
    expect: Option<String>,
    /// In production, a team that gives one asks an admin.
    reason: String,
}

/// List a cluster's Connect clusters, with what teams may run there
#[utoipa::path(get, path = "/clusters/{cluster}/connect", responses((status = 200, body = ConnectClusters)))]
async fn list_connect_clusters(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
) -> Result<Json<ConnectClusters>> {
    let connect = app.connect_states(&actor, &cluster).await?.into_iter().map(|(workers, state)| {
        let (templates, own) = (workers.config.templates(), workers.config.clone());
        ConnectCluster {
            name: own.name,
            error: state.error,
            classes: own.classes,
            transforms: own.transforms,
            hosts: own.hosts,
            templates,
        }
    });
    Ok(Json(ConnectClusters { connect: connect.collect() }))
}

/// List a cluster's connectors, also those that no team owns
#[utoipa::path(get, path = "/clusters/{cluster}/connectors", responses((status = 200, body = Connectors)))]
async fn list_connectors(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
) -> Result<Json<Connectors>> {
    let mut connectors = Vec::new();
    for one in app.connectors(&actor, &cluster).await? {
        connectors.push(view(&app, one).await?);
    }
    Ok(Json(Connectors { connectors }))
}

/// Read a connector
#[utoipa::path(get, path = "/clusters/{cluster}/connectors/{connector}", responses((status = 200, body = ConnectorView)))]
async fn get_connector(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, name)): Path<(String, String)>,
) -> Result<Json<ConnectorView>> {
    Ok(Json(view(&app, app.connector(&actor, &cluster, &name).await?).await?))
}

/// Ask Connect for a connector's offsets
#[utoipa::path(get, path = "/clusters/{cluster}/connectors/{connector}/offsets", responses((status = 200, body = ConnectorOffsets)))]
async fn get_connector_offsets(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, name)): Path<(String, String)>,
) -> Result<Json<ConnectorOffsets>> {
    let one = app.connector(&actor, &cluster, &name).await?;
    Ok(Json(ConnectorOffsets { offsets: app.connector_offsets(&actor, &one).await? }))
}

/// See what creating a connector would do
#[utoipa::path(post, path = "/clusters/{cluster}/connectors-preview", request_body = ConnectorInput, responses((status = 200, body = Preview)))]
async fn preview_create_connector(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Body(input): Body<ConnectorInput>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, app.wish_connector(&actor, &cluster, None, &input).await).await
}

/// Create a connector, with its own Kafka user, its grants and its topics
#[utoipa::path(post, path = "/clusters/{cluster}/connectors", params(Expected), request_body = ConnectorInput, responses((status = 201, body = ConnectorView)))]
async fn create_connector(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Params(expected): Params<Expected>,
    Body(input): Body<ConnectorInput>,
) -> Result {
    let outcome = app
        .submit(
            &actor,
            app.wish_connector(&actor, &cluster, None, &input).await,
            expected.terms().asking().because(input.reason()),
        )
        .await?;
    Ok(reply::created(viewed(&app, &actor, outcome).await?))
}

/// See what editing a connector would do
#[utoipa::path(post, path = "/clusters/{cluster}/connectors/{connector}/edit-preview", request_body = ConnectorInput, responses((status = 200, body = Preview)))]
async fn preview_edit_connector(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, name)): Path<(String, String)>,
    Body(input): Body<ConnectorInput>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, app.wish_connector(&actor, &cluster, Some(&name), &input).await).await
}

/// Replace a connector's config
#[utoipa::path(put, path = "/clusters/{cluster}/connectors/{connector}", params(Expected), request_body = ConnectorInput, responses((status = 200, body = ConnectorView)))]
async fn edit_connector(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, name)): Path<(String, String)>,
    Params(expected): Params<Expected>,
    Body(input): Body<ConnectorInput>,
) -> Result {
    let outcome = app
        .submit(
            &actor,
            app.wish_connector(&actor, &cluster, Some(&name), &input).await,
            expected.terms().asking().because(input.reason()),
        )
        .await?;
    Ok(reply::ok(viewed(&app, &actor, outcome).await?))
}

/// See what changing a connector's state would do
#[utoipa::path(post, path = "/clusters/{cluster}/connectors/{connector}/state-preview", request_body = NewState, responses((status = 200, body = Preview)))]
async fn preview_set_connector_state(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, name)): Path<(String, String)>,
    Body(input): Body<NewState>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, Wish::new(&cluster, Intent::SetConnectorState { name, state: input.state })).await
}

/// Pause, stop or resume a connector
#[utoipa::path(put, path = "/clusters/{cluster}/connectors/{connector}/state", params(Expected), request_body = NewState, responses((status = 200, body = ConnectorView)))]
async fn set_connector_state(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, name)): Path<(String, String)>,
    Params(expected): Params<Expected>,
    Body(input): Body<NewState>,
) -> Result {
    let outcome = app
        .submit(&actor, Wish::new(&cluster, Intent::SetConnectorState { name, state: input.state }), expected.terms())
        .await?;
    Ok(reply::ok(viewed(&app, &actor, outcome).await?))
}

/// See what restarting a connector would do
#[utoipa::path(post, path = "/clusters/{cluster}/connectors/{connector}/restart-preview", responses((status = 200, body = Preview)))]
async fn preview_restart_connector(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, name)): Path<(String, String)>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, Wish::new(&cluster, Intent::RestartConnector { name, what: Restart::All })).await
}

/// Restart a connector with all its tasks
#[utoipa::path(post, path = "/clusters/{cluster}/connectors/{connector}/restart", params(Expected), responses((status = 200, body = ConnectorView)))]
async fn restart_connector(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, name)): Path<(String, String)>,
    Params(expected): Params<Expected>,
) -> Result {
    let outcome = app
        .submit(&actor, Wish::new(&cluster, Intent::RestartConnector { name, what: Restart::All }), expected.terms())
        .await?;
    Ok(reply::ok(viewed(&app, &actor, outcome).await?))
}

/// See what promoting a connector would do
#[utoipa::path(post, path = "/clusters/{cluster}/connectors/{connector}/promote-preview", request_body = ConnectorPromotion, responses((status = 200, body = Preview)))]
async fn preview_promote_connector(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, name)): Path<(String, String)>,
    Body(input): Body<ConnectorPromotion>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, app.wish_connector_promotion(&actor, &cluster, &name, &input.to, &input.given()).await)
        .await
}

/// Carry a connector to a later environment
#[utoipa::path(post, path = "/clusters/{cluster}/connectors/{connector}/promote", params(Expected), request_body = ConnectorPromotion, responses((status = 200, body = ConnectorView)))]
async fn promote_connector(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, name)): Path<(String, String)>,
    Params(expected): Params<Expected>,
    Body(input): Body<ConnectorPromotion>,
) -> Result {
    let outcome = app
        .submit(
            &actor,
            app.wish_connector_promotion(&actor, &cluster, &name, &input.to, &input.given()).await,
            expected.terms().asking().because(input.given().reason()),
        )
        .await?;
    Ok(reply::ok(viewed(&app, &actor, outcome).await?))
}

/// See what assigning a connector would do
#[utoipa::path(post, path = "/clusters/{cluster}/connectors/{connector}/adopt-preview", request_body = ConnectorClaim, responses((status = 200, body = Preview)))]
async fn preview_adopt_connector(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, name)): Path<(String, String)>,
    Body(input): Body<ConnectorClaim>,
) -> Result<Json<Preview>> {
    plans::preview(
        &app,
        &actor,
        Wish::new(&cluster, Intent::AdoptConnector { connect: input.connect, name, team: input.team.into() }),
    )
    .await
}

/// Give a team a connector that exists, with no change on Connect
#[utoipa::path(post, path = "/clusters/{cluster}/connectors/{connector}/adopt", params(Expected), request_body = ConnectorClaim, responses((status = 200, body = ConnectorView)))]
async fn adopt_connector(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, name)): Path<(String, String)>,
    Params(expected): Params<Expected>,
    Body(input): Body<ConnectorClaim>,
) -> Result {
    let outcome = app
        .submit(
            &actor,
            Wish::new(&cluster, Intent::AdoptConnector { connect: input.connect, name, team: input.team.into() }),
            expected.terms().asking().because(&input.reason),
        )
        .await?;
    Ok(reply::ok(viewed(&app, &actor, outcome).await?))
}

/// See what deleting a connector would do, and what stays behind
#[utoipa::path(get, path = "/clusters/{cluster}/connectors/{connector}/delete-preview", responses((status = 200, body = Preview)))]
async fn preview_delete_connector(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, name)): Path<(String, String)>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, Wish::new(&cluster, Intent::DeleteConnector { name })).await
}

/// Delete a connector, with its offsets and its Kafka user
#[utoipa::path(delete, path = "/clusters/{cluster}/connectors/{connector}", params(Deletion), responses((status = 204)))]
async fn delete_connector(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, name)): Path<(String, String)>,
    Params(expected): Params<Deletion>,
) -> Result {
    let outcome = app
        .submit(
            &actor,
            Wish::new(&cluster, Intent::DeleteConnector { name }),
            portal::Terms {
                ask: !expected.reason.is_empty(),
                reason: &expected.reason,
                expect: expected.expect.as_deref(),
            },
        )
        .await?;
    Ok(reply::no_content(outcome))
}
