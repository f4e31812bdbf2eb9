//! Consumer groups, their offsets and their alerts.

use axum::Json;
use axum::extract::{Path, State};
use engine::{Intent, OffsetOrder};
use model::scalar::Scalar;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::extract::{Body, Caller, Params};
use super::plans::{self, Expected, OffsetMoves, Preview};
use super::problem::Result;
use super::views::{Group, GroupPage};
use super::{Routes, reply};
use crate::portal::groups::{Alerts, GroupListing};
use crate::portal::{App, Wish};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(search_groups))
        .routes(routes!(list_groups))
        .routes(routes!(get_group, delete_group))
        .routes(routes!(preview_group_delete))
        .routes(routes!(set_alerts))
        .routes(routes!(preview_reset))
        .routes(routes!(reset_offsets))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Reset {
    group: String,
    /// `earliest`, `latest`, a time (RFC 3339, or a date and time in UTC), an offset, or a count such as `+1` or `-100`.
    #[schema(value_type = String)]
    to: Scalar,
    /// By default all of them.
    partitions: Option<Vec<i32>>,
}

impl Reset {
    fn wish(self, cluster: &str, topic: &str) -> Wish {
        let Self { group, to: Scalar(to), partitions } = self;
        Wish::new(cluster, Intent::MoveOffsets(OffsetOrder { topic: topic.into(), group, to, partitions }))
    }
}

/// List the groups of every cluster as last scanned, the worst first
#[utoipa::path(get, path = "/groups", params(GroupListing), responses((status = 200, body = GroupPage)))]
async fn search_groups(
    State(app): State<App>,
    Caller(actor): Caller,
    Params(query): Params<GroupListing>,
) -> Result<Json<GroupPage>> {
    Ok(Json(app.groups(&actor, None, &query).await?.into()))
}

/// List a cluster's groups
#[utoipa::path(get, path = "/clusters/{cluster}/groups", params(GroupListing), responses((status = 200, body = GroupPage)))]
async fn list_groups(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Params(query): Params<GroupListing>,
) -> Result<Json<GroupPage>> {
    Ok(Json(app.groups(&actor, Some(&cluster), &query).await?.into()))
}

/// Read a group as it is now
#[utoipa::path(get, path = "/clusters/{cluster}/groups/{group}", responses((status = 200, body = Group)))]
async fn get_group(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, group)): Path<(String, String)>,
) -> Result<Json<Group>> {
    Ok(Json(Group::new(app.group(&actor, &cluster, &group).await?, app.cluster(&cluster)?)))
}

/// See what deleting a group would do
#[utoipa::path(get, path = "/clusters/{cluster}/groups/{group}/delete-preview", responses((status = 200, body = Preview)))]
async fn preview_group_delete(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, group)): Path<(String, String)>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, Wish::new(&cluster, Intent::DeleteGroup { group })).await
}

/// Delete a group that has no members
#[utoipa::path(delete, path = "/clusters/{cluster}/groups/{group}", params(Expected), responses((status = 204)))]
async fn delete_group(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, group)): Path<(String, String)>,
    Params(expected): Params<Expected>,
) -> Result {
    Ok(reply::no_content(
        app.submit(&actor, Wish::new(&cluster, Intent::DeleteGroup { group }), expected.terms()).await?,
    ))
}

/// Choose a group's alerts
#[utoipa::path(put, path = "/clusters/{cluster}/groups/{group}/alerts", request_body = Alerts, responses((status = 200, body = Alerts)))]
async fn set_alerts(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, group)): Path<(String, String)>,
    Body(wanted): Body<Alerts>,
) -> Result<Json<Alerts>> {
    Ok(Json(app.set_alerts(&actor, &cluster, &group, &wanted).await?))
}

/// See where a move would put a group
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/offsets-preview", request_body = Reset, responses((status = 200, body = OffsetMoves)))]
async fn preview_reset(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Body(reset): Body<Reset>,
) -> Result<Json<OffsetMoves>> {
    plans::preview(&app, &actor, reset.wish(&cluster, &topic)).await
}

/// Move an inactive group's offsets
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/offsets", params(Expected), request_body = Reset, responses((status = 200, body = OffsetMoves)))]
async fn reset_offsets(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
    Params(expected): Params<Expected>,
    Body(reset): Body<Reset>,
) -> Result {
    let outcome = app.submit(&actor, reset.wish(&cluster, &topic), expected.terms()).await?;
    Ok(reply::ok(outcome.map(|made| OffsetMoves::from(made.preview))))
}
