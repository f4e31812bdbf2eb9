//! The terminal: safe text, colour, questions and the progress bar.

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use model::text::is_unsafe;

/// Text on one line, with nothing that a terminal would obey or that would reorder it.
pub fn clean(text: &str) -> String {
    text.chars().map(|c| if is_unsafe(c) { c.escape_default().to_string() } else { c.into() }).collect()
}

/// A reader that stops early, such as `head`, is no error.
pub fn print(text: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

/// One line. Names come from files and brokers, so no control character gets through.
pub fn say(line: impl AsRef<str>) {
    // A closed pipe must not cut an apply short.
    let _ = print(&format!("{}\n", clean(line.as_ref())));
}

pub fn takes_colour(stream: &impl IsTerminal) -> bool {
    let variable = |name| std::env::var_os(name).unwrap_or_default();
    stream.is_terminal() && variable("NO_COLOR").is_empty() && variable("TERM") != "dumb"
}

pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

pub fn agrees(question: &str) -> io::Result<bool> {
    eprint!("{question} [y/N] ");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

/// It is drawn only on a terminal, and goes when it is dropped.
pub fn progress(items: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} Applying {bar:30} {pos}/{len} {elapsed}");
    let bar = ProgressBar::new(items as u64).with_style(style.expect("a valid template"));
    bar.enable_steady_tick(Duration::from_millis(200));
    bar.with_finish(ProgressFinish::AndClear)
}
