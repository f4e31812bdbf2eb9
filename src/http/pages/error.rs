//! Turns a use case's error into a page with a way back.

mod hidden;

use askama::Template;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};

use self::hidden::without_hidden;
use super::Page;
pub use crate::http::middleware::failure::{Failure, Result, status_of};
use crate::portal::{Error, Kind};

pub fn render(template: &impl Template) -> Result {
    Ok(Html(without_hidden(template.render().map_err(Error::internal)?)).into_response())
}

pub async fn not_found() -> Failure {
    Error::not_found("There is no page at this address.").into()
}

/// What to tell the visitor, if the response is an error that has no page yet.
pub fn message_for(response: &Response) -> Option<String> {
    let is_page = response.headers().get(header::CONTENT_TYPE).is_some_and(|t| t.as_bytes().starts_with(b"text/html"));
    match response.extensions().get::<Error>() {
        Some(error) if error.fields.len() > 1 => {
            Some(Vec::from_iter(error.fields.iter().map(|one| one.message.as_str())).join(" "))
        }
        Some(error) => Some(error.message.clone()),
        None if is_page || !response.status().is_client_error() => None,
        None if response.status() == StatusCode::METHOD_NOT_ALLOWED => {
            Some("This address can't be opened this way. Go back, and use the page's own buttons.".into())
        }
        None => Some("Part of this address can't be read. Check it for a typing mistake.".into()),
    }
}

pub fn title_for(status: StatusCode) -> &'static str {
    const TITLES: [(Kind, &str); 6] = [
        (Kind::Unauthenticated, "Sign-in failed"),
        (Kind::Forbidden, "Not allowed"),
        (Kind::NotFound, "Not found"),
        (Kind::TooLarge, "Too large"),
        (Kind::Internal, "Something went wrong"),
        (Kind::Unavailable, "Unavailable right now"),
    ];
    TITLES.iter().find(|(kind, _)| *kind as u16 == status.as_u16()).map_or("That didn't work", |(_, title)| title)
}

#[derive(Template)]
#[template(path = "error.html")]
pub struct ErrorPage {
    pub page: Page,
    pub message: String,
    pub request_id: String,
    /// The page that the visitor came from.
    pub back: Option<String>,
}
