//! The files that a command is given, read with every problem printed.

use std::path::PathBuf;

use anyhow::ensure;
use clap::Args;

use super::clean;
use crate::formats::files;
use crate::formats::native::{self, Context, Reading};

#[derive(Args)]
pub struct Files {
    /// A YAML file, or a folder of them; may be repeated
    #[arg(short, long, value_name = "PATH")]
    file: Vec<PathBuf>,
    /// Fail when a grant or a dead-letter setting names an undeclared topic
    #[arg(long)]
    strict: bool,
}

impl Files {
    pub fn read(&self, context: Context) -> anyhow::Result<Reading> {
        ensure!(!self.file.is_empty(), "name a file or a folder with -f");
        let reading = native::read(&files::yaml_files(&self.file)?, &Context { strict: self.strict, ..context });
        let (Ok(Reading { warnings: problems, .. }) | Err(problems)) = &reading;
        eprint!("{}", problems.lines().map(|line| clean(&line) + "\n").collect::<String>());
        if reading.as_ref().is_ok_and(|reading| reading.declaration.is_empty()) {
            eprintln!("warning: the files declare no active topic, user or grant.");
        }
        reading.map_err(|problems| anyhow::anyhow!("{problems}"))
    }
}
