//! `topicdesk gitops`: the command line of kafka-gitops, over the one engine and executor.

mod cloud;
mod print;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, anyhow, bail, ensure};
use clap::{CommandFactory, Parser, Subcommand};
use clients::kafka::{Executor, Kafka};
use engine::{Bare, Broker, Seen, Step};
use formats::gitops::plan_file::{AclPlan, Action, PlanFile};
use formats::gitops::{self, StateFile};
use formats::{files, problems::Problems};
use model::count;
use model::names::user_name;

use self::cloud::{missing_accounts, use_known_names};
use super::code::say;
use crate::cli::client;
use crate::cli::disk::{self, Disk};

const DEFAULT_BROKER: &str = "localhost:9092";
const PLAN_LIMIT: usize = 64 << 20;

/// Manage topics and ACLs from a kafka-gitops state file
#[derive(Parser)]
#[command(name = "topicdesk gitops", bin_name = "topicdesk gitops", version)]
struct Gitops {
    /// The state file
    #[arg(short, long, default_value = "state.yaml")]
    file: PathBuf,
    /// Java client properties; KAFKA_* variables win over them
    #[arg(short, long, value_name = "FILE")]
    command_config: Option<PathBuf>,
    /// Delete no topic and no ACL
    #[arg(long)]
    no_delete: bool,
    /// Leave ACLs alone
    #[arg(long)]
    skip_acls: bool,
    /// Leave topics alone
    #[arg(long)]
    skip_topics: bool,
    /// Say which cluster is used, and how
    #[arg(short, long)]
    verbose: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Check the state file, with no network
    Validate,
    /// Show what apply would change
    Plan {
        /// Save the plan as JSON
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
        /// Keep what doesn't change in the saved plan
        #[arg(long)]
        include_unchanged: bool,
    },
    /// Bring the cluster in line with the state file, without asking
    Apply {
        /// Carry out a saved plan instead
        #[arg(short, long, value_name = "FILE")]
        plan: Option<PathBuf>,
    },
    /// Make the Confluent Cloud service accounts that are missing
    Account,
}

pub async fn run(arguments: Vec<OsString>) -> ExitCode {
    let parse = |arguments: &[OsString]| Gitops::try_parse_from([OsString::new()].iter().chain(arguments));
    let gitops = match parse(&arguments) {
        Ok(gitops) => gitops,
        Err(error) => {
            error.to_string().lines().for_each(say);
            // kafka-gitops exits with 0 for bad usage before a command, and with 2 after one.
            let is_command = |word: &OsString| Gitops::command().find_subcommand(word).is_some();
            let after_command =
                (0..arguments.len()).any(|end| is_command(&arguments[end]) && parse(&arguments[..=end]).is_ok());
            return ExitCode::from(if error.use_stderr() && after_command { 2 } else { 0 });
        }
    };
    let Err(error) = gitops.run().await else { return ExitCode::SUCCESS };
    match error.downcast_ref::<Problems>() {
        Some(problems) => problems.lines().for_each(|line| say(format!("[INVALID] {line}"))),
        None => say(format!("[ERROR] {error:#}")),
    }
    ExitCode::from(2)
}

/// A cluster, and whose ACLs must stay on it.
struct Target {
    kafka: Kafka,
    /// What the caller may be known as, in lower case.
    caller: BTreeSet<String>,
}

