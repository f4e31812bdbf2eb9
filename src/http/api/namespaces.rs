//! Namespaces.

use axum::Json;
use axum::extract::{Path, State};
use engine::Intent;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::extract::{Body, Caller};
use super::problem::Result;
use super::{Routes, reply};
use crate::portal::namespaces::Namespace;
use crate::portal::{App, Terms, Wish};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_namespaces, create_namespace)).routes(routes!(delete_namespace))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewNamespace {
    prefix: String,
    team: String,
}

#[derive(Serialize, ToSchema)]
struct Namespaces {
    namespaces: Vec<Namespace>,
}

/// List a cluster's namespaces
#[utoipa::path(get, path = "/clusters/{cluster}/namespaces", responses((status = 200, body = Namespaces)))]
async fn list_namespaces(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
) -> Result<Json<Namespaces>> {
    Ok(Json(Namespaces { namespaces: app.namespaces(&actor, &cluster).await? }))
}

/// Reserve a prefix for a team
#[utoipa::path(post, path = "/clusters/{cluster}/namespaces", request_body = NewNamespace, responses((status = 201, body = Namespace)))]
async fn create_namespace(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(cluster): Path<String>,
    Body(NewNamespace { prefix, team }): Body<NewNamespace>,
) -> Result {
    let team = app.team_spelling(&team).await?;
    let made = Namespace { prefix: prefix.trim().into(), team: team.clone() };
    let wish = Wish::new(&cluster, Intent::CreateNamespace { prefix: made.prefix.clone(), team: team.into() });
    Ok(reply::created(app.submit(&actor, wish, Terms::default()).await?.map(|_| made)))
}

/// Release a prefix
#[utoipa::path(delete, path = "/clusters/{cluster}/namespaces/{prefix}", responses((status = 204)))]
async fn delete_namespace(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, prefix)): Path<(String, String)>,
) -> Result {
    let wish = Wish::new(&cluster, Intent::DeleteNamespace { prefix });
    Ok(reply::no_content(app.submit(&actor, wish, Terms::default()).await?))
}
