//! Topics.

use axum::Json;
use axum::extract::{Path, State};
use engine::{Intent, TopicEdit};
use model::topic::Partition;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::extract::{Body, Caller, Params};
use super::plans::{self, Expected, Preview};
use super::problem::Result;
use super::views::{self, Impact, Request, TopicView};
use super::{Routes, reply};
use crate::portal::topics::{Carried, Listing, NewTopic, Stage};
use crate::portal::{Actor, App, Wish};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(search_topics))
        .routes(routes!(list_topics, create_topics))
        .routes(routes!(preview_topics))
        .routes(routes!(get_topic, edit_topic, delete_topic))
        .routes(routes!(get_partitions))
        .routes(routes!(get_impact))
        .routes(routes!(preview_edit))
        .routes(routes!(preview_delete))
        .routes(routes!(request_delete))
        .routes(routes!(restore_topic))
        .routes(routes!(preview_restore))
        .routes(routes!(preview_promotion))
        .routes(routes!(promote_topic))
        .routes(routes!(transfer_topic))
        .routes(routes!(preview_transfer))
}

#[derive(Serialize, ToSchema)]
pub struct Topics {
    topics: Vec<TopicView>,
}

impl From<Vec<crate::portal::topics::TopicView>> for Topics {
    fn from(topics: Vec<crate::portal::topics::TopicView>) -> Self {
        Self { topics: views::all(topics) }
    }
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
    #[schema(value_type = std::collections::BTreeMap<String, String>)]
    overrides: model::configs::Configs,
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
    /// Whether its schemas go along. They do by default.
    schemas: Option<bool>,
    /// Whether its grants go along, to each user's counterpart. They do by default.
    grants: Option<bool>,
    #[serde(default)]
    reason: String,
}

impl Promotion {
    fn carried(&self) -> Carried {
        Carried { schemas: self.schemas != Some(false), grants: self.grants != Some(false) }
    }

    fn stage(&self) -> Stage {
        Stage { cluster: self.cluster.clone(), environment: self.environment.clone() }
    }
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
    Ok(TopicPage { topics: views::all(app.topic_views(page.items).await?), next_cursor: page.next_cursor })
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

/// See what creating a topic would do
#[utoipa::path(post, path = "/clusters/{cluster}/topics-preview", request_body = NewTopic, responses((status = 200, body = Preview)))]
async fn preview_topics(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Body(input): Body<NewTopic>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, app.wish_topics(&actor, &cluster, &input)).await
}

/// Create a topic in one or more environments
#[utoipa::path(post, path = "/clusters/{cluster}/topics", params(Expected), request_body = NewTopic, responses((status = 201, body = Topics)))]
async fn create_topics(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Params(expected): Params<Expected>,
    Body(input): Body<NewTopic>,
) -> Result {
    let outcome =
        app.submit(&actor, app.wish_topics(&actor, &cluster, &input), expected.terms().because(&input.reason)).await?;
    Ok(reply::created(outcome.load(|made| app.made_topics(made)).await?.map(Topics::from)))
}

/// Read a topic
#[utoipa::path(get, path = "/clusters/{cluster}/topics/{topic}", responses((status = 200, body = TopicView)))]
async fn get_topic(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
) -> Result<Json<TopicView>> {
    Ok(Json(app.topic(&actor, &cluster, &topic).await?.into()))
}

/// Edit a topic
#[utoipa::path(patch, path = "/clusters/{cluster}/topics/{topic}", params(Expected), request_body = TopicEdit, responses((status = 200, body = TopicView)))]
async fn edit_topic(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Params(expected): Params<Expected>,
    Body(input): Body<TopicEdit>,
) -> Result {
    let outcome = app
        .submit(&actor, Wish::edit(&cluster, &topic, input.clone()), expected.terms().because(&input.reason))
        .await?;
    Ok(reply::ok(outcome.load(|made| app.made_topic(&actor, made)).await?.map(TopicView::from)))
}

