//! A report as a coloured diff, as JSON or as Markdown, and the exit code that goes with it.

use std::process::ExitCode;

use clap::{Args, ValueEnum};
use engine::report::{Item, ItemStatus, Report};
use engine::{EffectKind, Sign};

use super::terminal::{self, clean};

const RED: &str = "31";
const GREEN: &str = "32";
const YELLOW: &str = "33";
const MAGENTA: &str = "35";

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
}

#[derive(Args)]
pub struct Output {
    /// How to print the result; markdown suits a pull request
    #[arg(long, default_value = "text")]
    format: Format,
    /// Exit with 0 for no changes, 1 for an error and 2 for changes
    #[arg(long, alias = "detailed_exitcode")]
    detailed_exitcode: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Planned,
    Applied,
}

impl Output {
    /// Prints a report, and gives the exit code.
    pub fn conclude(&self, report: &Report, stage: Stage) -> anyhow::Result<ExitCode> {
        terminal::print(&match self.format {
            Format::Text => text(report, stage, terminal::takes_colour(&std::io::stdout())),
            Format::Json => escape_unsafe(&serde_json::to_string_pretty(report)?) + "\n",
            Format::Markdown => markdown(report, stage),
        })?;
        let is_unfinished =
            report.items.iter().any(|item| matches!(item.status, ItemStatus::Failed | ItemStatus::Pending));
        Ok(if is_unfinished { ExitCode::FAILURE } else { self.exit_code(!report.items.is_empty()) })
    }

    pub fn exit_code(&self, has_changes: bool) -> ExitCode {
        ExitCode::from(if has_changes && self.detailed_exitcode { 2 } else { 0 })
    }
}

/// Spells out, as JSON does, the controls that JSON and CSV let through. Line ends stay.
pub fn escape_unsafe(text: &str) -> String {
    model::text::visible(text).into()
}

fn mark(sign: Sign) -> (char, &'static str) {
    match sign {
        Sign::Add => ('+', GREEN),
        Sign::Change => ('~', YELLOW),
        Sign::Remove => ('-', RED),
    }
}

/// An item's lines, each with its colour. The sign comes first, as in any diff.
fn rows(item: &Item, stage: Stage) -> Vec<(String, &'static str)> {
    let status = match item.status {
        ItemStatus::Planned | ItemStatus::Done => "",
        ItemStatus::Pending => " (pending)",
        ItemStatus::Requested => " (awaits approval)",
        ItemStatus::Failed if stage == Stage::Planned => " (would fail)",
        ItemStatus::Failed => " (failed)",
    };
    let (sign, colour) = if item.status == ItemStatus::Failed { ('!', RED) } else { mark(item.sign) };
    let mut rows = vec![(format!("{sign} {}{status}", clean(&item.subject)), colour)];
    let own_name = format!("{}: ", item.subject);
    for line in &item.lines {
        let ((sign, colour), text) = (mark(line.sign), line.text.strip_prefix(&own_name).unwrap_or(&line.text));
        rows.push((format!("{sign}     {}", clean(text)), colour));
    }
    // What a delete or a revoke takes is plain from its lines.
    let unforeseen = item.losses.iter().filter(|loss| item.sign != Sign::Remove && loss.kind != EffectKind::Final);
    rows.extend(unforeseen.map(|loss| (format!("!     {}", clean(&loss.text)), MAGENTA)));
    let lifted = item.gains.iter().filter(|_| item.sign == Sign::Remove);
    rows.extend(lifted.map(|gain| (format!("!     {}", clean(&gain.text)), MAGENTA)));
    rows.extend(item.impact.iter().map(|text| (format!("!     {}", clean(text)), MAGENTA)));
    rows.extend(item.note.iter().map(|text| (format!("#     {}", clean(text)), "0")));
    rows
}

fn body(report: &Report, stage: Stage) -> Vec<(String, &'static str)> {
    let warnings = report.warnings.iter().map(|warning| (format!("# {}", clean(warning)), "0"));
    report.items.iter().flat_map(|item| rows(item, stage)).chain(warnings).collect()
}

