//! Offering a topic to another team.

use askama::Template;
use axum::extract::Path;
use engine::Intent;

use super::TopicPath;
use crate::http::pages::{Form, Page, Posted, Reader, Result, Visitor};
use crate::portal::{Standing, Wish};

#[derive(Template)]
#[template(path = "topic_tools/transfer.html")]
struct Transfer<'a> {
    page: Page,
    topic: &'a str,
    form: &'a Form,
    teams: Vec<String>,
}

pub async fn open(Path((cluster, topic)): TopicPath, visitor: Reader) -> Result {
    show(&visitor, &cluster, &topic, Form::default()).await
}

async fn show(visitor: &Visitor, cluster: &str, topic: &str, form: Form) -> Result {
    let Visitor { app, actor, .. } = visitor;
    let owner = app.topic(actor, cluster, topic).await?.topic.team;
    actor.require(Standing::Owner, owner.as_deref())?;
    let teams = app.other_teams(actor, owner.as_deref()).await?;
    let page = super::page(visitor, "Transfer the topic", cluster, topic).await?;
    form.render(&Transfer { page, topic, form: &form, teams })
}

pub async fn submit(Path((cluster, topic)): TopicPath, Posted(visitor, form): Posted) -> Result {
    let (app, team) = (&visitor.app, form.get("team"));
    let wish = Wish::new(&cluster, Intent::Transfer { topic: topic.as_str().into(), to: team.into() });
    match app.submit(&visitor.actor, wish, form.terms().asking()).await {
        Ok(outcome) => {
            visitor.concluded(outcome, format!("{team} now owns {topic}."), &app.topic_path(&cluster, &topic)).await
        }
        Err(error) => show(&visitor, &cluster, &topic, form.refused(error)?).await,
    }
}
