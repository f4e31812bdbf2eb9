//! Kafka users, with their quotas.

use axum::Json;
use axum::extract::{Path, State};
use engine::Intent;
use model::names::user_name;
use model::quota::{Quota, TypedQuota};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::extract::{Body, Caller, Params};
use super::plans::{self, Expected, Preview};
use super::problem::Result;
use super::views::{self, KafkaUser, UserView};
use super::{Routes, reply};
use crate::portal::topics::Listing;
use crate::portal::users::{Issued, NewUser};
use crate::portal::{App, Wish};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_users, create_user))
        .routes(routes!(preview_user))
        .routes(routes!(register_user))
        .routes(routes!(preview_principal))
        .routes(routes!(get_user, delete_user))
        .routes(routes!(preview_user_delete))
        .routes(routes!(set_quota))
        .routes(routes!(preview_quota))
}

#[derive(Serialize, ToSchema)]
struct UserPage {
    users: Vec<KafkaUser>,
    next_cursor: Option<String>,
}

/// List a cluster's Kafka users
#[utoipa::path(get, path = "/clusters/{cluster}/users", params(Listing), responses((status = 200, body = UserPage)))]
async fn list_users(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Params(query): Params<Listing>,
) -> Result<Json<UserPage>> {
    let page = app.users(&actor, Some(&cluster), &query).await?;
    Ok(Json(UserPage { users: views::all(page.items), next_cursor: page.next_cursor }))
}

/// See what creating a Kafka user would do
#[utoipa::path(post, path = "/clusters/{cluster}/users-preview", request_body = NewUser, responses((status = 200, body = Preview)))]
async fn preview_user(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Body(input): Body<NewUser>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, app.wish_user(&actor, &cluster, &input, false)).await
}

/// Create a Kafka user
///
/// Its password is in this answer, and nowhere else.
#[utoipa::path(post, path = "/clusters/{cluster}/users", params(Expected), request_body = NewUser, responses((status = 201, body = Issued)))]
async fn create_user(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Params(expected): Params<Expected>,
    Body(input): Body<NewUser>,
) -> Result {
    let wish = app.wish_user(&actor, &cluster, &input, false);
    Ok(reply::created(app.submit(&actor, wish, expected.terms()).await?.map(|made| app.issued(made))))
}

/// See what registering a principal would take in
#[utoipa::path(post, path = "/clusters/{cluster}/principals-preview", request_body = NewUser, responses((status = 200, body = Preview)))]
async fn preview_principal(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Body(input): Body<NewUser>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, app.wish_user(&actor, &cluster, &input, true)).await
}

/// Give a team a principal that is managed elsewhere
#[utoipa::path(post, path = "/clusters/{cluster}/principals", params(Expected), request_body = NewUser, responses((status = 201, body = UserView)))]
async fn register_user(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Params(expected): Params<Expected>,
    Body(input): Body<NewUser>,
) -> Result {
    let outcome = app.submit(&actor, app.wish_user(&actor, &cluster, &input, true), expected.terms()).await?;
    Ok(reply::created(
        outcome.load(|_| app.user(&actor, &cluster, user_name(input.name.trim()))).await?.map(UserView::from),
    ))
}

/// Read a Kafka user with its grants
#[utoipa::path(get, path = "/clusters/{cluster}/users/{user}", responses((status = 200, body = UserView)))]
async fn get_user(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, user)): Path<(String, String)>,
) -> Result<Json<UserView>> {
    Ok(Json(app.user(&actor, &cluster, &user).await?.into()))
}

/// See what deleting a Kafka user would do
#[utoipa::path(get, path = "/clusters/{cluster}/users/{user}/delete-preview", responses((status = 200, body = Preview)))]
async fn preview_user_delete(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, user)): Path<(String, String)>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, Wish::new(&cluster, Intent::DeleteUser { user })).await
}

/// Delete a Kafka user with its grants
#[utoipa::path(delete, path = "/clusters/{cluster}/users/{user}", params(Expected), responses((status = 204)))]
async fn delete_user(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, user)): Path<(String, String)>,
    Params(expected): Params<Expected>,
) -> Result {
    Ok(reply::no_content(app.submit(&actor, Wish::new(&cluster, Intent::DeleteUser { user }), expected.terms()).await?))
}

/// See what replacing a quota would do
#[utoipa::path(post, path = "/clusters/{cluster}/users/{user}/quota-preview", request_body = Quota, responses((status = 200, body = Preview)))]
async fn preview_quota(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, user)): Path<(String, String)>,
    Body(TypedQuota(quota)): Body<TypedQuota>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, Wish::new(&cluster, Intent::SetQuota { user, quota })).await
}

/// Replace a user's client quota
#[utoipa::path(put, path = "/clusters/{cluster}/users/{user}/quota", params(Expected), request_body = Quota, responses((status = 200, body = UserView)))]
async fn set_quota(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, user)): Path<(String, String)>,
    Params(expected): Params<Expected>,
    Body(TypedQuota(quota)): Body<TypedQuota>,
) -> Result {
    let outcome = app
        .submit(&actor, Wish::new(&cluster, Intent::SetQuota { user: user.clone(), quota }), expected.terms())
        .await?;
    Ok(reply::ok(outcome.load(|_| app.user(&actor, &cluster, &user)).await?.map(UserView::from)))
}
