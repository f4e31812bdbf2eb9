//! Deleting a topic, with its impact shown and its name typed, and restoring one from quarantine.

use askama::Template;
use axum::extract::Path;
use model::record::Status;
use model::units::rough_duration;
use store::catalog::Topic;

use crate::http::pages::{Form, Page, Posted, Reader, Result, Routes, Visitor, ui};
use crate::portal::topics::Impact;
use crate::portal::{Cluster, Error, Mode, Preview, Standing};

pub fn routes() -> Routes {
    Routes::default()
        .get("/topics/{cluster}/{topic}/delete", open)
        .post("/topics/{cluster}/{topic}/delete", delete)
        .post("/topics/{cluster}/{topic}/restore", restore)
}

#[derive(Template)]
#[template(path = "topics/delete.html")]
struct Delete<'a> {
    page: Page,
    cluster: &'a Cluster,
    topic: &'a Topic,
    form: &'a Form,
    preview: Option<Preview>,
    impact: Impact,
    /// How long the topic would be quarantined first, if it would.
    quarantine: Option<String>,
}

async fn open(visitor: Reader, Path((cluster, name)): Path<(String, String)>) -> Result {
    show(&visitor, &visitor.app.topic(&visitor.actor, &cluster, &name).await?.topic, Form::default()).await
}

async fn show(visitor: &Visitor, topic: &Topic, form: Form) -> Result {
    let Visitor { app, actor, .. } = visitor;
    let cluster = app.cluster(&topic.cluster)?;
    let can_shut_out = app.cluster_state(actor, &cluster.name).await?.facts.authorizer != Some(false);
    let quarantines =
        cluster.is_production() && can_shut_out && matches!(topic.status, Status::Active | Status::Changing);
    let (form, preview) = match app.preview_delete(actor, &cluster.name, &topic.name, !quarantines).await {
        Ok(preview) => (form, Some(preview)),
        Err(error) => (form.refused(error)?, None),
    };
    form.render(&Delete {
        impact: app.impact(actor, &cluster.name, &topic.name).await?,
        page: visitor.topic_page("Delete the topic", topic).await?,
        quarantine: quarantines.then(|| rough_duration(cluster.quarantine.as_millis() as i64)),
        form: &form,
        cluster,
        topic,
        preview,
    })
}

async fn delete(Path((cluster, name)): Path<(String, String)>, Posted(visitor, form): Posted) -> Result {
    let (app, actor) = (&visitor.app, &visitor.actor);
    let (cluster, topic) = (app.cluster(&cluster)?, app.topic(actor, &cluster, &name).await?.topic);
    let (reason, immediately) = (form.get("reason"), form.has("immediately"));
    let mode = if form.has("ask") { Mode::Ask { reason } } else { Mode::Do { reason } };
    // Anyone else goes straight on, to be refused and audited there.
    let entitled = actor.may(Standing::Member, topic.team.as_deref());
    let result = if entitled && form.get("confirm") != name {
        Err(Error::invalid("confirm", format!("Type the name exactly: {name}")))
    } else if entitled && form.has("id") && form.get("id").parse().ok() != topic.id {
        Err(Error::conflict(format!("This is another {name} than the one you looked at. Check it again.")))
    } else {
        app.delete_topic(actor, &cluster.name, &name, immediately, mode).await
    };
    let landing = if cluster.is_production() && !immediately {
        (format!("{name} is quarantined."), cluster.topic_path(&name))
    } else {
        (format!("{name} is deleted."), cluster.path())
    };
    match result {
        Ok(outcome) => visitor.conclude(outcome, |()| landing).await,
        Err(error) => show(&visitor, &topic, form.refused(error)?).await,
    }
}

async fn restore(Path((cluster, name)): Path<(String, String)>, Posted(visitor, _): Posted) -> Result {
    let outcome = visitor.app.restore_topic(&visitor.actor, &cluster, &name).await?;
    let landing = (format!("{name} is restored, with its permissions."), visitor.app.topic_path(&cluster, &name));
    visitor.conclude(outcome, |()| landing).await
}
