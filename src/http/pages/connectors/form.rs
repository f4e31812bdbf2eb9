//! The form that makes, edits or promotes a connector. Its fields are the plugin's own settings.

use std::collections::BTreeSet;

use askama::Template;
use axum::extract::Path;
use model::connector::template::ConnectorTemplate;
use model::connector::{CLASS, Setting, confinement, path, secrets};
use model::declaration::ConnectorConfig;
use store::connect::ConnectState;

use super::{Named, servers, short, typed};
use crate::http::pages::error::{Result, render};
use crate::http::pages::form::Form;
use crate::http::pages::page::Page;
use crate::http::pages::ui::{self, Field};
use crate::http::pages::visitor::{Posted, Reader, Visitor};
use crate::portal::connectors::Workers;
use crate::portal::{App, Cluster, Error, Preview, Standing};

#[derive(Template)]
#[template(path = "connectors/choose.html")]
struct Choose<'a> {
    page: Page,
    app: &'a App,
    servers: Vec<(&'a str, &'a Workers, ConnectState)>,
}

#[derive(Template)]
#[template(path = "connectors/form.html")]
struct ConnectorForm<'a> {
    page: Page,
    form: &'a Form,
    action: String,
    /// Its name, unless it is new.
    existing: Option<&'a str>,
    teams: Vec<String>,
    template: Option<ConnectorTemplate>,
    hosts: String,
    first: Vec<Setting>,
    /// Each with its heading.
    folded: Vec<(&'static str, Vec<Setting>)>,
}

#[derive(Template)]
#[template(path = "connectors/review.html")]
struct Review<'a> {
    page: Page,
    form: &'a Form,
    preview: Preview,
    is_new: bool,
}

impl ConnectorForm<'_> {
    fn is_kept(&self, setting: &Setting) -> bool {
        self.form.has(&format!("kept.{}", setting.name))
    }

    fn field(&self, setting: &Setting) -> Field<'_> {
        let (form, key, name) = (self.form, &setting.name, format!("config.{}", setting.name));
        let field = match () {
            () if self.is_kept(setting) => form.password(name, key).placeholder("Left empty, it stays as it is"),
            () if !form.has(&name) && (setting.kind == "PASSWORD" || secrets::is_secret_key(key)) => {
                form.password(name, key)
            }
            () if form.get(&name).contains('\n') => form.textarea(name, key).class("mono"),
            () => form.text(name, key).placeholder(setting.default_value.as_deref().unwrap_or_default()),
        };
        let about = setting.documentation.as_deref().unwrap_or_default();
        field.help(format!("{:.300}", about.split_inclusive(". ").next().unwrap_or_default().trim()))
    }

    fn has_problems(&self, settings: &[Setting]) -> bool {
        settings.iter().any(|one| !self.form.problems(&format!("config.{}", one.name)).is_empty())
    }
}

/// The settings to show first, those that a template has filled in, and the rest.
fn arrange(form: &Form, described: Vec<Setting>, template: Option<&ConnectorTemplate>) -> [Vec<Setting>; 3] {
    let given = BTreeSet::from_iter(
        form.pairs().filter_map(|(field, _)| field.strip_prefix("config.").or(field.strip_prefix("kept."))),
    );
    let asked = template.map_or(&[][..], |template| &template.ask);
    let is_offered = |one: &Setting| {
        confinement::barred(&one.name).is_none() && !one.name.contains('(') && !one.name.starts_with("internal.")
    };
    let mut all =
        Vec::from_iter(described.into_iter().filter(|one| is_offered(one) || given.contains(one.name.as_str())));
    all.extend(
        given
            .iter()
            .copied()
            .chain(asked.iter().map(String::as_str))
            .map(|key| Setting { name: key.into(), ..Setting::default() }),
    );
    let (mut parts, mut seen) = (<[Vec<Setting>; 3]>::default(), BTreeSet::from(["name".to_string(), CLASS.into()]));
    for one in all.into_iter().filter(|one| seen.insert(one.name.clone())) {
        let is_filled = template.is_some_and(|template| template.config.contains_key(&one.name));
        let is_main = template.is_none() && !form.has("version") && one.importance == "HIGH";
        let is_first = asked.contains(&one.name) || is_main || (given.contains(one.name.as_str()) && !is_filled);
        parts[if is_first {
            0
        } else if is_filled {
            1
        } else {
            2
        }]
        .push(one);
    }
    parts[0].sort_by_key(|one| asked.iter().position(|key| *key == one.name).unwrap_or(asked.len()));
    parts
}

async fn frame(visitor: &Visitor, title: &str, cluster: &Cluster, existing: Option<&str>) -> Result<Page> {
    let page = visitor.page(title).await?.on(cluster).crumb("Connectors", "/connectors");
    Ok(existing.into_iter().fold(page, |page, name| page.crumb(name, path(&cluster.name, name))))
}

