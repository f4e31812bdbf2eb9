//! What pages, the API and the CLI call: reads with their permission checks, and the road for changes.

pub mod attention;
mod audit;
pub mod audit_chain;
pub mod catalogue;
pub mod client_setup;
mod clusters;
pub mod connectors;
pub mod dead_letters;
pub mod declare;
mod delivery;
pub mod device_login;
pub mod doctor;
mod drift;
mod duties;
pub mod explain;
pub mod export;
pub mod grants;
pub mod groups;
mod health;
pub mod messages;
pub mod namespaces;
pub mod notifications;
mod offsets;
pub mod onboarding;
pub mod once;
pub mod paging;
mod passwords;
pub mod people;
pub mod pipelines;
pub mod recovery;
mod reload;
pub mod report;
pub mod requests;
pub mod retirement;
pub mod reviews;
mod road;
pub mod schemas;
pub mod search;
mod secrets;
pub mod services;
pub mod setbacks;
pub mod sign_in;
pub mod stages;
pub mod standing;
pub mod statements;
pub mod teams;
mod token_makers;
pub mod tokens;
pub mod topics;
pub mod usage;
pub mod users;

use std::sync::Arc;

use clients::kafka::{Executor, Kafka};
use clients::registry::Registry;
use model::audit::Entry;
use model::typed::ClusterName;
use store;
use store::PgPool;
use store::audit::record_refusal;
use tokio::sync::watch;

use crate::auth::job_token::JobIssuers;
use crate::auth::oidc::Oidc;
use crate::auth::seal::Seal;
use crate::config::{self, ClusterConfig, Config};

pub use model::actor::{Actor, Standing};
pub use model::error::{Error, FieldError, Kind, Problems, Result};
pub use road::{EXPECT, JointOutcome, JointPreview, JointWish, Made, Outcome, Preview, Terms, Wish};

/// A configured cluster with its connection.
#[derive(Clone)]
pub struct Cluster {
    config: Arc<ClusterConfig>,
    terms: watch::Sender<config::Terms>,
    /// This process's writes queue here for the cluster's lock.
    gate: Arc<tokio::sync::Mutex<()>>,
    /// Held by the one large plan that writes ahead of the lock.
    ahead: Arc<tokio::sync::Mutex<()>>,
    pub kafka: Kafka,
    pub registry: Option<Registry>,
    pub workers: Arc<[connectors::Workers]>,
    /// The other clusters with the same registry, where a topic of the same name has the same subjects.
    pub registry_peers: Arc<[ClusterName]>,
}

impl std::ops::Deref for Cluster {
    type Target = ClusterConfig;

    fn deref(&self) -> &ClusterConfig {
        &self.config
    }
}

impl Cluster {
    /// As the config file has them now.
    pub fn rules(&self) -> Arc<engine::Rules> {
        self.terms.borrow().rules.clone()
    }

    pub fn presets(&self) -> Arc<std::collections::BTreeMap<String, model::preset::Preset>> {
        self.terms.borrow().presets.clone()
    }

    pub fn prices(&self) -> Option<config::Prices> {
        self.terms.borrow().prices.clone()
    }

    /// For how long its ACLs may go unread before that is a gap in their history.
    pub fn scan_patience(&self) -> std::time::Duration {
        self.scan_interval * 3 + std::time::Duration::from_secs(60)
    }

    /// `timeout` is the limit for each of its calls.
    pub fn executor(&self, timeout: std::time::Duration) -> Executor {
        Executor::new(self.kafka.within(timeout), self.registry.clone())
    }

    fn new(config: &ClusterConfig, all: &[ClusterConfig]) -> anyhow::Result<Self> {
        let shares = |other: &ClusterConfig| {
            config
                .schema_registry
                .as_ref()
                .zip(other.schema_registry.as_ref())
                .is_some_and(|(a, b)| a.is_shared_with(b))
        };
        let peers = all.iter().filter(|other| other.name != config.name && shares(other));
        Ok(Self {
            terms: watch::Sender::new(config.terms(config)),
            gate: Arc::default(),
            ahead: Arc::default(),
            kafka: config.kafka()?,
            registry: config.open_registry()?,
            workers: config.connect.iter().map(connectors::Workers::new).collect::<anyhow::Result<_>>()?,
            registry_peers: peers.map(|other| other.name.clone()).collect(),
            config: Arc::new(config.clone()),
        })
    }
}

/// Everything that a request or a worker needs. Cloning it is cheap.
#[derive(Clone)]
pub struct App {
    pub config: Arc<Config>,
    pub clusters: Arc<[Cluster]>,
    pub pool: PgPool,
    pub oidc: Oidc,
    job_issuers: JobIssuers,
    seal: Seal,
    /// Ticks when any replica settles a change. It is a hint, so waiters also poll.
    pub settled: watch::Sender<()>,
}

impl App {
    /// Connects to Postgres and migrates it. Kafka and the identity provider may be down.
    pub async fn open(config: Config) -> anyhow::Result<Self> {
        let pool = config.database.connect().await?;
        store::migrate(&pool).await?;
        let clusters = config
            .clusters
            .iter()
            .map(|cluster| Cluster::new(cluster, &config.clusters))
            .collect::<anyhow::Result<_>>()?;
        let teams: Vec<&str> = config.teams.iter().map(|team| team.name.as_str()).collect();
        store::teams::sync_config(&mut *pool.acquire().await?, &teams).await?;
        let names: Vec<&str> = config.clusters.iter().map(|cluster| cluster.name.as_str()).collect();
        store::clusters::ensure(&mut *pool.acquire().await?, &names).await?;
        let config = Arc::new(config);
        Ok(Self {
            oidc: Oidc::new(config.clone())?,
            job_issuers: JobIssuers::default(),
            seal: Seal::new(config.server.secret_key.as_ref(), &config.server.old_secret_keys),
            config,
            clusters,
            pool,
            settled: watch::Sender::new(()),
        })
    }

    /// Never hold this while asking for another, or while waiting on Kafka.
    pub async fn db(&self) -> Result<Box<store::Db>> {
        Ok(self.pool.acquire().await?)
    }

    pub fn cluster(&self, name: &str) -> Result<&Cluster> {
        self.clusters
            .iter()
            .find(|cluster| cluster.name == name)
            .ok_or_else(|| Error::not_found(format!("There is no cluster named {name}.")))
    }

    pub fn cluster_names(&self) -> Vec<ClusterName> {
        self.clusters.iter().map(|cluster| cluster.name.clone()).collect()
    }

    /// A topic's page, for lists that span clusters.
    pub fn topic_path(&self, cluster: &str, topic: &str) -> String {
        self.cluster(cluster).map(|cluster| cluster.topic_path(topic)).unwrap_or_default()
    }

    /// Runs a use case that changes something, and audits it if it is refused.
    pub async fn attempt<T>(&self, actor: &Actor, entry: Entry, change: impl Future<Output = Result<T>>) -> Result<T> {
        let result = match actor.require_writer() {
            Ok(()) => Box::pin(change).await,
            Err(error) => Err(error),
        };
        if let Err(error) = &result
            && matches!(error.kind, Kind::Forbidden | Kind::Conflict | Kind::Invalid)
        {
            record_refusal(&mut *self.db().await?, &actor.author, &entry.detail(error.to_string())).await?;
        }
        result
    }
}
