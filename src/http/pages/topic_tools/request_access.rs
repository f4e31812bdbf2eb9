//! Asking a topic's owners to let one's own Kafka users in, in one environment or several.

use askama::Template;
use axum::extract::Path;
use model::grant::Role;
use model::typed::TeamName;

use super::TopicPath;
use crate::http::pages::{Form, Page, Posted, Reader, Result, Visitor, ui};
use crate::portal::grants::{AccessRequest, Grantee};
use crate::portal::paging::MAX_PAGE;
use crate::portal::topics::Listing;

/// One environment of the topic, with the visitor's Kafka users there.
struct Place {
    /// The field that names the user: `principal` for the topic at hand.
    field: String,
    label: String,
    cluster: String,
    environment: Option<String>,
    users: Vec<String>,
}

#[derive(Template)]
#[template(path = "topic_tools/request_access.html")]
struct RequestAccess<'a> {
    page: Page,
    cluster: &'a str,
    topic: &'a str,
    owner: Option<TeamName>,
    form: &'a Form,
    places: Vec<Place>,
}

/// Those where the visitor has a user.
async fn places(visitor: &Visitor, cluster: &str, topic: &str) -> Result<Vec<Place>> {
    let (Visitor { app, actor, .. }, mut all) = (visitor, Vec::new());
    let (entry, listing) = (
        app.entry(actor, cluster, topic).await?,
        Listing { mine: !actor.admin, limit: Some(MAX_PAGE), ..Listing::default() },
    );
    for (stage, other) in &entry.topics {
        let (on, is_here) = (app.cluster(&other.cluster)?, other.cluster == cluster && other.name == topic);
        let environment = on.suffix.split(&other.name, &on.environments).1.map(String::from);
        let is_unsuffixed = environment.is_none() && !on.suffix.is_empty();
        let mut users = app.users(actor, Some(&on.name), &listing).await?.items;
        // Another environment's user would tie the two together.
        users.retain(|user| {
            !user.deleting && user.service.as_ref().is_none_or(|own| is_unsuffixed || own.environment == *stage)
        });
        if !users.is_empty() && (is_here || !is_unsuffixed || other.name == topic) {
            all.push(Place {
                field: if is_here { "principal".into() } else { format!("principal.{}.{}", on.name, other.name) },
                label: if entry.topics.len() == 1 {
                    "Kafka user".into()
                } else {
                    format!("Kafka user in {stage}, on {}", on.name)
                },
                cluster: on.name.to_string(),
                environment: (!is_unsuffixed).then(|| stage.clone()),
                users: users.into_iter().map(|user| user.name).collect(),
            });
        }
    }
    Ok(all)
}

pub async fn open(Path((cluster, topic)): TopicPath, visitor: Reader) -> Result {
    show(&visitor, &cluster, &topic, Form::default().with("role", Role::Consumer)).await
}

async fn show(visitor: &Visitor, cluster: &str, topic: &str, form: Form) -> Result {
    visitor.actor.require_writer()?;
    let (owner, places) =
        (visitor.app.topic(&visitor.actor, cluster, topic).await?.topic.team, places(visitor, cluster, topic).await?);
    let page = super::page(visitor, "Ask for access", cluster, topic).await?;
    form.render_step(&RequestAccess { page, cluster, topic, owner, form: &form, places })
}

pub async fn submit(Path((cluster, topic)): TopicPath, Posted(visitor, form): Posted) -> Result {
    let Visitor { app, actor, .. } = &visitor;
    let [group, transactional_id, expires] = ["group", "transactional_id", "expires"].map(|name| form.optional(name));
    let mut chosen = if actor.may_read() { places(&visitor, &cluster, &topic).await? } else { Vec::new() };
    chosen.retain(|place| form.has(&place.field));
    if form.has("principal") && chosen.iter().all(|place| place.field != "principal") {
        // The engine says what is wrong with a user that the page didn't offer.
        chosen.push(Place {
            field: "principal".into(),
            label: String::new(),
            cluster: cluster.clone(),
            environment: None,
            users: Vec::new(),
        });
    }
    let is_several = chosen.len() > 1;
    let grantee = |place: Place| {
        // Or two environments would share one.
        let suffix = app.cluster(&place.cluster).ok().zip(place.environment.as_ref().filter(|_| is_several));
        let own = |name: &Option<String>| {
            Some(suffix.map_or(name.clone()?, |(on, environment)| {
                app.base_name(on, name.as_deref().unwrap_or_default()) + &on.suffix.suffix(environment)
            }))
        };
        let (group, transactional_id) = (own(&group), own(&transactional_id));
        Grantee {
            name: form.get(&place.field).into(),
            cluster: place.cluster,
            environment: place.environment,
            group,
            transactional_id,
        }
    };
    let (role, users) = (form.get("role").parse().unwrap_or(Role::Consumer), chosen.into_iter().map(grantee).collect());
    let wish = app.wish_access(&AccessRequest { topic: topic.clone(), role, users, expires, reason: String::new() });
    match app.submit_jointly(actor, wish, form.terms().asking()).await {
        Ok(outcome) => {
            visitor.concluded_jointly(outcome, format!("It is now a {role}."), &app.topic_path(&cluster, &topic)).await
        }
        Err(error) => show(&visitor, &cluster, &topic, form.refused(error)?).await,
    }
}
