//! Topics as code: the commands that read files and bring a cluster in line with them.

mod input;
mod portal;
mod render;
mod saved;
mod target;
mod terminal;
mod verbs;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use formats::files::File;
use formats::native;
use model::count;
use model::declaration::Only;

use self::input::Files;
use self::render::{Output, Stage};
use self::saved::SavedPlan;
use self::target::{Applying, Target, TargetArgs};
use crate::cli::project::Project;
use crate::direct::Run;

pub use input::print_problems;
pub use terminal::{agrees, clean, is_interactive, print, say};

#[derive(Subcommand)]
pub enum Command {
    /// Check files, without any network
    Validate(Files),
    /// Show what applying files would change
    Plan(Plan),
    /// Bring a cluster in line with files, or run a saved plan
    Apply(Apply),
    /// Print files of kafka-gitops, JulieOps or Strimzi as a native one
    Convert(Files),
    /// Print a team's or a cluster's topics, users and grants as a file
    Export(Export),
    /// Work on the files' topics alone, with Karafka's verbs
    Topics(verbs::Topics),
    /// Print who produces to and consumes each topic
    Report(AccessReport),
    /// Print the JSON Schema of the file format
    Schema,
}

#[derive(Args)]
struct Reach {
    /// Delete what is yours and no longer declared
    #[arg(long)]
    prune: bool,
    /// Only topics, or only ACLs, users and quotas
    #[arg(long, value_name = "PART", value_parser = PossibleValuesParser::new(["topics", "acls"]).try_map(|word| model::choice::read::<Only>(&word)))]
    only: Option<Only>,
}

#[derive(Args)]
pub struct Plan {
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    reach: Reach,
    /// Save the plan, for `apply -p`
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    target: TargetArgs,
}

#[derive(Args)]
pub struct Apply {
    #[command(flatten)]
    files: Files,
    /// Run exactly this saved plan, or nothing
    #[arg(short, long, value_name = "FILE", conflicts_with_all = ["file", "strict", "team", "source", "julie_config", "plans", "prune", "only", "environment"])]
    plan: Option<PathBuf>,
    #[command(flatten)]
    reach: Reach,
    #[command(flatten)]
    applying: Applying,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    target: TargetArgs,
}

#[derive(Args)]
pub struct Export {
    /// Only this team's; needs the portal
    #[arg(long, conflicts_with_all = ["command_config", "bootstrap_server"])]
    team: Option<String>,
    #[command(flatten)]
    target: TargetArgs,
}

#[derive(Args)]
pub struct AccessReport {
    /// The portal; by default TOPICDESK_URL, or the one that you have signed in to
    #[arg(long)]
    url: Option<String>,
    /// Only this cluster
    #[arg(long)]
    cluster: Option<String>,
    /// Only the topics that this team owns
    #[arg(long)]
    team: Option<String>,
    /// Only the topics that had this classification
    #[arg(long)]
    classification: Option<String>,
    /// Only producers, or only consumers
    #[arg(long, value_parser = ["producer", "consumer"])]
    role: Option<String>,
    /// As it was at a past time
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
    /// As it was in the period from this date or time
    #[arg(long, value_name = "TIME")]
    from: Option<String>,
    /// The period's end; by default now
    #[arg(long, value_name = "TIME")]
    to: Option<String>,
    #[arg(long, default_value = "csv", value_parser = ["csv", "json"])]
    format: String,
}

impl Command {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Plan(plan) => return plan.run().await,
            Self::Apply(apply) => return apply.run().await,
            Self::Topics(topics) => return topics.run().await,
            Self::Validate(files) => print(&validate(&files)?)?,
            Self::Convert(files) => print(&convert(&files)?)?,
            Self::Export(export) => print(&export.run().await?)?,
            Self::Report(report) => print(&portal::access_report(&report).await?)?,
            Self::Schema => print(&format!("{:#}\n", native::schema()))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn validate(files: &Files) -> anyhow::Result<String> {
    let context = native::Context { selection: native::Selection::Apart, ..Default::default() };
    let declared = files.read(context, None)?.declaration;
    let (topics, users) = (count(declared.topics.len(), "topic"), count(declared.users.len(), "user"));
    let connectors = Some(declared.connectors.len()).filter(|n| *n > 0).map(|n| format!(" {},", count(n, "connector")));
    Ok(format!(
        "Valid: {topics},{} {users} and {}.\n",
        connectors.unwrap_or_default(),
        count(declared.grants.len(), "grant")
    ))
}

fn convert(files: &Files) -> anyhow::Result<String> {
    let reading = files.read(native::Context::default(), None)?;
    ensure!(reading.is_foreign, "these files hold nothing in the format of kafka-gitops, JulieOps or Strimzi");
    let file = File { name: "the result".into(), text: native::write(&reading.declaration) };
    // The native reader checks more, such as the range of each config.
    if let Err(problems) = native::read(&Project::default(), std::slice::from_ref(&file), &native::Context::default()) {
        let errors = problems.lines().filter(|line| line.contains(": error: "));
        errors.for_each(|line| eprintln!("warning: mend this in {}", clean(&line.replacen(" error:", "", 1))));
    }
    Ok(file.text)
}

impl Reach {
    async fn run_of(&self, files: &Files, target: &Target) -> anyhow::Result<Run> {
        let native::Reading { declaration, others, .. } = target.read(files).await?;
        Ok(Run { declaration, others, prune: self.prune, only: self.only })
    }
}

impl Plan {
    async fn run(self) -> anyhow::Result<ExitCode> {
        let target = self.target.connect().await?;
        let run = self.reach.run_of(&self.files, &target).await?;
        let report = target.plan(&run).await?;
        if let Some(path) = &self.out {
            SavedPlan::new(target.identity().await?, run, report.clone()).write(path)?;
        }
        self.output.conclude(&report, Stage::Planned)
    }
}

impl Apply {
    async fn run(mut self) -> anyhow::Result<ExitCode> {
        let report = if let Some(path) = &self.plan {
            let saved = SavedPlan::read(path)?;
            self.target.default_to(&saved.made_for);
            let target = self.target.connect().await?;
            let identity = target.identity().await?;
            if identity != saved.made_for {
                bail!("this plan was made for {}, and this is {identity}. Nothing was applied.", saved.made_for);
            }
            target.apply(&saved.run, Some(&saved.report.fingerprint), &self.applying).await?
        } else {
            let target = self.target.connect().await?;
            target.confirm_and_apply(&self.reach.run_of(&self.files, &target).await?, &self.applying).await?
        };
        self.output.conclude(&report, Stage::Applied)
    }
}

impl Export {
    async fn run(self) -> anyhow::Result<String> {
        if let Some(url) = self.target.whole_portal() {
            return portal::Portal::export_all(url, self.team.as_deref()).await;
        }
        match self.target.connect().await? {
            Target::Portal(portal) => portal.export(self.team.as_deref()).await,
            Target::Direct { direct, .. } => {
                let (declaration, warnings) = direct.export().await?;
                warnings.iter().for_each(|warning| eprintln!("warning: {}", clean(warning)));
                Ok(native::write(&declaration))
            }
        }
    }
}
