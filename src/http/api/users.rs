//! Kafka users, their passwords and their quotas.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use model::quota::Quota;
use model::record::KafkaUser;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::extract::{Body, Caller, Params};
use super::problem::Result;
use super::{Routes, reply};
use crate::portal::App;
use crate::portal::topics::Listing;
use crate::portal::users::{Issued, NewUser, UserView};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_users, create_user))
        .routes(routes!(register_user))
        .routes(routes!(get_user, delete_user))
        .routes(routes!(reset_password))
        .routes(routes!(rotate_password))
        .routes(routes!(retire_credential))
        .routes(routes!(hand_over_password))
        .routes(routes!(set_quota))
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
    Ok(Json(UserPage { users: page.items, next_cursor: page.next_cursor }))
}

/// Create a Kafka user
///
/// Its password is in this answer, and nowhere else.
#[utoipa::path(post, path = "/clusters/{cluster}/users", request_body = NewUser, responses((status = 201, body = Issued)))]
async fn create_user(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Body(input): Body<NewUser>,
) -> Result {
    Ok(reply::created(app.create_user(&actor, &cluster, &input).await?))
}

/// Give a team a principal that is managed elsewhere
#[utoipa::path(post, path = "/clusters/{cluster}/principals", request_body = NewUser, responses((status = 201, body = UserView)))]
async fn register_user(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Body(input): Body<NewUser>,
) -> Result {
    Ok(reply::created(crate::portal::Outcome::Done(app.register_user(&actor, &cluster, &input).await?)))
}

/// Read a Kafka user with its grants
#[utoipa::path(get, path = "/clusters/{cluster}/users/{user}", responses((status = 200, body = UserView)))]
async fn get_user(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, user)): Path<(String, String)>,
) -> Result<Json<UserView>> {
    Ok(Json(app.user(&actor, &cluster, &user).await?))
}

/// Delete a Kafka user with its grants
#[utoipa::path(delete, path = "/clusters/{cluster}/users/{user}", responses((status = 204)))]
async fn delete_user(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, user)): Path<(String, String)>,
) -> Result {
    Ok(reply::no_content(app.delete_user(&actor, &cluster, &user).await?))
}

/// Replace a user's password
#[utoipa::path(post, path = "/clusters/{cluster}/users/{user}/reset", responses((status = 200, body = Issued)))]
async fn reset_password(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, user)): Path<(String, String)>,
) -> Result {
    Ok(reply::ok(app.reset_password(&actor, &cluster, &user).await?))
}

/// Add a second credential with the same grants
#[utoipa::path(post, path = "/clusters/{cluster}/users/{user}/credentials", responses((status = 201, body = Issued)))]
async fn rotate_password(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, user)): Path<(String, String)>,
) -> Result {
    Ok(reply::created(app.rotate_password(&actor, &cluster, &user).await?))
}

/// Retire one of two credentials
#[utoipa::path(delete, path = "/clusters/{cluster}/users/{user}/credentials/{credential}", responses((status = 204)))]
async fn retire_credential(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, user, credential)): Path<(String, String, String)>,
) -> Result {
    Ok(reply::no_content(app.retire_credential(&actor, &cluster, &user, &credential).await?))
}

/// Let a team reset and delete a password that another tool made
#[utoipa::path(post, path = "/clusters/{cluster}/users/{user}/hand-over", responses((status = 204)))]
async fn hand_over_password(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, user)): Path<(String, String)>,
) -> Result<StatusCode> {
    app.hand_over_password(&actor, &cluster, &user).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Replace a user's client quota
#[utoipa::path(put, path = "/clusters/{cluster}/users/{user}/quota", request_body = Quota, responses((status = 200, body = UserView)))]
async fn set_quota(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, user)): Path<(String, String)>,
    Body(input): Body<Quota>,
) -> Result {
    Ok(reply::ok(app.set_quota(&actor, &cluster, &user, input).await?))
}
