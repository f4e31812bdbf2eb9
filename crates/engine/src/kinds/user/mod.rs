//! Kafka users: creating, registering and deleting them, and their quotas.

mod block;
mod credentials;

use std::collections::BTreeSet;

pub(crate) use block::{block, lift, replace_leaked};
pub(crate) use credentials::{give_up_password, hand_over, issue_first, reset, retire, rotate, successors, twins};
use model::acl::Resource;
use model::actor::Standing;
use model::error::{Error, Kind, Problems, Result};
use model::names::user_name;
use model::ownership::Name;
use model::platform::Feature;
use model::quota::Quota;
use model::record::{Credential, KafkaUser, Password};
use serde_json::json;

use super::adoption::{self, Selection};
use crate::diff::Draft;
use crate::record::{Change, Record};
use crate::{Sign, Snapshot, Step, Turn, Work};

fn blank(d: &mut Draft<'_>, name: &str, password: Password) -> KafkaUser {
    let principal = format!("User:{name}");
    KafkaUser {
        id: d.s.new_id(),
        cluster: d.s.rules.cluster.clone(),
        name: name.into(),
        credentials: vec![Credential::new(&principal, password)],
        team: None,
        organisation: None,
        quota: Quota::default(),
        deleting: false,
        source: None,
        service: None,
        generation: 1,
        blocks: Vec::new(),
        principal,
    }
}

/// The user of this name. If there is none, it is recorded as one that no team owns and that signs in elsewhere.
pub(crate) fn known_as(d: &mut Draft<'_>, name: &str) -> KafkaUser {
    d.s.records.user(name).cloned().unwrap_or_else(|| {
        let user = blank(d, name, Password::Elsewhere);
        d.put_along(Record::User(Box::new(Change { before: None, after: Some(user.clone()) })));
        user
    })
}

/// Passes only for a name that would inherit nothing.
fn require_unused(s: &Snapshot, name: &str) -> Result<()> {
    let assignable = "An admin can assign it to a team";
    let why = match (s.records.user(name), &s.broker.taken) {
        (Some(KafkaUser { team: Some(team), .. }), _) => format!("it belongs to the team {team}"),
        _ if s.rules.is_reserved(name) => "it is reserved on this cluster".into(),
        (_, Some(taken)) if taken.contains(name) => {
            format!("the cluster has a password or an account for it. {assignable}")
        }
        (known, _) if known.is_some() || s.broker.has_acls_of(name) => {
            format!("ACLs on the broker name it, and a new user would inherit them. {assignable}")
        }
        (_, Some(_)) => return Ok(()),
        (_, None) => {
            let why = "so a new name can't be checked or given a password. Try again once it is back.";
            return Err(Error::new(Kind::Unavailable, format!("{} doesn't answer, {why}", s.rules.cluster)));
        }
    };
    Err(Error::conflict(format!("{name} is taken: {why}.")).at("name"))
}

/// Records a user with no password yet.
pub(crate) fn create(d: &mut Draft<'_>, name: &str, team: &str, organisation: &Option<String>) -> Result<KafkaUser> {
    d.label(Sign::Add, format!("user {name}"), format!("Create the Kafka user {name}"));
    d.adds(Turn::user(name));
    d.act_for(Standing::Owner, team);
    d.admitted(team)?;
    require_unused(d.s, name)?;
    let user = KafkaUser {
        team: Some(team.into()),
        organisation: organisation.clone(),
        source: d.s.source.clone(),
        ..blank(d, name, Password::Unset)
    };
    d.item.team = user.team.clone();
    d.say(Sign::Add, format!("Kafka user {name}, of the team {team}"));
    d.record(user.entry("user.create").after(json!({ "principal": user.principal, "organisation": organisation })));
    d.put_user(user.clone());
    // Its default group, unless that is taken.
    d.reserve(&Name::literal(Resource::Group, name), team).ok();
    // No quota at all would be above the team's ceiling.
    let ceiling = d.s.limits(Some(team)).quota;
    if ceiling != Quota::default() && d.s.facts.lacks(Feature::Quotas).is_none() {
        change_quota(d, user.clone(), ceiling);
    }
    Ok(user)
}

