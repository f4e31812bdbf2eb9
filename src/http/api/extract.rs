//! The caller, the body and the query, each refused with a message that names the field.

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Query, Request};
use axum::http::{StatusCode, Uri, header, request::Parts};
use serde::de::DeserializeOwned;
use url::form_urlencoded;

use super::problem::{Failure, Result};
use crate::http::middleware::RequestId;
use crate::portal::{Actor, App, Error, Kind};

pub struct Caller(pub Actor);

impl FromRequestParts<App> for Caller {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let value = parts.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let Some((_, secret)) = value.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
            return Err(Error::new(Kind::Unauthenticated, "Send a token as “Authorization: Bearer TOKEN”.").into());
        };
        let mut actor = app.token_actor(secret.trim()).await?;
        actor.author.request_id = parts.extensions.get::<RequestId>().map(|id| id.0.clone());
        Ok(Self(actor))
    }
}

/// The whole body, without a byte-order mark.
pub async fn bytes(request: Request) -> Result<Bytes> {
    let bytes = Bytes::from_request(request, &()).await.map_err(|rejection| match rejection.status() {
        StatusCode::PAYLOAD_TOO_LARGE => {
            Error::new(Kind::TooLarge, "The body is larger than the limit: 1 MiB, or 16 MiB for a declaration.")
        }
        _ => Error::invalid("body", "The body didn't arrive whole."),
    })?;
    Ok(bytes.slice_ref(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes)))
}

/// A JSON body, whatever its `Content-Type` says.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned> FromRequest<App> for Body<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, _: &App) -> Result<Self> {
        let json = bytes(request).await?;
        // serde would also fill a struct from a list, by position.
        if !json.trim_ascii_start().starts_with(b"{") {
            return Err(Error::invalid("body", "Send a JSON object.").into());
        }
        let mut reader = serde_json::Deserializer::from_slice(&json);
        let value = serde_path_to_error::deserialize(&mut reader).map_err(|error| {
            let (path, message) = (error.path().to_string(), error.inner().to_string());
            // The field's name says where a value is wrong.
            let place = format!(" at line {} column {}", error.inner().line(), error.inner().column());
            let message = message.strip_suffix(&place).filter(|_| error.inner().is_data()).unwrap_or(&message);
            let missing = message.strip_prefix("missing field `").and_then(|rest| Some(rest.split_once('`')?.0));
            let field = if path == "." || !error.inner().is_data() { missing.unwrap_or("body") } else { &path };
            Error::invalid(field, message.chars().take(500).collect::<String>())
        })?;
        reader.end().map_err(|error| Error::invalid("body", error.to_string()))?;
        Ok(Self(value))
    }
}

pub struct Params<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<App> for Params<T> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let Query(params) = Query::try_from_uri(&with_team_spelled(&parts.uri, app).await?).map_err(|rejection| {
            let text = rejection.body_text();
            let reason = text.split_once(": ").map_or(text.as_str(), |(_, reason)| reason);
            let (field, message) = reason.split_once(": ").unwrap_or(("query", reason));
            Error::invalid(field, message)
        })?;
        Ok(Self(params))
    }
}

/// A filter by team takes the name in any case.
async fn with_team_spelled(uri: &Uri, app: &App) -> Result<Uri> {
    let mut pairs: Vec<_> = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).collect();
    let Some((_, team)) = pairs.iter_mut().find(|(key, _)| key == "team") else { return Ok(uri.clone()) };
    *team = app.team_spelling(team).await?.into();
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    Ok(format!("/?{query}").parse().map_err(|_| Error::invalid("query", "The query is too long."))?)
}
