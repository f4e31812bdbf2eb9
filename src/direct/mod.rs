//! Plans and applies a declaration straight on a cluster, with no portal. It knows no file format.

pub mod caller;
mod changes;
pub mod connectors;
mod export;
mod impact;
mod prune;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::portal::schemas::check_imports;
use anyhow::{Context, ensure};
use clients::kafka::error::TOPIC_EXISTS;
use clients::kafka::{Executor, Kafka};
use clients::registry::Registry;
use engine::report::{ItemStatus, Report};
use engine::{Asker, Bare, Broker, Intent, Seen, Snapshot, Stance, Step};
use model::actor::Actor;
use model::cluster::ClusterFacts;
use model::declaration::{Declaration, DeclaredGrant, Only};
use model::names::user_name;
use model::replicas::Move;
use serde::{Deserialize, Serialize};

pub struct Direct {
    pub kafka: Kafka,
    pub registry: Option<Registry>,
    /// By label.
    pub connect: BTreeMap<String, clients::connect::Connect>,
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
    plan: engine::Plan,
    /// For each item, who uses what it can hurt.
    impacts: Vec<Vec<String>>,
}

/// As much of the cluster as one run needs.
#[derive(Default)]
struct Live {
    facts: ClusterFacts,
    /// It has the settings of the topics that are declared or in scope.
    broker: Arc<Broker>,
    /// What an interrupted change of replication has left.
    throttles: Vec<Move>,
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

impl Live {
    /// The broker decides what the caller may do, so here no rule stands in the way.
    fn decide(&self, changes: &[Intent], refusals: BTreeMap<String, String>) -> engine::Plan {
        let mut snapshot = Snapshot::bare(self.facts.clone(), self.broker.clone());
        snapshot.refusals = refusals;
        engine::decide(
            &mut snapshot,
            changes,
            Asker { actor: &Actor { admin: true, ..Actor::default() }, stance: Stance::Doing },
        )
    }
}

impl Plan {
    pub fn item_count(&self) -> usize {
        self.plan.items.len()
    }

    /// Whether this is the plan that had this digest, or in a saved plan of format 1, this fingerprint.
    pub fn is(&self, digest: &str) -> bool {
        digest == self.plan.digest() || digest == engine::legacy::direct_fingerprint(&self.plan)
    }

    pub fn report(&self) -> Report {
        let mut report = self.plan.report();
        report.items.iter_mut().zip(&self.impacts).for_each(|(item, impact)| item.impact.clone_from(impact));
        report
    }
}

impl Direct {
    fn executor(&self) -> Executor {
        Executor { connect: self.connect.clone(), ..Executor::new(self.kafka.clone(), self.registry.clone()) }
    }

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
        let (run, mut warnings) = (&*self.with_known_names(run).await?, Vec::new());
        let live = self.read(run).await?;
        let mut changes = changes::of_run(run, &live, &mut warnings);
        // Before the removals, which wait for them.
        let first_removal = changes
            .iter()
            .position(|change| matches!(change, Bare::Revoke { .. } | Bare::DeleteTopic { .. }))
            .unwrap_or(changes.len());
        changes.splice(first_removal..first_removal, self.connectors(run).await?);
        Ok(self.decide(&live, changes, warnings, rehearsed).await)
    }

    /// A plan that deletes the declared topics themselves.
    pub async fn plan_deletion(&self, declaration: &Declaration) -> anyhow::Result<Plan> {
        ensure!(!declaration.topics.is_empty(), "the files declare no active topic, so there is nothing to delete");
        let run = Run { declaration: declaration.clone(), only: Some(Only::Topics), ..Run::default() };
        let (live, mut warnings) = (self.read(&run).await?, Vec::new());
        let changes = changes::of_deletion(&run, &live, &mut warnings);
        Ok(self.decide(&live, changes, warnings, |_| false).await)
    }