pub(crate) fn create_with_password(d: &mut Draft<'_>, name: &str, team: &str, org: &Option<String>) -> Result<()> {
    // First, since a cluster that has no passwords can't say which names are taken.
    d.act_for(Standing::Owner, team);
    crate::platform::require(&d.s.facts, Feature::Passwords)?;
    let user = create(d, name, team, org)?;
    credentials::issue(d, &user, &user.principal, "user.password");
    Ok(())
}

/// Any ACLs that the principal has become grants.
pub(crate) fn register(d: &mut Draft<'_>, name: &str, team: &str, organisation: &Option<String>) -> Result<()> {
    d.label(Sign::Add, format!("user {name}"), format!("Assign {name} to {team}"));
    d.adds(Turn::user(name));
    let selection = Selection { principals: vec![name.into()], ..Selection::default() };
    let outcome = adoption::assign(d, team, &selection, |d, user| KafkaUser {
        organisation: organisation.clone(),
        source: d.s.source.clone(),
        ..user
    });
    outcome.map_err(|error| if error.kind == Kind::Conflict { error.at("name") } else { error })
}

/// Revokes all its grants, and deletes any password that is the portal's to delete.
pub(crate) fn delete(d: &mut Draft<'_>, name: &str) -> Result<()> {
    d.label(Sign::Remove, format!("user {name}"), format!("Delete the Kafka user {name}"));
    d.item.turn = Turn::last();
    let user = d.user(name)?;
    d.say(Sign::Remove, format!("Kafka user {}, with its password and grants", user.name));
    if !user.blocks.is_empty() {
        d.say(Sign::Change, "the DENY ACLs of its blocks stay, since a connection can outlast its password");
    }
    let summaries: Vec<String> = d.s.records.grants_of(user.id).iter().map(|grant| grant.spec.summary()).collect();
    d.queue(Work::DeleteUser { user: user.id }, user.entry("user.delete").before(json!({ "grants": summaries })));
    let principals: Vec<String> = user.logins().cloned().collect();
    end_credentials(d, KafkaUser { deleting: true, ..user }, &principals);
    Ok(())
}

/// Takes away some of a user's credentials, with their ACLs and quotas.
fn end_credentials(d: &mut Draft<'_>, mut user: KafkaUser, principals: &[String]) {
    let leaving = |credential: &&mut Credential| principals.contains(&credential.principal);
    user.credentials.iter_mut().filter(leaving).for_each(|credential| credential.retiring = true);
    d.put_user(user.clone());

    let leaving = || user.credentials.iter().filter(|credential| principals.contains(&credential.principal));
    let held = d.s.records.grants_of(user.id).into_iter().flat_map(|grant| d.s.records.acls_of(grant));
    let managed = held.filter(|acl| principals.contains(&acl.principal) && d.s.records.managed.contains(acl));
    d.remove_acls(managed.chain(leaving().flat_map(Credential::borrowed_rights)).collect::<BTreeSet<_>>());
    for credential in leaving() {
        let login = user_name(&credential.principal).to_string();
        if user.quota != Quota::default() {
            d.step(Step::SetQuota { user: login.clone(), from: user.quota, to: Quota::default() });
        }
        if credential.password != Password::Elsewhere {
            d.step(Step::DeleteCredential { user: login });
        }
    }
}

/// Replaces the user's whole quota.
pub(crate) fn set_quota(d: &mut Draft<'_>, name: &str, quota: Quota) -> Result<()> {
    d.label(Sign::Change, format!("user {name}"), format!("Set the quota of {name}"));
    let user = d.user(name)?;
    let mut problems = Problems::default();
    problems.extend(quota.problems());
    problems.finish()?;
    change_quota(d, user, quota);
    Ok(())
}

fn change_quota(d: &mut Draft<'_>, user: KafkaUser, quota: Quota) {
    let quota = quota.over(&user.quota);
    d.step(Step::SetQuota { user: user.name.clone(), from: user.quota, to: quota });
    d.queue(Work::SetQuota { user: user.id, quota }, user.entry("user.quota").before(user.quota).after(quota));
    d.put_user(KafkaUser { quota, ..user });
}
