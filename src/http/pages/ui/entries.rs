//! The catalogue's entries as a table, with one row for all of a topic's environments.

use askama::Template;
use askama::filters::HtmlSafe;
use model::record::Status;
use model::units::rough_size;

use crate::http::pages::ui;
use crate::portal::App;
use crate::portal::catalogue::CatalogueEntry;

#[derive(Template)]
#[template(path = "ui/entries.html")]
pub struct Entries<'a> {
    app: &'a App,
    entries: &'a [CatalogueEntry],
}
impl HtmlSafe for Entries<'_> {}

pub fn entries<'a>(app: &'a App, entries: &'a [CatalogueEntry]) -> Entries<'a> {
    Entries { app, entries }
}
