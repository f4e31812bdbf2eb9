//! Clusters and their health.

use axum::Json;
use axum::extract::{Path, State};
use engine::Intent;
use model::preset::Preset;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::extract::{Body, Caller, Params};
use super::plans::{self, Expected, Preview};
use super::problem::Result;
use super::{Routes, reply};
use crate::config::{Exposure, Tier};
use crate::portal::{Actor, App, Wish};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_clusters))
        .routes(routes!(get_cluster))
        .routes(routes!(scan_cluster))
        .routes(routes!(confirm_replacement))
        .routes(routes!(preview_replacement))
        .routes(routes!(get_plugin_settings))
}

#[derive(Serialize, ToSchema)]
struct ClusterView {
    name: String,
    group: String,
    tier: Tier,
    exposure: Exposure,
    environments: Vec<String>,
    /// What is appended to a topic's name, with `{env}` for the environment.
    suffix: String,
    preset_settings: std::collections::BTreeMap<String, Preset>,
    /// Kafka's id of the cluster. Topicdesk acts on no other.
    id: Option<String>,
    /// The id of another cluster, while that one answers at the address.
    found_id: Option<String>,
    brokers: i32,
    up: bool,
    /// Why it counts as down.
    error: Option<String>,
    #[serde(with = "time::serde::rfc3339::option")]
    scanned_at: Option<time::OffsetDateTime>,
    /// Its brokers, and the partitions that are offline or short of replicas.
    health: model::health::Health,
    /// By broker.
    disks: std::collections::BTreeMap<i32, model::health::Disk>,
    /// Unsafe broker settings.
    warnings: Vec<&'static str>,
    /// What its platform or version can't do, each with the reason.
    lacks: std::collections::BTreeMap<String, String>,
}

#[derive(Serialize, ToSchema)]
struct Clusters {
    clusters: Vec<ClusterView>,
}

#[derive(Serialize, ToSchema)]
struct PluginSettings {
    /// Lines for the controllers' `server.properties`.
    properties: String,
}

async fn view(app: &App, actor: &Actor, name: &str) -> Result<ClusterView> {
    let (state, cluster) = (app.cluster_state(actor, name).await?, app.cluster(name)?);
    Ok(ClusterView {
        name: state.name.into(),
        group: cluster.group.clone(),
        tier: cluster.tier,
        exposure: cluster.exposure,
        environments: cluster.environments.clone(),
        suffix: cluster.suffix.suffix("{env}"),
        preset_settings: (*cluster.presets()).clone(),
        id: state.kafka_id,
        found_id: state.found_id,
        brokers: state.facts.broker_count,
        up: state.error.is_none() && state.scanned_at.is_some(),
        error: state.error,
        health: state.health,
        disks: state.disks,
        scanned_at: state.scanned_at,
        warnings: state.facts.warnings(),
        lacks: state.facts.platform.lacks.into_iter().map(|(feature, why)| (feature.to_string(), why)).collect(),
    })
}

/// List the clusters
#[utoipa::path(get, path = "/clusters", responses((status = 200, body = Clusters)))]
async fn list_clusters(State(app): State<App>, Caller(actor): Caller) -> Result<Json<Clusters>> {
    let mut clusters = Vec::new();
    for cluster in app.clusters.iter() {
        clusters.push(view(&app, &actor, &cluster.name).await?);
    }
    Ok(Json(Clusters { clusters }))
}

/// Read a cluster's health
#[utoipa::path(get, path = "/clusters/{cluster}", responses((status = 200, body = ClusterView)))]
async fn get_cluster(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
) -> Result<Json<ClusterView>> {
    Ok(Json(view(&app, &actor, &cluster).await?))
}

/// Scan a cluster now
#[utoipa::path(post, path = "/clusters/{cluster}/scan", responses((status = 204)))]
async fn scan_cluster(State(app): State<App>, Caller(actor): Caller, Path(cluster): Path<String>) -> Result {
    Ok(reply::no_content(app.scan(&actor, &cluster).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Replacement {
    /// The cluster's `found_id`.
    id: String,
}

/// See what confirming a replacement would do
#[utoipa::path(post, path = "/clusters/{cluster}/replacement-preview", request_body = Replacement, responses((status = 200, body = Preview)))]
async fn preview_replacement(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Body(Replacement { id }): Body<Replacement>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, Wish::new(&cluster, Intent::ConfirmReplacement { id })).await
}

/// Accept the cluster that answers at the address in place of the recorded one
#[utoipa::path(post, path = "/clusters/{cluster}/replacement", params(Expected), request_body = Replacement, responses((status = 204)))]
async fn confirm_replacement(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Params(expected): Params<Expected>,
    Body(Replacement { id }): Body<Replacement>,
) -> Result {
    Ok(reply::no_content(
        app.submit(&actor, Wish::new(&cluster, Intent::ConfirmReplacement { id }), expected.terms()).await?,
    ))
}

/// Read the broker plug-in's settings for a cluster's policy
#[utoipa::path(get, path = "/clusters/{cluster}/plugin-settings", responses((status = 200, body = PluginSettings)))]
async fn get_plugin_settings(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
) -> Result<Json<PluginSettings>> {
    actor.require_reader()?;
    Ok(Json(PluginSettings { properties: model::plugin::settings(&app.cluster(&cluster)?.rules().policy) }))
}
