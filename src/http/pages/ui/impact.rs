//! What a change would do, and who would notice.

use askama::Template;
use askama::filters::HtmlSafe;
use engine::Effect;
use model::activity::GroupActivity;
use model::units::thousands;

use crate::http::pages::ui;
use crate::portal::Preview;
use crate::portal::groups::group_path;
use crate::portal::topics::Impact;

#[derive(Template)]
#[template(path = "ui/preview.html")]
pub struct PreviewCard<'a> {
    preview: &'a Preview,
}
impl HtmlSafe for PreviewCard<'_> {}

#[derive(Template)]
#[template(path = "ui/effects.html")]
pub struct Effects<'a> {
    gains: &'a [Effect],
    losses: &'a [Effect],
}
impl HtmlSafe for Effects<'_> {}

impl Effects<'_> {
    /// Each with its tone and heading.
    fn lists(&self) -> Vec<(&str, &str, &[Effect])> {
        vec![("warn", "What it takes away", self.losses), ("plain", "What it gives", self.gains)]
    }
}

/// A large plan has an effect for each of its many thousand ACLs.
const SHOWN_EFFECTS: usize = 30;

/// What a plan gives and takes.
pub fn effects<'a>(gains: &'a [Effect], losses: &'a [Effect]) -> Effects<'a> {
    Effects { gains, losses }
}

#[derive(Template)]
#[template(ext = "html", source = r#"<input type="hidden" name="expect" value="{{ digest }}">"#)]
pub struct Expect<'a> {
    digest: &'a str,
}
impl HtmlSafe for Expect<'_> {}

/// Ties a form to the plan that its page shows.
pub fn expect(digest: &str) -> Expect<'_> {
    Expect { digest }
}

/// The plan with its digest, what it gives and takes, and who would have to approve it.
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
    /// Where they are, for links to their pages.
    cluster: Option<&'a str>,
}

impl<'a> Groups<'a> {
    pub fn on(self, cluster: &'a str) -> Self {
        Self { cluster: Some(cluster), ..self }
    }
}
impl HtmlSafe for Groups<'_> {}

/// Consumer groups with their state and lag.
pub fn groups(groups: &[GroupActivity]) -> Groups<'_> {
    Groups { groups, cluster: None }
}
