//! The portal's two cookies.

use axum_extra::extract::cookie::{Cookie, CookieJar, SameSite};

use crate::portal::App;

#[derive(Clone, Copy)]
pub struct Name(&'static str);

pub const SESSION: Name = Name("topicdesk_session");
/// Ties a sign-in to the browser that began it.
pub const BROWSER: Name = Name("topicdesk_browser");

pub fn session_secret(app: &App, headers: &axum::http::HeaderMap) -> Option<String> {
    SESSION.read(app, &CookieJar::from_headers(headers))
}

impl Name {
    /// With the prefix, no neighbouring host can plant the cookie. Browsers allow it on HTTPS only.
    fn full(self, app: &App) -> String {
        format!("{}{}", if app.config.server.is_https() { "__Host-" } else { "" }, self.0)
    }

    pub fn read(self, app: &App, jar: &CookieJar) -> Option<String> {
        jar.get(&self.full(app)).map(|cookie| cookie.value().to_string()).filter(|value| !value.is_empty())
    }

    /// Lax, because Strict would be left out of the provider's redirect back.
    pub fn with(self, app: &App, value: String) -> Cookie<'static> {
        let cookie = Cookie::build((self.full(app), value)).path("/").http_only(true).same_site(SameSite::Lax);
        cookie.secure(app.config.server.is_https()).build()
    }
}
