//! The form that adds a topic.

use super::about;
use askama::Template;
use askama::filters::HtmlSafe;
use axum::extract::Path;
use model::cluster::ClusterFacts;

use super::settings::{self, Fields};
use crate::http::pages::{Form, Page, Posted, Reader, Result, Routes, Visitor, render, ui};
use crate::portal::topics::{NewTopic, TopicView};
use crate::portal::{App, Cluster, Problems, Standing};

pub fn routes() -> Routes {
    Routes::default()
        .get("/topics/{cluster}/new", blank)
        .post("/topics/{cluster}/new", create)
        .get("/topics/{cluster}/names", preview_names)
}

#[derive(Template)]
#[template(path = "topics/names.html")]
struct Names {
    names: Vec<String>,
    problem: Option<String>,
}
impl HtmlSafe for Names {}

impl Names {
    fn of(app: &App, cluster: &Cluster, form: &Form) -> Self {
        match form.optional("name").map(|name| app.final_names(cluster, &name, &form.all("environments"))) {
            Some(Err(problem)) => Self { names: Vec::new(), problem: Some(problem) },
            names => Self { names: names.and_then(|names| names.ok()).unwrap_or_default(), problem: None },
        }
    }
}

async fn preview_names(visitor: Reader, Path(cluster): Path<String>) -> Result {
    render(&Names::of(&visitor.app, visitor.app.cluster(&cluster)?, &visitor.query()))
}

/// What bounds one of the visitor's teams on this cluster.
struct Room {
    team: String,
    left: Vec<String>,
    prefixes: Vec<String>,
}

#[derive(Template)]
#[template(path = "topics/new.html")]
struct New<'a> {
    page: Page,
    cluster: &'a Cluster,
    form: &'a Form,
    teams: Vec<String>,
    rooms: Vec<Room>,
    names: Names,
    fields: Fields<'a>,
}

impl New<'_> {
    fn name_rule(&self) -> String {
        let policy = &self.cluster.rules().policy;
        let pattern =
            policy.name_pattern.as_ref().map(|pattern| format!("Policy here: it matches {}.", pattern.source));
        let namespace = policy.require_namespace.then(|| "It starts with one of your team's namespaces.".to_string());
        Vec::from_iter(pattern.into_iter().chain(namespace)).join(" ")
    }
}

fn with_default_counts(form: Form, cluster: &Cluster, facts: &ClusterFacts) -> Form {
    // With no scan yet, an empty field lets the worker fit the factor to the brokers.
    let replication = Some(facts.default_replication().to_string()).filter(|_| facts.broker_count > 0);
    form.set("partitions", cluster.rules().default_partitions())
        .set("replication_factor", replication.unwrap_or_default())
}

async fn blank(visitor: Reader, Path(name): Path<String>) -> Result {
    let (cluster, state) = (visitor.app.cluster(&name)?, visitor.app.cluster_state(&visitor.actor, &name).await?);
    let form = cluster.environments.iter().fold(Form::default(), |form, env| form.with("environments", env));
    show(&visitor, cluster, with_default_counts(form, cluster, &state.facts)).await
}

async fn show(visitor: &Visitor, cluster: &Cluster, form: Form) -> Result {
    let Visitor { app, actor, .. } = visitor;
    actor.require_writer()?;
    let facts = app.cluster_state(actor, &cluster.name).await?.facts;
    let namespaces = app.namespaces(actor, &cluster.name).await?;
    let rooms = app.allowances(actor, &cluster.name).await?.into_iter().map(|allowance| Room {
        left: allowance.limits.left(allowance.used),
        prefixes: namespaces.iter().filter(|n| n.team == allowance.team).map(|n| n.prefix.clone()).collect(),
        team: allowance.team,
    });
    let relevant =
        |room: &Room| actor.teams.contains_key(room.team.as_str()) && room.left.len() + room.prefixes.len() > 0;
    let rooms = rooms.filter(relevant).collect();
    form.render_step(&New {
        teams: app.teams_to_act_for(actor, Standing::Member).await?,
        page: visitor.page("Add a new topic").await?.on(cluster),
        names: Names::of(app, cluster, &form),
        fields: Fields { form: &form, rules: cluster.rules(), facts: &facts, editing: false },
        form: &form,
        cluster,
        rooms,
    })
}

fn read(form: &Form) -> crate::portal::Result<NewTopic> {
    let mut problems = Problems::default();
    let settings = settings::read(form, |_| true, &mut problems);
    let labels = about::labels(form, "labels", &mut problems);
    problems.finish()?;
    Ok(NewTopic {
        name: form.get("name").into(),
        team: form.optional("team"),
        environments: Some(form.all("environments")),
        preset: None,
        labels,
        links: about::links(form, "links"),
        classification: form.optional("classification"),
        partitions: settings.partitions.map(i64::from),
        replication_factor: settings.replication_factor.map(i64::from),
        configs: settings.configs.into_iter().filter_map(|(key, value)| Some((key, value?))).collect(),
        description: form.get("description").into(),
        organisation: form.optional("organisation"),
        reason: form.get("reason").into(),
    })
}

async fn create(Path(name): Path<String>, Posted(visitor, form): Posted) -> Result {
    let (app, actor) = (&visitor.app, &visitor.actor);
    let cluster = app.cluster(&name)?;
    let presets = cluster.presets();
    if let Some(preset) = presets.get(form.get("preset")) {
        // What another preset filled in must not stay behind.
        let keys = presets.values().flat_map(|other| other.configs.keys());
        let form = keys.fold(form, |form, key| form.set(&format!("configs.{key}"), ""));
        let form = with_default_counts(form, cluster, &app.cluster_state(actor, &name).await?.facts);
        let counts = [("partitions", preset.partitions), ("replication_factor", preset.replication_factor)];
        let form =
            counts.into_iter().filter_map(|(name, n)| Some((name, n?))).fold(form, |f, (name, n)| f.set(name, n));
        return show(&visitor, cluster, settings::fill_configs(form, &preset.configs)).await;
    }
    let landing = |made: Vec<TopicView>| {
        let names: Vec<&str> = made.iter().map(|view| view.topic.name.as_str()).collect();
        let text = format!("{} {} created.", names.join(" and "), if names.len() == 1 { "is" } else { "are" });
        (text, names.first().map_or_else(|| cluster.path(), |first| cluster.topic_path(first)))
    };
    let created = async {
        let outcome = app.submit(actor, app.wish_topics(actor, &name, &read(&form)?), form.terms()).await?;
        outcome.load(|made| app.made_topics(made)).await
    };
    match created.await {
        Ok(outcome) => visitor.conclude(outcome, landing).await,
        Err(error) => show(&visitor, cluster, form.refused(error)?).await,
    }
}