impl Gitops {
    async fn run(&self) -> anyhow::Result<()> {
        match &self.command {
            Command::Validate => {
                let state = self.read()?;
                state.blockers.lines().for_each(|line| say(format!("[WARNING] This will stop a plan: {line}")));
                say(format!(
                    "[VALID] The state file declares {} and {}.",
                    count(state.topics.len(), "topic"),
                    count(state.acls.len(), "ACL")
                ));
            }
            Command::Plan { output, include_unchanged } => {
                let (_, mut plan) = self.plan().await?;
                if !include_unchanged {
                    plan.drop_unchanged();
                }
                if let Some(path) = output {
                    std::fs::write(path, serde_json::to_vec(&plan)?)
                        .with_context(|| format!("can't write {}", path.display()))?;
                }
                show(&mut plan);
            }
            Command::Apply { plan: saved } => {
                let (target, mut plan) = match saved {
                    Some(path) => self.replay(path).await?,
                    None => self.plan().await?,
                };
                if show(&mut plan) {
                    apply(&target.kafka, &plan).await?;
                }
            }
            Command::Account => {
                let accounts = self.read()?.accounts.context("Service accounts need settings.ccloud.enabled: true.")?;
                let kafka = self.connect().await?.kafka;
                let missing = missing_accounts(&kafka, accounts).await?;
                let changes: Vec<Bare> = missing.iter().map(|(user, about)| Bare::account(user, Some(about))).collect();
                run_steps(&kafka, &engine::steps(Broker::default(), &changes)).await?;
                say(format!("[SUCCESS] Made {}.", count(missing.len(), "service account")));
            }
        }
        Ok(())
    }

    fn read(&self) -> anyhow::Result<StateFile> {
        let state = gitops::read(&Disk, &self.file)?;
        state.warnings.lines().for_each(|line| say(format!("[WARNING] {line}")));
        Ok(state)
    }

    async fn connect(&self) -> anyhow::Result<Target> {
        let mut properties = disk::client_properties(self.command_config.as_deref())?;
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.to_str()?.strip_prefix("KAFKA_")?.to_lowercase(), value.into_string().ok()?))
        });
        properties.0.extend(variables.map(|(name, value)| (name.replace('_', "."), value)));
        match (properties.0.remove("sasl.jaas.username"), properties.0.remove("sasl.jaas.password")) {
            (Some(name), Some(password)) => {
                properties.0.extend([("sasl.username".into(), name), ("sasl.password".into(), password)])
            }
            (None, None) => {}
            _ => bail!("Set both KAFKA_SASL_JAAS_USERNAME and KAFKA_SASL_JAAS_PASSWORD, or neither."),
        }
        client::add_jvm_options(&mut properties);
        let brokers = clients::java::Settings(&properties).brokers()?;
        if brokers.is_none() {
            properties.0.insert("bootstrap.servers".into(), DEFAULT_BROKER.into());
        }
        let kafka = client::kafka(&properties, "set KAFKA_BOOTSTRAP_SERVERS")?;
        if self.verbose {
            say(format!(
                "Connecting to {} by {}.",
                brokers.as_deref().unwrap_or(DEFAULT_BROKER),
                kafka.connection().protocol
            ));
        }
        Ok(Target { caller: crate::direct::caller::names(&kafka).await?, kafka })
    }

    async fn plan(&self) -> anyhow::Result<(Target, PlanFile)> {
        let mut state = self.read()?;
        if state.blockers.errors() > 0 {
            return Err(state.blockers.into());
        }
        let (target, mut actual) = (self.connect().await?, Broker::default());
        let accounts = match state.accounts.take().filter(|_| !self.skip_acls) {
            Some(accounts) => missing_accounts(&target.kafka, accounts).await?,
            None => Vec::new(),
        };
        use_known_names(&target.kafka, state.acls.iter_mut().map(|(_, acl)| &mut acl.principal).collect()).await?;
        if self.skip_topics {
            state.topics.clear();
        } else {
            let declared: Vec<String> = state.topics.iter().map(|(name, _)| name.clone()).collect();
            let declared = Vec::from_iter(BTreeSet::from_iter(declared));
            // Topics that are only to be deleted need no describing.
            let (names, topics) = target.kafka.names_and_topics(&declared).await?;
            (actual.topic_names, actual.topics) = (names, Seen::all(topics.live));
        }
        if !self.skip_acls {
            actual.acls = target.kafka.acls(None).await?;
        }
        let plan = self.narrow(PlanFile::new(&state, actual).map_err(anyhow::Error::msg)?, &target);
        Ok((target, PlanFile { accounts, ..plan }))
    }

    async fn replay(&self, path: &Path) -> anyhow::Result<(Target, PlanFile)> {
        let bytes = files::bytes(&Disk, path, PLAN_LIMIT)?;
        let mut plan: PlanFile = serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0)
            .map_err(|why| anyhow!("{} is not a plan: {why}", path.display()))?;
        let target = self.connect().await?;
        use_known_names(&target.kafka, plan.acl_plans.iter_mut().map(AclPlan::principal_mut).collect()).await?;
        let plan = self.narrow(plan, &target);
        Ok((target, plan))
    }

    /// Takes out what the flags rule out, and the removal of the caller's own ACLs.
    fn narrow(&self, mut plan: PlanFile, target: &Target) -> PlanFile {
        if self.no_delete {
            plan.drop_removals();
        }
        plan.topic_plans.retain(|_| !self.skip_topics);
        plan.acl_plans.retain(|_| !self.skip_acls);
        plan.accounts.retain(|_| !self.skip_acls);
        let all = plan.acl_plans.len();
        let is_own = |principal: &str| target.caller.contains(&user_name(principal).to_lowercase());
        plan.acl_plans.retain(|entry| entry.action != Action::Remove || !is_own(&entry.acl().principal));
        if plan.acl_plans.len() < all {
            say(format!(
                "[WARNING] Keeping {} of the principal that this runs as.",
                count(all - plan.acl_plans.len(), "undeclared ACL")
            ));
        }
        plan
    }
}

