//! Allowing, revoking and blocking a topic's producers and consumers.

use askama::Template;
use axum::extract::Path;
use engine::Intent;
use model::grant::{GrantSpec, Role};
use model::names::user_path;
use model::platform::Feature;
use model::record::{Grant, GrantStatus};
use model::typed::{GrantId, TopicName};
use model::verdict::Verdict;
use store::catalog::Topic;
use store::sessions::Tone;

use super::confirm::{Confirmed, Question, is_stale};
use super::{Form, Page, Posted, Reader, Result, Routes, Visitor, render, ui};
use crate::portal::grants::NewGrant;
use crate::portal::paging::MAX_PAGE;
use crate::portal::topics::{Listing, TopicView};
use crate::portal::{Cluster, Outcome, Preview, Standing, Wish};

pub fn routes() -> Routes {
    Routes::default()
        .get("/topics/{cluster}/{topic}/permissions/{role}", list)
        .post("/topics/{cluster}/{topic}/permissions/{role}", allow)
        .post("/topics/{cluster}/{topic}/deny", shut_out)
        .get("/grants/{cluster}/{id}/revoke", review)
        .post("/grants/{cluster}/{id}/revoke", revoke)
}

#[derive(Template)]
#[template(path = "grants/list.html")]
struct List<'a> {
    page: Page,
    cluster: &'a Cluster,
    topic: Topic,
    role: Role,
    grants: Vec<Grant>,
    /// Names and labels. `None` when there are too many to choose from.
    users: Option<Vec<(String, String)>>,
    /// Why no grant can be made here.
    obstacle: Option<String>,
    form: &'a Form,
}

async fn list(visitor: Reader, Path((cluster, topic, role)): Path<(String, String, Role)>) -> Result {
    show_list(&visitor, &cluster, &topic, role, Form::default()).await
}

async fn show_list(visitor: &Visitor, cluster: &str, name: &str, role: Role, form: Form) -> Result {
    let Visitor { app, actor, .. } = visitor;
    let TopicView { topic, mut grants, .. } = app.topic(actor, cluster, name).await?;
    actor.require(Standing::Owner, topic.team.as_deref())?;
    grants.retain(|grant| grant.makes(role, name));
    let found = app.users(actor, Some(cluster), &Listing { limit: Some(MAX_PAGE), ..Listing::default() }).await?;
    let users = found.items.into_iter().filter(|user| !user.deleting).filter_map(|user| {
        let holder = Vec::from_iter([user.team?.into()].into_iter().chain(user.organisation)).join(", for ");
        Some((user.name.clone(), format!("{} ({holder})", user.name)))
    });
    let users = found.next_cursor.is_none().then(|| users.collect());
    let page = visitor.topic_page(if role == Role::Producer { "Producers" } else { "Consumers" }, &topic).await?;
    let facts = app.facts(actor, cluster).await?;
    let obstacle = facts.lacks(Feature::Acls).filter(|_| !facts.platform.has_iam).map(String::from);
    let obstacle = obstacle.or_else(|| {
        Some(format!(
            "It is deprecated, and takes no new readers or writers. It {}.",
            topic.deprecation.as_ref()?.terms.outlook()
        ))
    });
    form.render(&List { obstacle, page, cluster: app.cluster(cluster)?, topic, role, grants, users, form: &form })
}

async fn make(
    visitor: &Visitor,
    cluster: &str,
    input: &NewGrant,
    form: &Form,
) -> crate::portal::Result<Outcome<Grant>> {
    let Visitor { app, actor, .. } = visitor;
    app.submit(actor, input.wish(cluster), form.terms()).await?.load(|made| app.made_grant(actor, made)).await
}

async fn allow(Path((cluster, topic, role)): Path<(String, String, Role)>, Posted(visitor, form): Posted) -> Result {
    let (group, transactional_id) = (form.optional("group"), form.optional("transactional_id"));
    let grant = GrantSpec::Topic { topic: topic.clone(), role, group, transactional_id };
    let input = NewGrant { principal: form.get("principal").into(), grant, expires: form.optional("expires") };
    let Visitor { app, actor, .. } = &visitor;
    let made = if app.may_be_open(actor, &cluster).await? {
        let (title, back) = (format!("Allow a {role}"), app.topic_path(&cluster, &topic));
        let question = Question { cluster: &cluster, title: &title, back: (&topic, &back) };
        match visitor.confirmed(&form, question, || input.wish(&cluster)).await? {
            Confirmed::Asked(page) => return Ok(page),
            Confirmed::Ended(ended) => async { ended?.load(|made| app.made_grant(actor, made)).await }.await,
        }
    } else {
        make(&visitor, &cluster, &input, &form).await
    };
    let path = |grant: &Grant| format!("/grants/{cluster}/{}", grant.id);
    match made {
        Ok(Outcome::Done(ref grant @ Grant { obstacle: Some(ref why), .. })) => {
            let text = format!("{} has the grant, but can't use {topic} yet. {why}", grant.user);
            visitor.redirect(Tone::Warn, text, &path(grant)).await
        }
        Ok(Outcome::Done(ref grant)) if app.cluster(&cluster)?.kafka.platform().is_iam(&grant.principal) => {
            visitor
                .redirect(Tone::Warn, "The grant is recorded. It works once the IAM policy is attached.", &path(grant))
                .await
        }
        Ok(outcome) => {
            visitor
                .conclude(outcome, |grant| (format!("{} is now a {role} of {topic}.", grant.user), path(&grant)))
                .await
        }
        Err(error) => show_list(&visitor, &cluster, &topic, role, form.refused(error)?).await,
    }
}