async fn show(visitor: &Visitor, cluster: &Cluster, existing: Option<&str>, form: Form) -> Result {
    let (Visitor { app, actor, .. }, connect) = (visitor, form.optional("connect"));
    let workers = cluster
        .workers_named(connect.as_deref())
        .ok_or_else(|| Error::not_found(format!("{} has no such Connect cluster.", cluster.name)))?;
    let class = ConnectorConfig::from([(CLASS.into(), form.get("config.connector.class").into())]);
    let (template, (_, plugin)) = (
        workers.config.templates().remove(form.get("template")),
        app.passwords_in(cluster, connect.as_deref(), &class).await?,
    );
    let [first, filled, rest] = arrange(&form, plugin.unwrap_or_default().settings, template.as_ref());
    let title = if existing.is_some() {
        "Edit the connector"
    } else {
        template.as_ref().map_or("Add a connector", |one| &one.title)
    };
    form.render_step(&ConnectorForm {
        page: frame(visitor, title, cluster, existing).await?,
        form: &form,
        action: existing.map_or("/connectors/new".into(), |name| path(&cluster.name, name) + "/edit"),
        teams: app.teams_to_act_for(actor, Standing::Owner).await?,
        hosts: workers.config.hosts.join(", "),
        folded: vec![("What the template has filled in", filled), ("All other settings", rest)],
        existing,
        template,
        first,
    })
}

pub async fn blank(visitor: Reader) -> Result {
    let (app, query) = (&visitor.app, visitor.query());
    visitor.actor.require_writer()?;
    let Some(cluster) = query.optional("cluster") else {
        let page = visitor.page("Add a connector").await?.crumb("Connectors", "/connectors");
        return render(&Choose { page, app, servers: servers(&visitor).await? });
    };
    let cluster = app.cluster(&cluster)?;
    let template = cluster
        .workers_named(query.optional("connect").as_deref())
        .and_then(|one| one.config.templates().remove(query.get("template")));
    let config =
        template.map_or_else(|| [(CLASS.into(), query.get("class").into())].into(), |template| template.config);
    let form = ["cluster", "connect", "template"]
        .into_iter()
        .fold(Form::default(), |form, name| form.with(name, query.get(name)));
    show(&visitor, cluster, None, typed::fill(form, config.iter().map(|(key, text)| (key, Some(text.as_str()))))).await
}

pub async fn open(visitor: Reader, Path((cluster, name)): Named) -> Result {
    let one = visitor.app.connector(&visitor.actor, &cluster, &name).await?;
    visitor.actor.require(Standing::Owner, one.team())?;
    let form = Form::default()
        .with("connect", &one.connect)
        .with("version", one.record.as_ref().map_or(0, |record| record.version));
    let form = typed::fill(form, one.settings.config.iter().map(|(key, text)| (key, Some(text.as_str()))));
    show(&visitor, visitor.app.cluster(&cluster)?, Some(&name), form).await
}

pub async fn promote(visitor: Reader, Path((cluster, name)): Named) -> Result {
    let (stage, input, exists) =
        visitor.app.promoted_connector(&visitor.actor, &cluster, &name, visitor.query().get("to")).await?;
    let form = Form::default().with("cluster", &stage.cluster).with("name", &input.name).with("promoted", &name);
    let form = form
        .with("team", input.team.unwrap_or_default())
        .with("connect", input.connect.unwrap_or_default())
        .with("version", input.version.unwrap_or(0));
    let form =
        typed::fill(form, input.config.iter().map(|(key, text)| (key, text.as_ref().map(|text| text.0.as_str()))));
    show(&visitor, visitor.app.cluster(&stage.cluster)?, exists.then_some(&input.name), form).await
}

async fn submit(visitor: &Visitor, cluster: &str, existing: Option<&str>, posted: &Form) -> Result {
    let (Visitor { app, actor, .. }, cluster) = (visitor, visitor.app.cluster(cluster)?);
    actor.require_writer()?;
    let (mut form, input) = typed::read(visitor, cluster, posted).await?;
    let input = match input {
        Ok(input) if !form.has("back") => input,
        Ok(_) => return show(visitor, cluster, existing, form).await,
        Err(error) => return show(visitor, cluster, existing, form.refused(error)?).await,
    };
    let wish = app.wish_connector(actor, &cluster.name, existing, &input).await;
    if posted.terms().expect.is_some() {
        let name = existing.unwrap_or(&input.name);
        match app.submit(actor, wish.clone(), posted.terms().asking()).await {
            Ok(outcome) => {
                return visitor.concluded(outcome, format!("{name} is on Connect."), &path(&cluster.name, name)).await;
            }
            Err(error) => form = form.refused(error)?,
        }
    }
    match app.preview_briefly(actor, wish).await {
        Ok(preview) => form.render_step(&Review {
            page: frame(visitor, "Check the plan", cluster, existing).await?,
            form: &form,
            preview,
            is_new: existing.is_none(),
        }),
        Err(error) => show(visitor, cluster, existing, form.refused(error)?).await,
    }
}

pub async fn create(Posted(visitor, form): Posted) -> Result {
    submit(&visitor, form.get("cluster"), None, &form).await
}

pub async fn edit(Path((cluster, name)): Named, Posted(visitor, form): Posted) -> Result {
    submit(&visitor, &cluster, Some(&name), &form).await
}
