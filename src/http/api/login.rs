//! How the command line and CI jobs get tokens.

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::{Extension, Json};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use super::extract::{Body, Caller};
use super::problem::Result;
use crate::http::middleware::RequestId;
use crate::portal::App;
use crate::portal::device_login::{Codes, LoginToken, LoginWaits, NewLogin, Poll};
use crate::portal::pipelines::JobToken;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(begin_login))
        .routes(routes!(poll_login))
        .routes(routes!(end_login))
        .routes(routes!(exchange_job_token))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct DeviceCode {
    device_code: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct JobProof {
    /// Its audience is the portal's URL, with no slash at the end.
    id_token: String,
    /// Needed if the project is trusted for several teams.
    team: Option<String>,
}

/// Begin a person's login
///
/// Answers 429 while too many have just begun.
#[utoipa::path(post, path = "/login/device", security(()), request_body = NewLogin, responses((status = 200, body = Codes)))]
async fn begin_login(State(app): State<App>, Body(input): Body<NewLogin>) -> Result<Json<Codes>> {
    Ok(Json(app.begin_login(&input).await?))
}

/// Poll for a login's token
///
/// Answers 403 if the person denied it, and 401 once the code has expired or was used.
#[utoipa::path(post, path = "/login/token", security(()), request_body = DeviceCode, responses((status = 200, body = LoginToken), (status = 202, body = LoginWaits)))]
async fn poll_login(State(app): State<App>, Body(input): Body<DeviceCode>) -> Result {
    Ok(match app.poll_login(&input.device_code).await? {
        Poll::Waiting(waits) => (StatusCode::ACCEPTED, Json(waits)).into_response(),
        Poll::SignedIn(token) => Json(token).into_response(),
    })
}

/// End the login that makes this call
#[utoipa::path(delete, path = "/login", responses((status = 204)))]
async fn end_login(State(app): State<App>, Caller(actor): Caller) -> Result<StatusCode> {
    app.end_login(&actor).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Exchange a CI job's ID token for a short-lived token
#[utoipa::path(post, path = "/login/pipeline", security(()), request_body = JobProof, responses((status = 200, body = JobToken)))]
async fn exchange_job_token(
    State(app): State<App>,
    Extension(RequestId(request_id)): Extension<RequestId>,
    Body(input): Body<JobProof>,
) -> Result<Json<JobToken>> {
    Ok(Json(app.exchange_job_token(&input.id_token, input.team.as_deref(), request_id).await?))
}
