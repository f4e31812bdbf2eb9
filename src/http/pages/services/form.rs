//! The form that launches a service or changes one.

use std::collections::BTreeMap;
use std::fmt::Display;

use askama::Template;
use axum::extract::Path;
use model::choice;
use model::configs::RETENTION;
use model::schema::Schema;
use model::service::{MAX_TOPICS, Style};

use super::review::Step;
use crate::http::pages::topics::about;
use crate::http::pages::{Form, Page, Posted, Reader, Result, Visitor, ui};
use crate::portal::services::{Service, ServiceInput};
use crate::portal::topics::NewTopic;
use crate::portal::{self, Error, FieldError, Problems, Standing};

#[derive(Template)]
#[template(path = "services/form.html")]
struct ServiceForm<'a> {
    page: Page,
    form: &'a Form,
    /// `None` for a new one.
    service: Option<Service>,
    teams: Vec<String>,
    /// Each as its key and its label.
    stages: Vec<(String, String)>,
    has_registry: bool,
}

/// How many topics the form has room for.
fn rows(form: &Form) -> usize {
    form.get("rows").parse().unwrap_or(1_usize).clamp(1, MAX_TOPICS)
}

fn cell(row: impl Display, name: &str) -> String {
    format!("{row}.{name}")
}

const DETAILS: [&str; 7] =
    ["description", "classification", "labels", "links", "partitions", "configs.retention.ms", "schema"];

impl ServiceForm<'_> {
    fn environments_help(&self) -> &str {
        if self.service.is_some() { "Each that you tick is made as below. The others stay as they are." } else { "" }
    }

    fn is_unfolded(&self, row: &usize) -> bool {
        self.service.is_none() || DETAILS.iter().any(|name| self.form.has(&cell(row, name)))
    }
}

fn read(form: &Form) -> portal::Result<ServiceInput> {
    let mut problems = Problems::default();
    let (mut produces, mut topics, mut schemas) = (Vec::new(), Vec::new(), BTreeMap::new());
    for row in 0..rows(form) {
        let (field, name) = (|name| cell(row, name), form.get(&cell(row, "name")).to_string());
        if name.is_empty() {
            problems.extend(
                DETAILS
                    .into_iter()
                    .find(|name| form.has(&field(name)))
                    .map(|_| (field("name"), "Name the topic.".to_string())),
            );
            continue;
        }

        topics.push(NewTopic {
            name: name.clone(),
            partitions: form.parse(&field("partitions"), "Enter a whole number.", &mut problems),
            configs: form
                .optional(&field("configs.retention.ms"))
                .map(|value| (RETENTION.into(), value))
                .into_iter()
                .collect(),
            description: form.get(&field("description")).into(),
            classification: form.optional(&field("classification")),
            labels: about::labels(form, &field("labels"), &mut problems),
            links: about::links(form, &field("links")),
            ..NewTopic::default()
        });
        if let Some(text) = form.optional(&field("schema")) {
            let format = problems.check(&field("format"), model::schema::word(form.get(&field("format"))));
            schemas.extend(format.map(|format| (name.clone(), Schema::new(format, formats::schema::plain(&text)))));
        }
        produces.push(name);
    }
    let style = problems.check("style", form.optional("style").map(|word| choice::read(&word)).transpose()).flatten();
    problems.finish()?;
    Ok(ServiceInput {
        name: form.get("name").into(),
        team: form.optional("team"),
        environments: Some(form.all("environments")),
        description: Some(form.get("purpose").into()),
        produces: Some(produces),
        consumes: Some(form.list("consumes")),
        style,
        topics,
        schemas,
        ..ServiceInput::default()
    })
}

