//! Making retry and dead-letter topics for one of a topic's consumers.

use std::collections::BTreeSet;

use askama::Template;
use axum::extract::Path;
use model::acl::Operation;

use super::TopicPath;
use crate::http::pages::{Form, Page, Posted, Reader, Result, Visitor, ui};
use crate::portal::Standing;
use crate::portal::grants::Companions;
use model::names::user_path;

#[derive(Template)]
#[template(path = "topic_tools/companions.html")]
struct CompanionsForm<'a> {
    page: Page,
    topic: &'a str,
    form: &'a Form,
    consumers: Vec<String>,
    needs_approval: bool,
}

pub async fn open(Path((name, topic)): TopicPath, visitor: Reader) -> Result {
    let cluster = visitor.app.cluster(&name)?;
    let (base, _) = cluster.suffix.split(&topic, &cluster.environments);
    show(&visitor, &name, &topic, Form::default().with("name", base).with("which", "both")).await
}

async fn show(visitor: &Visitor, cluster: &str, topic: &str, form: Form) -> Result {
    let Visitor { app, actor, .. } = visitor;
    actor.require_writer()?;
    let mut grants = app.topic(actor, cluster, topic).await?.grants;
    grants.retain(|grant| grant.allows(Operation::Read, topic) && actor.may(Standing::Owner, grant.team.as_deref()));
    let consumers = grants.into_iter().map(|grant| grant.user).collect::<BTreeSet<_>>().into_iter().collect();
    let approvals = &app.cluster(cluster)?.approvals;
    let needs_approval = !approvals.create.is_empty() || !approvals.grant.is_empty();
    let page = super::page(visitor, "Retry and dead-letter topics", cluster, topic).await?;
    form.render(&CompanionsForm { page, topic, form: &form, consumers, needs_approval })
}

pub async fn submit(Path((cluster, topic)): TopicPath, Posted(visitor, form): Posted) -> Result {
    let input = Companions {
        principal: form.get("principal").into(),
        name: form.optional("name"),
        retry: form.get("which") != "dead_letter",
        dead_letter: form.get("which") != "retry",
        reason: form.get("reason").into(),
    };
    let wish = visitor.app.wish_companions(&visitor.actor, &cluster, &topic, &input).await;
    match visitor.app.submit(&visitor.actor, wish, form.terms()).await {
        Ok(outcome) => {
            let user = user_path(&cluster, &input.principal);
            visitor.concluded(outcome, format!("Created. {} may write and read there.", input.principal), &user).await
        }
        Err(error) => show(&visitor, &cluster, &topic, form.refused(error)?).await,
    }
}