    async fn decide(
        &self,
        live: &Live,
        changes: Vec<Bare>,
        warnings: Vec<String>,
        rehearsed: fn(&Step) -> bool,
    ) -> Plan {
        let intents: Vec<Intent> = changes.into_iter().map(Intent::Bare).collect();
        let mut plan = live.decide(&intents, BTreeMap::new());
        let steps: Vec<Step> = plan.rehearsal().into_iter().filter(rehearsed).collect();
        let mut refusals = BTreeMap::new();
        for (step, answer) in steps.iter().zip(self.executor().rehearse(&steps).await) {
            // "Exists" means that the read lagged. The apply then looks at what is there.
            if let Some(why) = answer.err().filter(|error| !error.is_transient() && error.code != TOPIC_EXISTS) {
                refusals.entry(step.topic().unwrap_or_default().into()).or_insert(format!("Kafka refuses: {why}"));
            }
        }
        if !refusals.is_empty() {
            plan = live.decide(&intents, refusals);
        }
        plan.warnings.splice(0..0, warnings);
        Plan { impacts: self.impacts(&plan, live).await, plan }
    }

    /// `progress` hears how many items have been dealt with.
    pub async fn apply(&self, plan: Plan, progress: impl Fn(usize)) -> Report {
        let (mut report, (failures, is_visible)) =
            (plan.report(), self.executor().carry_out(&plan.plan, progress).await);
        for (item, failure) in report.items.iter_mut().zip(failures) {
            (item.status, item.note) = (if failure.is_some() { ItemStatus::Failed } else { ItemStatus::Done }, failure);
        }
        if !is_visible {
            report.warnings.push("Kafka has accepted the changes, but its brokers don't show them all yet.".into());
        }
        report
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
        let is_read = |name: &&String| run.includes(Only::Topics) && !declared.leaves_alone(name);
        let wanted: Vec<String> = declared.topics.keys().filter(is_read).cloned().collect();
        let (facts, found) = tokio::join!(kafka.facts(), kafka.names_and_topics(&wanted));
        let (mut facts, (topic_names, mut topics)) = (facts.context("can't connect to the cluster")?, found?);
        let throttles = kafka.leftover_throttles(&topics.live).await.unwrap_or_default();

        let in_scope = |name: &&String| run.prune && run.includes(Only::Topics) && prune::in_scope(declared, name);
        let undeclared = topic_names.iter().filter(in_scope).filter(|name| wanted.binary_search(name).is_err());
        let undeclared = kafka.topics(&undeclared.cloned().collect::<Vec<_>>()).await?;
        let lists_subjects = self.registry.as_ref().filter(|_| !undeclared.live.is_empty());
        let doomed = BTreeSet::from_iter(undeclared.live.keys().cloned());
        topics.live.extend(undeclared.live);
        facts.defaults.extend(topics.defaults.into_iter().chain(undeclared.defaults));
        let mut broker = Broker { fresh: true, topic_names, topics: Seen::all(topics.live), ..Broker::default() };
        let mut live = Live { facts, throttles, ..Live::default() };

        if let Some(registry) = lists_subjects {
            let subjects = registry.subjects_of_all(&doomed).await?;
            broker.referrers = registry.referrers_of(&subjects, &doomed).await?;
            broker.subjects = Some(subjects);
        }
        let (subjects, mut parser) = (declared.subjects(), Default::default());
        let sibling = |name: &str| subjects.iter().find(|(_, subject, _)| *subject == name)?.2.version.as_ref();
        for (_, subject, wanted) in subjects.iter().copied().filter(|_| run.includes(Only::Topics)) {
            let registry = self
                .registry
                .as_ref()
                .context("the files declare schemas, so the properties need schema.registry.url")?;
            let facts = (wanted, registry.facts(subject, wanted).await?);
            broker.schemas.insert(subject.into(), check_imports(&mut parser, registry, facts, sibling).await);
        }
        if run.includes(Only::Acls) {
            if !declared.grants.is_empty() || !declared.scope.principals.is_empty() {
                broker.acls = kafka.acls(None).await.context("can't read the cluster's ACLs")?;
            }
            if !declared.scope.principals.is_empty() {
                live.caller = caller::names(kafka).await?;
            }
            if !declared.users.is_empty() {
                live.accounts = kafka.accounts().await?;
            }
            if declared.users.values().any(|user| user.quota.is_some()) {
                broker.quotas = Some(kafka.quotas().await.context("can't read the cluster's quotas")?);
            }
        }
        Ok(Live { broker: Arc::new(broker), ..live })
    }
}
