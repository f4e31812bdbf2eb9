//! The JSON API. Each handler parses, calls one use case, and renders.

mod adoption;
mod audit;
mod blocks;
mod catalogue;
mod clusters;
mod connectors;
mod declare;
mod drift;
pub(super) mod extract;
mod grants;
mod groups;
mod idempotency;
mod limits;
mod login;
mod messages;
mod namespaces;
mod notifications;
mod onboarding;
mod passes;
mod passwords;
mod people;
mod plans;
mod problem;
mod recovery;
mod reorganise;
mod reply;
mod reports;
mod requests;
mod retirement;
mod reviews;
mod schemas;
mod services;
mod teams;
mod topics;
mod trusts;
mod usage;
mod users;
mod views;
mod why;

use std::sync::Arc;

use axum::body::Bytes;
use axum::http::header::CONTENT_TYPE;
use axum::routing::{any, get};
use axum::{Router, middleware};
use utoipa::OpenApi;
use utoipa::openapi::security::{HttpAuthScheme, HttpBuilder, SecurityScheme};
use utoipa_axum::router::OpenApiRouter;

use crate::http::middleware::{rate_limit, undeclared};
use crate::portal::{App, Error};

pub const BASE: &str = "/api/v1";

type Routes = OpenApiRouter<App>;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Topicdesk",
        version = "1",
        description = "A write answers 202 with its usual body while it is on its way to Kafka, and 202 with a `Request` while it awaits approval."
    ),
    security(("token" = [])),
    components(schemas(problem::Problem))
)]
struct Document;

/// Every route, with its description.
fn routes() -> (Router<App>, utoipa::openapi::OpenApi) {
    let areas = [
        adoption::routes(),
        drift::routes(),
        audit::routes(),
        blocks::routes(),
        clusters::routes(),
        catalogue::routes(),
        connectors::routes(),
        onboarding::routes(),
        services::routes(),
        declare::routes(),
        grants::routes(),
        why::routes(),
        groups::routes(),
        login::routes(),
        trusts::routes(),
        messages::routes(),
        passes::routes(),
        namespaces::routes(),
        limits::routes(),
        notifications::routes(),
        people::routes(),
        recovery::routes(),
        reports::routes(),
        requests::routes(),
        retirement::routes(),
        reviews::routes(),
        schemas::routes(),
        teams::routes(),
        reorganise::routes(),
        topics::routes(),
        usage::routes(),
        users::routes(),
        passwords::routes(),
    ];
    let all = areas.into_iter().fold(Routes::new(), Routes::merge);
    let (router, mut document) = Routes::with_openapi(Document::openapi()).nest(BASE, all).split_for_parts();
    let bearer = SecurityScheme::Http(HttpBuilder::new().scheme(HttpAuthScheme::Bearer).build());
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    document.info.license = None;
    problem::describe(&mut document);
    idempotency::describe(&mut document);
    (router, document)
}

pub fn document() -> utoipa::openapi::OpenApi {
    routes().1
}

pub fn router(app: App) -> Router<App> {
    let (router, document) = routes();
    let operations = Arc::new(undeclared::Operations::of(&serde_json::json!(document)));
    let json = Bytes::from(document.to_json().expect("the document is plain data"));
    let unknown = || async {
        problem::Failure::from(Error::not_found("There is no such route. /api/v1/openapi.json lists them all."))
    };
    router
        .route_layer(middleware::from_fn_with_state(app.clone(), idempotency::honour))
        .route_layer(middleware::from_fn_with_state((app, operations), undeclared::refuse))
        .route("/api/v1/openapi.json", get(([(CONTENT_TYPE, "application/json")], json)))
        .route("/api/{*rest}", any(unknown))
        .layer(middleware::from_fn(rate_limit::refuse))
        .layer(middleware::from_fn(problem::render))
}
