//! A cluster's namespaces, team limits and policy.

use askama::Template;
use axum::extract::Path;
use engine::Intent;
use model::quota::{Limits, Quota};
use model::units::{Quantity, rough_size, thousands};
use model::{configs, plugin};
use store::sessions::Tone;

use super::{Form, Page, Posted, Reader, Result, Routes, Visitor, ui};
use crate::portal::namespaces::{Allowance, Namespace};
use crate::portal::{self, Cluster, Error, Problems, Terms, Wish};

pub fn routes() -> Routes {
    Routes::default()
        .get("/namespaces/{cluster}", list)
        .post("/namespaces/{cluster}", create)
        .post("/namespaces/{cluster}/release", release)
        .get("/namespaces/{cluster}/limits/{team}", edit_limits)
        .post("/namespaces/{cluster}/limits/{team}", save_limits)
}

fn path(cluster: &str) -> String {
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

async fn submit(visitor: &Visitor, cluster: &str, intent: Intent) -> crate::portal::Result<()> {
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

#[derive(Template)]
#[template(path = "namespaces/limits.html")]
struct EditLimits<'a> {
    page: Page,
    form: &'a Form,
}

async fn edit_limits(Path((cluster, team)): Path<(String, String)>, visitor: Reader) -> Result {
    visitor.actor.require_admin()?;
    let found = visitor.app.allowances(&visitor.actor, &cluster).await?.into_iter().find(|one| one.team == team);
    let Limits { topics, partitions, connectors, storage, quota } =
        found.ok_or_else(|| Error::not_found("There is no admitted team of that name."))?.limits;
    let fields = [("topics", topics), ("partitions", partitions), ("connectors", connectors), ("storage", storage)]
        .into_iter()
        .chain(quota.entries());
    let form = fields.fold(Form::default(), |form, (name, value)| match value {
        Some(bytes) if is_size(name) => form.with(name, Quantity::Size.show(bytes)),
        Some(n) => form.with(name, n),
        None => form,
    });
    show_limits(&visitor, &cluster, &team, form).await
}

async fn show_limits(visitor: &Visitor, cluster: &str, team: &str, form: Form) -> Result {
    let page = visitor.page(format!("Limits of {team}")).await?.on(visitor.app.cluster(cluster)?);
    form.render(&EditLimits { page: page.crumb("Namespaces and limits", path(cluster)), form: &form })
}

fn is_size(field: &str) -> bool {
    field == "storage" || field.ends_with("byte_rate")
}

fn read_limits(form: &Form) -> portal::Result<Limits> {
    let mut problems = Problems::default();
    let [topics, partitions, connectors] = ["topics", "partitions", "connectors"]
        .map(|name| form.parse(name, "Enter a whole number, or leave it empty.", &mut problems));
    let storage = form.optional("storage").and_then(|text| problems.check("storage", Limits::read_storage(&text))?);
    let quota = form.quota(&mut problems);
    problems.finish().map(|()| Limits { topics, partitions, connectors, storage, quota })
}

async fn save_limits(Path((cluster, team)): Path<(String, String)>, Posted(visitor, form): Posted) -> Result {
    visitor.actor.require_admin()?;
    let save = async {
        let limits = if form.has("default") { None } else { Some(read_limits(&form)?) };
        submit(&visitor, &cluster, Intent::SetLimits { team: team.as_str().into(), limits }).await
    };
    match save.await {
        Ok(()) => visitor.done(format!("The limits of {team} are saved."), &path(&cluster)).await,
        Err(error) => show_limits(&visitor, &cluster, &team, form.refused(error)?).await,
    }
}
