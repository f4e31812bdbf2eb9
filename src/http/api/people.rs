//! People, all that each holds, and offboarding.

use axum::Json;
use axum::extract::{Path, State};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use uuid::Uuid;

use super::Routes;
use super::extract::{Caller, Params};
use super::plans::{Expected, Preview};
use super::problem::Result;
use super::views::{self, Person, Profile};
use crate::portal::App;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_people))
        .routes(routes!(get_person))
        .routes(routes!(offboard))
        .routes(routes!(preview_offboarding))
        .routes(routes!(reinstate))
}

#[derive(Serialize, ToSchema)]
struct People {
    people: Vec<Person>,
}

/// List everyone who has signed in
#[utoipa::path(get, path = "/people", responses((status = 200, body = People)))]
async fn list_people(State(app): State<App>, Caller(actor): Caller) -> Result<Json<People>> {
    Ok(Json(People { people: views::all(app.people(&actor).await?) }))
}

/// Read a person's teams, tokens, logins, passes and the passwords that they were shown
#[utoipa::path(get, path = "/people/{id}", responses((status = 200, body = Profile)))]
async fn get_person(State(app): State<App>, Caller(actor): Caller, Path(id): Path<Uuid>) -> Result<Json<Profile>> {
    Ok(Json(app.profile(&actor, id).await?.into()))
}

/// See what offboarding a person would end
#[utoipa::path(post, path = "/people/{id}/offboard-preview", responses((status = 200, body = Preview)))]
async fn preview_offboarding(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(id): Path<Uuid>,
) -> Result<Json<Preview>> {
    Ok(Json(app.preview_offboarding(&actor, id).await?.into()))
}

/// End all that a person holds
///
/// The answer's `passwords` are those to rotate.
#[utoipa::path(post, path = "/people/{id}/offboard", params(Expected), responses((status = 200, body = Profile)))]
async fn offboard(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(id): Path<Uuid>,
    Params(expected): Params<Expected>,
) -> Result<Json<Profile>> {
    Ok(Json(app.offboard(&actor, id, expected.expect.as_deref()).await?.into()))
}

/// Let an offboarded person sign in again
#[utoipa::path(post, path = "/people/{id}/reinstate", responses((status = 200, body = Profile)))]
async fn reinstate(State(app): State<App>, Caller(actor): Caller, Path(id): Path<Uuid>) -> Result<Json<Profile>> {
    Ok(Json(app.reinstate(&actor, id).await?.into()))
}
