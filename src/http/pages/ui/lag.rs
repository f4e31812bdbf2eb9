//! A group's status, how long its messages have waited, and the plot of its lag.

use std::borrow::Borrow;

use askama::Template;
use askama::filters::HtmlSafe;
use model::lag::GroupStatus;
use model::times::millis;
use model::units::rough_duration;
use time::OffsetDateTime;

use crate::http::pages::ui;

pub fn status(status: impl Borrow<GroupStatus>) -> ui::Badge {
    let tone = match status.borrow() {
        GroupStatus::KeepingUp => "good",
        GroupStatus::Stopped => "plain",
        GroupStatus::FallingBehind => "warn",
        GroupStatus::Expired | GroupStatus::Stuck => "bad",
    };
    ui::badge(tone, status.borrow().in_words())
}

pub fn waited(since: impl Borrow<Option<i64>>) -> String {
    since.borrow().map_or("–".into(), |since| rough_duration((millis(OffsetDateTime::now_utc()) - since).max(1000)))
}

#[derive(Template)]
#[template(path = "ui/lag_plot.html")]
pub struct LagPlot {
    /// In a box of 1000 by 100, which is stretched.
    line: String,
    peak: i64,
    span: String,
}
impl HtmlSafe for LagPlot {}

/// Each figure holds until the next.
pub fn lag_plot(history: &[(i64, i64)]) -> LagPlot {
    let (first, last) = (history.first().map_or(0, |(at, _)| *at), history.last().map_or(0, |(at, _)| *at));
    let peak = history.iter().map(|(_, lag)| *lag).max().unwrap_or(0);
    let step = |(at, lag): &(i64, i64)| {
        format!(
            "H{}V{:.1}",
            (at - first) * 996 / (last - first).max(1),
            100.0 - *lag as f64 / peak.max(1) as f64 * 100.0
        )
    };
    let line = format!("M0 100{}H1000", String::from_iter(history.iter().map(step)));
    LagPlot { line, peak, span: rough_duration((last - first).max(1000)) }
}
