//! Making a grant.

use std::collections::BTreeSet;

use super::expiry;
use model::acl::Rule;
use model::actor::Standing;
use model::cluster::ClusterFacts;
use model::error::{Error, Problems, Result};
use model::grant::GrantSpec;
use model::iam;
use model::names::{EVERYONE, Principal};
use model::record::{Grant, GrantStatus, KafkaUser, TopicRecord};
use serde::{Deserialize, Serialize};
use time::OffsetDateTime;

use crate::diff::Draft;
use crate::item::Touch;
use crate::kinds::user;
use crate::{Item, Snapshot};
use crate::{Sign, Turn, Work};

/// An entry of an index in Postgres holds little more.
const MAX_ACL_BYTES: usize = 2400;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GrantOrder {
    /// Without its `User:`.
    pub principal: String,
    pub spec: GrantSpec,
    pub expires_at: Option<OffsetDateTime>,
    /// In milliseconds, if the expiry was given as a span from now.
    #[serde(default)]
    pub span: Option<i64>,
}

impl GrantOrder {
    /// A grant that never expires. `principal` is `User:name`, or the bare name.
    pub fn checked(principal: &str, spec: &GrantSpec, problems: &mut Problems) -> Self {
        let for_everyone = matches!(spec, GrantSpec::Custom { .. }) && principal == EVERYONE;
        let name = if for_everyone { Ok("*".into()) } else { Principal::parse(principal).map(|p| p.name().into()) };
        let principal = problems.check("principal", name).unwrap_or_default();
        problems.extend(spec.problems());
        Self { principal, spec: spec.clone(), expires_at: None, span: None }
    }
}

/// A grant that is on the broker, and never expires.
pub(crate) fn new_grant(d: &mut Draft<'_>, user: &KafkaUser, spec: GrantSpec, acls: BTreeSet<Rule>) -> Grant {
    Grant {
        id: d.s.new_id(),
        user_id: user.id,
        topic_id: None,
        user: user.name.clone(),
        principal: user.principal.clone(),
        team: user.team.clone(),
        organisation: user.organisation.clone(),
        status: GrantStatus::Active,
        expires_at: None,
        source: None,
        obstacle: None,
        iam_policy: None,
        spec,
        acls,
    }
}

pub(crate) fn allow(d: &mut Draft<'_>, order: &GrantOrder) -> Result<()> {
    let (name, summary) = (&order.principal, order.spec.summary());
    d.label(Sign::Add, format!("grant {name}: {summary}"), format!("Access for {name}: {summary}"));
    d.adds(Turn::user(d.s.records.user(name).map_or(name, |user| &user.name)));
    let topic = order.spec.topic().map(|name| own_topic(d, name, &order.spec)).transpose()?;
    let user = grantee(d, order)?;
    let spec = order.spec.clone().with_default_group(&user.name);
    if let Some((field, why)) = spec.problems().into_iter().next().filter(|_| spec != order.spec) {
        return Err(Error::invalid(field, format!("The user's name can't be its group, so name one. {why}")));
    }

    let is_held = d.s.records.live_grants(user.id, spec.topic()).any(|grant| grant.spec == spec);
    let mut grant = Grant {
        topic_id: topic.map(|topic| topic.id),
        status: GrantStatus::Pending,
        source: d.s.source.clone(),
        ..new_grant(d, &user, spec.clone(), spec.rules())
    };
    grant.expires_at = expiry::allowed_expiry(d.s, &grant, expiry::asked_for(d.s, order.expires_at, order.span));
    // First, so that the judge sees whose names it reaches for even if one of them is taken.
    d.put_grant(grant.clone());
    match (&spec, user.team.as_deref()) {
        (GrantSpec::Custom { .. }, team) => super::reserve_what_is_free(d, &grant.acls, team),
        (GrantSpec::Deny { .. }, _) => {}
        (_, Some(team)) => super::names::clear(d, &grant, team)?,
        (_, None) => {
            return Err(Error::invalid("principal", format!("No team owns {name}. An admin can assign it to one.")));
        }
    }
    if d.s.facts.authorizer == Some(false) {
        let why = "Kafka refused: This cluster has no authorizer, so it takes no ACLs.";
        return Err(Error::new(model::error::Kind::Invalid, why));
    }
    let is_iam = d.s.facts.platform.is_iam(&user.principal);
    if is_iam && matches!(spec, GrantSpec::Custom { .. } | GrantSpec::Deny { .. }) {
        return Err(Error::invalid("principal", format!("{} Write this into that policy.", iam::UNBOUND)));
    } else if is_iam {
        d.say(Sign::Add, format!("the record that {} may be {summary}, with no ACL", user.name));
        d.item.note = Some(iam_advice(&d.s.facts, &grant.acls));
    }
    if grant.expires_at.is_some_and(|at| at <= d.s.now) {
        return Err(Error::invalid("expires", "That time has passed."));
    }
    if grant.acls.iter().any(|rule| user.principal.len() + rule.name.len() > MAX_ACL_BYTES) {
        let why =
            format!("The user's name and a name in the grant may have {MAX_ACL_BYTES} bytes together. Shorten one.");
        return Err(Error::invalid("principal", why));
    }
    if is_held {
        return Err(Error::conflict(format!("{} has this grant already.", user.name)).at("principal"));
    }

    d.add_acls(user.logins().flat_map(|login| grant.acls.iter().map(|rule| rule.of(login))).collect::<BTreeSet<_>>());
    if order.expires_at.is_some() {
        d.say(Sign::Change, expiry::term(order.expires_at, order.span));
    }
    let until = grant.expires_at.map(|at| expiry::until(Some(at)));
    crate::kinds::service::guard_companions(d, &user, &spec);
    (d.item.team, d.item.span) = (user.team.or(d.item.team.take()), order.span.or(d.item.span));
    let detail = format!("{}: {summary} {}", user.name, until.unwrap_or_default());
    let entry = super::entry(d.s, &grant, "grant.create").detail(detail.trim()).after(&spec);
    d.queue(Work::Grant { grant: grant.id }, entry);
    Ok(())
}

