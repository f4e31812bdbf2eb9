//! `Idempotency-Key`: a write that is sent again gets its first answer, and does nothing.

use axum::Extension;
use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{FromRequestParts, Request, State};
use axum::http::response::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde_json::Value;
use tracing::Instrument;
use utoipa::openapi::path::{ParameterBuilder, ParameterIn};
use utoipa::openapi::{Object, OpenApi, Required, Type};

use super::extract::Caller;
use super::problem::Result;
use crate::portal::once::{Answer, Key};
use crate::portal::{App, Error, Kind};

const HEADER: &str = "Idempotency-Key";
/// That of the largest body. Each route checks its own afterwards.
const BODY_LIMIT: usize = 16 << 20;
/// The fields of answers that are shown once and never stored.
const SECRETS: [&str; 2] = ["password", "signing_secret"];

/// Signing in has no token to tie a key to, and the others change nothing.
fn takes_key(path: &str) -> bool {
    !(path.starts_with("/api/v1/login") || ["preview", "/plan", "/change-status"].iter().any(|end| path.ends_with(end)))
}

fn blank_secrets(value: &mut Value) {
    match value {
        // A credential's `password` only says whether it has one.
        Value::Object(fields) if fields.contains_key("retiring") => {}
        Value::Object(fields) => fields.iter_mut().for_each(|(name, field)| match SECRETS.contains(&name.as_str()) {
            true => *field = Value::Null,
            false => blank_secrets(field),
        }),
        Value::Array(items) => items.iter_mut().for_each(blank_secrets),
        _ => {}
    }
}

fn kept((head, body): &(Parts, Bytes)) -> (Answer, bool) {
    let mut json: Option<Value> = serde_json::from_slice(body).ok();
    json.iter_mut().for_each(blank_secrets);
    let answer = Answer {
        status: head.status.as_u16(),
        location: head.headers.get(header::LOCATION).and_then(|to| to.to_str().ok()).map(String::from),
        body: json.map(|json| json.to_string()).unwrap_or_default(),
        error: head.extensions.get::<Error>().map(|error| error.to_string().replace('\0', "")),
    };
    (answer, head.status.is_success())
}

fn replay(Answer { status, location, body, error }: Answer) -> Response {
    let json = (!body.is_empty()).then_some([(header::CONTENT_TYPE, "application/json")]);
    let (location, error) =
        (location.map(|to| [(header::LOCATION, to)]), error.map(|why| Extension(Error::conflict(why))));
    let status = StatusCode::from_u16(status).unwrap_or(StatusCode::CONFLICT);
    let mut response = (status, json, location, error, Body::from(body)).into_response();
    response.headers_mut().insert("idempotent-replayed", HeaderValue::from_static("true"));
    response
}

pub async fn honour(State(app): State<App>, request: Request, next: Next) -> Result {
    let route = request.extensions().get::<axum::extract::MatchedPath>().map_or("", |path| path.as_str());
    let given = request.headers().get(HEADER).filter(|_| !request.method().is_safe() && takes_key(route)).cloned();
    let Some(given) = given else { return Ok(next.run(request).await) };
    let (mut head, body) = request.into_parts();
    let Caller(actor) = Caller::from_request_parts(&mut head, &app).await?;
    // The standard wants it in quotes, and most clients send it bare.
    let given = given.to_str().unwrap_or_default().trim().trim_matches('"');
    if !(1..=255).contains(&given.len()) {
        return Err(Error::invalid(HEADER, "Give 1 to 255 characters of ASCII, such as a UUID.").into());
    }
    let too_large = |_| Error::new(Kind::TooLarge, "The body didn't arrive whole, or is larger than 16 MiB.");
    let body = to_bytes(body, BODY_LIMIT).await.map_err(too_large)?;
    // One token's key must not answer another's request.
    let (token, asked) = (actor.author.token_id.unwrap_or_default(), format!("{} {}", head.method, head.uri));
    let request_id = actor.author.request_id.unwrap_or_default();
    let key = Key::new(&[token.as_bytes(), given.as_bytes()], &[asked.as_bytes(), &body], request_id);
    if let Some(answer) = app.answer_before(&key).await? {
        return Ok(replay(answer));
    }
    let write = async {
        let (head, body) = next.run(Request::from_parts(head, body.into())).await.into_parts();
        (head, to_bytes(body, usize::MAX).await.unwrap_or_default())
    };
    // By itself, so that it ends and is remembered even if its caller hangs up.
    let ended = tokio::spawn(async move { app.run_once(key, write, kept).await }.in_current_span());
    let (head, body) = ended.await.map_err(Error::internal)?;
    Ok(Response::from_parts(head, body.into()))
}

/// Adds the header to every write.
pub fn describe(document: &mut OpenApi) {
    let parameter = ParameterBuilder::new()
        .name(HEADER)
        .parameter_in(ParameterIn::Header)
        .required(Required::False)
        .schema(Some(Object::with_type(Type::String)))
        .description(Some(
            "For a day, the same request with the same key gets its first answer, less any secret, and does nothing.",
        ))
        .build();
    for (_, item) in document.paths.paths.iter_mut().filter(|(path, _)| takes_key(path)) {
        for operation in [&mut item.post, &mut item.put, &mut item.patch, &mut item.delete].into_iter().flatten() {
            operation.parameters.get_or_insert_default().push(parameter.clone().into());
        }
    }
}
