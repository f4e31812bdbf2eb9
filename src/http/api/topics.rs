//! Topics.

use axum::Json;
use axum::extract::{Path, State};
use engine::request::Request;
use model::topic::Partition;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::extract::{Body, Caller, Params};
use super::problem::Result;
use super::{Routes, reply};
use crate::portal::offsets::{OffsetMove, Reset};
use crate::portal::topics::{EditPreview, Impact, Listing, NewTopic, Stage, TopicEdit, TopicView};
use crate::portal::{Actor, App, Mode, Preview};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(search_topics))
        .routes(routes!(list_topics, create_topics))
        .routes(routes!(get_topic, edit_topic, delete_topic))
        .routes(routes!(get_partitions))
        .routes(routes!(get_impact))
        .routes(routes!(preview_edit))
        .routes(routes!(preview_delete))
        .routes(routes!(request_delete))
        .routes(routes!(restore_topic))
        .routes(routes!(preview_promotion))
        .routes(routes!(promote_topic))
        .routes(routes!(transfer_topic))
        .routes(routes!(preview_reset))
        .routes(routes!(reset_offsets))
}

#[derive(Serialize, ToSchema)]
pub struct Topics {
    pub topics: Vec<TopicView>,
}

#[derive(Serialize, ToSchema)]
struct TopicPage {
    topics: Vec<TopicView>,
    next_cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Layout {
    /// Kafka's id for the topic.
    id: Option<String>,
    partitions: Vec<Partition>,
    /// The overrides that the broker has, whoever set them.
    overrides: std::collections::BTreeMap<String, String>,
}

#[derive(Serialize, ToSchema)]
struct OffsetMoves {
    partitions: Vec<OffsetMove>,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct Deletion {
    /// Skips the quarantine in production, or ends one.
    immediately: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct DeleteRequest {
    reason: String,
    #[serde(default)]
    immediately: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Promotion {
    cluster: String,
    environment: String,
    #[serde(default)]
    reason: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Transfer {
    team: String,
    #[serde(default)]
    reason: String,
}

async fn page(app: &App, actor: &Actor, cluster: Option<&str>, listing: &Listing) -> Result<TopicPage> {
    let page = app.topics(actor, cluster, listing).await?;
    Ok(TopicPage { topics: app.topic_views(page.items).await?, next_cursor: page.next_cursor })
}

/// Search topics on every cluster
#[utoipa::path(get, path = "/topics", params(Listing), responses((status = 200, body = TopicPage)))]
async fn search_topics(
    State(app): State<App>,
    Caller(actor): Caller,
    Params(query): Params<Listing>,
) -> Result<Json<TopicPage>> {
    Ok(Json(page(&app, &actor, None, &query).await?))
}

/// List a cluster's topics
#[utoipa::path(get, path = "/clusters/{cluster}/topics", params(Listing), responses((status = 200, body = TopicPage)))]
async fn list_topics(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Params(query): Params<Listing>,
) -> Result<Json<TopicPage>> {
    Ok(Json(page(&app, &actor, Some(&cluster), &query).await?))
}

/// Create a topic in one or more environments
#[utoipa::path(post, path = "/clusters/{cluster}/topics", request_body = NewTopic, responses((status = 201, body = Topics)))]
async fn create_topics(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Body(input): Body<NewTopic>,
) -> Result {
    Ok(reply::created(app.create_topics(&actor, &cluster, &input).await?.map(|topics| Topics { topics })))
}

/// Read a topic
#[utoipa::path(get, path = "/clusters/{cluster}/topics/{topic}", responses((status = 200, body = TopicView)))]
async fn get_topic(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
) -> Result<Json<TopicView>> {
    Ok(Json(app.topic(&actor, &cluster, &topic).await?))
}

/// Edit a topic
#[utoipa::path(patch, path = "/clusters/{cluster}/topics/{topic}", request_body = TopicEdit, responses((status = 200, body = TopicView)))]
async fn edit_topic(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Body(input): Body<TopicEdit>,
) -> Result {
    Ok(reply::ok(app.edit_topic(&actor, &cluster, &topic, &input).await?))
}

/// Delete a topic
///
/// In production this is for admins, and quarantines the topic first.
#[utoipa::path(delete, path = "/clusters/{cluster}/topics/{topic}", params(Deletion), responses((status = 204)))]
async fn delete_topic(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Params(query): Params<Deletion>,
) -> Result {
    Ok(reply::no_content(app.delete_topic(&actor, &cluster, &topic, query.immediately, Mode::DO).await?))
}

/// Read a topic's partitions and replicas, as last scanned
#[utoipa::path(get, path = "/clusters/{cluster}/topics/{topic}/partitions", responses((status = 200, body = Layout)))]
async fn get_partitions(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
) -> Result<Json<Layout>> {
    let live = app.topic(&actor, &cluster, &topic).await?.topic.live.unwrap_or_default();
    Ok(Json(Layout { id: live.id, partitions: live.partitions, overrides: live.overrides }))
}

/// Ask the cluster who uses a topic now
#[utoipa::path(get, path = "/clusters/{cluster}/topics/{topic}/impact", responses((status = 200, body = Impact)))]
async fn get_impact(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
) -> Result<Json<Impact>> {
    Ok(Json(app.impact(&actor, &cluster, &topic).await?))
}

/// See what an edit would do
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/edit-preview", request_body = TopicEdit, responses((status = 200, body = EditPreview)))]
async fn preview_edit(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Body(input): Body<TopicEdit>,
) -> Result<Json<EditPreview>> {
    Ok(Json(app.preview_edit(&actor, &cluster, &topic, &input).await?))
}

/// See what a delete would do
#[utoipa::path(get, path = "/clusters/{cluster}/topics/{topic}/delete-preview", params(Deletion), responses((status = 200, body = Preview)))]
async fn preview_delete(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Params(query): Params<Deletion>,
) -> Result<Json<Preview>> {
    Ok(Json(app.preview_delete(&actor, &cluster, &topic, query.immediately).await?))
}

/// Ask an admin to delete a production topic
///
/// A caller who needs nobody's approval deletes it.
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/delete-requests", request_body = DeleteRequest, responses((status = 202, body = Request)))]
async fn request_delete(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Body(input): Body<DeleteRequest>,
) -> Result {
    let mode = Mode::Ask { reason: &input.reason };
    Ok(reply::no_content(app.delete_topic(&actor, &cluster, &topic, input.immediately, mode).await?))
}

/// Restore a topic from quarantine
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/restore", responses((status = 204)))]
async fn restore_topic(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
) -> Result {
    Ok(reply::no_content(app.restore_topic(&actor, &cluster, &topic).await?))
}

/// See what a promotion would do
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/promote-preview", request_body = Stage, responses((status = 200, body = EditPreview)))]
async fn preview_promotion(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Body(input): Body<Stage>,
) -> Result<Json<EditPreview>> {
    Ok(Json(app.preview_promotion(&actor, &cluster, &topic, &input).await?))
}

/// Carry a topic's settings to a later environment
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/promote", request_body = Promotion, responses((status = 200, body = TopicView)))]
async fn promote_topic(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Body(input): Body<Promotion>,
) -> Result {
    let to = Stage { cluster: input.cluster, environment: input.environment };
    Ok(reply::ok(app.promote(&actor, &cluster, &topic, &to, &input.reason).await?))
}

/// Offer a topic to another team
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/transfer", request_body = Transfer, responses((status = 202, body = Request)))]
async fn transfer_topic(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Body(input): Body<Transfer>,
) -> Result {
    Ok(reply::no_content(app.transfer_topic(&actor, &cluster, &topic, &input.team, &input.reason).await?))
}

/// See where a reset would put a group
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/offsets-preview", request_body = Reset, responses((status = 200, body = OffsetMoves)))]
async fn preview_reset(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Body(input): Body<Reset>,
) -> Result<Json<OffsetMoves>> {
    Ok(Json(OffsetMoves { partitions: app.preview_reset(&actor, &cluster, &topic, &input).await? }))
}

/// Reset an inactive group's offsets
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/offsets", request_body = Reset, responses((status = 200, body = OffsetMoves)))]
async fn reset_offsets(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Body(input): Body<Reset>,
) -> Result<Json<OffsetMoves>> {
    Ok(Json(OffsetMoves { partitions: app.reset_offsets(&actor, &cluster, &topic, &input).await? }))
}
