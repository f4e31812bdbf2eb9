//! The files that a command is given, read with every problem printed.

use std::path::PathBuf;

use anyhow::ensure;
use clap::Args;
use formats::files::File;
use formats::native::{Context, Reading};
use formats::problems::Problems;
use formats::{any, julie};
use model::declaration::Source;
use model::names;

use super::clean;
use crate::cli::disk;
use crate::cli::project::{self, Project};

#[derive(Args)]
pub struct Files {
    /// A YAML file, or a folder of them; may be repeated. The files of kafka-gitops, JulieOps and Strimzi are recognised
    #[arg(short, long, value_name = "PATH")]
    file: Vec<PathBuf>,
    /// Fail when a grant or a dead-letter setting names an undeclared topic
    #[arg(long)]
    strict: bool,
    /// The owner, for files that name none
    #[arg(long, value_name = "NAME", help_heading = "Other tools' files")]
    team: Option<String>,
    /// What the files are called in the portal, if they don't say
    #[arg(long, value_name = "NAME", help_heading = "Other tools' files")]
    source: Option<String>,
    /// JulieOps' properties, for its name templates, roles and prefixes; by default --command-config
    #[arg(long, alias = "clientConfig", value_name = "FILE", help_heading = "Other tools' files")]
    julie_config: Option<PathBuf>,
    /// JulieOps' file of topic plans
    #[arg(long, value_name = "FILE", help_heading = "Other tools' files")]
    plans: Option<PathBuf>,
}

fn print(problems: &Problems) {
    eprint!("{}", problems.lines().map(|line| clean(&line) + "\n").collect::<String>());
}

/// Lists the problems, if the error is a reader's.
pub fn print_problems(error: &anyhow::Error) {
    error.downcast_ref().into_iter().for_each(print);
}

impl Files {
    /// `client` is the file of client properties, in which JulieOps keeps its own too.
    pub fn read(&self, context: Context, client: Option<&PathBuf>) -> anyhow::Result<Reading> {
        ensure!(!self.file.is_empty(), "name a file or a folder with -f");
        let settings = |descriptors: &[File]| {
            let properties = disk::julie_properties(self.julie_config.as_ref().or(client))?;
            let settings = julie::Settings::new(properties, self.plans.clone())?;
            project::try_templates(descriptors, &settings).map(|()| settings)
        };
        let context = Context { strict: self.strict, ..context };
        let mut reading = any::read(&Project::default(), &self.file, &context, settings).inspect_err(print_problems)?;
        print(&reading.warnings);
        let declaration = &mut reading.declaration;
        if declaration.is_empty() {
            eprintln!("warning: the files declare no active topic, user or grant.");
        }
        if let Some(team) = &self.team {
            names::check_label(team).map_err(|why| anyhow::anyhow!("--team: {why}"))?;
            ensure!(
                declaration.team.get_or_insert(team.clone()).eq_ignore_ascii_case(team),
                "--team is not the team that the files name"
            );
        }
        if let Some(name) = &self.source {
            let source = declaration.source.get_or_insert(Source { name: name.clone(), link: None });
            ensure!(source.name == *name, "--source is not the source that the files name");
        }
        Ok(reading)
    }
}
