//! A person in a browser without JavaScript: cookies, redirects, pages and their forms.

use std::collections::BTreeMap;
use std::sync::Mutex;

use reqwest::Method;
use reqwest::header::{COOKIE, HeaderMap, LOCATION, ORIGIN, SET_COOKIE};
use scraper::{ElementRef, Html, Selector};
use url::Url;

use super::api::http;

pub type Fields = Vec<(String, String)>;

pub struct Session {
    http: reqwest::Client,
    origin: Url,
    /// By origin and name. Keycloak's cookies are `Secure` even over http, so a strict jar would hold them back.
    cookies: Mutex<BTreeMap<(String, String), String>>,
}

#[derive(Debug, Clone)]
pub struct Page {
    /// Where the redirects ended.
    pub url: Url,
    pub status: u16,
    pub headers: HeaderMap,
    pub html: String,
}

impl Session {
    pub fn anonymous(origin: &str) -> Self {
        Self { http: http(), origin: origin.parse().unwrap(), cookies: Mutex::default() }
    }

    /// Signs a demo account in through Keycloak, and returns the page that it lands on.
    pub async fn sign_in(&self, account: &str) -> Page {
        let mut page = self.get("/").await;
        if page.url.origin() == self.origin.origin() {
            page = self.get(&page.attribute("a[href^='/auth/']", "href")).await;
        }
        let action = page.attribute("#kc-form-login", "action");
        let landed = self.post(&action, &[("username", account), ("password", account)]).await;
        assert_eq!(landed.url.origin(), self.origin.origin(), "{account} is not signed in: {}", landed.text());
        landed
    }

    pub async fn get(&self, path: &str) -> Page {
        self.follow(self.send(Method::GET, path, &[]).await).await
    }

    /// Posts exactly these fields. [`Self::submit`] adds a form's hidden ones.
    pub async fn post(&self, path: &str, fields: &[(&str, &str)]) -> Page {
        self.follow(self.send(Method::POST, path, fields).await).await
    }

    /// Presses the first button with this text. `changes` replace the fields of their names, and the others go as shown.
    pub async fn submit(&self, page: &Page, button: &str, changes: &[(&str, &str)]) -> Page {
        let (method, mut url, shown) = page.form(button);
        let shown = shown.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let mut fields: Vec<_> = shown.filter(|(name, _)| changes.iter().all(|(changed, _)| changed != name)).collect();
        fields.extend(changes);
        if method == Method::POST {
            return self.post(url.as_str(), &fields).await;
        }
        url.query_pairs_mut().clear().extend_pairs(fields);
        self.get(url.as_str()).await
    }

    /// One request, whose redirect is not followed.
    pub async fn send(&self, method: Method, path: &str, fields: &[(&str, &str)]) -> Page {
        let url = self.origin.join(path).unwrap();
        let site = url.origin().ascii_serialization();
        let mut request = self.http.request(method.clone(), url.clone()).header(COOKIE, self.cookie_header(&url));
        if method != Method::GET {
            request = request.header(ORIGIN, &site).form(fields);
        }
        let response = request.send().await.unwrap_or_else(|why| panic!("{method} {url}: {why:?}"));
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        for header in headers.get_all(SET_COOKIE) {
            let (name, value) = header.to_str().unwrap().split(';').next().unwrap().split_once('=').unwrap();
            self.cookies.lock().unwrap().insert((site.clone(), name.into()), value.into());
        }
        Page { url, status, headers, html: String::from_utf8_lossy(&response.bytes().await.unwrap()).into() }
    }

    /// The `Cookie` header that goes to a URL.
    pub fn cookie_header(&self, url: &Url) -> String {
        let site = url.origin().ascii_serialization();
        let cookies = self.cookies.lock().unwrap();
        let own = cookies.iter().filter(|((origin, _), value)| *origin == site && !value.is_empty());
        own.map(|((_, name), value)| format!("{name}={value}")).collect::<Vec<_>>().join("; ")
    }

    async fn follow(&self, mut page: Page) -> Page {
        for _ in 0..10 {
            let Some(next) = page.location() else { return page };
            page = self.send(Method::GET, next.as_str(), &[]).await;
        }
        panic!("too many redirects, the last from {}", page.url);
    }
}

fn selector(css: &str) -> Selector {
    Selector::parse(css).unwrap()
}

