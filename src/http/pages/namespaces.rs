//! A cluster's namespaces, shown with its teams' limits and its policy.

use askama::Template;
use axum::extract::Path;
use engine::Intent;
use model::quota::Quota;
use model::units::{rough_size, thousands};
use model::{configs, plugin};
use store::sessions::Tone;

use super::{Form, Page, Posted, Reader, Result, Routes, Visitor, ui};
use crate::portal::namespaces::{Allowance, Namespace};
use crate::portal::{Cluster, Terms, Wish};

pub fn routes() -> Routes {
    Routes::default()
        .get("/namespaces/{cluster}", list)
        .post("/namespaces/{cluster}", create)
        .post("/namespaces/{cluster}/release", release)
}

pub(super) fn path(cluster: &str) -> String {
    format!("/namespaces/{cluster}")
}

#[derive(Template)]
#[template(path = "namespaces/list.html")]
struct List<'a> {
    page: Page,
    cluster: &'a Cluster,
    policy: &'a model::policy::Policy,
    form: &'a Form,
    namespaces: Vec<Namespace>,
    allowances: Vec<Allowance>,
    teams: Vec<String>,
}

impl List<'_> {
    /// The policy in words, rule by rule.
    fn rules(&self) -> Vec<(&str, String)> {
        let policy = self.policy;
        let mut rules =
            Vec::from_iter(policy.name_pattern.iter().map(|pattern| ("Names match", pattern.source.clone())));
        rules.extend(policy.require_namespace.then(|| ("Namespace", "every topic needs one".into())));
        rules.extend(policy.ranges().filter_map(|(key, range)| Some((key, range.describe(key)?))));
        rules.extend(
            policy.spare_replicas.map(|n| ("Replicas", format!("at least {n} more than {}", configs::MIN_ISR))),
        );
        let listed = |keys: &Vec<String>| if keys.is_empty() { "none".into() } else { keys.join(", ") };
        rules.extend(policy.allowed_configs.iter().map(|keys| ("Further configs", listed(keys))));
        rules
    }
}

/// What is used of each limit, with the share that makes if there is a limit.
fn gauges(Allowance { limits, used, .. }: &Allowance) -> [(&'static str, String, Option<f64>); 3] {
    let gauge = |label, used: i64, limit: Option<i64>, show: fn(i64) -> String| match limit {
        Some(limit) => (label, format!("{} of {}", show(used), show(limit)), Some(used as f64 / limit.max(1) as f64)),
        None => (label, show(used), None),
    };
    [
        gauge("Topics", used.topics, limits.topics, thousands),
        gauge("Partitions", used.partitions, limits.partitions, thousands),
        gauge("Storage", used.storage, limits.storage, rough_size),
    ]
}

fn ceiling(quota: &Quota) -> String {
    let named = quota.entries().into_iter().zip(["produce", "fetch", "requests"]);
    let set = named
        .filter(|((_, value), _)| value.is_some())
        .map(|((key, value), name)| format!("{name} {}", Quota::show(key, value)));
    Some(Vec::from_iter(set).join(", ")).filter(|text| !text.is_empty()).unwrap_or_else(|| "none".into())
}

async fn list(Path(cluster): Path<String>, visitor: Reader) -> Result {
    show(&visitor, &cluster, Form::default()).await
}

async fn show(visitor: &Visitor, name: &str, form: Form) -> Result {
    let Visitor { app, actor, .. } = visitor;
    let cluster = app.cluster(name)?;
    let (namespaces, allowances) = (app.namespaces(actor, name).await?, app.allowances(actor, name).await?);
    let page = visitor.page("Namespaces and limits").await?.on(cluster);
    form.render(&List {
        page,
        cluster,
        policy: &cluster.rules().policy,
        form: &form,
        teams: allowances.iter().map(|one| one.team.clone()).collect(),
        namespaces,
        allowances,
    })
}

pub(super) async fn submit(visitor: &Visitor, cluster: &str, intent: Intent) -> crate::portal::Result<()> {
    visitor.app.submit(&visitor.actor, Wish::new(cluster, intent), Terms::default()).await.map(drop)
}

async fn create(Path(cluster): Path<String>, Posted(visitor, form): Posted) -> Result {
    let (prefix, team) = (form.get("prefix"), form.get("team"));
    match submit(&visitor, &cluster, Intent::CreateNamespace { prefix: prefix.into(), team: team.into() }).await {
        Ok(()) => visitor.done(format!("{prefix} is reserved for {team}."), &path(&cluster)).await,
        Err(error) => show(&visitor, &cluster, form.refused(error)?).await,
    }
}

async fn release(Path(cluster): Path<String>, Posted(visitor, form): Posted) -> Result {
    let prefix = form.get("prefix");
    match submit(&visitor, &cluster, Intent::DeleteNamespace { prefix: prefix.into() }).await {
        Ok(()) => visitor.done(format!("{prefix} is released. Its team keeps its topics."), &path(&cluster)).await,
        Err(error) if error.kind == crate::portal::Kind::Conflict => {
            visitor.redirect(Tone::Bad, error.message, &path(&cluster)).await
        }
        Err(error) => Err(error.into()),
    }
}
