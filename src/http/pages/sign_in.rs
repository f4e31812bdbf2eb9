//! Signing in and out, and the page for someone who has no admitted team.

use askama::Template;
use axum::Extension;
use axum::extract::{Query, RawQuery, State};
use axum::response::{IntoResponse, Redirect};
use axum_extra::extract::CookieJar;
use model::identity::Groups;
use store::people::Person;

use super::{Form, Page, Posted, Result, Routes, Visitor, cookies, render, ui};
use crate::auth::claims;
use crate::auth::oidc::{CALLBACK_PATH, SIGNED_OUT_PATH};
use crate::auth::secret;
use crate::portal::{App, sign_in::Callback};

pub fn routes() -> Routes {
    Routes::default()
        .get("/auth/sign-in", begin)
        .get(CALLBACK_PATH, finish)
        .post("/auth/sign-out", sign_out)
        .get(SIGNED_OUT_PATH, signed_out)
        .get("/account", account)
}

/// A path that a browser can only read as one of this portal's.
pub fn local_path(path: &str) -> Option<&str> {
    let plain = path.len() <= 4000 && path.bytes().all(|b| b.is_ascii_graphic() && b != b'\\');
    (plain && path.starts_with('/') && !path.starts_with("//") && !path.starts_with("/auth/")).then_some(path)
}

fn sign_in_path(return_to: &str) -> String {
    format!("/auth/sign-in?return_to={}", ui::encode(return_to))
}

pub fn send_to_sign_in(return_to: &str) -> Redirect {
    Redirect::to(&sign_in_path(return_to))
}

/// Stops at a page first: a silent sign-in would hide that the form did nothing.
pub fn send_form_to_sign_in(return_to: &str) -> Redirect {
    Redirect::to(&format!("{}&unsent=yes", sign_in_path(return_to)))
}

#[derive(Template)]
#[template(path = "auth/signed_out.html")]
struct SignedOut {
    page: Page,
    unsent: bool,
    sign_in: String,
}

async fn begin(State(app): State<App>, jar: CookieJar, RawQuery(query): RawQuery) -> Result {
    let query = Form::decode(query.unwrap_or_default().as_bytes());
    let return_to = local_path(query.get("return_to")).unwrap_or("/");
    if query.has("unsent") {
        let page = Page::anonymous("Your session has ended");
        return render(&SignedOut { page, unsent: true, sign_in: sign_in_path(return_to) });
    }
    // Kept if it is there, so that several tabs can sign in at once.
    let browser = cookies::BROWSER.read(&app, &jar).unwrap_or_else(secret::random);
    let provider = app.begin_sign_in(&browser, return_to).await?;
    Ok((jar.add(cookies::BROWSER.with(&app, browser)), Redirect::to(provider.as_str())).into_response())
}

async fn finish(
    State(app): State<App>,
    jar: CookieJar,
    old: Option<Extension<Visitor>>,
    Query(callback): Query<Callback>,
) -> Result {
    if old.is_some() && app.has_signed_in(&callback).await? {
        return Ok(Redirect::to("/").into_response());
    }
    let browser = cookies::BROWSER.read(&app, &jar).unwrap_or_default();
    let new = app.finish_sign_in(&browser, &callback, old.as_ref().map(|old| &old.session)).await?;
    Ok((
        jar.add(cookies::SESSION.with(&app, new.session_secret)),
        Redirect::to(local_path(&new.return_to).unwrap_or("/")),
    )
        .into_response())
}

async fn sign_out(jar: CookieJar, Posted(visitor, form): Posted) -> Result {
    let provider = visitor.app.sign_out(&visitor.session, form.has("everywhere")).await?;
    let jar = jar.remove(cookies::SESSION.with(&visitor.app, String::new()));
    Ok((jar, Redirect::to(provider.as_deref().unwrap_or(SIGNED_OUT_PATH))).into_response())
}

async fn signed_out(visitor: Option<Extension<Visitor>>) -> Result {
    if visitor.is_some() {
        return Ok(Redirect::to("/").into_response());
    }
    render(&SignedOut { page: Page::anonymous("You are signed out"), unsent: false, sign_in: sign_in_path("/") })
}

#[derive(Template)]
#[template(path = "auth/account.html")]
struct Account<'a> {
    page: Page,
    person: &'a Person,
    /// Teams that the person's groups name, but that are not admitted.
    waiting: Vec<String>,
    claim: &'a str,
    contact: &'a str,
}

async fn show_account(visitor: &Visitor, title: &str) -> Result {
    let (config, person) = (&visitor.app.config, &visitor.session.person);
    let claimed = claims::teams(&config.oidc, &config.teams, &person.groups).into_keys();
    render(&Account {
        page: visitor.page(title).await?,
        person,
        waiting: claimed.filter(|team| !visitor.actor.teams.contains_key(team.as_str())).collect(),
        claim: &config.oidc.groups_claim,
        contact: &config.server.contact,
    })
}

async fn account(visitor: super::Reader) -> Result {
    show_account(&visitor, "Your account").await
}

pub async fn no_team(visitor: &Visitor) -> Result {
    show_account(visitor, "You have no team here yet").await
}

#[cfg(test)]
mod tests {
    use super::local_path;

    #[test]
    fn a_return_path_stays_on_this_portal() {
        assert_eq!(local_path("/audit?q=a%2Fb"), Some("/audit?q=a%2Fb"));
        for bad in ["", "//host", "/\\host", "/\t/host", "https://host", "host", "/a\r\nb", "/auth/sign-in"] {
            assert_eq!(local_path(bad), None, "{bad:?}");
        }
    }
}
