//! The list of connectors, and a connector's page with its buttons.

mod form;
mod typed;

use askama::Template;
use axum::extract::Path;
use engine::{Intent, Restart};
use model::connector::needs::Places;
use model::connector::{Direction, RunState, path};
use serde_json::Value;
use store::connect::ConnectState;
use store::groups::GroupRow;
use store::sessions::Tone;
use time::OffsetDateTime;

use super::confirm::{Confirmed, Question};
use super::error::{Result, render};
use super::form::Form;
use super::page::Page;
use super::routes::Routes;
use super::ui;
use super::visitor::{Posted, Reader, Visitor};
use crate::portal::connectors::{Connector, Workers};
use crate::portal::groups::group_path;
use crate::portal::stages::Stage;
use crate::portal::{App, Error, Kind, Standing, Wish};
use model::names::user_path;

type Named = Path<(String, String)>;

const SHOWN_OFFSETS: usize = 50;

pub fn routes() -> Routes {
    Routes::default()
        .get("/connectors", list)
        .get("/connectors/new", form::blank)
        .post("/connectors/new", form::create)
        .get("/connectors/{cluster}/{connector}", open)
        .get("/connectors/{cluster}/{connector}/edit", form::open)
        .post("/connectors/{cluster}/{connector}/edit", form::edit)
        .get("/connectors/{cluster}/{connector}/promote", form::promote)
        .post("/connectors/{cluster}/{connector}/state", set_state)
        .post("/connectors/{cluster}/{connector}/restart", restart)
        .post("/connectors/{cluster}/{connector}/adopt", adopt)
        .post("/connectors/{cluster}/{connector}/delete", delete)
}

fn short(class: &str) -> &str {
    class.rsplit('.').next().unwrap_or(class)
}

/// Each Connect cluster, with the cluster that it serves.
async fn servers(visitor: &Visitor) -> Result<Vec<(&str, &Workers, ConnectState)>> {
    let mut all = Vec::new();
    for cluster in visitor.app.clusters.iter().filter(|cluster| !cluster.workers.is_empty()) {
        let own = visitor.app.connect_states(&visitor.actor, &cluster.name).await?;
        all.extend(own.into_iter().map(|(workers, state)| (cluster.name.as_str(), workers, state)));
    }
    Ok(all)
}

#[derive(Template)]
#[template(path = "connectors/list.html")]
struct List<'a> {
    page: Page,
    app: &'a App,
    form: Form,
    teams: Vec<String>,
    servers: Vec<(&'a str, &'a Workers, ConnectState)>,
    connectors: Vec<Connector>,
}

async fn list(visitor: Reader) -> Result {
    let (app, actor, form) = (&visitor.app, &visitor.actor, visitor.query());
    let (mut connectors, teams) = (app.connectors(actor, form.get("cluster")).await?, app.team_names(actor).await?);
    connectors
        .retain(|one| !form.has("team") || one.team().is_some_and(|team| team.eq_ignore_ascii_case(form.get("team"))));
    render(&List {
        page: visitor.page("Connectors").await?,
        app,
        form,
        teams,
        servers: servers(&visitor).await?,
        connectors,
    })
}

#[derive(Template)]
#[template(path = "connectors/show.html")]
struct Show<'a> {
    page: Page,
    app: &'a App,
    one: Connector,
    base: String,
    form: Form,
    /// Those that the visitor may claim it for.
    teams: Vec<String>,
    group: Option<GroupRow>,
    /// `None` for someone who may not see them.
    offsets: Option<crate::portal::Result<Vec<Value>>>,
    /// Those of its topics that exist.
    topics: Vec<String>,
    next: Option<Stage>,
    lacks: Vec<String>,
}

impl Show<'_> {
    fn may(&self, standing: Standing) -> bool {
        self.one
            .record
            .as_ref()
            .is_some_and(|record| !record.deleting && self.page.actor.may(standing, record.team.as_str()))
    }

    fn may_edit(&self) -> bool {
        self.may(Standing::Owner) && self.one.record.as_ref().is_some_and(|record| record.source.is_none())
    }

    /// The other states, each with its button.
    fn moves(&self) -> Vec<(RunState, &'static str)> {
        let now = self.one.record.as_ref().map(|record| record.state);
        let all = [(RunState::Running, "Resume"), (RunState::Paused, "Pause"), (RunState::Stopped, "Stop")].into_iter();
        all.filter(|(state, _)| now != Some(*state) && !(now == Some(RunState::Stopped) && *state == RunState::Paused))
            .collect()
    }

    fn tasks(&self) -> &[model::connector::Task] {
        self.one.found.as_ref().map_or(&[], |found| &found.status.tasks)
    }

    fn user(&self) -> Option<&str> {
        self.one.record.as_ref().filter(|record| record.settings.is_confined())?.user_name.as_deref()
    }

    fn is_stopped(&self) -> bool {
        self.one.record.as_ref().is_some_and(|record| record.state == RunState::Stopped)
    }

    fn next_restart(&self) -> Option<OffsetDateTime> {
        let trouble = self
            .one
            .found
            .as_ref()?
            .trouble
            .filter(|_| self.one.record.as_ref().is_some_and(|record| record.state == RunState::Running))?;
        OffsetDateTime::from_unix_timestamp(trouble.due)
            .ok()
            .filter(|at| *at > OffsetDateTime::now_utc() + time::Duration::seconds(10))
    }

    /// Each as its verb, its name, and its page if it has one.
    fn places(&self) -> Vec<(&'static str, String, Option<String>)> {
        let needs = self.one.needs();
        let of = |(verb, all): (&'static str, Places)| {
            all.into_keys().map(move |name| {
                let listed = name
                    .is_prefix()
                    .then(|| format!("/topics?cluster={}&q={}", self.one.cluster, ui::encode(&name.name)));
                (
                    verb,
                    name.starred(),
                    listed.or(self
                        .topics
                        .contains(&name.name)
                        .then(|| self.app.topic_path(&self.one.cluster, &name.name))),
                )
            })
        };
        [("Reads", needs.reads), ("Writes", needs.writes)].into_iter().flat_map(of).collect()
    }
}

