//! The list of Kafka users, and a user's page with its quota.

mod blocks;
mod delete;
mod passwords;

use askama::Template;
use axum::extract::Path;
use engine::Intent;
use model::cluster::ClusterFacts;
use model::connector::ConnectorRecord;
use model::names::{user_name, user_path};
use model::platform::Feature;
use model::quota::Quota;
use model::record::{Credential, Grant, GrantStatus, KafkaUser, Password};
use model::units::Quantity;
use time::OffsetDateTime;

use super::catalog::listing;
use super::{Form, Page, Posted, Reader, Result, Routes, Visitor, render, ui};
use crate::portal::users::UserView;
use crate::portal::{App, Cluster, Problems, Standing, Wish};

const SHARE: &str = "request_percentage";

pub fn routes() -> Routes {
    Routes::default()
        .get("/users", list)
        .get("/users/{cluster}/{user}", open)
        .post("/users/{cluster}/{user}/quota", set_quota)
        .merge(passwords::routes())
        .merge(blocks::routes())
        .merge(delete::routes())
}

#[derive(Template)]
#[template(path = "users/list.html")]
struct List<'a> {
    page: Page,
    app: &'a App,
    form: Form,
    teams: Vec<String>,
    users: Vec<KafkaUser>,
    next: Option<String>,
    may_add: bool,
}

async fn list(visitor: Reader) -> Result {
    let (app, actor, form) = (&visitor.app, &visitor.actor, visitor.query());
    let cluster = form.optional("cluster");
    let found = app.users(actor, cluster.as_deref(), &listing(&form)).await?;
    let mut page = visitor.page("Kafka users").await?;
    if let Some(name) = &cluster {
        page = page.on(app.cluster(name)?);
    }
    let teams: Vec<String> = app.team_names(actor).await?;
    let may_add = teams.iter().any(|team| actor.may(Standing::Owner, team.as_str()));
    render(&List { page, app, form, teams, users: found.items, next: found.next_cursor, may_add })
}

#[derive(Template)]
#[template(path = "users/show.html")]
struct Show<'a> {
    page: Page,
    cluster: &'a Cluster,
    user: KafkaUser,
    grants: Vec<Grant>,
    ceiling: Quota,
    form: &'a Form,
    base: String,
    may_manage: bool,
    /// The digest of resetting its password, if the visitor may.
    reset: String,
    facts: ClusterFacts,
    connector: Option<ConnectorRecord>,
    /// The broker was last seen to have its block.
    blocked: bool,
    /// The cluster's topics that are.
    deprecated: Vec<String>,
}

impl Show<'_> {
    fn ceiling_of(&self, key: &str) -> String {
        let most = self.ceiling.entries().into_iter().find(|(name, _)| *name == key).and_then(|(_, most)| most);
        most.map(|most| format!("At most {}.", Quota::show(key, Some(most)))).unwrap_or_default()
    }

    /// Why the page offers nothing that changes its password.
    fn no_password_change(&self) -> Option<&str> {
        if self.connector.is_some() {
            return Some("Only Connect has this password. Restarting the connector sets it again.");
        }
        if self.facts.platform.is_iam(&self.user.principal) {
            return Some(model::iam::UNBOUND);
        }
        self.facts
            .lacks(Feature::Passwords)
            .or(self.facts.lacks(Feature::HandOver).filter(|_| self.is_managed_elsewhere()))
    }

    fn can_block(&self) -> bool {
        self.may_manage
            && self.facts.lacks(Feature::Acls).is_none()
            && !self.facts.platform.is_iam(&self.user.principal)
    }

    fn is_aged(&self, credential: &Credential) -> bool {
        let life = self.cluster.rules().policy.password_life().filter(|_| self.connector.is_none());
        credential
            .password_at
            .zip(life)
            .is_some_and(|(at, life)| OffsetDateTime::now_utc() - at > time::Duration::milliseconds(life))
    }

    fn is_deprecated(&self, grant: &Grant) -> bool {
        self.deprecated.iter().any(|topic| grant.spec.topic() == Some(topic))
    }

    fn is_managed_elsewhere(&self) -> bool {
        self.user.credentials.iter().all(|credential| credential.password == Password::Elsewhere)
    }
}

async fn open(visitor: Reader, Path((cluster, name)): Path<(String, String)>) -> Result {
    show(&visitor, &cluster, &name, None).await
}

async fn show(visitor: &Visitor, cluster: &str, name: &str, form: Option<Form>) -> Result {
    let UserView { user, grants, quota_ceiling, blocked } = visitor.app.user(&visitor.actor, cluster, name).await?;
    let (cluster, form) = (visitor.app.cluster(cluster)?, form.unwrap_or_else(|| quota_form(user.quota)));
    let users = format!("/users?cluster={}", cluster.name);
    let reset = Wish::new(&cluster.name, Intent::ResetPassword { user: user.name.clone() });
    form.render(&Show {
        connector: visitor.app.connector_of(&user).await?,
        blocked,
        deprecated: visitor.app.deprecated_topics(&cluster.name).await?,
        reset: visitor
            .app
            .preview_briefly(&visitor.actor, reset)
            .await
            .map(|preview| preview.digest)
            .unwrap_or_default(),
        page: visitor.page(&user.name).await?.on(cluster).crumb("Kafka users", users),
        base: user_path(&cluster.name, &user.name),
        may_manage: !user.deleting && visitor.actor.may(Standing::Owner, user.team.as_deref()),
        ceiling: quota_ceiling,
        facts: visitor.app.facts(&visitor.actor, &cluster.name).await?,
        form: &form,
        cluster,
        user,
        grants,
    })
}

/// Each field has a `was.` twin, which tells later whether it was changed.
fn quota_form(quota: Quota) -> Form {
    quota.entries().into_iter().fold(Form::default(), |form, (key, value)| {
        let text = value.map(|n| if key == SHARE { n.to_string() } else { Quantity::Size.show(n) }).unwrap_or_default();
        form.with(key, &text).with(&format!("was.{key}"), text)
    })
}

/// A field that was left as it was keeps what someone else has made of it since.
fn on_top_of(now: Quota, form: &Form) -> Form {
    let (current, keys) = (quota_form(now), now.entries().map(|(key, _)| key));
    let is_kept = |key: &&str| form.pairs().any(|(name, was)| name == format!("was.{key}") && was == form.get(key));
    keys.into_iter().filter(is_kept).fold(form.clone(), |form, key| form.set(key, current.get(key)))
}

fn read_quota(form: &Form) -> crate::portal::Result<Quota> {
    let mut problems = Problems::default();
    let quota = form.quota(&mut problems);
    problems.finish().map(|()| quota)
}

async fn set_quota(Path((cluster, name)): Path<(String, String)>, Posted(visitor, form): Posted) -> Result {
    let wish = |quota| Wish::new(&cluster, Intent::SetQuota { user: name.clone(), quota });
    let quota = read_quota(&on_top_of(visitor.app.user(&visitor.actor, &cluster, &name).await?.user.quota, &form));
    match async { visitor.app.submit(&visitor.actor, wish(quota?), form.terms()).await }.await {
        Ok(outcome) => visitor.conclude(outcome, |_| ("The quota is saved.".into(), user_path(&cluster, &name))).await,
        Err(error) => show(&visitor, &cluster, &name, Some(form.refused(error)?)).await,
    }
}
