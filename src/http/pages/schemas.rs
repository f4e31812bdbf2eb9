//! A subject's versions and what changed between them, and registering, setting compatibility and deleting.

use askama::Template;
use axum::extract::Path;
use clients::registry::SchemaVersion;
use formats::schema::plain;
use model::schema::{self, Compatibility, DeclaredSubject, Reference, Schema};
use store::catalog::Topic;
use strum::VariantNames;

use super::{Form, Page, Posted, Reader, Result, Routes, Visitor, ui};
use crate::portal::schemas::{Subject, SubjectPath};
use crate::portal::{Cluster, Error, Outcome, Standing, Wish};

pub fn routes() -> Routes {
    Routes::default()
        .get("/topics/{cluster}/{topic}/register-schema", blank)
        .post("/topics/{cluster}/{topic}/register-schema", register)
        .get("/topics/{cluster}/{topic}/subjects/{subject}", open)
        .post("/topics/{cluster}/{topic}/subjects/{subject}/compatibility", set_level)
        .post("/topics/{cluster}/{topic}/subjects/{subject}/delete", delete)
}

pub fn subject_path(cluster: &str, topic: &str, subject: &str) -> String {
    format!("/topics/{cluster}/{topic}/subjects/{}", ui::encode(subject))
}

#[derive(Template)]
#[template(path = "schemas/show.html")]
struct Show<'a> {
    page: Page,
    cluster: &'a Cluster,
    topic: Topic,
    subject: Subject,
    shown: SchemaVersion,
    earlier: Option<SchemaVersion>,
    form: &'a Form,
    base: String,
    /// The digest of deleting it, if the visitor may.
    deletion: String,
    /// The other subjects that refer to it.
    referrers: Vec<String>,
}

impl Show<'_> {
    fn may_change(&self) -> bool {
        self.topic.team.is_some()
            && self.topic.purge_at.is_none()
            && self.page.actor.may(Standing::Owner, self.topic.team.as_deref())
    }

    fn diff(&self) -> ui::Diff {
        ui::diff(self.earlier.as_ref().map(|version| version.schema.as_str()), &self.shown.schema)
    }

    fn levels(&self) -> Vec<(&'static str, String)> {
        Compatibility::VARIANTS.iter().map(|word| (*word, word.replace('_', ", "))).collect()
    }
}

async fn open(Path(path): Path<SubjectPath>, visitor: Reader) -> Result {
    show(&visitor, &path, visitor.query()).await
}

async fn show(visitor: &Visitor, path: &SubjectPath, form: Form) -> Result {
    let Visitor { app, actor, .. } = visitor;
    let topic = app.topic(actor, &path.cluster, &path.topic).await?.topic;
    let subject = app.subject(actor, path).await?;
    let number = form.get("version").parse().ok().or(subject.versions.last().copied()).unwrap_or_default();
    let earlier = match subject.versions.iter().rfind(|version| **version < number) {
        Some(version) => Some(app.schema_version(actor, path, *version).await?),
        None => None,
    };
    let form = form.set("compatibility", subject.compatibility);
    form.render(&Show {
        page: visitor.topic_page(&path.subject, &topic).await?,
        cluster: app.cluster(&path.cluster)?,
        shown: app.schema_version(actor, path, number).await?,
        base: subject_path(&path.cluster, &path.topic, &path.subject),
        deletion: app.preview_briefly(actor, deletion(path)).await.map(|preview| preview.digest).unwrap_or_default(),
        referrers: app.referrers(actor, path).await?,
        form: &form,
        topic,
        subject,
        earlier,
    })
}

async fn set_level(Path(path): Path<SubjectPath>, Posted(visitor, form): Posted) -> Result {
    let changed = async {
        let level = schema::word(form.get("compatibility"));
        // Even a wrong word goes through the use case, which checks the permission first.
        let wanted = DeclaredSubject { compatibility: level.clone().ok(), ..Default::default() };
        visitor.app.submit(&visitor.actor, path.wish(wanted), form.terms()).await?;
        level.map_err(|why| Error::invalid("compatibility", why))
    };
    match changed.await {
        Ok(_) => visitor.done("The level is set.", &subject_path(&path.cluster, &path.topic, &path.subject)).await,
        Err(error) => show(&visitor, &path, form.refused(error)?).await,
    }
}

fn deletion(path: &SubjectPath) -> Wish {
    path.wish(DeclaredSubject { delete: true, ..Default::default() })
}

