//! `topicdesk julie`: the command line of JulieOps, over the one engine and executor.

mod actions;
mod plan;
mod print;
mod rights;
mod services;

use std::path::{Path, PathBuf};

pub use self::services::{SERVERS, servers};
use anyhow::{bail, ensure};
use clap::Args;
use formats::julie::state::{self, Saved};
use formats::julie::{self, Settings, Topology};
use model::count;

use super::code::{clean, print_problems, say};
use crate::cli::client;
use crate::cli::disk::{self, Disk};
use crate::cli::project::{self, Project};

/// What may be deleted, as the last part of each `allow.delete` property.
const SWITCHES: [&str; 6] = ["topics", "bindings", "principals", "quotas", "artefacts.connect", "artefacts.ksql"];
/// The other properties that a variable can set.
const FROM_VARIABLES: [&str; 2] = ["julie.verify.remote.state", "julie.enable.principal.management"];

#[derive(Args)]
#[command(version)]
pub struct Julie {
    /// A descriptor, or a folder of them
    #[arg(long, value_name = "PATH")]
    topology: PathBuf,
    /// JulieOps' properties and the client's, as a properties file or as HOCON (.conf)
    #[arg(long = "clientConfig", value_name = "FILE")]
    client_config: PathBuf,
    /// More properties, which win
    #[arg(long = "overridingClientConfig", value_name = "FILE")]
    overriding_client_config: Option<PathBuf>,
    /// The brokers, in place of bootstrap.servers
    #[arg(long, value_name = "HOST:PORT")]
    brokers: Option<String>,
    /// The file of topic plans
    #[arg(long, value_name = "FILE")]
    plans: Option<PathBuf>,
    /// Print what a run would do, and change nothing
    #[arg(long = "dryRun")]
    dry_run: bool,
    /// Only check the files, with no network
    #[arg(long)]
    validate: bool,
    /// Don't list the topics and ACLs at the end
    #[arg(long)]
    quiet: bool,
    /// Read subfolders too
    #[arg(long)]
    recursive: bool,
    /// Don't warn of a Streams application that writes nothing
    #[arg(long)]
    accept_read_only_streams: bool,
    /// Don't warn of a project that has clients and no topics
    #[arg(long)]
    accept_projects_without_topics: bool,
}

fn warn(text: impl AsRef<str>) {
    eprintln!("warning: {}", clean(text.as_ref()));
}

fn may_delete(settings: &Settings, what: &str) -> anyhow::Result<bool> {
    settings.flag(&format!("allow.delete.{what}"), false)
}

impl Julie {
    /// Options for the JVM win over the files, which win over the variables that are named after a property.
    fn settings(&self) -> anyhow::Result<Settings> {
        let mut properties =
            disk::julie_properties([&self.client_config].into_iter().chain(&self.overriding_client_config))?;
        for key in
            SWITCHES.map(|what| format!("allow.delete.{what}")).into_iter().chain(FROM_VARIABLES.map(String::from))
        {
            if let Ok(value) = std::env::var(key.to_uppercase().replace('.', "_")) {
                properties.0.entry(key).or_insert(value);
            }
        }
        properties.0.extend(client::jvm_properties("JULIE_OPS_OPTIONS"));
        client::add_jvm_options(&mut properties);
        properties.0.extend(self.brokers.clone().map(|brokers| ("bootstrap.servers".into(), brokers)));
        let mut settings = Settings::new(properties, self.plans.clone())?;
        settings.warn_of_read_only_streams &= !self.accept_read_only_streams;
        settings.warn_of_empty_projects &= !self.accept_projects_without_topics;
        let misspelt = settings.misspellings();
        if settings.deletes() {
            stop_at(&misspelt)?;
        }
        misspelt.into_iter().for_each(warn);
        Ok(settings)
    }

