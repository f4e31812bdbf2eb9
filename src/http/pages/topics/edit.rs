//! Editing a topic: a form, a preview, and then only the fields that were changed.

use std::collections::BTreeSet;

use askama::Template;
use axum::extract::Path;
use axum::response::{IntoResponse, Redirect};
use engine::{Intent, TopicEdit};
use model::scalar::Scalar;
use model::typed::TopicId;
use store::catalog::Topic;

use super::about;
use super::settings::{self, Fields};
use crate::http::pages::confirm::is_stale;
use crate::http::pages::{Form, Page, Posted, Reader, Result, Routes, Visitor, ui};
use crate::portal::{Cluster, Error, FieldError, Preview, Problems, Standing, Wish};

pub fn routes() -> Routes {
    Routes::default().get("/topics/{cluster}/{topic}/edit", open).post("/topics/{cluster}/{topic}/edit", send)
}

/// The topic as fields, each with a `was.` twin that tells later whether it was changed.
fn current(topic: &Topic) -> Form {
    let form = settings::fill(about::fill(Form::default(), &topic.about), &topic.spec)
        .with("description", &topic.description)
        .with("organisation", topic.organisation.as_deref().unwrap_or_default());
    let twins = form.pairs().fold(form.clone(), |twins, (name, value)| twins.with(&format!("was.{name}"), value));
    twins.with("version", topic.version).with("id", topic.id.unwrap_or_default())
}

fn is_changed(form: &Form, name: &str) -> bool {
    let is_setting = name.starts_with("configs.")
        || about::FIELDS.contains(&name)
        || ["partitions", "replication_factor", "description", "organisation"].contains(&name);
    is_setting && !form.all(name).is_empty() && !form.get(name).lines().eq(form.get(&format!("was.{name}")).lines())
}

fn read(form: &Form, topic: &Topic) -> crate::portal::Result<TopicEdit> {
    if form.has("id") && form.get("id").parse().ok().map(TopicId) != topic.id {
        return Err(
            Error::conflict(format!("{} was deleted and made anew since you loaded it.", topic.name)).at("version")
        );
    }
    let mut problems = Problems::default();
    let settings = settings::read(form, |name| is_changed(form, name), &mut problems);
    let labels = is_changed(form, "labels").then(|| about::labels(form, "labels", &mut problems));
    problems.finish()?;
    let text = |name| is_changed(form, name).then(|| form.get(name).to_string());
    Ok(TopicEdit {
        masks: None,
        labels,
        links: is_changed(form, "links").then(|| about::links(form, "links")),
        classification: text("classification"),
        partitions: settings.partitions.map(i64::from),
        replication_factor: settings.replication_factor.map(i64::from),
        configs: settings.configs.into_iter().map(|(key, value)| (key, value.map(Scalar))).collect(),
        description: text("description"),
        organisation: text("organisation"),
        version: Some(form.get("version").parse().unwrap_or_default()),
        reason: form.get("reason").into(),
    })
}

#[derive(Template)]
#[template(path = "topics/edit.html")]
struct Edit<'a> {
    page: Page,
    cluster: &'a Cluster,
    topic: &'a Topic,
    form: &'a Form,
    fields: Fields<'a>,
}

#[derive(Template)]
#[template(path = "topics/edit_preview.html")]
struct Review<'a> {
    page: Page,
    topic: &'a Topic,
    form: &'a Form,
    change: Preview,
}

async fn open(visitor: Reader, Path((cluster, name)): Path<(String, String)>) -> Result {
    let topic = visitor.app.topic(&visitor.actor, &cluster, &name).await?.topic;
    if topic.source.is_some() {
        // The topic's page says why, before anything is typed in vain.
        return Ok(Redirect::to(&visitor.app.topic_path(&cluster, &name)).into_response());
    }
    show(&visitor, &topic, current(&topic)).await
}

async fn show(visitor: &Visitor, topic: &Topic, form: Form) -> Result {
    visitor.actor.require(Standing::Member, topic.team.as_deref())?;
    let cluster = visitor.app.cluster(&topic.cluster)?;
    let facts = visitor.app.cluster_state(&visitor.actor, &cluster.name).await?.facts;
    let fields = Fields { form: &form, rules: cluster.rules(), facts: &facts, editing: true };
    form.render_step(&Edit {
        page: visitor.topic_page("Edit the topic", topic).await?,
        cluster,
        topic,
        form: &form,
        fields,
    })
}

/// A stale form comes back as the topic now is, with the visitor's own changes on top and the other's beside them.
async fn show_refusal(visitor: &Visitor, topic: &Topic, mut form: Form, mut error: Error) -> Result {
    if error.fields.iter().any(|problem| problem.field == "version") {
        let now = current(topic);
        let names =
            BTreeSet::from_iter(form.pairs().chain(now.pairs()).filter_map(|(name, _)| name.strip_prefix("was.")));
        for name in names.into_iter().filter(|name| !now.get(name).lines().eq(form.get(&format!("was.{name}")).lines()))
        {
            let value = now.optional(name).map_or("cleared this".into(), |value| format!("set this to “{value}”"));
            let fate = if is_changed(&form, name) { "Yours would replace that." } else { "That stays." };
            error.fields.push(FieldError { field: name.into(), message: format!("Someone else has {value}. {fate}") });
        }
        let own = form.pairs().filter(|(name, _)| is_changed(&form, name));
        form = own.fold(current(topic), |fresh, (name, value)| fresh.set(name, value));
    }
    show(visitor, topic, form.refused(error)?).await
}

async fn send(Path((cluster, name)): Path<(String, String)>, Posted(visitor, mut form): Posted) -> Result {
    let (app, actor) = (&visitor.app, &visitor.actor);
    let topic = app.topic(actor, &cluster, &name).await?.topic;
    let edit = match read(&form, &topic) {
        _ if form.has("back") => return show(&visitor, &topic, form).await,
        Ok(edit) => edit,
        Err(error) => return show_refusal(&visitor, &topic, form, error).await,
    };
    let wish = || Wish::new(&cluster, Intent::EditTopic { topic: name.as_str().into(), edit: edit.clone() });
    if form.has("apply") {
        match app.submit(actor, wish(), form.terms()).await {
            Ok(outcome) => {
                return visitor
                    .concluded(outcome, format!("{name} is changed."), &app.topic_path(&cluster, &name))
                    .await;
            }
            Err(error) if is_stale(&error) => form = form.refused(error)?,
            Err(error) => return show_refusal(&visitor, &topic, form, error).await,
        }
    }
    match app.preview(actor, wish()).await {
        Ok(change) => {
            let page = visitor.topic_page("Check the change", &topic).await?;
            form.render_step(&Review { page, topic: &topic, form: &form, change })
        }
        Err(error) => show_refusal(&visitor, &topic, form, error).await,
    }
}
