//! Carrying a topic's settings to a later environment, with the plan shown first.

use crate::portal::topics::Carried;
use askama::Template;
use axum::extract::Path;
use store::catalog::Topic;

use crate::http::pages::{Form, Page, Posted, Reader, Result, Routes, Visitor, ui};
use crate::portal::topics::Stage;
use crate::portal::{App, Made, Preview, Standing};

pub fn routes() -> Routes {
    Routes::default().get("/topics/{cluster}/{topic}/promote", open).post("/topics/{cluster}/{topic}/promote", promote)
}

#[derive(Template)]
#[template(path = "topics/promote.html")]
struct Promote<'a> {
    page: Page,
    app: &'a App,
    topic: Topic,
    form: &'a Form,
    /// Each with the name that the topic has there.
    stages: Vec<(Stage, String)>,
    chosen: Stage,
    change: Option<Preview>,
}

impl Promote<'_> {
    fn is_chosen(&self, stage: &Stage) -> bool {
        *stage == self.chosen
    }

    fn is_into_production(&self) -> bool {
        self.app.cluster(&self.chosen.cluster).is_ok_and(|cluster| cluster.is_production())
    }
}

/// Everything, unless the page's link has said otherwise.
fn carried(form: &Form) -> Carried {
    Carried { schemas: !form.has("settings_only"), grants: !form.has("settings_only") }
}

fn stage(form: &Form) -> Stage {
    Stage { cluster: form.get("cluster").into(), environment: form.get("environment").into() }
}

async fn open(visitor: Reader, Path((cluster, name)): Path<(String, String)>) -> Result {
    show(&visitor, &cluster, &name, visitor.query()).await
}

async fn show(visitor: &Visitor, cluster: &str, name: &str, form: Form) -> Result {
    let Visitor { app, actor, .. } = visitor;
    let topic = app.topic(actor, cluster, name).await?.topic;
    actor.require(Standing::Member, topic.team.as_deref())?;
    let stages = app.stages_after(app.cluster(cluster)?, name);
    let next = stages.first().filter(|_| !form.has("cluster"));
    let chosen = next.map_or_else(|| stage(&form), |(next, _)| next.clone());
    let (form, change) =
        match app.preview(actor, app.wish_promotion(actor, cluster, name, &chosen, carried(&form)).await).await {
            Ok(change) => (form, Some(change)),
            Err(error) => (form.refused(error)?, None),
        };
    let page = visitor.topic_page("Promote the topic", &topic).await?;
    form.render(&Promote { page, app, topic, form: &form, stages, chosen, change })
}

async fn promote(Path((cluster, name)): Path<(String, String)>, Posted(visitor, form): Posted) -> Result {
    let Visitor { app, actor, .. } = &visitor;
    let landing = |made: Made| {
        let there = made.topics.first().cloned().unwrap_or_default();
        (format!("{name} is promoted to {there}."), app.topic_path(&made.cluster, &there))
    };
    match app
        .submit(actor, app.wish_promotion(actor, &cluster, &name, &stage(&form), carried(&form)).await, form.terms())
        .await
    {
        Ok(outcome) => visitor.conclude(outcome, landing).await,
        Err(error) => show(&visitor, &cluster, &name, form.refused(error)?).await,
    }
}