/// Delete a topic
///
/// In production this is for admins, and quarantines the topic first.
#[utoipa::path(delete, path = "/clusters/{cluster}/topics/{topic}", params(Deletion, Expected), responses((status = 204)))]
async fn delete_topic(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Params(Deletion { immediately }): Params<Deletion>,
    Params(expected): Params<Expected>,
) -> Result {
    Ok(reply::no_content(
        app.submit(
            &actor,
            Wish::new(&cluster, Intent::DeleteTopic { topic: topic.into(), immediately }),
            expected.terms(),
        )
        .await?,
    ))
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
    Ok(Json(app.impact(&actor, &cluster, &topic).await?.into()))
}

/// See what an edit would do
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/edit-preview", request_body = TopicEdit, responses((status = 200, body = Preview)))]
async fn preview_edit(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Body(edit): Body<TopicEdit>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, Wish::edit(&cluster, &topic, edit)).await
}

/// See what a delete would do
#[utoipa::path(get, path = "/clusters/{cluster}/topics/{topic}/delete-preview", params(Deletion), responses((status = 200, body = Preview)))]
async fn preview_delete(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Params(Deletion { immediately }): Params<Deletion>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, Wish::new(&cluster, Intent::DeleteTopic { topic: topic.into(), immediately })).await
}

/// Ask an admin to delete a production topic
///
/// A caller who needs nobody's approval deletes it.
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/delete-requests", params(Expected), request_body = DeleteRequest, responses((status = 202, body = Request)))]
async fn request_delete(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Params(expected): Params<Expected>,
    Body(input): Body<DeleteRequest>,
) -> Result {
    let wish = Wish::new(&cluster, Intent::DeleteTopic { topic: topic.into(), immediately: input.immediately });
    Ok(reply::no_content(app.submit(&actor, wish, expected.terms().asking().because(&input.reason)).await?))
}

/// See what ending a quarantine would do
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/restore-preview", responses((status = 200, body = Preview)))]
async fn preview_restore(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, Wish::new(&cluster, Intent::RestoreTopic { topic: topic.into() })).await
}

/// Restore a topic from quarantine
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/restore", params(Expected), responses((status = 204)))]
async fn restore_topic(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Params(expected): Params<Expected>,
) -> Result {
    Ok(reply::no_content(
        app.submit(&actor, Wish::new(&cluster, Intent::RestoreTopic { topic: topic.into() }), expected.terms()).await?,
    ))
}

/// See what a promotion would do
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/promote-preview", request_body = Promotion, responses((status = 200, body = Preview)))]
async fn preview_promotion(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Body(input): Body<Promotion>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, app.wish_promotion(&actor, &cluster, &topic, &input.stage(), input.carried()).await)
        .await
}

/// Carry a topic's settings, schemas and grants to a later environment
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/promote", params(Expected), request_body = Promotion, responses((status = 200, body = TopicView)))]
async fn promote_topic(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Params(expected): Params<Expected>,
    Body(input): Body<Promotion>,
) -> Result {
    let wish = app.wish_promotion(&actor, &cluster, &topic, &input.stage(), input.carried()).await;
    let outcome = app.submit(&actor, wish, expected.terms().because(&input.reason)).await?;
    Ok(reply::ok(outcome.load(|made| app.made_topic(&actor, made)).await?.map(TopicView::from)))
}

/// See what a transfer would do
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/transfer-preview", request_body = Transfer, responses((status = 200, body = Preview)))]
async fn preview_transfer(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Body(input): Body<Transfer>,
) -> Result<Json<Preview>> {
    plans::preview(
        &app,
        &actor,
        Wish::new(&cluster, Intent::Transfer { topic: topic.into(), to: input.team.trim().into() }),
    )
    .await
}

/// Offer a topic to another team
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/transfer", params(Expected), request_body = Transfer, responses((status = 202, body = Request)))]
async fn transfer_topic(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Params(expected): Params<Expected>,
    Body(input): Body<Transfer>,
) -> Result {
    let wish = Wish::new(&cluster, Intent::Transfer { topic: topic.into(), to: input.team.trim().into() });
    Ok(reply::no_content(app.submit(&actor, wish, expected.terms().asking().because(&input.reason)).await?))
}
