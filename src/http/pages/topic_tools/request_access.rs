//! Asking a topic's owners to let one of one's own Kafka users in.

use askama::Template;
use axum::extract::Path;
use model::grant::{GrantSpec, Role};
use model::typed::TeamName;

use super::TopicPath;
use crate::http::pages::{Form, Page, Posted, Reader, Result, Visitor, ui};
use crate::portal::grants::NewGrant;
use crate::portal::paging::MAX_PAGE;
use crate::portal::topics::Listing;

#[derive(Template)]
#[template(path = "topic_tools/request_access.html")]
struct RequestAccess<'a> {
    page: Page,
    cluster: &'a str,
    topic: &'a str,
    owner: Option<TeamName>,
    form: &'a Form,
    users: Vec<String>,
}

pub async fn open(Path((cluster, topic)): TopicPath, visitor: Reader) -> Result {
    show(&visitor, &cluster, &topic, Form::default().with("role", Role::Consumer)).await
}

async fn show(visitor: &Visitor, cluster: &str, topic: &str, form: Form) -> Result {
    let Visitor { app, actor, .. } = visitor;
    actor.require_writer()?;
    let owner = app.topic(actor, cluster, topic).await?.topic.team;
    let listing = Listing { mine: !actor.admin, limit: Some(MAX_PAGE), ..Listing::default() };
    let users = app.users(actor, Some(cluster), &listing).await?.items.into_iter().map(|user| user.name).collect();
    let page = super::page(visitor, "Ask for access", cluster, topic).await?;
    form.render(&RequestAccess { page, cluster, topic, owner, form: &form, users })
}

pub async fn submit(Path((cluster, topic)): TopicPath, Posted(visitor, form): Posted) -> Result {
    let Visitor { app, actor, .. } = &visitor;
    let role = form.get("role").parse().unwrap_or(Role::Consumer);
    let [group, transactional_id, expires] = ["group", "transactional_id", "expires"].map(|name| form.optional(name));
    let grant = GrantSpec::Topic { topic: topic.clone(), role, group, transactional_id };
    let input = NewGrant { principal: form.get("principal").into(), grant, expires };
    match app.submit(actor, input.wish(&cluster), form.terms().asking()).await {
        Ok(outcome) => {
            visitor
                .concluded(outcome, format!("{} is now a {role}.", input.principal), &app.topic_path(&cluster, &topic))
                .await
        }
        Err(error) => show(&visitor, &cluster, &topic, form.refused(error)?).await,
    }
}
