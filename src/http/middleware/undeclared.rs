//! Refuses input that a write or a preview doesn't declare, so that `?dry_run=true` can't be ignored.
//!
//! The OpenAPI document says what each one takes, so a new route is covered without asking for it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{FromRequestParts, MatchedPath, Request, State};
use axum::http::Method;
use axum::middleware::Next;
use model::error::Problems;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::failure::Result;
use crate::http::api::extract::{self, Caller};
use crate::portal::{App, Error};

/// An answer repeats this many names at most, and this many characters of each.
const MAX_NAMES: usize = 20;
const MAX_NAME_LENGTH: usize = 100;

/// What one operation takes.
struct Declared {
    /// Each query parameter, and whether it is a boolean.
    query: BTreeMap<String, bool>,
    has_body: bool,
    is_public: bool,
}

/// The writes and previews, by route and then by method.
pub struct Operations(BTreeMap<String, BTreeMap<String, Declared>>);

impl Operations {
    pub fn of(document: &Value) -> Self {
        let guarded = |path: &str, item: &Value| {
            let all = item.as_object().into_iter().flatten();
            all.filter(|(method, operation)| is_guarded(method, path, operation))
                .map(|(method, operation)| (method.to_uppercase(), Declared::of(operation)))
                .collect()
        };
        let paths = document["paths"].as_object().into_iter().flatten();
        Self(paths.map(|(path, item)| (path.clone(), guarded(path, item))).collect())
    }

    fn find(&self, request: &Request) -> Option<&Declared> {
        let method = if request.method() == Method::HEAD { &Method::GET } else { request.method() };
        self.0.get(request.extensions().get::<MatchedPath>()?.as_str())?.get(method.as_str())
    }
}

fn is_guarded(method: &str, path: &str, operation: &Value) -> bool {
    // A rebuild's preview has the path of its write.
    let is_preview =
        path.ends_with("preview") || operation["operationId"].as_str().is_some_and(|id| id.starts_with("preview"));
    matches!(method, "post" | "put" | "patch" | "delete") || (method == "get" && is_preview)
}

impl Declared {
    fn of(operation: &Value) -> Self {
        let is_boolean =
            |kind: &Value| kind == "boolean" || kind.as_array().is_some_and(|all| all.contains(&"boolean".into()));
        let parameters = operation["parameters"].as_array().into_iter().flatten();
        let query = parameters.filter(|parameter| parameter["in"] == "query").filter_map(|parameter| {
            Some((parameter["name"].as_str()?.into(), is_boolean(&parameter["schema"]["type"])))
        });
        let needs_nothing = |way: &Value| way.as_object().is_some_and(|schemes| schemes.is_empty());
        Self {
            query: query.collect(),
            has_body: operation.get("requestBody").is_some(),
            is_public: operation["security"].as_array().is_some_and(|ways| ways.iter().all(needs_nothing)),
        }
    }

    fn check_query(&self, query: &str) -> model::error::Result<()> {
        let mut seen = BTreeSet::new();
        refusal(url::form_urlencoded::parse(query.as_bytes()).filter_map(|(name, value)| {
            let message = match self.query.get(&*name) {
                None if self.query.is_empty() => "This route takes no query parameters.".into(),
                None => {
                    let known = Vec::from_iter(self.query.keys().map(String::as_str)).join(", ");
                    format!("This route has no such query parameter. It takes: {known}.")
                }
                Some(_) if !seen.insert(name.clone()) => "Give this query parameter only once.".into(),
                Some(true) if value != "true" && value != "false" => "Give “true” or “false”.".into(),
                Some(_) => return None,
            };
            Some((name.into_owned(), message))
        }))
    }

    /// A declared body is left to its handler, whose type refuses unknown fields.
    async fn check(&self, query: &str, request: Request) -> Result<Body> {
        self.check_query(query)?;
        if self.has_body {
            return Ok(request.into_body());
        }
        check_no_body(&extract::bytes(request).await?)?;
        Ok(Body::empty())
    }
}

/// Many clients can't send a POST without `{}` or `null`, so those count as no body.
fn check_no_body(body: &[u8]) -> model::error::Result<()> {
    const MESSAGE: &str = "This route takes no body.";
    if body.trim_ascii().is_empty() {
        return Ok(());
    }
    let fields: Option<BTreeMap<String, IgnoredAny>> =
        serde_json::from_slice(body).map_err(|_| Error::invalid("body", MESSAGE))?;
    refusal(fields.into_iter().flatten().map(|(name, _)| (name, MESSAGE.into())))
}

fn refusal(faults: impl Iterator<Item = (String, String)>) -> model::error::Result<()> {
    let mut problems = Problems::default();
    let shortened = |name: String| name.chars().take(MAX_NAME_LENGTH).collect::<String>();
    problems.extend(faults.take(MAX_NAMES).map(|(name, message)| (shortened(name), message)));
    problems.finish()
}

pub async fn refuse(State((app, operations)): State<(App, Arc<Operations>)>, request: Request, next: Next) -> Result {
    let Some(declared) = operations.find(&request) else { return Ok(next.run(request).await) };
    let (mut parts, body) = request.into_parts();
    let checked = declared.check(parts.uri.query().unwrap_or_default(), Request::from_parts(parts.clone(), body)).await;
    // A stranger hears 401 first, as from the handler. Only a refusal pays for this look-up.
    if checked.is_err() && !declared.is_public {
        Caller::from_request_parts(&mut parts, &app).await?;
    }
    Ok(next.run(Request::from_parts(parts, checked?)).await)
}
