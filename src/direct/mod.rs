//! Plans and applies a declaration straight on a cluster, with no portal. It knows no file format.

mod apply;
pub mod caller;
mod draft;
mod export;
mod impact;
mod prune;
mod subjects;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, ensure};
use clients::kafka::error::TOPIC_EXISTS;
use clients::kafka::{Kafka, Topics};
use clients::registry::Registry;
use engine::Step;
use engine::report::{ItemStatus, Report};
use model::acl::Acl;
use model::cluster::ClusterFacts;
use model::declaration::{Declaration, DeclaredGrant, Only};
use model::names::user_name;
use model::quota::Quota;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use self::draft::Task;

pub struct Direct {
    pub kafka: Kafka,
    pub registry: Option<Registry>,
}

/// What is asked for.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Run {
    pub declaration: Declaration,
    /// Deletes what is in the declaration's scope, and not declared.
    pub prune: bool,
    pub only: Option<Only>,
    /// The files' other environments. Those that turn out to share the cluster are never pruned.
    pub others: Vec<Declaration>,
}

pub struct Plan {
    tasks: Vec<Task>,
    warnings: Vec<String>,
}

/// As much of the cluster as one run needs.
#[derive(Default)]
struct Live {
    facts: ClusterFacts,
    /// Of every topic.
    names: BTreeSet<String>,
    /// Those that are declared or in scope.
    topics: Topics,
    acls: BTreeSet<Acl>,
    quotas: BTreeMap<String, Quota>,
    /// `None` where users need no account.
    accounts: Option<BTreeSet<String>>,
    /// What the caller may be known as, in lower case.
    caller: BTreeSet<String>,
}

impl Run {
    fn includes(&self, part: Only) -> bool {
        self.only.is_none_or(|only| only == part)
    }
}

impl Plan {
    pub fn item_count(&self) -> usize {
        self.tasks.len()
    }

    pub fn report(&self) -> Report {
        let items = self.tasks.iter().map(|task| task.item.clone()).collect();
        let mut digest = Sha256::new();
        for Task { item, before, .. } in &self.tasks {
            let before = before.as_ref().map(|topic| (&topic.id, topic.spec()));
            digest.update(serde_json::json!([item.subject, item.lines, item.status, before]).to_string());
        }
        Report { items, warnings: self.warnings.clone(), fingerprint: hex::encode(digest.finalize()) }
    }
}

impl Direct {
    /// What a run would do, with what Kafka would refuse and who would be hurt. It changes nothing.
    pub async fn plan(&self, run: &Run) -> anyhow::Result<Plan> {
        self.plan_rehearsing(run, |_| true).await
    }

    /// A plan that nobody reads before it is applied. A create is refused whole, so it needs no rehearsal.
    pub async fn plan_unseen(&self, run: &Run) -> anyhow::Result<Plan> {
        self.plan_rehearsing(run, |step| !matches!(step, Step::CreateTopic { .. })).await
    }

    async fn plan_rehearsing(&self, run: &Run, rehearsed: fn(&Step) -> bool) -> anyhow::Result<Plan> {
        if run.prune {
            prune::check(run)?;
        }
        let run = &*self.with_known_names(run).await?;
        let live = self.read(run).await?;
        let mut plan = draft::changes(run, &live);
        if run.includes(Only::Topics) {
            self.add_subjects(run, &mut plan).await?;
        }
        self.rehearse(&mut plan, rehearsed).await;
        self.add_impact(&mut plan, &live).await;
        Ok(plan)
    }

    /// A plan that deletes the declared topics themselves.
    pub async fn plan_deletion(&self, declaration: &Declaration) -> anyhow::Result<Plan> {
        ensure!(!declaration.topics.is_empty(), "the files declare no active topic, so there is nothing to delete");
        let run = Run { declaration: declaration.clone(), only: Some(Only::Topics), ..Run::default() };
        let live = self.read(&run).await?;
        let mut plan = draft::deletion(&run, &live);
        self.add_impact(&mut plan, &live).await;
        Ok(plan)
    }

