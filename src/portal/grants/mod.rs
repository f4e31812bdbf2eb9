//! Making grants. Whoever owns a name that a grant touches has to agree to it.

mod companions;
mod names;
mod revoke;

pub use companions::Companions;
use engine::{Line, Sign, plan_acls};
use model::acl::{Permission, Rule};
use model::audit::Entry;
use model::grant::GrantSpec;
use model::names::{EVERYONE, Principal};
use model::record::KafkaUser;
use model::record::TopicRecord;
use model::record::{Grant, GrantStatus};
use model::units::Quantity;
pub use revoke::{RevokePreview, Revoked};
use serde::{Deserialize, Serialize};
use store::changes::Work;
use store::grants;
use store::users;
use time::OffsetDateTime;
use utoipa::ToSchema;
use uuid::Uuid;

use super::action::Action;
use super::desk::Desk;
use super::{Actor, App, Error, Mode, Outcome, Preview, Problems, Result, Standing};

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewGrant {
    /// `User:name`, or the bare name.
    pub principal: String,
    pub grant: GrantSpec,
    /// When it is revoked: a time in RFC 3339, a date, or a span from now such as `30 days`.
    #[serde(default)]
    pub expires: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct GrantOrder {
    pub id: Uuid,
    /// Without its `User:`.
    pub principal: String,
    pub spec: GrantSpec,
    pub expires_at: Option<OffsetDateTime>,
}

/// Reads a time in RFC 3339, or a date and time of day in UTC as a browser sends them.
pub fn parse_time(text: &str) -> Option<OffsetDateTime> {
    let spellings = ["", "Z", ":00Z", "T00:00:00Z"].map(|rest| format!("{}{rest}", text.trim().replacen(' ', "T", 1)));
    let parsed = spellings
        .iter()
        .find_map(|full| OffsetDateTime::parse(full, &time::format_description::well_known::Rfc3339).ok());
    parsed?.checked_to_offset(time::UtcOffset::UTC)
}

fn parse_expiry(text: &str) -> std::result::Result<Option<OffsetDateTime>, String> {
    let span = Quantity::Duration.parse(text).ok().filter(|ms| *ms < 0 || text.parse::<i64>().is_err());
    let at = match span {
        Some(-1) => return Ok(None),
        Some(ms) => OffsetDateTime::now_utc().checked_add(time::Duration::milliseconds(ms)),
        None => parse_time(text),
    };
    at.map(Some).ok_or_else(|| "Enter a date such as 2027-03-31, or a span such as “30 days”.".into())
}

impl NewGrant {
    pub(super) fn order(&self) -> Result<GrantOrder> {
        let mut problems = Problems::default();
        let for_everyone = matches!(self.grant, GrantSpec::Custom { .. }) && self.principal == EVERYONE;
        let name =
            if for_everyone { Ok("*".into()) } else { Principal::parse(&self.principal).map(|p| p.name().to_string()) };
        let principal = problems.check("principal", name).unwrap_or_default();
        let expires = self.expires.as_deref().map(str::trim).filter(|text| !text.is_empty());
        let expires_at = expires.and_then(|text| problems.check("expires", parse_expiry(text))).flatten();
        problems.extend(self.grant.problems());
        problems.finish().map(|()| GrantOrder { id: Uuid::now_v7(), principal, spec: self.grant.clone(), expires_at })
    }
}

impl App {
    pub async fn preview_grant(&self, actor: &Actor, cluster: &str, input: &NewGrant) -> Result<Preview> {
        self.preview(actor, self.cluster(cluster)?, &Action::Grant(input.order()?)).await
    }

    /// With [`Mode::Ask`], a grant on another team's topic becomes a request to its owners.
    pub async fn grant(
        &self,
        actor: &Actor,
        cluster: &str,
        input: &NewGrant,
        mode: Mode<'_>,
    ) -> Result<Outcome<Grant>> {
        self.attempt(
            actor,
            Entry::new("grant.create", input.grant.topic().unwrap_or(&input.principal)).on(cluster),
            async {
                let order = input.order()?;
                let id = order.id;
                self.submit(actor, self.cluster(cluster)?, Action::Grant(order), mode)
                    .await?
                    .load(self.grant_by_id(actor, cluster, id))
                    .await
            },
        )
        .await
    }

    pub async fn grant_by_id(&self, actor: &Actor, cluster: &str, id: Uuid) -> Result<Grant> {
        actor.require_reader()?;
        let found = grants::by_id(&mut *self.db().await?, &self.cluster(cluster)?.name, id).await?;
        found.ok_or_else(|| Error::not_found("There is no such grant. It may have been revoked."))
    }
}

/// A user's organisation, if the topic holds the data of a different one.
pub(super) fn other_organisation<'a>(user: Option<&'a str>, topic: &TopicRecord) -> Option<&'a str> {
    user.filter(|user| topic.organisation.as_ref().is_some_and(|own| own.to_lowercase() != user.to_lowercase()))
}