/// An offset or its partition, whose fields are the plugin's own.
fn fields(value: Option<&Value>) -> String {
    let all = value.and_then(Value::as_object).into_iter().flatten();
    let field = |(key, value): (&String, &Value)| {
        format!("{} {}", key.trim_start_matches("kafka_"), value.as_str().map_or(value.to_string(), String::from))
    };
    Vec::from_iter(all.map(field)).join(", ")
}

async fn open(visitor: Reader, Path((cluster, name)): Named) -> Result {
    let Visitor { app, actor, .. } = &*visitor;
    let one = app.connector(actor, &cluster, &name).await?;
    let (needs, offsets) = (one.needs(), app.connector_offsets(actor, &one).await);
    let named = Vec::from_iter(needs.reads.into_keys().chain(needs.writes.into_keys()).map(|name| name.name));
    render(&Show {
        page: visitor.page(&name).await?.on(app.cluster(&cluster)?).crumb("Connectors", "/connectors"),
        base: one.path(),
        form: Form::default(),
        teams: if one.record.is_none() { app.teams_to_act_for(actor, Standing::Owner).await? } else { Vec::new() },
        group: app.connector_group(&one).await?,
        lacks: app.connector_lacks(&one).await?,
        offsets: Some(offsets).filter(|all| !all.as_ref().is_err_and(|error| error.kind == Kind::Forbidden)),
        topics: app.existing_topics(&cluster, &named).await?,
        next: app.connector_stages(&cluster, &name).into_iter().next().map(|(stage, _)| stage),
        app,
        one,
    })
}

/// For a button on a connector's page.
async fn act(visitor: &Visitor, form: &Form, cluster: &str, intent: Intent, [title, done]: [&str; 2]) -> Result {
    let name = intent.connector().unwrap_or_default();
    let (back, deletes) = (path(cluster, name), matches!(intent, Intent::DeleteConnector { .. }));
    match visitor
        .confirmed(form, Question { cluster, title, back: (name, &back) }, || Wish::new(cluster, intent.clone()))
        .await?
    {
        Confirmed::Asked(page) => Ok(page),
        Confirmed::Ended(Ok(outcome)) => {
            visitor.concluded(outcome, format!("{name} {done}"), if deletes { "/connectors" } else { &back }).await
        }
        Confirmed::Ended(Err(error)) if matches!(error.kind, Kind::Invalid | Kind::Conflict | Kind::Unavailable) => {
            visitor.redirect(Tone::Bad, error.message, &back).await
        }
        Confirmed::Ended(Err(error)) => Err(error.into()),
    }
}

async fn set_state(Path((cluster, name)): Named, Posted(visitor, form): Posted) -> Result {
    let state: RunState = model::choice::read(form.get("state")).map_err(|why| Error::invalid("state", why))?;
    act(
        &visitor,
        &form,
        &cluster,
        Intent::SetConnectorState { name, state },
        ["Change the connector's state", &format!("is {state}.")],
    )
    .await
}

async fn restart(Path((cluster, name)): Named, Posted(visitor, form): Posted) -> Result {
    act(
        &visitor,
        &form,
        &cluster,
        Intent::RestartConnector { name, what: Restart::All },
        ["Restart the connector", "is restarting."],
    )
    .await
}

async fn adopt(Path((cluster, name)): Named, Posted(visitor, form): Posted) -> Result {
    let intent = Intent::AdoptConnector { connect: form.optional("connect"), name, team: form.get("team").into() };
    act(&visitor, &form, &cluster, intent, ["Claim the connector", "has its team. Nothing changed on Connect."]).await
}

async fn delete(Path((cluster, name)): Named, Posted(visitor, form): Posted) -> Result {
    act(&visitor, &form, &cluster, Intent::DeleteConnector { name }, ["Delete the connector", "is deleted."]).await
}
