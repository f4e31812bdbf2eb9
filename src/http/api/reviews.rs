//! Access reviews.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use store::reviews::ReviewItem;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::extract::{Body, Caller, Params};
use super::plans::{Expected, RevokePreview};
use super::problem::Result;
use super::{Routes, reply};
use crate::portal::App;
use crate::portal::export::{Download, Export};
use crate::portal::reviews::{ItemListing, NewReview, ReviewView};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_reviews, start_review))
        .routes(routes!(get_review))
        .routes(routes!(list_review_items))
        .routes(routes!(keep_reviewed))
        .routes(routes!(revoke_reviewed))
        .routes(routes!(preview_reviewed_revoke))
        .routes(routes!(close_review))
        .routes(routes!(stop_reviews))
        .routes(routes!(export_review))
}

#[derive(Serialize, ToSchema)]
struct Reviews {
    reviews: Vec<ReviewView>,
}

#[derive(Serialize, ToSchema)]
struct ReviewItems {
    items: Vec<ReviewItem>,
    next_cursor: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct KeptItems {
    /// Their ids.
    items: Vec<i64>,
}

/// List the last 200 access reviews, newest first
#[utoipa::path(get, path = "/reviews", responses((status = 200, body = Reviews)))]
async fn list_reviews(State(app): State<App>, Caller(actor): Caller) -> Result<Json<Reviews>> {
    Ok(Json(Reviews { reviews: app.access_reviews(&actor).await? }))
}

/// Start an access review, once or on a schedule
#[utoipa::path(post, path = "/reviews", request_body = NewReview, responses((status = 201, body = ReviewView)))]
async fn start_review(
    State(app): State<App>,
    Caller(actor): Caller,
    Body(new): Body<NewReview>,
) -> Result<(StatusCode, Json<ReviewView>)> {
    Ok((StatusCode::CREATED, Json(app.start_review(&actor, &new).await?)))
}

/// Read an access review
#[utoipa::path(get, path = "/reviews/{id}", responses((status = 200, body = ReviewView)))]
async fn get_review(State(app): State<App>, Caller(actor): Caller, Path(id): Path<i64>) -> Result<Json<ReviewView>> {
    Ok(Json(app.access_review(&actor, id).await?))
}

/// List a review's grants on the caller's topics
#[utoipa::path(get, path = "/reviews/{id}/items", params(ItemListing), responses((status = 200, body = ReviewItems)))]
async fn list_review_items(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(id): Path<i64>,
    Params(listing): Params<ItemListing>,
) -> Result<Json<ReviewItems>> {
    let page = app.review_items(&actor, id, &listing).await?;
    Ok(Json(ReviewItems { items: page.items, next_cursor: page.next_cursor }))
}

/// Keep some of a review's grants
#[utoipa::path(post, path = "/reviews/{id}/keep", request_body = KeptItems, responses((status = 204)))]
async fn keep_reviewed(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(id): Path<i64>,
    Body(kept): Body<KeptItems>,
) -> Result<StatusCode> {
    app.keep_reviewed(&actor, id, &kept.items).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// See what revoking one of a review's grants would do
#[utoipa::path(post, path = "/reviews/{id}/items/{item}/revoke-preview", responses((status = 200, body = RevokePreview)))]
async fn preview_reviewed_revoke(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((id, item)): Path<(i64, i64)>,
) -> Result<Json<RevokePreview>> {
    Ok(Json(app.preview_reviewed_revoke(&actor, id, item).await?.into()))
}

/// Revoke one of a review's grants
#[utoipa::path(post, path = "/reviews/{id}/items/{item}/revoke", params(Expected), responses((status = 204)))]
async fn revoke_reviewed(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((id, item)): Path<(i64, i64)>,
    Params(expected): Params<Expected>,
) -> Result {
    Ok(reply::no_content(app.revoke_reviewed(&actor, id, item, expected.terms()).await?))
}

/// Close a review
///
/// A grant that nobody has decided on stays.
#[utoipa::path(post, path = "/reviews/{id}/close", responses((status = 200, body = ReviewView)))]
async fn close_review(State(app): State<App>, Caller(actor): Caller, Path(id): Path<i64>) -> Result<Json<ReviewView>> {
    Ok(Json(app.close_review(&actor, id).await?))
}

/// Let no further review follow this one
#[utoipa::path(delete, path = "/reviews/{id}/schedule", responses((status = 200, body = ReviewView)))]
async fn stop_reviews(State(app): State<App>, Caller(actor): Caller, Path(id): Path<i64>) -> Result<Json<ReviewView>> {
    Ok(Json(app.stop_reviews(&actor, id).await?))
}

/// Download a review's result
#[utoipa::path(get, path = "/reviews/{id}/export", params(Export), responses((status = 200, content((Vec<ReviewItem> = "application/json"), (String = "text/csv")))))]
async fn export_review(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(id): Path<i64>,
    Params(export): Params<Export>,
) -> Result<Download> {
    Ok(app.export_review(&actor, id, export.format).await?)
}