async fn shut_out(Path((cluster, topic)): Path<(String, String)>, Posted(visitor, form): Posted) -> Result {
    let grant = GrantSpec::Deny { topic: topic.clone() };
    let input = NewGrant { principal: form.get("principal").into(), grant, expires: None };
    let outcome = make(&visitor, &cluster, &input, &form).await?;
    let landing = |grant: Grant| {
        (format!("{} can neither read nor write {topic}.", grant.user), visitor.app.topic_path(&cluster, &topic))
    };
    visitor.conclude(outcome, landing).await
}

fn home_of(cluster: &Cluster, topic: Option<&str>, grant: &Grant) -> String {
    topic.map_or_else(|| user_path(&cluster.name, &grant.user), |topic| cluster.topic_path(&ui::encode(topic)))
}

/// The frame of a page about one grant: under its topic, or else under its Kafka user.
pub(super) async fn grant_page(
    visitor: &Visitor,
    title: &str,
    on: &Cluster,
    topic: Option<&str>,
    grant: &Grant,
) -> Result<Page> {
    let page = visitor.page(title).await?.on(on);
    Ok(page.crumb(topic.unwrap_or(&grant.user), home_of(on, topic, grant)))
}

#[derive(Template)]
#[template(path = "grants/revoke.html")]
struct Revoke<'a> {
    page: Page,
    cluster: &'a Cluster,
    topic: Option<&'a str>,
    grant: &'a Grant,
    /// `None` if it can't be revoked here, and the form's error says why.
    preview: Option<Preview>,
    remaining: Vec<Verdict>,
    form: &'a Form,
    back: String,
}

#[derive(Template)]
#[template(path = "grants/remaining.html")]
struct Remaining<'a> {
    page: Page,
    cluster: &'a Cluster,
    topic: &'a str,
    grant: &'a Grant,
    remaining: &'a [Verdict],
    pending: bool,
}

fn revocation(cluster: &str, grant: GrantId, form: &Form) -> Wish {
    Wish::new(cluster, Intent::Revoke { grant, topic: form.optional("topic").map(TopicName::from) })
}

async fn review(visitor: Reader, Path((cluster, id)): Path<(String, GrantId)>) -> Result {
    show_revoke(&visitor, &cluster, id, visitor.query()).await
}

async fn show_revoke(visitor: &Visitor, cluster: &str, id: GrantId, form: Form) -> Result {
    let (Visitor { app, actor, .. }, topic) = (visitor, form.optional("topic"));
    let (cluster, grant) = (app.cluster(cluster)?, app.grant_by_id(actor, cluster, id).await?);
    let (form, preview) = match app.preview(actor, revocation(&cluster.name, id, &form)).await {
        Ok(preview) => (form, Some(preview)),
        Err(error) => (form.refused(error)?, None),
    };
    let (topic, is_deny) = (topic.as_deref(), matches!(grant.spec, GrantSpec::Deny { .. }));
    let title = match is_deny {
        true => "Lift the block",
        false if cluster.kafka.platform().is_iam(&grant.principal) => "End the grant",
        false => "Revoke access",
    };
    let page = grant_page(visitor, title, cluster, topic, &grant).await?;
    let remaining = preview.iter().flat_map(|preview| &preview.revoked).flat_map(|(_, left)| left.clone()).collect();
    let back = home_of(cluster, topic, &grant);
    form.render(&Revoke { page, cluster, topic, grant: &grant, preview, remaining, form: &form, back })
}

async fn revoke(Path((cluster, id)): Path<(String, GrantId)>, Posted(visitor, form): Posted) -> Result {
    let (cluster, topic) = (visitor.app.cluster(&cluster)?, form.optional("topic"));
    let outcome = match visitor.app.submit(&visitor.actor, revocation(&cluster.name, id, &form), form.terms()).await {
        Err(error) if is_stale(&error) => return show_revoke(&visitor, &cluster.name, id, form.refused(error)?).await,
        ended => ended?.map(|made| made.preview.revoked),
    };
    if let Outcome::Done(Some((grant, _))) = &outcome
        && cluster.kafka.platform().is_iam(&grant.principal)
    {
        let text = format!(
            "The grant has ended, but {} keeps that access until it is taken out of its IAM policy.",
            grant.user
        );
        return visitor.redirect(Tone::Warn, text, &home_of(cluster, topic.as_deref(), grant)).await;
    }
    let (Outcome::Done(Some((grant, remaining))) | Outcome::Pending(Some((grant, remaining)))) = &outcome else {
        return visitor.concluded(outcome, "Revoked.", &cluster.path()).await;
    };
    if let Some(topic) = topic.as_deref().or(grant.spec.topic()).filter(|_| !remaining.is_empty()) {
        let page = grant_page(&visitor, "Access remains", cluster, Some(topic), grant).await?;
        let pending = matches!(outcome, Outcome::Pending(_));
        return render(&Remaining { page, cluster, topic, grant, remaining, pending });
    }
    let (done, home) =
        (format!("Revoked from {}: {}.", grant.user, grant.spec.label()), home_of(cluster, topic.as_deref(), grant));
    visitor.concluded(outcome, done, &home).await
}
