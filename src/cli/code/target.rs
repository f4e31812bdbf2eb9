//! Where a command works: through a portal, or straight on a cluster.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use crate::cli::julie;
use anyhow::{Context, ensure};
use clap::Args;
use engine::report::{ItemStatus, Report};
use formats::native::{self, Reading, Selection};
use serde::{Deserialize, Serialize};

use super::input::Files;
use super::portal::Portal;
use super::{render, terminal};
use crate::cli::{client, disk};
use crate::direct::{Direct, Plan, Run};

#[derive(Args)]
#[command(next_help_heading = "Where")]
pub struct TargetArgs {
    /// Through the portal: the cluster's name there
    #[arg(long, conflicts_with_all = ["command_config", "bootstrap_server", "environment"])]
    cluster: Option<String>,
    /// Through the portal: its URL; by default TOPICDESK_URL, or the one that you have signed in to
    #[arg(long, conflicts_with_all = ["command_config", "bootstrap_server", "environment"])]
    url: Option<String>,
    /// Direct: a file of Java client properties
    #[arg(long, value_name = "FILE")]
    command_config: Option<PathBuf>,
    /// Direct: the brokers, in place of bootstrap.servers
    #[arg(long, value_name = "HOST:PORT")]
    bootstrap_server: Option<String>,
    /// Direct: only these of the files' environments; by default all
    #[arg(short, long, value_name = "NAME", value_delimiter = ',')]
    environment: Vec<String>,
}

#[derive(Args)]
pub struct Applying {
    /// Don't ask, even on a terminal
    #[arg(short, long)]
    yes: bool,
    /// How long to wait for changes that the portal has yet to finish
    #[arg(long, value_name = "SECONDS", default_value_t = 300)]
    wait: u32,
}

pub enum Target {
    Portal(Portal),
    Direct { direct: Box<Direct>, selection: Selection, properties: Option<PathBuf> },
}

/// Tells one cluster from every other.
#[derive(PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "mode", rename_all = "snake_case")]
pub enum Identity {
    Portal { url: String, cluster: String },
    Direct { cluster_id: String },
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Portal { url, cluster } => write!(f, "the cluster {cluster} at {url}"),
            Self::Direct { cluster_id } => write!(f, "direct mode on the cluster with the id {cluster_id}"),
        }
    }
}

impl TargetArgs {
    /// A saved plan may name the cluster, but never the portal: it would be sent the token.
    pub fn default_to(&mut self, identity: &Identity) {
        if let Identity::Portal { cluster, .. } = identity {
            self.cluster.get_or_insert_with(|| cluster.clone());
        }
    }

    /// The portal's URL as far as it is given, if no cluster is.
    pub fn whole_portal(&self) -> Option<Option<&str>> {
        (self.cluster.is_none()
            && self.command_config.is_none()
            && self.bootstrap_server.is_none()
            && self.environment.is_empty())
        .then_some(self.url.as_deref())
    }

    pub async fn connect(self) -> anyhow::Result<Target> {
        if self.command_config.is_none() && self.bootstrap_server.is_none() {
            let cluster = self.cluster.context("name a portal's cluster with --cluster, or give --command-config")?;
            return Ok(Target::Portal(Portal::connect(self.url.as_deref(), cluster).await?));
        }
        let mut properties = disk::client_properties(self.command_config.as_deref())?;
        properties.0.extend(self.bootstrap_server.map(|brokers| ("bootstrap.servers".into(), brokers)));
        client::add_jvm_options(&mut properties);
        let connect = || match properties.0.keys().any(|key| key.starts_with(julie::SERVERS)) {
            true => julie::servers(&formats::julie::Settings::new(
                disk::julie_properties(self.command_config.as_ref())?,
                None,
            )?),
            false => Ok(BTreeMap::new()),
        };
        let direct = client::kafka(&properties, "they have no bootstrap.servers. Add it, or give --bootstrap-server.")
            .and_then(|kafka| {
                Ok(Direct { kafka, connect: connect()?, registry: clients::java::Settings(&properties).registry()? })
            });
        let direct = direct.context("can't use the client properties")?.into();
        let selection = if self.environment.is_empty() { Selection::All } else { Selection::Named(self.environment) };
        Ok(Target::Direct { direct, selection, properties: self.command_config })
    }
}

impl Applying {
    fn asks(&self) -> bool {
        !self.yes && terminal::is_interactive()
    }

    /// On a terminal, shows a plan and fails unless the person agrees to it.
    pub fn confirm(&self, plan: &Report, question: &str) -> anyhow::Result<()> {
        if self.asks() && plan.items.iter().any(|item| item.status == ItemStatus::Planned) {
            eprint!("{}", render::text(plan, render::Stage::Planned, terminal::takes_colour(&std::io::stderr())));
            ensure!(terminal::agrees(question)?, "nothing was applied");
        }
        Ok(())
    }
}

impl Target {
    pub async fn read(&self, files: &Files) -> anyhow::Result<Reading> {
        match self {
            Self::Portal(portal) => {
                let mut reading = files.read(portal.context().await?, None)?;
                if reading.is_foreign {
                    portal.declare_strangers(&mut reading.declaration).await?;
                }
                Ok(reading)
            }
            Self::Direct { selection, properties, .. } => {
                let (selection, presets) = (selection.clone(), Some(BTreeMap::new()));
                files.read(native::Context { selection, presets, ..Default::default() }, properties.as_ref())
            }
        }
    }

    pub async fn identity(&self) -> anyhow::Result<Identity> {
        Ok(match self {
            Self::Portal(portal) => portal.identity(),
            Self::Direct { direct, .. } => Identity::Direct { cluster_id: direct.kafka.cluster_id().await? },
        })
    }

    pub async fn plan(&self, run: &Run) -> anyhow::Result<Report> {
        match self {
            Self::Portal(portal) => portal.plan(run).await,
            Self::Direct { direct, .. } => Ok(direct.plan(run).await?.report()),
        }
    }

    /// What a person has agreed to is applied as a saved plan is.
    pub async fn confirm_and_apply(&self, run: &Run, how: &Applying) -> anyhow::Result<Report> {
        if !how.asks() {
            return self.apply(run, None, how).await;
        }
        let plan = self.plan(run).await?;
        how.confirm(&plan, "Apply this?")?;
        self.apply(run, Some(&plan.fingerprint), how).await
    }

    pub async fn apply(&self, run: &Run, fingerprint: Option<&str>, how: &Applying) -> anyhow::Result<Report> {
        match self {
            Self::Portal(portal) => portal.apply(run, fingerprint, Duration::from_secs(how.wait.into())).await,
            Self::Direct { direct, .. } => {
                let plan =
                    if fingerprint.is_some() { direct.plan(run).await? } else { direct.plan_unseen(run).await? };
                ensure!(
                    fingerprint.is_none_or(|planned| plan.is(planned)),
                    "What this plan touches has changed since it was made, so nothing was applied. Plan again."
                );
                Ok(execute(direct, plan).await)
            }
        }
    }
}

pub async fn execute(direct: &Direct, plan: Plan) -> Report {
    let bar = terminal::progress(plan.item_count());
    direct.apply(plan, |items| bar.inc(items as u64)).await
}
