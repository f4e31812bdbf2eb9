//! Karafka's verbs. Each narrows the files to what it may change, and hands that to the one planner.

use std::collections::BTreeMap;
use std::process::ExitCode;

use anyhow::bail;
use clap::{Args, ValueEnum};
use engine::report::{ItemStatus, Report};
use model::configs::{self, Configs};
use model::declaration::{Declaration, DeclaredTopic, Only};
use model::topic::TopicSpec;

use super::input::Files;
use super::render::{Output, Stage};
use super::target::{self, Applying, Target, TargetArgs};
use crate::direct::{Direct, Run};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Verb {
    /// Create the topics that are missing
    Create,
    /// Delete every declared topic; direct mode only
    Delete,
    /// Delete, then create; direct mode only
    Reset,
    /// Raise partition counts
    Repartition,
    /// Set the declared configs that differ
    Align,
    /// Create, repartition and align
    Migrate,
    /// Show what migrate would do
    Plan,
    /// Print this
    Help,
}

#[derive(Args)]
pub struct Topics {
    #[arg(default_value = "help")]
    verb: Verb,
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    applying: Applying,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    target: TargetArgs,
}

/// The topics that exist, and the value of each config that a topic doesn't override.
#[derive(Default)]
struct Current {
    topics: BTreeMap<String, TopicSpec>,
    defaults: Configs,
}

impl Topics {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let Self { verb, files, applying, output, target } = self;
        if verb == Verb::Help {
            let mut command = Self::augment_args(clap::Command::new("topicdesk topics")).about(None).long_about(None);
            super::print(&command.render_long_help().to_string())?;
            return Ok(ExitCode::SUCCESS);
        }
        let target = target.connect().await?;
        let mut declaration = target.read(&files).await?.declaration;
        let all = declaration.clone();
        declaration.topics.retain(|name, _| !all.leaves_alone(name));
        declaration.topics.values_mut().for_each(|topic| topic.schemas.clear());
        if matches!(verb, Verb::Delete | Verb::Reset) {
            let Target::Direct { direct, .. } = &target else {
                bail!("through the portal, take a topic out of the files and run `topicdesk apply --prune`");
            };
            let report = destroy(direct, &declaration, verb, &applying).await?;
            let code = output.conclude(&report, Stage::Applied)?;
            return Ok(if verb == Verb::Reset && report.items.is_empty() { output.exit_code(true) } else { code });
        }
        let (run, warnings) = verb.narrow(&declaration, &Current::of(&target, &declaration).await?);
        let (report, stage) = match verb {
            Verb::Plan => (target.plan(&run).await?, Stage::Planned),
            _ => (target.confirm_and_apply(&run, &applying).await?, Stage::Applied),
        };
        // The run's own warnings would call the topics that were narrowed away undeclared.
        output.conclude(&Report { warnings, differences: 0, ..report }, stage)
    }
}

async fn destroy(direct: &Direct, declaration: &Declaration, verb: Verb, how: &Applying) -> anyhow::Result<Report> {
    let plan = direct.plan_deletion(declaration).await?;
    how.confirm(
        &plan.report(),
        if verb == Verb::Reset { "Delete these, and create them anew?" } else { "Delete these?" },
    )?;
    let mut report = target::execute(direct, plan).await;
    if verb == Verb::Reset && report.items.iter().all(|item| item.status == ItemStatus::Done) {
        let (run, _) = Verb::Create.narrow(declaration, &Current::on(direct, declaration).await?);
        report.items.extend(target::execute(direct, direct.plan(&run).await?).await.items);
    } else if verb == Verb::Reset {
        report
            .warnings
            .push("No topic was created, since not all were deleted. `topicdesk topics create` does that.".into());
    }
    Ok(report)
}

impl Current {
    async fn of(target: &Target, declaration: &Declaration) -> anyhow::Result<Self> {
        match target {
            Target::Portal(portal) => Ok(Self { topics: portal.topics().await?, ..Self::default() }),
            Target::Direct { direct, .. } => Self::on(direct, declaration).await,
        }
    }

    async fn on(direct: &Direct, declaration: &Declaration) -> anyhow::Result<Self> {
        let found = direct.kafka.topics(&declaration.topics.keys().cloned().collect::<Vec<_>>()).await?;
        Ok(Self {
            topics: found.live.into_iter().map(|(name, topic)| (name, topic.spec())).collect(),
            defaults: found.defaults,
        })
    }
}

impl Verb {
    fn includes(self, part: Self) -> bool {
        self == part || matches!(self, Self::Migrate | Self::Plan)
    }

    /// A run for just the topics that this verb changes, and what it passes over.
    fn narrow(self, declaration: &Declaration, current: &Current) -> (Run, Vec<String>) {
        let (mut topics, mut warnings) = (BTreeMap::new(), Vec::new());
        for (name, declared) in &declaration.topics {
            let Some(now) = current.topics.get(name) else {
                topics.extend(self.includes(Self::Create).then(|| (name.clone(), declared.clone())));
                continue;
            };
            let partitions = declared.partitions.filter(|_| self.includes(Self::Repartition));
            if let Some(fewer) = partitions.filter(|n| *n < now.partitions) {
                warnings.push(format!("{name} keeps its {} partitions: they can't shrink to {fewer}.", now.partitions));
            }
            let mut configs = now.configs.clone();
            for (key, value) in declared.configs.iter().filter(|_| self.includes(Self::Align)) {
                if !configs::same_override(key, now.configs.get(key).or(current.defaults.get(key)), Some(value)) {
                    configs.insert(key.clone(), value.clone());
                }
            }
            let partitions = partitions.filter(|n| *n > now.partitions);
            if partitions.is_some() || configs != now.configs {
                topics.insert(
                    name.clone(),
                    DeclaredTopic { partitions, replication_factor: None, configs, ..declared.clone() },
                );
            }
        }
        let (source, team) = (declaration.source.clone(), declaration.team.clone());
        // A request for a topic that this verb passes over is not withdrawn.
        let inactive = declaration.topics.keys().filter(|name| !topics.contains_key(*name)).cloned().collect();
        let declaration = Declaration { source, team, topics, inactive, ..Declaration::default() };
        (Run { declaration, only: Some(Only::Topics), ..Run::default() }, warnings)
    }
}
