//! Services.

use std::collections::BTreeSet;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use model::service::Style;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use store::services::Summary;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::extract::{Body, Caller, Params};
use super::plans::{self, Expected, Preview};
use super::problem::Result;
use super::views::{self, Grant, Request};
use super::{BASE, Routes, reply};
use crate::portal::services::{Instance, Launched, Member, Service, ServiceInput};
use crate::portal::stages::Stage;
use crate::portal::topics::Listing;
use crate::portal::users::Issued;
use crate::portal::{Actor, App, Outcome};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_services, launch_service))
        .routes(routes!(preview_launch_service))
        .routes(routes!(get_service, change_service, disband_service))
        .routes(routes!(preview_change_service))
        .routes(routes!(preview_disband_service))
        .routes(routes!(gather_users))
        .routes(routes!(preview_gather_users))
        .routes(routes!(promote_service))
        .routes(routes!(preview_promote_service))
        .routes(routes!(issue_passwords))
}

#[derive(Serialize, ToSchema)]
struct ServiceUser {
    environment: String,
    cluster: String,
    /// The name to sign in with, where there is a password.
    name: String,
    principal: String,
    /// Only in the answer that makes it.
    password: Option<String>,
}

/// While any environment awaits approval, the answer is 202, and has the fields of that `Request` too.
#[derive(Serialize, ToSchema)]
struct ServiceUsers {
    name: String,
    /// Those that exist now.
    users: Vec<ServiceUser>,
    #[serde(flatten)]
    #[schema(ignore)]
    request: Option<Request>,
}

async fn users_of(app: &App, actor: &Actor, name: String, issued: &[(Stage, Issued)]) -> ServiceUsers {
    let user = |Instance { stage, user, .. }| {
        let made = issued.iter().find(|(own, _)| *own == stage).map(|(_, issued)| issued);
        let password = made.and_then(|made| made.password.as_ref()).map(|secret| secret.expose_secret().into());
        let name = made.map_or(user.name, |made| made.name.clone());
        ServiceUser {
            environment: stage.environment,
            cluster: stage.cluster,
            name,
            principal: user.principal,
            password,
        }
    };
    let instances = app.service(actor, &name).await.map(|service| service.instances).unwrap_or_default();
    ServiceUsers { name, users: instances.into_iter().map(user).collect(), request: None }
}

async fn answer(app: &App, actor: &Actor, Launched { name, outcome, issued }: Launched, done: StatusCode) -> Result {
    let body = users_of(app, actor, name, &issued).await;
    Ok(match outcome.whole()? {
        Outcome::Done(()) => (done, Json(body)).into_response(),
        Outcome::Pending(()) => (StatusCode::ACCEPTED, Json(body)).into_response(),
        Outcome::Requested(request) => {
            let location = [(header::LOCATION, format!("{BASE}{}", request.path()))];
            (StatusCode::ACCEPTED, location, Json(ServiceUsers { request: Some((*request).into()), ..body }))
                .into_response()
        }
    })
}

