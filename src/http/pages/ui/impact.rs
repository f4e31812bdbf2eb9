//! What a change would do, and who would notice.

use askama::Template;
use askama::filters::HtmlSafe;
use model::activity::GroupActivity;
use model::units::thousands;

use crate::http::pages::ui;
use crate::portal::Preview;
use crate::portal::topics::Impact;

#[derive(Template)]
#[template(path = "ui/preview.html")]
pub struct PreviewCard<'a> {
    preview: &'a Preview,
}
impl HtmlSafe for PreviewCard<'_> {}

/// The plan, and who would have to approve it.
pub fn preview(preview: &Preview) -> PreviewCard<'_> {
    PreviewCard { preview }
}

#[derive(Template)]
#[template(path = "ui/impact.html")]
pub struct ImpactCard<'a> {
    impact: &'a Impact,
}
impl HtmlSafe for ImpactCard<'_> {}

pub fn impact(impact: &Impact) -> ImpactCard<'_> {
    ImpactCard { impact }
}

#[derive(Template)]
#[template(path = "ui/groups.html")]
pub struct Groups<'a> {
    groups: &'a [GroupActivity],
}
impl HtmlSafe for Groups<'_> {}

/// Consumer groups with their state and lag.
pub fn groups(groups: &[GroupActivity]) -> Groups<'_> {
    Groups { groups }
}