/// Points an error about a topic at the row that names it, or else at the only one.
fn in_rows(form: &Form, mut error: Error) -> Error {
    let named = Vec::from_iter(
        (0..rows(form)).map(|row| (row, form.get(&cell(row, "name")))).filter(|(_, name)| !name.is_empty()),
    );
    for FieldError { field, message } in &mut error.fields {
        let own = |(row, name): &(usize, &str)| match field.strip_prefix(&format!("topics.{name}.")) {
            Some(part) => Some(cell(row, part)),
            None if *field == format!("schemas.{name}") => Some(cell(row, "schema")),
            None if field == "produces" && (named.len() == 1 || message.contains(name)) => Some(cell(row, "name")),
            None => (named.len() == 1 && DETAILS.contains(&field.as_str())).then(|| cell(row, field)),
        };
        if let Some(own) = named.iter().find_map(own) {
            *field = own;
        }
    }
    error
}

pub async fn blank(visitor: Reader) -> Result {
    let internal = visitor
        .app
        .stages()
        .into_iter()
        .filter(|(cluster, _)| !cluster.is_external() && cluster.group == visitor.app.clusters[0].group);
    let form = internal
        .fold(visitor.query().with("style", Style::Plain), |form, (_, stage)| form.with("environments", stage.key()));
    show(&visitor, None, form).await
}

/// It starts as the first environment is, with those ticked that are the same.
pub async fn open(visitor: Reader, Path(name): Path<String>) -> Result {
    let service = visitor.app.service(&visitor.actor, &name).await?;
    let wiring = &service.instances[0].wiring;
    let form = Form::default()
        .with("purpose", &service.description)
        .with("style", wiring.style)
        .with("consumes", Vec::from_iter(wiring.consumes.clone()).join("\n"))
        .with("rows", wiring.produces.len() + 1);
    let form = wiring.produces.iter().enumerate().fold(form, |form, (row, topic)| form.with(&cell(row, "name"), topic));
    let alike = service.instances.iter().filter(|one| one.wiring == *wiring);
    show(&visitor, Some(&name), alike.fold(form, |form, one| form.with("environments", one.stage.key()))).await
}

async fn show(visitor: &Visitor, existing: Option<&str>, form: Form) -> Result {
    let Visitor { app, actor, .. } = visitor;
    actor.require_writer()?;
    let (page, service) = match existing {
        Some(name) => {
            let service = app.service(actor, name).await?;
            actor.require(Standing::Owner, service.team.as_str())?;
            (visitor.service_page("Edit the service", &service.name).await?, Some(service))
        }
        None => (visitor.page("Launch a service").await?.crumb("Services", "/services"), None),
    };
    let stages = app
        .stages()
        .into_iter()
        .map(|(_, stage)| (stage.key(), format!("{}, on {}", stage.environment, stage.cluster)))
        .collect();
    let (teams, has_registry) = (
        app.teams_to_act_for(actor, Standing::Owner).await?,
        app.clusters.iter().any(|cluster| cluster.registry.is_some()),
    );
    form.render_step(&ServiceForm { page, form: &form, service, teams, stages, has_registry })
}

async fn submit(visitor: &Visitor, existing: Option<&str>, form: Form) -> Result {
    if form.has("more") || form.has("back") {
        let rows = rows(&form) + usize::from(form.has("more"));
        return show(visitor, existing, form.set("rows", rows)).await;
    }
    let (title, button) =
        if existing.is_some() { ("Check the change", "Apply the change") } else { ("Check the launch", "Launch") };
    let shown = match read(&form) {
        Ok(input) => {
            let wish = visitor.app.wish_service(&visitor.actor, existing, &input).await;
            visitor.reviewed(form.clone(), Step { title, button, back: None }, wish).await?
        }
        Err(error) => Err(error),
    };
    match shown {
        Ok(page) => Ok(page),
        Err(error) => show(visitor, existing, form.clone().refused(in_rows(&form, error))?).await,
    }
}

pub async fn launch(Posted(visitor, form): Posted) -> Result {
    submit(&visitor, None, form).await
}

pub async fn change(Path(name): Path<String>, Posted(visitor, form): Posted) -> Result {
    submit(&visitor, Some(&name), form).await
}
