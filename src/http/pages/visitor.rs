//! The extractors through which a handler learns who is there. None can be had without its check.

use std::ops::Deref;

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Request, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri, header, request::Parts};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::extract::CookieJar;
use store::sessions::{Flash, Tone};

use super::error::{self, ErrorPage, Failure};
use super::{Form, Page, Result, cookies, render, sign_in};
use crate::auth::secret;
use crate::http::middleware::RequestId;
use crate::portal::{Actor, App, Error, Kind, sign_in::Session};

/// Someone who is signed in. Anyone else is sent to sign in, and then brought back.
#[derive(Clone)]
pub struct Visitor {
    pub app: App,
    pub actor: Actor,
    pub session: Session,
    pub uri: Uri,
}

/// A visitor who may read the catalogue. Anyone else gets a page that says why not.
pub struct Reader(Visitor);

/// A submitted form that came from one of this visitor's own pages.
pub struct Posted(pub Visitor, pub Form);

/// Finds the session on the way in, and gives errors their page on the way out.
pub async fn identify(State(app): State<App>, jar: CookieJar, mut request: Request, next: Next) -> Response {
    let RequestId(request_id) = request.extensions().get().cloned().unwrap_or_default();
    let (uri, back) = (request.uri().clone(), referrer(&app, request.headers()));
    let session = match cookies::SESSION.read(&app, &jar) {
        Some(secret) => app.session(&secret).await,
        None => Ok(None),
    };
    let visitor = session.clone().ok().flatten().map(|mut session| {
        session.actor.author.request_id = Some(request_id.clone());
        Visitor { app, actor: session.actor.clone(), session, uri }
    });
    if let Some(visitor) = &visitor {
        request.extensions_mut().insert(visitor.clone());
    }
    let response = match session {
        Ok(_) => next.run(request).await,
        Err(error) => Failure::from(error).into_response(),
    };

    let Some(message) = error::message_for(&response) else { return response };
    let (status, title) = (response.status(), error::title_for(response.status()));
    let page = match &visitor {
        Some(visitor) => visitor.page(title).await.ok(),
        None => None,
    };
    let page = page.unwrap_or_else(|| Page::anonymous(title));
    (status, render(&ErrorPage { page, message, request_id, back })).into_response()
}

/// The page of this portal that a request came from.
fn referrer(app: &App, headers: &HeaderMap) -> Option<String> {
    let url = headers.get(header::REFERER)?.to_str().ok()?;
    sign_in::local_path(url.strip_prefix(&app.config.server.url(""))?).map(String::from)
}

impl Visitor {
    /// The frame of a page. It takes the waiting flash message.
    pub async fn page(&self, title: impl Into<String>) -> Result<Page> {
        Ok(Page::load(self, title.into()).await?)
    }

    /// The query string, as a form.
    pub fn query(&self) -> Form {
        Form::decode(self.uri.query().unwrap_or_default().as_bytes())
    }

    /// Goes to another page, and says something there.
    pub async fn redirect(&self, tone: Tone, text: impl Into<String>, to: &str) -> Result {
        self.app.set_flash(&self.session, Some(&Flash { tone, text: text.into() })).await?;
        Ok(Redirect::to(sign_in::local_path(to).unwrap_or("/")).into_response())
    }

    pub async fn done(&self, text: impl Into<String>, to: &str) -> Result {
        self.redirect(Tone::Good, text, to).await
    }
}

impl FromRequestParts<App> for Visitor {
    type Rejection = Redirect;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> std::result::Result<Self, Redirect> {
        parts.extensions.get().cloned().ok_or_else(|| {
            if [Method::GET, Method::HEAD].contains(&parts.method) {
                sign_in::send_to_sign_in(&parts.uri.to_string())
            } else {
                sign_in::send_form_to_sign_in(&referrer(app, &parts.headers).unwrap_or_else(|| "/".into()))
            }
        })
    }
}

impl FromRequestParts<App> for Reader {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> std::result::Result<Self, Response> {
        let visitor = Visitor::from_request_parts(parts, app).await.map_err(IntoResponse::into_response)?;
        if visitor.actor.may_read() {
            Ok(Self(visitor))
        } else {
            Err((StatusCode::FORBIDDEN, sign_in::no_team(&visitor).await).into_response())
        }
    }
}

impl Deref for Reader {
    type Target = Visitor;

    fn deref(&self) -> &Visitor {
        &self.0
    }
}

pub async fn form_body(request: Request) -> Result<Bytes> {
    Bytes::from_request(request, &()).await.map_err(|why| {
        Failure::from(match why.status() {
            StatusCode::PAYLOAD_TOO_LARGE => Error::new(Kind::TooLarge, "A form may hold at most 1 MiB."),
            _ => Error::new(Kind::Invalid, "The form didn't arrive whole. Go back and send it again."),
        })
    })
}

impl FromRequest<App> for Posted {
    type Rejection = Response;

    async fn from_request(request: Request, app: &App) -> std::result::Result<Self, Response> {
        let refuse = |kind, why: &str| Failure::from(Error::new(kind, why)).into_response();
        let (mut parts, body) = request.into_parts();
        let visitor = Visitor::from_request_parts(&mut parts, app).await.map_err(IntoResponse::into_response)?;
        let body = form_body(Request::from_parts(parts, body)).await.map_err(IntoResponse::into_response)?;
        let form = Form::decode(&body);
        if !secret::same(form.get("csrf"), &visitor.session.row.csrf) {
            let why = "This form is from an earlier sign-in or another site, so nothing was changed. \
                Reload its page and send it again.";
            return Err(refuse(Kind::Forbidden, why));
        }
        if form.is_overlong() {
            return Err(refuse(Kind::TooLarge, "This form has too many fields."));
        }
        Ok(Self(visitor, form))
    }
}