fn summary(report: &Report, stage: Stage) -> String {
    let with = |status| report.items.iter().filter(move |item| item.status == status);
    let planned = |sign| with(ItemStatus::Planned).filter(|item| item.sign == sign).count();
    let [done, pending, requested, failed] =
        [ItemStatus::Done, ItemStatus::Pending, ItemStatus::Requested, ItemStatus::Failed].map(|s| with(s).count());
    let some = |n: usize, words: &str| if n == 0 { String::new() } else { format!(", {n} {words}") };
    if report.items.is_empty() {
        return match report.differences {
            0 => "No changes.".into(),
            n => format!("Nothing to apply, but the cluster differs from the files in {}.", model::count(n, "place")),
        };
    }
    if stage == Stage::Planned {
        let [add, change, remove] = [Sign::Add, Sign::Change, Sign::Remove].map(planned);
        return format!("Plan: {add} to add, {change} to change, {remove} to remove{}.", some(failed, "would fail"));
    }
    let rest = [some(requested, "awaiting approval"), some(pending, "pending"), some(failed, "failed")].concat();
    let next = match (failed, pending) {
        (0, 0) => "",
        (0, _) => " The portal goes on with what is pending. Apply again to wait for it.",
        _ => " Mend what failed, and apply again.",
    };
    format!("Applied: {done} done{rest}.{next}")
}

/// In a long report, failures are hard to find without their names.
fn failures(report: &Report) -> String {
    let mut failed = report.items.iter().filter(|item| item.status == ItemStatus::Failed);
    let first: Vec<String> = failed.by_ref().take(5).map(|item| clean(&item.subject)).collect();
    match failed.count() {
        _ if first.is_empty() || report.items.len() <= 10 => String::new(),
        0 => format!("To mend: {}.\n", first.join("; ")),
        more => format!("To mend: {}; and {more} more.\n", first.join("; ")),
    }
}

pub fn text(report: &Report, stage: Stage, coloured: bool) -> String {
    let paint = |(row, colour)| if coloured { format!("\x1b[{colour}m{row}\x1b[0m\n") } else { format!("{row}\n") };
    let rows: String = body(report, stage).into_iter().map(paint).collect();
    format!("{rows}{}{}{}\n", if rows.is_empty() { "" } else { "\n" }, failures(report), summary(report, stage))
}

/// Users' text is all inside one code block, and no row starts with anything that could end it.
fn markdown(report: &Report, stage: Stage) -> String {
    let rows: String = body(report, stage).into_iter().map(|(row, _)| row + "\n").collect();
    let block = if rows.is_empty() { rows } else { format!("\n```diff\n{rows}```\n") };
    format!("**{}**\n{block}", summary(report, stage))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_report_ends_with_the_names_of_its_first_failures() {
        let item = |n: usize| {
            Item::new(format!("topic t{n}"), Sign::Add, if n < 6 { ItemStatus::Failed } else { ItemStatus::Done })
        };
        let printed = text(&Report { items: (0..11).map(item).collect(), ..Report::default() }, Stage::Applied, false);
        let names =
            "To mend: topic t0; topic t1; topic t2; topic t3; topic t4; and 1 more.\nApplied: 5 done, 6 failed.";
        assert!(printed.contains(names), "{printed}");
    }

    #[test]
    fn users_text_stays_text() {
        let odd = "a\n```\n<b>@all</b>\x1b[2J\u{9b}\u{202e}";
        let item = serde_json::json!({
            "subject": odd, "sign": "add", "status": "failed", "note": odd, "impact": [odd],
            "lines": [{"sign": "remove", "text": odd}],
        });
        let report = Report {
            items: vec![serde_json::from_value(item).unwrap()],
            warnings: vec![odd.into()],
            ..Report::default()
        };
        let json = escape_unsafe(&serde_json::to_string_pretty(&report).unwrap());
        assert_eq!(serde_json::from_str::<Report>(&json).unwrap(), report);
        let markdown = markdown(&report, Stage::Planned);
        assert_eq!(markdown.lines().filter(|line| line.trim_start().starts_with("```")).count(), 2);
        for printed in [json, markdown, text(&report, Stage::Applied, false)] {
            assert!(!printed.contains(['\x1b', '\u{9b}', '\u{202e}']), "{printed}");
        }
        assert!(text(&report, Stage::Applied, true).starts_with("\x1b[31m! a"));
    }
}
