//! The list of services, and a service's page, which compares its environments.

mod connect;
mod form;
mod review;
mod tools;

use std::collections::{BTreeMap, BTreeSet};

use askama::Template;
use axum::extract::Path;
use model::grant::Role;
use model::record::{Grant, GrantStatus};
use store::services::Summary;

use super::catalog::listing;
use super::ui::flow_map::{FlowMap, shorten};
use super::{Form, Page, Reader, Result, Routes, Visitor, render, ui};
use crate::portal::groups::group_path;
use crate::portal::services::{Instance, Service, service_path};
use crate::portal::stages::Stage;
use crate::portal::{App, Cluster, Standing};
use model::names::user_path;

/// More make a map that nobody can read.
const MAPPED: usize = 20;

pub fn routes() -> Routes {
    Routes::default()
        .get("/services", list)
        .get("/services/new", form::blank)
        .post("/services/new", form::launch)
        .get("/services/gather", tools::choose_users)
        .post("/services/gather", tools::gather)
        .get("/services/{service}", open)
        .get("/services/{service}/edit", form::open)
        .post("/services/{service}/edit", form::change)
        .get("/services/{service}/connect", connect::open)
        .post("/services/{service}/connect", connect::make_passwords)
        .post("/services/{service}/promote", tools::promote)
        .post("/services/{service}/disband", tools::disband)
}

impl Visitor {
    /// The frame of a page that belongs to one service.
    async fn service_page(&self, title: &str, name: &str) -> Result<Page> {
        Ok(self.page(title).await?.crumb("Services", "/services").crumb(name, service_path(name)))
    }
}

#[derive(Template)]
#[template(path = "services/list.html")]
struct List<'a> {
    page: Page,
    app: &'a App,
    form: Form,
    teams: Vec<String>,
    services: Vec<Summary>,
    next: Option<String>,
}

impl List<'_> {
    fn stages(&self, service: &Summary) -> Vec<(&Cluster, Stage)> {
        let has = |stage: &Stage| {
            service.clusters.iter().zip(&service.environments).any(|own| own == (&stage.cluster, &stage.environment))
        };
        self.app.stages().into_iter().filter(|(_, stage)| has(stage)).collect()
    }
}

async fn list(visitor: Reader) -> Result {
    let (app, actor, form) = (&visitor.app, &visitor.actor, visitor.query());
    let (found, teams) = (app.services(actor, &listing(&form)).await?, app.team_names(actor).await?);
    render(&List {
        page: visitor.page("Services").await?,
        app,
        form,
        teams,
        services: found.items,
        next: found.next_cursor,
    })
}

#[derive(Template)]
#[template(path = "services/show.html")]
struct Show<'a> {
    page: Page,
    app: &'a App,
    service: &'a Service,
    base: String,
    /// The environment that the map is of.
    mapped: &'a Stage,
    map: FlowMap,
    /// By cluster and topic, the latest version of its value's schema.
    versions: BTreeMap<(String, String), i64>,
    /// By cluster, the topics that are.
    deprecated: BTreeMap<&'a str, Vec<String>>,
}

impl Show<'_> {
    fn is_owner(&self) -> bool {
        self.page.actor.may(Standing::Owner, self.service.team.as_str())
    }

    /// Each topic that any environment produces or consumes, without its suffix.
    fn wired(&self) -> BTreeSet<(Role, String)> {
        let of = |one: &Instance| {
            Vec::from_iter([Role::Producer, Role::Consumer].into_iter().flat_map(|role| {
                let used = one
                    .topics()
                    .into_iter()
                    .filter(move |topic| one.grants.iter().any(|grant| grant.makes(role, topic)));
                used.filter_map(move |topic| Some((role, topic.strip_suffix(&one.suffix)?.to_string())))
            }))
        };
        self.service.instances.iter().flat_map(of).collect()
    }

    /// A topic's final name in an environment, with the grant that gives the role on it.
    fn link<'a>(&self, one: &'a Instance, role: &Role, base: &str) -> Option<(String, &'a Grant)> {
        let topic = format!("{base}{}", one.suffix);
        one.grants.iter().find(|grant| grant.makes(*role, &topic)).map(|grant| (topic, grant))
    }

    fn version(&self, one: &Instance, topic: &str) -> Option<i64> {
        self.versions.get(&(one.stage.cluster.clone(), topic.into())).copied()
    }

    fn is_deprecated(&self, one: &Instance, topic: &str) -> bool {
        self.deprecated.get(one.stage.cluster.as_str()).is_some_and(|all| all.iter().any(|name| name == topic))
    }

    fn next(&self, one: &Instance) -> Option<Stage> {
        let exposure = |stage: &Stage| self.app.cluster(&stage.cluster).ok().map(|cluster| cluster.exposure);
        self.app.stages_beyond(self.service, one).into_iter().find(|next| exposure(next) == exposure(&one.stage))
    }
}

async fn open(visitor: Reader, Path(name): Path<String>) -> Result {
    let (app, actor, query) = (&visitor.app, &visitor.actor, visitor.query());
    let service = app.service(actor, &name).await?;
    let shown = service.instances.iter().find(|one| one.stage.key() == query.get("flow"));
    let shown = shown.unwrap_or(&service.instances[service.instances.len() - 1]);
    let (cluster, mut topics) = (&shown.stage.cluster, Vec::new());
    for topic in shown.topics().into_iter().take(MAPPED) {
        topics.extend(
            app.topic_flow(actor, cluster, topic, Default::default()).await.into_iter().flat_map(|flow| flow.topics),
        );
    }
    let mut deprecated = BTreeMap::new();
    for Stage { cluster, .. } in service.instances.iter().map(|one| &one.stage) {
        deprecated.insert(cluster.as_str(), app.deprecated_topics(cluster).await?);
    }
    render(&Show {
        deprecated,
        page: visitor.page(&service.name).await?.crumb("Services", "/services"),
        map: FlowMap::new(
            &topics,
            Some(&service.team),
            |topic| app.topic_path(cluster, topic),
            |user| user_path(cluster, user),
        ),
        versions: app.schema_versions(&service).await,
        base: service_path(&service.name),
        mapped: &shown.stage,
        service: &service,
        app,
    })
}
