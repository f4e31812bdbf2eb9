//! Deleting a topic, with its impact shown and its name typed, and restoring one from quarantine.

use askama::Template;
use axum::extract::Path;
use engine::Intent;
use model::record::Status;
use model::units::rough_duration;
use store::catalog::Topic;

use crate::http::pages::confirm::is_stale;
use crate::http::pages::{Form, Page, Posted, Reader, Result, Routes, Visitor, ui};
use crate::portal::topics::Impact;
use crate::portal::{Cluster, Error, Preview, Standing, Terms, Wish};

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
    /// The digest of skipping the quarantine, where the page offers that beside it.
    at_once: Option<String>,
    impact: Impact,
    /// How long the topic would be quarantined first, if it would.
    quarantine: Option<String>,
}

fn deletion(topic: &Topic, immediately: bool) -> Wish {
    Wish::new(&topic.cluster, Intent::DeleteTopic { topic: topic.name.clone(), immediately })
}

async fn open(visitor: Reader, Path((cluster, name)): Path<(String, String)>) -> Result {
    show(&visitor, &visitor.app.topic(&visitor.actor, &cluster, &name).await?.topic, Form::default()).await
}

async fn show(visitor: &Visitor, topic: &Topic, form: Form) -> Result {
    let Visitor { app, actor, .. } = visitor;
    let cluster = app.cluster(&topic.cluster)?;
    let can_shut_out = app.facts(actor, &cluster.name).await?.lacks(model::platform::Feature::Acls).is_none();
    let quarantines =
        cluster.is_production() && can_shut_out && matches!(topic.status, Status::Active | Status::Changing);
    let (form, preview) = match app.preview_briefly(actor, deletion(topic, !quarantines)).await {
        Ok(preview) => (form, Some(preview)),
        Err(error) => (form.refused(error)?, None),
    };
    let offers_both = quarantines && preview.as_ref().is_some_and(|preview| preview.needs.is_empty());
    let at_once = if offers_both { app.preview_briefly(actor, deletion(topic, true)).await.ok() } else { None };
    form.render(&Delete {
        at_once: at_once.map(|preview| preview.digest),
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
    let (mut terms, immediately) = (Terms { ask: form.has("ask"), ..form.terms() }, form.has("immediately"));
    if immediately && form.has("expect_at_once") {
        terms.expect = Some(form.get("expect_at_once"));
    }
    // Anyone else goes straight on, to be refused and audited there.
    let entitled = actor.may(Standing::Member, topic.team.as_deref());
    let result = if entitled && form.get("confirm") != name {
        Err(Error::invalid("confirm", format!("Type the name exactly: {name}")))
    } else {
        app.submit(actor, deletion(&topic, immediately), terms).await
    };
    let landing = if cluster.is_production() && !immediately {
        (format!("{name} is quarantined."), cluster.topic_path(&name))
    } else {
        (format!("{name} is deleted."), cluster.path())
    };
    match result {
        Ok(outcome) => visitor.conclude(outcome, |_| landing).await,
        // The name was typed for another plan.
        Err(error) if is_stale(&error) => show(&visitor, &topic, form.set("confirm", "").refused(error)?).await,
        Err(error) => show(&visitor, &topic, form.refused(error)?).await,
    }
}

async fn restore(Path((cluster, name)): Path<(String, String)>, Posted(visitor, _): Posted) -> Result {
    let wish = Wish::new(&cluster, Intent::RestoreTopic { topic: name.as_str().into() });
    let outcome = visitor.app.submit(&visitor.actor, wish, Terms::default()).await?;
    let landing = (format!("{name} is restored, with its permissions."), visitor.app.topic_path(&cluster, &name));
    visitor.conclude(outcome, |_| landing).await
}