    /// A file may give a vendor's account by its id, and the cluster's ACLs are read by name.
    async fn with_known_names<'a>(&self, run: &'a Run) -> anyhow::Result<Cow<'a, Run>> {
        let declared = &run.declaration;
        let users = declared.grants.iter().map(|grant| &grant.user).chain(declared.users.keys());
        let principals: BTreeSet<_> = users.chain(&declared.scope.principals).map(|u| format!("User:{u}")).collect();
        let aliases = self.kafka.aliases(principals.iter().map(String::as_str).collect()).await?;
        if aliases.is_empty() {
            return Ok(Cow::Borrowed(run));
        }
        let known = |user: &str| aliases.get(&format!("User:{user}")).map_or(user, |p| user_name(p)).to_string();
        let mut run = run.clone();
        for declared in run.others.iter_mut().chain([&mut run.declaration]) {
            declared.users = declared.users.iter().map(|(name, user)| (known(name), user.clone())).collect();
            declared.scope.principals.iter_mut().for_each(|user| *user = known(user));
            for DeclaredGrant { user, grant } in &mut declared.grants {
                (*grant, *user) = (grant.clone().with_default_group(user), known(user));
            }
        }
        Ok(Cow::Owned(run))
    }

    async fn read(&self, run: &Run) -> anyhow::Result<Live> {
        let (kafka, declared) = (&self.kafka, &run.declaration);
        let topics = async {
            let is_read = |name: &&String| run.includes(Only::Topics) && !declared.leaves_alone(name);
            let wanted: Vec<String> = declared.topics.keys().filter(is_read).cloned().collect();
            let (names, mut topics) = tokio::try_join!(kafka.topic_names(), kafka.topics(&wanted))?;
            let is_undeclared = |name: &&String| {
                run.prune
                    && run.includes(Only::Topics)
                    && prune::in_scope(declared, name)
                    && wanted.binary_search(name).is_err()
            };
            let undeclared = kafka.topics(&names.iter().filter(is_undeclared).cloned().collect::<Vec<_>>()).await?;
            topics.live.extend(undeclared.live);
            topics.defaults.extend(undeclared.defaults);
            clients::kafka::Result::Ok((BTreeSet::from_iter(names), topics))
        };
        let (facts, topics) = tokio::join!(kafka.facts(), topics);
        let (mut facts, (names, topics)) = (facts.context("can't connect to the cluster")?, topics?);
        facts.defaults.extend(topics.defaults.clone());
        let mut live = Live { facts, names, topics, ..Live::default() };
        if run.includes(Only::Acls) {
            if !declared.grants.is_empty() || !declared.scope.principals.is_empty() {
                live.acls = kafka.acls(None).await.context("can't read the cluster's ACLs")?;
            }
            if !declared.scope.principals.is_empty() {
                live.caller = caller::names(kafka).await?;
            }
            if !declared.users.is_empty() {
                live.accounts = kafka.accounts().await?;
            }
            if declared.users.values().any(|user| user.quota.is_some()) {
                live.quotas = kafka.quotas().await.context("can't read the cluster's quotas")?;
            }
        }
        Ok(live)
    }

    async fn rehearse(&self, plan: &mut Plan, rehearsed: fn(&Step) -> bool) {
        let (owners, steps) = in_order(&plan.tasks);
        let (owners, steps): (Vec<_>, Vec<_>) =
            owners.into_iter().zip(steps).filter(|(_, step)| rehearsed(step)).unzip();
        for (owner, answer) in owners.into_iter().zip(self.kafka.rehearse(&steps).await) {
            // "Exists" means that the read lagged. The apply then looks at what is there.
            if let Some(refusal) = answer.err().filter(|error| !error.is_transient() && error.code != TOPIC_EXISTS) {
                plan.tasks[owner].fail(format!("Kafka refuses: {refusal}"));
            }
        }
    }
}

/// The steps of the tasks that are still to do, in the executor's order, and the task of each.
fn in_order(tasks: &[Task]) -> (Vec<usize>, Vec<Step>) {
    let planned = tasks.iter().enumerate().filter(|(_, task)| task.item.status == ItemStatus::Planned);
    let mut all: Vec<_> = planned.flat_map(|(n, task)| task.steps.iter().map(move |step| (n, step.clone()))).collect();
    all.sort_by_key(|(_, step)| step.phase());
    all.into_iter().unzip()
}