/// Prints the changes. False if there are none.
fn show(plan: &mut PlanFile) -> bool {
    plan.drop_unchanged();
    let changes = !plan.topic_plans.is_empty() || !plan.acl_plans.is_empty() || !plan.accounts.is_empty();
    if changes {
        print::plan(plan)
    } else {
        say("[SUCCESS] There is nothing to change.")
    }
    changes
}

async fn apply(kafka: &Kafka, plan: &PlanFile) -> anyhow::Result<()> {
    let updated: Vec<String> = plan
        .topic_plans
        .iter()
        .filter(|topic| topic.action == Action::Update)
        .map(|topic| topic.name.clone())
        .collect();
    let steps = plan.steps(Seen::all(kafka.topics(&updated).await?.live)).map_err(anyhow::Error::msg)?;
    let all = run_steps(kafka, &steps).await?;
    say("");
    say(format!("[SUCCESS] Applied {}.", count(all, "change")));
    Ok(())
}

/// Returns how many changes it has made.
async fn run_steps(kafka: &Kafka, steps: &[Step]) -> anyhow::Result<usize> {
    // kafka-gitops stops at its first error, so a mistyped topic never costs the one that it replaces.
    let accounts = steps.partition_point(|step| matches!(step, Step::OpenAccount { .. }));
    let (removals, executor) = (steps.partition_point(|step| !step.removes()), Executor::new(kafka.clone(), None));
    let (mut made, mut refused) = (Vec::new(), BTreeSet::new());
    for stage in [&steps[..accounts], &steps[accounts..removals], &steps[removals..]] {
        for (step, result) in stage.iter().zip(executor.execute(stage).await) {
            match result {
                Ok(()) => made.push(step),
                // A topic's later steps fail with its first, for the same reason.
                Err(error) if refused.insert(step.subject()) => {
                    say(format!("[ERROR] Kafka refused {}: {error}", step.subject()))
                }
                Err(_) => {}
            }
        }
        if !refused.is_empty() {
            break;
        }
    }
    // So that a plan straight afterwards doesn't read an older state.
    kafka.await_steps(&made).await;
    // As in the plan, a topic is one change however many steps it takes.
    let all = steps.iter().map(Step::subject).collect::<BTreeSet<_>>().len();
    let done = (&made.iter().map(|step| step.subject()).collect::<BTreeSet<_>>() - &refused).len();
    ensure!(refused.is_empty(), "{done} of {} were made. Plan again to see what is left.", count(all, "change"));
    Ok(all)
}
