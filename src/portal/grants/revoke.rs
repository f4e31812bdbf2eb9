//! Revoking a grant, and saying what that does and doesn't stop.

use std::collections::BTreeSet;

use engine::{Line, plan_acls};
use model::acl::{self, Acl, Answer, Operation, Permission, Question, Resource, Verdict};
use model::audit::Entry;
use model::grant::GrantSpec;
use model::names::EVERYONE;
use model::ownership::Name;
use model::record::{Grant, GrantStatus};
use serde::Serialize;
use store::changes::Work;
use store::grants;
use store::{acls, reservations};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::portal::desk::Desk;
use crate::portal::outside::Wants;
use crate::portal::topics::Impact;
use crate::portal::{Actor, App, Error, Outcome, Result, Standing};

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Revoked {
    pub grant: Grant,
    /// The ACLs that go. One that another grant needs, or another tool made, stays.
    pub plan: Vec<Line>,
    /// What the user can still do to the topic by another route. An explicit DENY ends that.
    pub remaining: Vec<Verdict>,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct RevokePreview {
    #[serde(flatten)]
    pub revoked: Revoked,
    /// Present when the grant is revoked on one topic.
    pub impact: Option<Impact>,
}

impl App {
    /// Runs a revocation, and works out what it leaves.
    async fn revocation(
        &self,
        actor: &Actor,
        cluster: &str,
        topic: Option<&str>,
        id: Uuid,
        commit: bool,
    ) -> Result<(Revoked, Vec<i64>)> {
        actor.require_writer()?;
        let cluster = self.cluster(cluster)?;
        let outside = self.look(cluster, &Wants { access: true, ..Wants::default() }).await?;
        let mut desk = Desk::open(self, actor, cluster).await?;
        let (grant, removed) = desk.revoke(topic, id).await?;
        let left: Vec<Acl> = outside.acls.difference(&removed).cloned().collect();
        let mut remaining = Vec::new();
        if let Some(topic) = topic.or(grant.spec.topic()) {
            let question = Question { principal: &grant.principal, host: None, topic };
            let had =
                [Operation::Read, Operation::Write].into_iter().filter(|operation| grant.allows(*operation, topic));
            remaining.extend(
                had.map(|operation| acl::decide(&left, question, operation, desk.state.facts.allow_everyone_set)),
            );
            remaining.retain(|verdict| verdict.answer != Answer::Denied);
        }
        let revoked = Revoked { plan: Line::all(&plan_acls([], removed)), grant, remaining };
        Ok((revoked, if commit { desk.commit().await? } else { Vec::new() }))
    }

    pub async fn preview_revoke(
        &self,
        actor: &Actor,
        cluster: &str,
        topic: Option<&str>,
        id: Uuid,
    ) -> Result<RevokePreview> {
        let (revoked, _) = self.revocation(actor, cluster, topic, id, false).await?;
        let impact = match topic.or(revoked.grant.spec.topic()) {
            Some(topic) => self.impact(actor, cluster, topic).await.ok(),
            None => None,
        };
        Ok(RevokePreview { revoked, impact })
    }

    /// With a topic, its owner takes back what the grant gives on that topic by name. Without,
    /// the whole grant goes, at the wish of the user's team or of the namespace's.
    pub async fn revoke(
        &self,
        actor: &Actor,
        cluster: &str,
        topic: Option<&str>,
        id: Uuid,
    ) -> Result<Outcome<Revoked>> {
        self.attempt(actor, Entry::new("grant.revoke", topic.map_or(id.to_string(), String::from)).on(cluster), async {
            let (revoked, changes) = self.revocation(actor, cluster, topic, id, true).await?;
            Ok(Outcome::settled(self.settle(self.cluster(cluster)?, &changes).await?, revoked))
        })
        .await
    }
}

impl Desk<'_> {
    /// Returns the grant as it was, and the ACLs that will leave the broker.
    pub(in crate::portal) async fn revoke(&mut self, topic: Option<&str>, id: Uuid) -> Result<(Grant, BTreeSet<Acl>)> {
        let (actor, cluster) = (self.actor, self.cluster.name.as_str());
        let grant = grants::by_id(&mut self.tx, cluster, id).await?;
        let denies =
            grant.as_ref().is_some_and(|grant| grant.acls.iter().any(|rule| rule.permission == Permission::Deny));
        // A team may give up its own user's access, but not lift a DENY on it.
        let gives_up = !denies && grant.as_ref().is_some_and(|grant| actor.may(Standing::Owner, grant.team.as_deref()));
        let topic = match topic.or(grant.as_ref().and_then(|grant| grant.spec.topic())) {
            Some(name) if gives_up => store::topics::by_name(&mut self.tx, cluster, name)
                .await?
                .filter(|_| topic.is_some() || grant.as_ref().is_some_and(|g| g.topic_id.is_some())),
            Some(name) => Some(self.topic(name, Standing::Owner).await?),
            None => None,
        };
        let on_topic = |grant: &Grant| topic.as_ref().is_none_or(|topic| grant.touches(&topic.name));
        let grant = grant
            .filter(on_topic)
            .ok_or_else(|| Error::not_found("There is no such grant. It may have been revoked."))?;
        let by_admin = matches!(grant.spec, GrantSpec::Custom { .. }) && (denies || grant.principal == EVERYONE);
        if by_admin || (topic.is_none() && !gives_up && !self.owns_prefix_of(&grant).await?) {
            actor.require(Standing::Owner, grant.team.as_deref().filter(|_| !by_admin))?;
        }
        // Another team's files don't keep a topic's owners from taking access back.
        let overrules = |by: &&model::record::ManagedBy| {
            !gives_up && by.team.as_ref().is_some_and(|team| !actor.teams.contains_key(team))
        };
        self.require_unmanaged(grant.source.as_ref().filter(|by| !overrules(by)), "This grant")?;
        if grant.status == GrantStatus::Revoking {
            return Err(Error::conflict("This grant is being revoked already."));
        }

        let (leaving, entry) = match &topic {
            Some(topic) => {
                let whole = format!(
                    "This grant ({}) covers more than {}. Revoke all of it on the Kafka user's page, or add an explicit DENY.",
                    grant.spec.summary(),
                    topic.name
                );
                (
                    grants::detach(&mut self.tx, cluster, &grant, topic)
                        .await?
                        .ok_or_else(|| Error::conflict(whole))?,
                    topic.entry("grant.revoke"),
                )
            }
            None => {
                grants::move_status(&mut self.tx, id, grant.status, GrantStatus::Revoking).await?;
                (id, Entry::new("grant.revoke", &grant.user).team(grant.team.as_deref()))
            }
        };
        let text = format!("{}: {}", grant.user, grant.spec.summary());
        self.queue(Work::Revoke { grant: leaving }, entry.detail(&text).before(&grant.spec)).await?;
        if let Some(team) = grant.team.clone().filter(|team| !actor.teams.contains_key(team)) {
            let path = topic.map_or("/users".into(), |topic| self.cluster.topic_path(&topic.name));
            self.tell(
                "grant.revoked",
                vec![team],
                false,
                format!("{} revoked a grant of {text}.", actor.author.label),
                path,
            )
            .await?;
        }
        let held = acls::derived(&mut self.tx, acls::Source::Grant(leaving)).await?;
        let unneeded = &held - &acls::desired_among(&mut self.tx, cluster, &held).await?;
        Ok((grant, acls::managed_among(&mut self.tx, cluster, &unneeded).await?))
    }

    /// Whether the actor owns the namespace that a prefix grant is on.
    async fn owns_prefix_of(&mut self, grant: &Grant) -> Result<bool> {
        let (GrantSpec::Prefix { prefix, .. } | GrantSpec::Create { prefix }) = &grant.spec else { return Ok(false) };
        let held =
            reservations::overlapping(&mut self.tx, &self.cluster.name, &Name::prefix(Resource::Topic, prefix)).await?;
        Ok(held.iter().any(|held| self.actor.may(Standing::Owner, held.team.as_str())))
    }
}
