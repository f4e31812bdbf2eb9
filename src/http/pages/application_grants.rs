//! The form for grants that reach beyond one topic: prefixes, Streams, Connect and custom ACLs.

use askama::Template;
use axum::extract::Path;
use model::acl::{CLUSTER, Operation, Resource, Rule};
use model::grant::{Connector, GrantSpec, Role};
use store::sessions::Tone;
use strum::VariantNames;

use super::confirm::is_stale;
use super::{Form, Page, Posted, Reader, Result, Routes, Visitor, ui};
use crate::portal::grants::NewGrant;
use crate::portal::namespaces::Namespace;
use crate::portal::{self, Cluster, Error, Preview};
use crate::portal::{Made, Outcome};
use model::names::user_path;

const MAX_ROWS: usize = 200;
const KINDS: [(&str, &str); 5] = [
    ("prefix", "Prefix"),
    ("create", "Own topics"),
    ("streams", "Kafka Streams"),
    ("connect", "Kafka Connect"),
    ("custom", "Custom ACLs"),
];

pub fn routes() -> Routes {
    Routes::default().get("/users/{cluster}/{user}/grants/new", open).post("/users/{cluster}/{user}/grants/new", submit)
}

#[derive(Template)]
#[template(path = "application_grants.html")]
struct GrantForm<'a> {
    page: Page,
    cluster: &'a Cluster,
    user: &'a str,
    form: &'a Form,
    kind: &'a str,
    namespaces: Vec<Namespace>,
    preview: Option<Preview>,
}

fn kind(form: &Form) -> &'static str {
    KINDS.iter().find(|(kind, _)| *kind == form.get("kind")).unwrap_or(&KINDS[0]).0
}

/// How many connectors or ACLs the form has room for.
fn rows(form: &Form) -> usize {
    form.get("rows").parse().unwrap_or(1_usize).saturating_add(form.has("more").into()).clamp(1, MAX_ROWS)
}

fn cell(row: impl std::fmt::Display, name: &str) -> String {
    format!("{row}.{name}")
}

/// The words of a type that can be sent to a broker.
fn words<T: VariantNames>() -> Vec<&'static str> {
    T::VARIANTS.iter().copied().filter(|word| *word != "other").collect()
}

async fn open(Path((cluster, user)): Path<(String, String)>, visitor: Reader) -> Result {
    let mut form = visitor.query().set("role", Role::Consumer).with("application_id", &user);
    if kind(&form) == "connect" {
        form = form.with("group", &user);
        for (field, part) in [("config_topic", "configs"), ("offset_topic", "offsets"), ("status_topic", "status")] {
            form = form.with(field, format!("{user}-{part}"));
        }
    }
    show(&visitor, &cluster, &user, form, None).await
}

async fn show(visitor: &Visitor, name: &str, user: &str, form: Form, preview: Option<Preview>) -> Result {
    let Visitor { app, actor, .. } = visitor;
    actor.require_writer()?;
    let (cluster, user) = (app.cluster(name)?, &app.user(actor, name, user).await?.user.name);
    let page = visitor.page(format!("New grant for {user}")).await?.on(cluster).crumb(user, user_path(name, user));
    let namespaces = app.namespaces(actor, name).await?;
    form.render_step(&GrantForm { page, cluster, user, form: &form, kind: kind(&form), namespaces, preview })
}

async fn submit(Path((cluster, user)): Path<(String, String)>, Posted(visitor, mut form): Posted) -> Result {
    let Visitor { app, actor, .. } = &visitor;
    if form.has("more") {
        return show(&visitor, &cluster, &user, form, None).await;
    }
    let input = match read(&form) {
        Ok(grant) => NewGrant { principal: user.clone(), grant, expires: form.optional("expires") },
        Err(error) => return show(&visitor, &cluster, &user, form.refused(error)?, None).await,
    };
    let needs_a_look = form.terms().expect.is_none() && app.may_be_open(actor, &cluster).await?;
    if !form.has("preview") && !needs_a_look {
        match app.submit(actor, input.wish(&cluster), form.terms().asking()).await {
            Ok(Outcome::Done(Made { preview: Preview { obstacle: Some(why), .. }, .. })) => {
                let text = format!("{user} has the grant, but it doesn't work yet. {why}");
                return visitor.redirect(Tone::Warn, text, &user_path(&cluster, &user)).await;
            }
            Ok(outcome) => {
                let done = format!("Granted: {}.", input.grant.summary());
                return visitor.concluded(outcome, done, &user_path(&cluster, &user)).await;
            }
            Err(error) if is_stale(&error) => form = form.refused(error)?,
            Err(error) => return show(&visitor, &cluster, &user, form.refused(error)?, None).await,
        }
    }
    match app.preview(actor, input.wish(&cluster)).await {
        Ok(preview) => show(&visitor, &cluster, &user, form, Some(preview)).await,
        Err(error) => show(&visitor, &cluster, &user, form.refused(error)?, None).await,
    }
}

fn read(form: &Form) -> portal::Result<GrantSpec> {
    let text = |name: &str| form.get(name).to_string();
    let list = |name: &str| form.list(name);
    Ok(match kind(form) {
        "prefix" => GrantSpec::Prefix {
            prefix: text("prefix"),
            role: choice(form, "role")?,
            group: form.optional("group"),
            transactional_id: form.optional("transactional_id"),
        },
        "create" => GrantSpec::Create { prefix: text("prefix") },
        "streams" => GrantSpec::Streams {
            application_id: text("application_id"),
            inputs: list("inputs"),
            outputs: list("outputs"),
            exactly_once: form.has("exactly_once"),
        },
        "connect" => {
            let connector = |row| Connector {
                name: text(&cell(row, "name")),
                reads: list(&cell(row, "reads")),
                writes: list(&cell(row, "writes")),
                dead_letter_topic: form.optional(&cell(row, "dead_letter_topic")),
            };
            let connectors = (0..rows(form)).map(connector).filter(|one| *one != Connector::default()).collect();
            let [group, config_topic, offset_topic, status_topic] =
                ["group", "config_topic", "offset_topic", "status_topic"].map(text);
            let exactly_once = form.has("exactly_once");
            GrantSpec::Connect { group, config_topic, offset_topic, status_topic, connectors, exactly_once }
        }
        _ => GrantSpec::Custom {
            rules: (0..rows(form)).filter_map(|row| rule(form, row).transpose()).collect::<portal::Result<_>>()?,
        },
    })
}

/// `None` for a row that was left empty.
fn rule(form: &Form, row: usize) -> portal::Result<Option<Rule>> {
    let resource = choice(form, &cell(row, "resource"))?;
    let name = form.optional(&cell(row, "name")).or_else(|| (resource == Resource::Cluster).then(|| CLUSTER.into()));
    let Some(name) = name else { return Ok(None) };
    Ok(Some(Rule {
        resource,
        name,
        pattern: choice(form, &cell(row, "pattern"))?,
        operation: choice(form, &cell(row, "operation"))?,
        permission: choice(form, &cell(row, "permission"))?,
        host: form.optional(&cell(row, "host")).unwrap_or_else(|| "*".into()),
    }))
}

fn choice<T: std::str::FromStr>(form: &Form, name: &str) -> portal::Result<T> {
    form.get(name).parse().map_err(|_| Error::invalid(name, "Choose one of the options."))
}