impl Desk<'_> {
    pub async fn grant(&mut self, order: &GrantOrder) -> Result<()> {
        let cluster = self.cluster;
        let topic = match order.spec.topic() {
            Some(name) => Some(self.grantable_topic(name, &order.spec).await?),
            None => None,
        };
        let user = self.grantee(order).await?;
        let spec = order.spec.clone().with_default_group(&user.name);
        if let Some((field, why)) = spec.problems().into_iter().next() {
            return Err(Error::invalid(field, format!("The user's name can't be its group, so name one. {why}")));
        }
        let rules = spec.rules();
        match (&spec, user.team.as_deref()) {
            (GrantSpec::Custom { .. }, team) => self.reserve_what_is_free(&rules, team).await?,
            (GrantSpec::Deny { .. }, _) => {}
            (_, Some(team)) => self.clear_names(&spec, &rules, &user, team).await?,
            (_, None) => {
                return Err(Error::invalid(
                    "principal",
                    format!("No team owns {}. An admin can assign it to one.", user.name),
                ));
            }
        }
        if self.state.facts.authorizer == Some(false) {
            return Err(clients::kafka::KafkaError::new(clients::kafka::error::SECURITY_DISABLED, "").into());
        }
        if order.expires_at.is_some_and(|at| at <= OffsetDateTime::now_utc()) {
            return Err(Error::invalid("expires", "That time has passed."));
        }
        let held = grants::of_user(&mut self.tx, &cluster.name, user.id).await?;
        if held.iter().any(|grant| grant.spec == spec && grant.status != GrantStatus::Revoking) {
            return Err(Error::conflict(format!("{} has this grant already.", user.name)).at("principal"));
        }

        let principals = user.credentials.iter().filter(|credential| !credential.retiring);
        self.show(&plan_acls(principals.flat_map(|c| rules.iter().map(|rule| rule.of(&c.principal))), []));
        let until = order.expires_at.map(|at| format!("until {} {:02}:{:02} UTC", at.date(), at.hour(), at.minute()));
        self.effects.plan.extend(until.iter().map(|until| Line::new(Sign::Change, until)));
        self.effects.team = user.team.clone().or(self.effects.team.take());
        self.review_by(&cluster.approvals.grant);
        let entry = topic
            .as_ref()
            .map_or(Entry::new("grant.create", &user.name).team(user.team.as_deref()), |t| t.entry("grant.create"));
        let entry = entry
            .detail(format!("{}: {} {}", user.name, spec.summary(), until.unwrap_or_default()).trim())
            .after(&spec);
        let topic_id = topic.map(|topic| topic.id);
        let grant = grants::NewGrant {
            id: order.id,
            user_id: user.id,
            topic_id,
            spec,
            rules,
            status: GrantStatus::Pending,
            expires_at: order.expires_at,
        };
        grants::insert(&mut self.tx, &cluster.name, &[grant]).await?;
        self.mark_new(order.id).await?;
        self.queue(Work::Grant { grant: order.id }, entry).await
    }

    /// The topic of a one-topic grant. Someone who asks for access needs no standing in its team.
    async fn grantable_topic(&mut self, name: &str, spec: &GrantSpec) -> Result<TopicRecord> {
        let (db, cluster) = self.db();
        let topic = match store::topics::by_name(db, cluster, name).await? {
            Some(topic) if self.asking && spec.role().is_some() => topic,
            _ => self.topic(name, Standing::Owner).await?,
        };
        topic.require_usable().map(|()| topic)
    }

    /// The files of other tools spell out Describe beside Read and Write. A topic's owners may give that, and
    /// no other custom ACL.
    async fn clear_sights(&mut self, order: &GrantOrder) -> Result<()> {
        let rules = order.spec.rules();
        if order.principal == "*" || !rules.iter().all(Rule::only_shows_a_topic) {
            return Err(Error::forbidden("Only admins make custom ACLs, such as wildcards and ACLs on the cluster."));
        }
        for name in rules.iter().filter_map(Rule::topic) {
            let (db, cluster) = self.db();
            let topic = match store::topics::by_name(db, cluster, name).await? {
                Some(topic) => topic,
                None => self.topic(name, Standing::Owner).await?,
            };
            topic.require_usable()?;
            self.effects.pins.insert(topic.id);
            self.consent_of(&topic.team)?;
        }
        Ok(())
    }

    async fn grantee(&mut self, order: &GrantOrder) -> Result<KafkaUser> {
        let is_teams_custom = matches!(order.spec, GrantSpec::Custom { .. }) && !self.actor.admin;
        if is_teams_custom {
            self.clear_sights(order).await?;
        }
        let (name, config) = (&order.principal, self.cluster);
        if config.is_own(name) {
            return Err(Error::invalid("principal", "That is Topicdesk's own principal, whose ACLs it never changes."));
        }
        let (db, cluster) = self.db();
        let user = match order.spec {
            GrantSpec::Custom { .. } | GrantSpec::Deny { .. } if !is_teams_custom => {
                users::ensure(db, cluster, name).await?
            }
            _ => users::by_name(db, cluster, name).await?.ok_or_else(|| {
                Error::invalid(
                    "principal",
                    format!("There is no Kafka user {name} on {cluster}. Create it, or ask an admin to register it."),
                )
            })?,
        };
        if user.deleting {
            return Err(Error::conflict(format!("{name} is being deleted.")).at("principal"));
        }
        if user.team.is_some() {
            self.effects.pins.insert(user.id);
        }
        let opens = order.spec.rules().iter().any(|rule| rule.permission == Permission::Allow);
        if let Some(organisation) = user.organisation.as_ref().filter(|_| opens && !config.is_external()) {
            return Err(Error::invalid(
                "principal",
                format!("{name} belongs to {organisation}, and can be granted on external clusters only."),
            ));
        }
        Ok(user)
    }
}