    pub async fn run(self) -> anyhow::Result<()> {
        let settings = self.settings()?;
        let files = julie::files_at(&Disk, &self.topology, self.recursive)?;
        project::try_templates(&files, &settings)?;
        let mut topology = julie::read(&Project::default(), &files, julie::base_of(&Disk, &self.topology), &settings)
            .inspect_err(print_problems)?;
        topology.warnings.lines().for_each(|line| eprintln!("{}", clean(&line)));
        let connect = services::connect_servers(&settings, &topology)?;
        let has_state_file =
            settings.text("topology.builder.state.processor.class", "FileBackend").ends_with("FileBackend");
        let mut obstacles = obstacles(&settings, &topology, has_state_file)?;
        if self.validate {
            obstacles.iter().for_each(|why| warn(format!("This will stop a run: {why}")));
            say(summary(&topology));
            return Ok(());
        }
        if !self.dry_run {
            stop_at(&obstacles)?;
        }

        topology.narrow(&settings);
        let services = services::executor(&settings, connect)?;
        let path = Path::new(state::FILE);
        let mut saved = if has_state_file { disk::read_julie_state(path)? } else { Saved::default() };
        let actions = plan::Planner::new(&settings, &services, &mut saved).await?.plan(&topology).await?;
        obstacles.extend(actions::refusals(&actions, &services).await);
        if self.dry_run {
            actions.iter().for_each(|action| print::action(action, &topology));
        }
        stop_at(&obstacles)?;
        if self.dry_run {
            if actions.is_empty() {
                eprintln!("No changes.");
            }
            return Ok(());
        }

        let save = |saved: &Saved| if has_state_file { disk::write_julie_state(path, saved) } else { Ok(()) };
        // First, so that a state which can't be written stops the run before it changes anything.
        save(&saved)?;
        for action in &actions {
            print::action(action, &topology);
            let done = action.run(&services, &topology, &mut saved).await;
            save(&saved)?;
            done?;
        }
        if !self.quiet {
            print::listing(&services.kafka).await;
        }
        say("Kafka Topology updated");
        Ok(())
    }
}

fn stop_at(obstacles: &[String]) -> anyhow::Result<()> {
    ensure!(obstacles.is_empty(), "{}\nNothing was changed.", obstacles.join("\n"));
    Ok(())
}

/// What is known to stop a run, without asking any server.
fn obstacles(settings: &Settings, topology: &Topology, has_state_file: bool) -> anyhow::Result<Vec<String>> {
    let mut all: Vec<String> = topology.blockers.lines().map(|line| line.replacen(" error:", "", 1)).collect();
    all.extend(
        topology
            .statements
            .iter()
            .map(|at| format!("{at}: ksqlDB statements are not supported. Run them with ksqlDB's own tools.")),
    );
    let has_schemas =
        topology.topics.iter().any(|(name, topic)| settings.manages_topic(name) && !topic.schemas.is_empty());
    if has_schemas && clients::java::Settings(&settings.properties).registry()?.is_none() {
        all.push("Topics have schemas, so the properties need schema.registry.url.".into());
    }
    for what in SWITCHES {
        if may_delete(settings, what)? && !has_state_file {
            all.push(format!(
                "allow.delete.{what} is not supported with a state store other than the file {}.",
                state::FILE
            ));
        }
    }
    match settings.text("topology.file.type", "YAML").to_uppercase().as_str() {
        "YAML" | "JSON" => {}
        _ => bail!("topology.file.type is YAML or JSON"),
    }
    if settings.flag("julie.audit.enabled", false)? {
        warn("julie.audit.enabled writes to no topic. Every action is printed.");
    }
    Ok(all)
}

fn summary(topology: &Topology) -> String {
    let contexts: std::collections::BTreeSet<_> = topology.projects.iter().map(|(context, _)| context).collect();
    let (projects, topics) = (count(topology.projects.len(), "project"), count(topology.topics.len(), "topic"));
    let within = if contexts.len() > 1 { format!(" in {} contexts", contexts.len()) } else { String::new() };
    format!(
        "Valid: {projects}{within}, {topics} and {}.",
        count(topology.acls.len() + topology.bindings.len(), "binding")
    )
}