/// What makes a grant work for an IAM identity.
pub(crate) fn iam_advice<'a>(facts: &ClusterFacts, rules: impl IntoIterator<Item = &'a Rule>) -> String {
    match facts.platform.cluster_arn.as_deref().and_then(|arn| iam::policy(arn, rules)) {
        Some(policy) => format!("It is an IAM identity, so it works once this policy is attached: {policy}"),
        None => "It is an IAM identity, so it needs a policy. To be given that, set access.cluster_arn.".into(),
    }
}

/// The topic of a one-topic grant. Its team may agree to a producer or consumer that another team asks for.
fn own_topic(d: &mut Draft<'_>, name: &str, spec: &GrantSpec) -> Result<TopicRecord> {
    d.watch(name);
    let topic = match d.s.records.topic(name).cloned().filter(|_| spec.role().is_some()) {
        Some(topic) => {
            d.touch(Touch::Lent(topic.team.clone()));
            topic
        }
        None => d.topic(name, Standing::Owner)?,
    };
    topic.require_usable().map(|()| topic)
}

fn grantee(d: &mut Draft<'_>, order: &GrantOrder) -> Result<KafkaUser> {
    let (name, cluster) = (&order.principal, &d.s.rules.cluster);
    if d.s.rules.is_own(name) {
        return Err(Error::invalid("principal", "That is Topicdesk's own principal, whose ACLs it never changes."));
    }
    let user = match d.s.records.user(name) {
        Some(user) => user.clone(),
        None if matches!(order.spec, GrantSpec::Custom { .. } | GrantSpec::Deny { .. }) => user::known_as(d, name),
        None => {
            let why = format!("There is no Kafka user {name} on {cluster}. Create it, or ask an admin to register it.");
            return Err(Error::invalid("principal", why));
        }
    };
    if user.deleting {
        return Err(Error::conflict(format!("{name} is being deleted.")).at("principal"));
    }
    d.pin_user(&user);
    Ok(user)
}

/// Says so if another ACL keeps a new grant from working.
pub(crate) fn note_obstacle(s: &Snapshot, item: &mut Item) {
    let made = item
        .jobs
        .iter()
        .find_map(|job| if let Work::Grant { grant } = job.work { s.records.grant(grant) } else { None });
    let made = made.filter(|grant| !s.facts.platform.is_iam(&grant.principal));
    item.obstacle = made.and_then(|grant| s.acls().obstacle(&grant.principal, &grant.acls));
    item.note = item.note.take().or(item.obstacle.as_ref().map(|why| format!("It won't work yet. {why}")));
}