fn text_of(element: ElementRef) -> String {
    element.text().collect::<String>().split_whitespace().collect::<Vec<_>>().join(" ")
}

/// What a browser sends for one control.
fn values(control: ElementRef) -> Vec<String> {
    let value = control.attr("value");
    match (control.value().name(), control.attr("type")) {
        _ if control.attr("disabled").is_some() => vec![],
        ("textarea", _) => vec![control.text().collect()],
        ("select", _) => {
            let (selected, any) = (selector("option[selected]"), selector("option"));
            let option = control.select(&selected).chain(control.select(&any)).next();
            Vec::from_iter(option.map(|option| option.attr("value").map_or_else(|| text_of(option), String::from)))
        }
        (_, Some("checkbox" | "radio")) => {
            Vec::from_iter(control.attr("checked").map(|_| value.unwrap_or("on").into()))
        }
        (_, Some("submit" | "button")) => vec![],
        _ => vec![value.unwrap_or_default().into()],
    }
}

impl Page {
    pub fn location(&self) -> Option<Url> {
        let location = self.headers.get(LOCATION).filter(|_| (300..400).contains(&self.status))?;
        Some(self.url.join(location.to_str().unwrap()).unwrap())
    }

    /// The page's text, with its white space collapsed.
    pub fn text(&self) -> String {
        self.texts("body").concat()
    }

    /// The text of each element that a CSS selector matches.
    pub fn texts(&self, css: &str) -> Vec<String> {
        Html::parse_document(&self.html).select(&selector(css)).map(text_of).collect()
    }

    pub fn attributes(&self, css: &str, name: &str) -> Vec<String> {
        Html::parse_document(&self.html).select(&selector(css)).filter_map(|e| e.attr(name)).map(String::from).collect()
    }

    #[track_caller]
    pub fn attribute(&self, css: &str, name: &str) -> String {
        let first = self.attributes(css, name).into_iter().next();
        first.unwrap_or_else(|| panic!("{} has no {css} with {name}: {}", self.url, self.text()))
    }

    /// Where the first link with this text leads.
    #[track_caller]
    pub fn link(&self, text: &str) -> String {
        let html = Html::parse_document(&self.html);
        let link = html.select(&selector("a[href]")).find(|link| text_of(*link) == text);
        let link = link.unwrap_or_else(|| panic!("{} has no link {text:?}: {}", self.url, self.text()));
        self.url.join(link.attr("href").unwrap()).unwrap().into()
    }

    /// Asserts the status, and that the page says `words`.
    #[track_caller]
    pub fn expect(self, status: u16, words: &str) -> Self {
        let text = self.text();
        assert!(
            self.status == status && text.contains(words),
            "{} should answer {status} with {words:?}, but answered {}: {text}",
            self.url,
            self.status
        );
        self
    }

    /// What pressing the first button with this text or label would send, and where.
    #[track_caller]
    pub fn form(&self, button: &str) -> (Method, Url, Fields) {
        let html = Html::parse_document(&self.html);
        let buttons = selector("button");
        let pressed = html.select(&buttons).find(|b| text_of(*b) == button || b.attr("aria-label") == Some(button));
        let pressed = pressed.unwrap_or_else(|| panic!("{} has no button {button:?}: {}", self.url, self.text()));
        let form = match pressed.attr("form") {
            Some(id) => html.select(&selector(&format!("form[id='{id}']"))).next(),
            None => pressed.ancestors().filter_map(ElementRef::wrap).find(|e| e.value().name() == "form"),
        };
        let form = form.unwrap_or_else(|| panic!("the button {button:?} is in no form"));

        let mut fields = Fields::new();
        for control in form.select(&selector("input[name], select[name], textarea[name]")) {
            fields.extend(values(control).into_iter().map(|value| (control.attr("name").unwrap().into(), value)));
        }
        fields.extend(pressed.attr("name").map(|name| (name.into(), pressed.attr("value").unwrap_or_default().into())));
        let posts = pressed.attr("formmethod").or(form.attr("method")).is_some_and(|m| m.eq_ignore_ascii_case("post"));
        let url = self.url.join(pressed.attr("formaction").or(form.attr("action")).unwrap_or_default()).unwrap();
        (if posts { Method::POST } else { Method::GET }, url, fields)
    }
}
