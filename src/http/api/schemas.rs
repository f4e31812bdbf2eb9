//! A topic's subjects in the cluster's schema registry.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use clients::registry::SchemaVersion;
use engine::Line;
use model::schema::{Compatibility, DeclaredSubject, Schema};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use super::extract::{Body, Caller};
use super::problem::Result;
use crate::portal::App;
use crate::portal::schemas::{Subject, SubjectPath};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_subjects))
        .routes(routes!(delete_subject))
        .routes(routes!(register_schema))
        .routes(routes!(preview_schema))
        .routes(routes!(get_schema))
        .routes(routes!(set_compatibility))
}

#[derive(Serialize, ToSchema)]
struct Subjects {
    subjects: Vec<Subject>,
}

#[derive(Serialize, ToSchema)]
struct SchemaPreview {
    /// Empty if the subject has this version already.
    plan: Vec<Line>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Level {
    compatibility: Compatibility,
}

/// List a topic's subjects
#[utoipa::path(get, path = "/clusters/{cluster}/topics/{topic}/subjects", responses((status = 200, body = Subjects)))]
async fn list_subjects(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic)): Path<(String, String)>,
) -> Result<Json<Subjects>> {
    app.topic(&actor, &cluster, &topic).await?;
    Ok(Json(Subjects { subjects: app.subjects(&actor, &cluster, &topic).await? }))
}

fn at((cluster, topic, subject): (String, String, String)) -> SubjectPath {
    SubjectPath { cluster, topic, subject }
}

/// Read one version of a subject
#[utoipa::path(get, path = "/clusters/{cluster}/topics/{topic}/subjects/{subject}/versions/{version}", responses((status = 200, body = SchemaVersion)))]
async fn get_schema(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic, subject, version)): Path<(String, String, String, i64)>,
) -> Result<Json<SchemaVersion>> {
    Ok(Json(app.schema_version(&actor, &at((cluster, topic, subject)), version).await?))
}

/// Register a schema
///
/// It answers 200 if the subject has this version already, and 409 if it is not compatible.
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/subjects/{subject}/versions", request_body = Schema, responses((status = 201, body = Subject)))]
async fn register_schema(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic, subject)): Path<(String, String, String)>,
    Body(schema): Body<Schema>,
) -> Result<(StatusCode, Json<Subject>)> {
    let path = at((cluster, topic, subject));
    let is_new =
        app.change_subject(&actor, &path, DeclaredSubject { version: Some(schema), ..Default::default() }).await?;
    Ok((if is_new { StatusCode::CREATED } else { StatusCode::OK }, Json(app.subject(&actor, &path).await?)))
}

/// See whether a schema would be accepted
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/subjects/{subject}/versions-preview", request_body = Schema, responses((status = 200, body = SchemaPreview)))]
async fn preview_schema(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic, subject)): Path<(String, String, String)>,
    Body(schema): Body<Schema>,
) -> Result<Json<SchemaPreview>> {
    Ok(Json(SchemaPreview { plan: app.preview_schema(&actor, &at((cluster, topic, subject)), schema).await? }))
}

/// Set a subject's compatibility level
#[utoipa::path(put, path = "/clusters/{cluster}/topics/{topic}/subjects/{subject}/compatibility", request_body = Level, responses((status = 200, body = Subject)))]
async fn set_compatibility(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic, subject)): Path<(String, String, String)>,
    Body(level): Body<Level>,
) -> Result<Json<Subject>> {
    let path = at((cluster, topic, subject));
    app.change_subject(
        &actor,
        &path,
        DeclaredSubject { compatibility: Some(level.compatibility), ..Default::default() },
    )
    .await?;
    Ok(Json(app.subject(&actor, &path).await?))
}

/// Soft-delete a subject
///
/// In production, only an admin may.
#[utoipa::path(delete, path = "/clusters/{cluster}/topics/{topic}/subjects/{subject}", responses((status = 204)))]
async fn delete_subject(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic, subject)): Path<(String, String, String)>,
) -> Result<StatusCode> {
    app.change_subject(&actor, &at((cluster, topic, subject)), DeclaredSubject { delete: true, ..Default::default() })
        .await?;
    Ok(StatusCode::NO_CONTENT)
}
