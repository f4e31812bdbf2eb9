//! Kafka users' passwords.

use axum::Json;
use axum::extract::{Path, State};
use engine::Intent;
use utoipa_axum::routes;

use super::extract::{Caller, Params};
use super::plans::{self, Expected, Preview};
use super::problem::Result;
use super::{Routes, reply};
use crate::portal::users::Issued;
use crate::portal::{App, Wish};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(reset_password))
        .routes(routes!(preview_password_reset))
        .routes(routes!(rotate_password))
        .routes(routes!(preview_rotation))
        .routes(routes!(retire_credential))
        .routes(routes!(preview_retirement))
        .routes(routes!(hand_over_password))
        .routes(routes!(preview_hand_over))
}

/// See what replacing a password would do
#[utoipa::path(post, path = "/clusters/{cluster}/users/{user}/reset-preview", responses((status = 200, body = Preview)))]
async fn preview_password_reset(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, user)): Path<(String, String)>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, Wish::new(&cluster, Intent::ResetPassword { user })).await
}

/// Replace a user's password
#[utoipa::path(post, path = "/clusters/{cluster}/users/{user}/reset", params(Expected), responses((status = 200, body = Issued)))]
async fn reset_password(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, user)): Path<(String, String)>,
    Params(expected): Params<Expected>,
) -> Result {
    Ok(reply::ok(
        app.submit(&actor, Wish::new(&cluster, Intent::ResetPassword { user }), expected.terms())
            .await?
            .map(|made| app.issued(made)),
    ))
}

/// See what a second credential would get
#[utoipa::path(post, path = "/clusters/{cluster}/users/{user}/credentials-preview", responses((status = 200, body = Preview)))]
async fn preview_rotation(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, user)): Path<(String, String)>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, Wish::new(&cluster, Intent::RotatePassword { user })).await
}

/// Add a second credential with the same grants
#[utoipa::path(post, path = "/clusters/{cluster}/users/{user}/credentials", params(Expected), responses((status = 201, body = Issued)))]
async fn rotate_password(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, user)): Path<(String, String)>,
    Params(expected): Params<Expected>,
) -> Result {
    Ok(reply::created(
        app.submit(&actor, Wish::new(&cluster, Intent::RotatePassword { user }), expected.terms())
            .await?
            .map(|made| app.issued(made)),
    ))
}

/// See what retiring a credential would do
#[utoipa::path(get, path = "/clusters/{cluster}/users/{user}/credentials/{credential}/delete-preview", responses((status = 200, body = Preview)))]
async fn preview_retirement(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, user, credential)): Path<(String, String, String)>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, Wish::new(&cluster, Intent::RetireCredential { user, credential })).await
}

/// Retire one of two credentials
#[utoipa::path(delete, path = "/clusters/{cluster}/users/{user}/credentials/{credential}", params(Expected), responses((status = 204)))]
async fn retire_credential(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, user, credential)): Path<(String, String, String)>,
    Params(expected): Params<Expected>,
) -> Result {
    let wish = Wish::new(&cluster, Intent::RetireCredential { user, credential });
    Ok(reply::no_content(app.submit(&actor, wish, expected.terms()).await?))
}

/// See what handing a password over would do
#[utoipa::path(post, path = "/clusters/{cluster}/users/{user}/hand-over-preview", responses((status = 200, body = Preview)))]
async fn preview_hand_over(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, user)): Path<(String, String)>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, Wish::new(&cluster, Intent::HandOverPassword { user })).await
}

/// Let a team reset and delete a password that another tool made
#[utoipa::path(post, path = "/clusters/{cluster}/users/{user}/hand-over", params(Expected), responses((status = 204)))]
async fn hand_over_password(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, user)): Path<(String, String)>,
    Params(expected): Params<Expected>,
) -> Result {
    Ok(reply::no_content(
        app.submit(&actor, Wish::new(&cluster, Intent::HandOverPassword { user }), expected.terms()).await?,
    ))
}
