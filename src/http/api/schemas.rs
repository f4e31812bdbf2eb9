//! A topic's subjects in the cluster's schema registry.

use axum::Json;
use axum::extract::{Path, State};
use clients::registry::SchemaVersion;
use model::schema::{Compatibility, DeclaredSubject, Schema};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::extract::{Body, Caller, Params};
use super::plans::{self, Expected, Preview};
use super::problem::Result;
use super::{Routes, reply};
use crate::portal::schemas::{Subject, SubjectPath};
use crate::portal::{App, Outcome};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_subjects))
        .routes(routes!(delete_subject))
        .routes(routes!(preview_subject_delete))
        .routes(routes!(register_schema))
        .routes(routes!(preview_schema))
        .routes(routes!(get_schema))
        .routes(routes!(set_compatibility))
        .routes(routes!(preview_compatibility))
}

#[derive(Serialize, ToSchema)]
struct Subjects {
    subjects: Vec<Subject>,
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
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/subjects/{subject}/versions", params(Expected), request_body = Schema, responses((status = 201, body = Subject)))]
async fn register_schema(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic, subject)): Path<(String, String, String)>,
    Params(expected): Params<Expected>,
    Body(schema): Body<Schema>,
) -> Result {
    let path = at((cluster, topic, subject));
    let outcome = app
        .submit(&actor, path.wish(DeclaredSubject { version: Some(schema), ..Default::default() }), expected.terms())
        .await?;
    let is_new = !matches!(&outcome, Outcome::Done(made) if made.preview.plan.is_empty());
    let outcome = outcome.load(|_| app.subject(&actor, &path)).await?;
    Ok(if is_new { reply::created(outcome) } else { reply::ok(outcome) })
}

/// See whether a schema would be accepted
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/subjects/{subject}/versions-preview", request_body = Schema, responses((status = 200, body = Preview)))]
async fn preview_schema(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic, subject)): Path<(String, String, String)>,
    Body(schema): Body<Schema>,
) -> Result<Json<Preview>> {
    plans::preview(
        &app,
        &actor,
        at((cluster, topic, subject)).wish(DeclaredSubject { version: Some(schema), ..Default::default() }),
    )
    .await
}

/// See what setting a compatibility level would do
#[utoipa::path(post, path = "/clusters/{cluster}/topics/{topic}/subjects/{subject}/compatibility-preview", request_body = Level, responses((status = 200, body = Preview)))]
async fn preview_compatibility(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic, subject)): Path<(String, String, String)>,
    Body(level): Body<Level>,
) -> Result<Json<Preview>> {
    plans::preview(
        &app,
        &actor,
        at((cluster, topic, subject))
            .wish(DeclaredSubject { compatibility: Some(level.compatibility), ..Default::default() }),
    )
    .await
}

/// Set a subject's compatibility level
#[utoipa::path(put, path = "/clusters/{cluster}/topics/{topic}/subjects/{subject}/compatibility", params(Expected), request_body = Level, responses((status = 200, body = Subject)))]
async fn set_compatibility(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic, subject)): Path<(String, String, String)>,
    Params(expected): Params<Expected>,
    Body(level): Body<Level>,
) -> Result {
    let (path, wanted) = (
        at((cluster, topic, subject)),
        DeclaredSubject { compatibility: Some(level.compatibility), ..Default::default() },
    );
    let outcome = app.submit(&actor, path.wish(wanted), expected.terms()).await?;
    Ok(reply::ok(outcome.load(|_| app.subject(&actor, &path)).await?))
}

/// See what deleting a subject would do
#[utoipa::path(get, path = "/clusters/{cluster}/topics/{topic}/subjects/{subject}/delete-preview", responses((status = 200, body = Preview)))]
async fn preview_subject_delete(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic, subject)): Path<(String, String, String)>,
) -> Result<Json<Preview>> {
    plans::preview(
        &app,
        &actor,
        at((cluster, topic, subject)).wish(DeclaredSubject { delete: true, ..Default::default() }),
    )
    .await
}

/// Soft-delete a subject
///
/// In production, only an admin may.
#[utoipa::path(delete, path = "/clusters/{cluster}/topics/{topic}/subjects/{subject}", params(Expected), responses((status = 204)))]
async fn delete_subject(
    State(app): State<App>,
    Caller(actor): Caller,
    Path((cluster, topic, subject)): Path<(String, String, String)>,
    Params(expected): Params<Expected>,
) -> Result {
    let wish = at((cluster, topic, subject)).wish(DeclaredSubject { delete: true, ..Default::default() });
    Ok(reply::no_content(app.submit(&actor, wish, expected.terms()).await?))
}