#[derive(Serialize, ToSchema)]
struct ServiceSummary {
    name: String,
    team: String,
    description: String,
    environments: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct ServicePage {
    services: Vec<ServiceSummary>,
    next_cursor: Option<String>,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct ServiceListing {
    team: String,
    cursor: String,
    #[serde(deserialize_with = "model::scalar::optional")]
    limit: Option<i64>,
}

/// List the services
#[utoipa::path(get, path = "/services", params(ServiceListing), responses((status = 200, body = ServicePage)))]
async fn list_services(
    State(app): State<App>,
    Caller(actor): Caller,
    Params(ServiceListing { team, cursor, limit }): Params<ServiceListing>,
) -> Result<Json<ServicePage>> {
    let page = app.services(&actor, &Listing { team, cursor, limit, ..Listing::default() }).await?;
    let summary = |Summary { name, team, description, environments, .. }| ServiceSummary {
        name,
        team,
        description,
        environments,
    };
    Ok(Json(ServicePage { services: page.items.into_iter().map(summary).collect(), next_cursor: page.next_cursor }))
}

#[derive(Serialize, ToSchema)]
struct ServiceEnvironment {
    environment: String,
    cluster: String,
    user: String,
    style: Style,
    produces: BTreeSet<String>,
    consumes: BTreeSet<String>,
    /// Of its groups together, as of the last scan. Null until one has read.
    lag: Option<i64>,
    grants: Vec<Grant>,
}

#[derive(Serialize, ToSchema)]
struct ServiceView {
    name: String,
    team: String,
    description: String,
    environments: Vec<ServiceEnvironment>,
}

/// Read a service
#[utoipa::path(get, path = "/services/{service}", responses((status = 200, body = ServiceView)))]
async fn get_service(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(name): Path<String>,
) -> Result<Json<ServiceView>> {
    let Service { name, team, description, instances } = app.service(&actor, &name).await?;
    let environment = |Instance { stage, user, grants, wiring, groups, .. }| ServiceEnvironment {
        environment: stage.environment,
        cluster: stage.cluster,
        user: user.name,
        style: wiring.style,
        produces: wiring.produces,
        consumes: wiring.consumes,
        lag: groups.iter().map(|group| group.detail.lag()).reduce(|a, b| a + b),
        grants: views::all(grants),
    };
    Ok(Json(ServiceView {
        name,
        team: team.into(),
        description,
        environments: instances.into_iter().map(environment).collect(),
    }))
}

/// Make the passwords of a service's users that have none, as after an approval
#[utoipa::path(post, path = "/services/{service}/passwords", responses((status = 200, body = ServiceUsers)))]
async fn issue_passwords(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(name): Path<String>,
) -> Result<Json<ServiceUsers>> {
    let issued = app.issue_passwords(&actor, &name).await?;
    Ok(Json(users_of(&app, &actor, name, &issued).await))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Gathering {
    users: Vec<Member>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ServicePromotion {
    /// An environment, such as `staging` or `test-int/staging`.
    from: String,
    to: String,
    #[serde(default)]
    reason: String,
}

/// See what launching a service would do
#[utoipa::path(post, path = "/services-preview", request_body = ServiceInput, responses((status = 200, body = Preview)))]
async fn preview_launch_service(
    State(app): State<App>,
    Caller(actor): Caller,
    Body(input): Body<ServiceInput>,
) -> Result<Json<Preview>> {
    plans::preview_jointly(&app, &actor, app.wish_service(&actor, None, &input).await).await
}

/// Launch a service: its topics, schemas, Kafka users and grants in each environment
#[utoipa::path(post, path = "/services", params(Expected), request_body = ServiceInput, responses((status = 201, body = ServiceUsers)))]
async fn launch_service(
    State(app): State<App>,
    Caller(actor): Caller,
    Params(expected): Params<Expected>,
    Body(input): Body<ServiceInput>,
) -> Result {
    let wish = app.wish_service(&actor, None, &input).await;
    answer(&app, &actor, app.launch(&actor, wish, expected.terms().because(&input.reason)).await?, StatusCode::CREATED)
        .await
}

/// See what changing a service would do
#[utoipa::path(post, path = "/services/{service}/edit-preview", request_body = ServiceInput, responses((status = 200, body = Preview)))]
async fn preview_change_service(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(name): Path<String>,
    Body(input): Body<ServiceInput>,
) -> Result<Json<Preview>> {
    plans::preview_jointly(&app, &actor, app.wish_service(&actor, Some(&name), &input).await).await
}

/// Change what a service produces and consumes, or add an environment
#[utoipa::path(patch, path = "/services/{service}", params(Expected), request_body = ServiceInput, responses((status = 200, body = ServiceUsers)))]
async fn change_service(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(name): Path<String>,
    Params(expected): Params<Expected>,
    Body(input): Body<ServiceInput>,
) -> Result {
    let wish = app.wish_service(&actor, Some(&name), &input).await;
    answer(&app, &actor, app.launch(&actor, wish, expected.terms().because(&input.reason)).await?, StatusCode::OK).await
}

/// See what gathering users would do
#[utoipa::path(post, path = "/services/{service}/users-preview", request_body = Gathering, responses((status = 200, body = Preview)))]
async fn preview_gather_users(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(name): Path<String>,
    Body(input): Body<Gathering>,
) -> Result<Json<Preview>> {
    plans::preview_jointly(&app, &actor, app.wish_gathering(&actor, &name, &input.users).await).await
}

/// Gather existing Kafka users into a service, with no change on the broker
#[utoipa::path(post, path = "/services/{service}/users", params(Expected), request_body = Gathering, responses((status = 200, body = ServiceUsers)))]
async fn gather_users(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(name): Path<String>,
    Params(expected): Params<Expected>,
    Body(input): Body<Gathering>,
) -> Result {
    let wish = app.wish_gathering(&actor, &name, &input.users).await;
    answer(&app, &actor, app.launch(&actor, wish, expected.terms()).await?, StatusCode::OK).await
}

/// See what promoting a service would do
#[utoipa::path(post, path = "/services/{service}/promote-preview", request_body = ServicePromotion, responses((status = 200, body = Preview)))]
async fn preview_promote_service(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(name): Path<String>,
    Body(input): Body<ServicePromotion>,
) -> Result<Json<Preview>> {
    plans::preview_jointly(&app, &actor, app.wish_service_promotion(&actor, &name, &input.from, &input.to).await).await
}

/// Carry a service to a later environment, with its topics, schemas and grants
#[utoipa::path(post, path = "/services/{service}/promote", params(Expected), request_body = ServicePromotion, responses((status = 200, body = ServiceUsers)))]
async fn promote_service(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(name): Path<String>,
    Params(expected): Params<Expected>,
    Body(input): Body<ServicePromotion>,
) -> Result {
    let wish = app.wish_service_promotion(&actor, &name, &input.from, &input.to).await;
    answer(&app, &actor, app.launch(&actor, wish, expected.terms().because(&input.reason)).await?, StatusCode::OK).await
}

/// See what disbanding a service would do
#[utoipa::path(get, path = "/services/{service}/delete-preview", responses((status = 200, body = Preview)))]
async fn preview_disband_service(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(name): Path<String>,
) -> Result<Json<Preview>> {
    plans::preview_jointly(&app, &actor, app.wish_disbanding(&actor, &name).await).await
}

/// Disband a service, and keep its Kafka users and grants
#[utoipa::path(delete, path = "/services/{service}", params(Expected), responses((status = 204)))]
async fn disband_service(
    State(app): State<App>,
    Caller(actor): Caller,
    Path(name): Path<String>,
    Params(expected): Params<Expected>,
) -> Result {
    let wish = app.wish_disbanding(&actor, &name).await;
    Ok(reply::no_content(app.submit_jointly(&actor, wish, expected.terms()).await?.whole()?))
}
