//! `topicdesk doctor`: prints each finding, and fails if any does.

use super::ConfigFile;
use crate::portal::doctor::{Level, examine};

pub async fn run(file: &ConfigFile) -> anyhow::Result<()> {
    let findings = examine(file.load()?).await;
    for finding in &findings {
        let mark = match finding.level {
            Level::Fine => "ok  ",
            Level::Warning => "warn",
            Level::Failure => "FAIL",
        };
        println!("{mark}  {}: {}", finding.subject, finding.text);
    }
    let failures = findings.iter().filter(|finding| finding.level == Level::Failure).count();
    anyhow::ensure!(failures == 0, "{} failed", model::count(failures, "check"));
    Ok(())
}
