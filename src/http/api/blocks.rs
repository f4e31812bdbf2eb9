//! Blocking a Kafka user, and replacing a password that has leaked.

use axum::Json;
use axum::extract::{Path, State};
use engine::Intent;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::extract::{Caller, Params};
use super::plans::{self, Expected, Preview};
use super::problem::Result;
use super::views::UserView;
use super::{Routes, reply};
use crate::portal::users::{Issued, block};
use crate::portal::{Actor, App, Terms, Wish};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(block_user, lift_block))
        .routes(routes!(preview_block_user))
        .routes(routes!(preview_lift_block))
        .routes(routes!(replace_leaked))
        .routes(routes!(preview_replace_leaked))
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct Leak {
    /// The one that has leaked. Needed only during a rotation.
    credential: Option<String>,
}

async fn change(app: &App, actor: &Actor, (cluster, user): (&str, &str), wish: Wish, terms: Terms<'_>) -> Result {
    let outcome = app.submit(actor, wish, terms).await?;
    Ok(reply::ok(outcome.load(|_| app.user(actor, cluster, user)).await?.map(UserView::from)))
}

/// See what blocking a Kafka user would do
#[utoipa::path(post, path = "/clusters/{cluster}/users/{user}/block-preview", responses((status = 200, body = Preview)))]
async fn preview_block_user(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, user)): Path<(String, String)>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, block(&actor, &cluster, &user)).await
}

/// Block a Kafka user
///
/// With 200, its open connections can neither read nor write.
#[utoipa::path(post, path = "/clusters/{cluster}/users/{user}/block", params(Expected), responses((status = 200, body = UserView)))]
async fn block_user(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, user)): Path<(String, String)>,
    Params(expected): Params<Expected>,
) -> Result {
    change(&app, &actor, (&cluster, &user), block(&actor, &cluster, &user), expected.terms()).await
}

/// See what lifting a block would do
#[utoipa::path(get, path = "/clusters/{cluster}/users/{user}/block/delete-preview", responses((status = 200, body = Preview)))]
async fn preview_lift_block(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, user)): Path<(String, String)>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, Wish::new(&cluster, Intent::LiftBlock { user })).await
}

/// Lift a block
#[utoipa::path(delete, path = "/clusters/{cluster}/users/{user}/block", params(Expected), responses((status = 200, body = UserView)))]
async fn lift_block(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, user)): Path<(String, String)>,
    Params(expected): Params<Expected>,
) -> Result {
    change(
        &app,
        &actor,
        (&cluster, &user),
        Wish::new(&cluster, Intent::LiftBlock { user: user.clone() }),
        expected.terms(),
    )
    .await
}

/// See what replacing a leaked password would do
#[utoipa::path(post, path = "/clusters/{cluster}/users/{user}/leak-preview", params(Leak), responses((status = 200, body = Preview)))]
async fn preview_replace_leaked(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, user)): Path<(String, String)>,
    Params(query): Params<Leak>,
) -> Result<Json<Preview>> {
    plans::preview(&app, &actor, Wish::new(&cluster, Intent::ReplaceLeaked { user, credential: query.credential }))
        .await
}

/// Block a leaked credential for good, and issue another
///
/// The new one has another name. Its password is in this answer, and nowhere else.
#[utoipa::path(post, path = "/clusters/{cluster}/users/{user}/leak", params(Leak, Expected), responses((status = 201, body = Issued)))]
async fn replace_leaked(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, user)): Path<(String, String)>,
    Params(query): Params<Leak>,
    Params(expected): Params<Expected>,
) -> Result {
    let wish = Wish::new(&cluster, Intent::ReplaceLeaked { user, credential: query.credential });
    Ok(reply::created(app.submit(&actor, wish, expected.terms()).await?.map(|made| app.issued(made))))
}
