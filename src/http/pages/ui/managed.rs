//! The marks on what files in git manage.

use std::fmt::Display;

use askama::Template;
use askama::filters::HtmlSafe;
use model::record::ManagedBy;

use crate::http::pages::Page;
use crate::portal::Standing;

#[derive(Template)]
#[template(
    ext = "html",
    source = r#"{% if let Some(link) = link %}<a href="{{ link }}" rel="noreferrer">{{ name }}</a>{% else %}{{ name }}{% endif %}"#
)]
pub struct SourceName<'a> {
    name: &'a str,
    link: Option<&'a str>,
}
impl HtmlSafe for SourceName<'_> {}

/// A source's name, as a link if it has one that can't run a script.
pub fn source(by: &ManagedBy) -> SourceName<'_> {
    let is_web = |link: &&str| url::Url::parse(link).is_ok_and(|url| ["http", "https"].contains(&url.scheme()));
    SourceName { name: &by.name, link: by.link.as_deref().filter(is_web) }
}

#[derive(Template)]
#[template(path = "ui/managed.html")]
pub struct Managed<'a> {
    page: &'a Page,
    by: &'a ManagedBy,
    locked: &'static str,
    base: String,
}
impl HtmlSafe for Managed<'_> {}

/// Says why `locked` can't be changed here, and offers to release the thing whose actions are under `base`.
pub fn managed<'a>(page: &'a Page, by: &'a ManagedBy, locked: &'static str, base: impl Display) -> Managed<'a> {
    Managed { page, by, locked, base: base.to_string() }
}

impl Page {
    pub fn may_release(&self, by: &ManagedBy) -> bool {
        self.actor.may(Standing::Owner, by.team.as_deref())
    }

    /// Whether files manage something, and the visitor is one who can release it.
    pub fn offers_release(&self, by: &Option<ManagedBy>) -> bool {
        by.as_ref().is_some_and(|by| self.may_release(by))
    }
}