async fn delete(Path(path): Path<SubjectPath>, Posted(visitor, form): Posted) -> Result {
    let Visitor { app, actor, .. } = &visitor;
    actor.require(Standing::Owner, app.topic(actor, &path.cluster, &path.topic).await?.topic.team.as_deref())?;
    let deleted = match form.get("confirm") == path.subject {
        true => app.submit(actor, deletion(&path), form.terms()).await,
        false => Err(Error::invalid("confirm", "Type the subject's name exactly.")),
    };
    match deleted {
        Ok(_) => {
            visitor.done(format!("{} is deleted.", path.subject), &app.topic_path(&path.cluster, &path.topic)).await
        }
        Err(error) => show(&visitor, &path, form.refused(error)?).await,
    }
}

#[derive(Template)]
#[template(path = "schemas/register.html")]
struct Register<'a> {
    page: Page,
    topic: Topic,
    form: &'a Form,
    /// After a check: whether the schema would be a new version, and how it differs from the latest.
    checked: Option<(bool, ui::Diff)>,
}

async fn latest(visitor: &Visitor, path: &SubjectPath) -> Option<SchemaVersion> {
    let number = *visitor.app.subject(&visitor.actor, path).await.ok()?.versions.last()?;
    visitor.app.schema_version(&visitor.actor, path, number).await.ok()
}

fn path_of((cluster, topic): (String, String), form: &Form) -> SubjectPath {
    SubjectPath {
        subject: format!("{topic}-{}", form.optional("subject").as_deref().unwrap_or("value")),
        cluster,
        topic,
    }
}

/// A new version starts as the latest one.
async fn blank(Path(place): Path<(String, String)>, visitor: Reader) -> Result {
    let path = path_of(place, &visitor.query());
    let form = Form::default().with("subject", &path.subject[path.topic.len() + 1..]);
    let form = match latest(&visitor, &path).await {
        Some(version) => {
            let line = |to: &Reference| format!("{} {} {}\n", to.name, to.subject, to.version);
            let form = form.with("references", String::from_iter(version.references.iter().map(line)));
            form.with("format", version.format).with("schema", ui::laid_out(&version.schema))
        }
        None => form.with("format", "avro"),
    };
    show_form(&visitor, &path, form, None).await
}

async fn show_form(visitor: &Visitor, path: &SubjectPath, form: Form, checked: Option<(bool, ui::Diff)>) -> Result {
    let topic = visitor.app.topic(&visitor.actor, &path.cluster, &path.topic).await?.topic;
    visitor.actor.require(Standing::Owner, topic.team.as_deref())?;
    visitor.app.cluster(&path.cluster)?.registry()?;
    form.render_step(&Register {
        page: visitor.topic_page("Register a schema", &topic).await?,
        topic,
        form: &form,
        checked,
    })
}

fn references(form: &Form) -> crate::portal::Result<Vec<Reference>> {
    let read = |line: &str| match Vec::from_iter(line.split_whitespace().map(|word| word.trim_end_matches(',')))[..] {
        [name, subject, version] => {
            Some(Reference { name: name.into(), subject: subject.into(), version: version.parse().ok()? })
        }
        _ => None,
    };
    let lines = (1..).zip(form.get("references").lines()).filter(|(_, line)| !line.trim().is_empty());
    let unreadable =
        |n: usize| Error::invalid("references", format!("Line {n}: give a name, a subject and a version's number."));
    lines.map(|(n, line)| read(line).ok_or_else(|| unreadable(n))).collect()
}

async fn register(Path(place): Path<(String, String)>, Posted(visitor, form): Posted) -> Result {
    let (Visitor { app, actor, .. }, path) = (&visitor, path_of(place, &form));
    let (text, is_check) = (plain(form.get("schema")), form.has("check"));
    let format = schema::word(form.get("format")).map_err(|why| Error::invalid("format", why));
    let result =
        match format.and_then(|format| Ok(Schema { format, text: text.clone(), references: references(&form)? })) {
            Err(error) => Err(error),
            Ok(schema) => {
                let wish = path.wish(DeclaredSubject { version: Some(schema), ..Default::default() });
                match is_check {
                    true => app.preview(actor, wish).await.map(|preview| !preview.plan.is_empty()),
                    false => (app.submit(actor, wish, form.terms()).await)
                        .map(|outcome| !matches!(outcome, Outcome::Done(made) if made.preview.plan.is_empty())),
                }
            }
        };
    match result {
        Ok(is_new) if is_check => {
            let before = latest(&visitor, &path).await.map(|version| version.schema);
            show_form(&visitor, &path, form, Some((is_new, ui::diff(before.as_deref(), &text)))).await
        }
        Ok(is_new) => {
            let said = if is_new { "The schema is registered." } else { "The subject has this version already." };
            visitor.done(said, &subject_path(&path.cluster, &path.topic, &path.subject)).await
        }
        Err(error) => show_form(&visitor, &path, form.refused(error)?, None).await,
    }
}
