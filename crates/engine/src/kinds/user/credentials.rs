//! A Kafka user's credentials. A password is made when its step runs, so no plan holds one.

use std::collections::BTreeSet;

use model::acl::{Acl, Pattern, Permission, Rule};
use model::error::{Error, Kind, Result};
use model::names::user_name;
use model::platform::Feature;
use model::quota::Quota;
use model::record::{Block, Credential, KafkaUser, Password};
use serde_json::json;

use crate::diff::Draft;
use crate::item::Touch;
use crate::{Sign, Snapshot, Step, Turn, Work};

/// Kafka keeps one password per name, so a further credential signs in as `NAME.2`, then `NAME.3`, and so on.
pub(crate) fn successors(user: &KafkaUser) -> impl Iterator<Item = (i32, String)> {
    (user.generation + 1..=user.generation + 20).map(|generation| (generation, format!("{}.{generation}", user.name)))
}

/// The newest credential, if its password is the portal's to change.
fn own_credential(user: &KafkaUser) -> Result<&Credential> {
    let newest = user.credentials.iter().find(|credential| credential.principal == user.principal);
    newest.filter(|credential| credential.password != Password::Elsewhere).ok_or_else(|| {
        let advice = "An admin can hand its password over to Topicdesk.";
        Error::conflict(format!("{} signs in with a credential that is managed elsewhere. {advice}", user.name))
    })
}

/// The password comes last, so that nobody can sign in before the ACLs and the quota are there.
pub(super) fn issue(d: &mut Draft<'_>, user: &KafkaUser, principal: &str, action: &'static str) {
    let steps = vec![Step::SetPassword { user: user_name(principal).into() }];
    d.prompt(steps, user.entry(action).detail(principal)).turn = Turn::after(Turn::user(&user.name));
}

/// The old password stops working for new connections at once. Rotation avoids that.
pub(crate) fn reset(d: &mut Draft<'_>, name: &str) -> Result<()> {
    d.label(Sign::Change, format!("user {name}"), format!("Reset the password of {name}"));
    let mut user = d.user(name)?;
    let principal = own_credential(&user)?.principal.clone();
    if !d.s.broker.fresh {
        let why = format!("{} is down, so the password can't be changed. The old one stays.", d.s.rules.cluster);
        return Err(Error::new(Kind::Unavailable, why));
    }
    issue(d, &user, &principal, "user.reset");
    user.credentials.iter_mut().filter(|one| one.principal == principal).for_each(|one| one.resets += 1);
    d.put_user(user);
    Ok(())
}

/// Unlike a reset, it can end no password.
pub(crate) fn issue_first(d: &mut Draft<'_>, name: &str) -> Result<()> {
    d.label(Sign::Change, format!("user {name}"), format!("Make the password of {name}"));
    let mut user = d.user(name)?;
    let Credential { principal, password, .. } = own_credential(&user)?.clone();
    if password != Password::Unset {
        return Err(Error::conflict(format!(
            "{name} has a password already. If it is lost, reset it on the user's page."
        )));
    }
    // One that is on its way may be shown already.
    if d.s.records.awaiting_password.contains(&principal) {
        return Err(Error::conflict(format!("A password for {name} is being made already.")));
    }
    issue(d, &user, &principal, "user.password");
    user.credentials.iter_mut().filter(|one| one.principal == principal).for_each(|one| one.resets += 1);
    d.put_user(user);
    Ok(())
}

/// Adds a second credential that may do just what the first may.
pub(crate) fn rotate(d: &mut Draft<'_>, name: &str) -> Result<()> {
    d.label(Sign::Change, format!("user {name}"), format!("Add a credential for {name}"));
    let user = d.user(name)?;
    if user.credentials.len() > 1 {
        return Err(Error::conflict(format!("{name} has two credentials already. Retire one first.")));
    }
    add_credential(d, user)
}

pub(super) fn add_credential(d: &mut Draft<'_>, mut user: KafkaUser) -> Result<()> {
    let (name, present) = (user.name.clone(), own_credential(&user)?.principal.clone());
    let mut tries = successors(&user).map(|next| super::require_unused(d.s, &next.1).map(|()| next));
    let first = tries.find(|tried| !tried.as_ref().is_err_and(|error| error.kind == Kind::Conflict));
    let (generation, login) = first
        .unwrap_or_else(|| Err(Error::conflict(format!("The next names for a credential of {name} are taken."))))?;
    drop(tries);

    // Other tools' ACLs name the principal, so they would stay behind: a DENY, too.
    let outside = d.s.acls().of_principal(&present).filter(|acl| !d.s.records.managed.contains(acl));
    let (copies, unfit): (Vec<Rule>, Vec<Rule>) = outside.map(|acl| acl.rule.clone()).partition(Rule::is_writable);
    if let Some(rule) = unfit.iter().find(|rule| rule.permission == Permission::Deny || rule.pattern == Pattern::Glob) {
        return Err(Error::conflict(format!(
            "{name} has an ACL that can't be copied ({rule}). Reset its password instead."
        )));
    }
    let principal = format!("User:{login}");
    let granted = d.s.records.grants_of(user.id).into_iter().flat_map(|grant| &grant.acls);
    let granted = granted.filter(|rule| d.s.records.holds(user.id, rule));
    d.add_acls(granted.chain(&copies).map(|rule| rule.of(&principal)).collect::<BTreeSet<Acl>>());
    if user.quota != Quota::default() {
        d.step(Step::SetQuota { user: login, from: Quota::default(), to: user.quota });
    }

    user.credentials.push(Credential { copies, ..Credential::new(&principal, Password::Unset) });
    (user.generation, user.principal) = (generation, principal.clone());
    d.adds(Turn::user(&user.name));
    let entry = user.entry("user.rotate").after(json!({ "principal": principal }));
    d.queue(Work::AddCredential { principal: principal.clone() }, entry);
    if let Some(block) = user.block().cloned() {
        super::block::impose(d, &mut user, vec![Block { principal: principal.clone(), ..block }], "user.block");
    }
    issue(d, &user, &principal, "user.password");
    d.put_user(user);
    Ok(())
}

/// The same ACLs on the user's other credential, where a rotation copied them from one to the other.
pub(crate) fn twins(s: &Snapshot, acls: &[Acl]) -> Vec<Acl> {
    let of = |acl: &Acl| {
        let credentials = s.records.user(user_name(&acl.principal)).map_or(&[][..], |user| &user.credentials);
        let is_copied = credentials.iter().any(|credential| credential.copies.contains(&acl.rule));
        let others = credentials.iter().filter(|credential| is_copied && credential.principal != acl.principal);
        Vec::from_iter(others.map(|credential| acl.rule.of(&credential.principal)))
    };
    acls.iter().flat_map(of).filter(|twin| s.broker.acls.contains(twin)).collect()
}

/// Ends a rotation by removing one of the two credentials.
pub(crate) fn retire(d: &mut Draft<'_>, name: &str, credential: &str) -> Result<()> {
    d.label(Sign::Remove, format!("user {name}"), format!("Retire the credential {credential}"));
    let (user, principal) = (d.user(name)?, format!("User:{}", user_name(credential)));
    if !user.logins().any(|login| *login == principal) {
        return Err(Error::not_found(format!("{name} has no credential {credential}.")));
    }
    let listed = d.s.broker.passwords.as_ref().filter(|_| d.s.broker.fresh);
    let works =
        |c: &Credential| c.password == Password::Set && listed.is_none_or(|all| all.contains(user_name(&c.principal)));
    if !user.credentials.iter().any(|c| c.principal != principal && !c.retiring && works(c)) {
        return Err(Error::conflict(format!(
            "That would leave {name} with no working password. Rotate or reset first."
        )));
    }
    let entry = user.entry("user.retire").before(json!({ "principal": principal }));
    d.queue(Work::RetireCredential { principal: principal.clone() }, entry);
    super::end_credentials(d, user, &[principal]);
    Ok(())
}

/// Lets a team reset and delete a password that another tool made.
pub(crate) fn hand_over(d: &mut Draft<'_>, name: &str) -> Result<()> {
    d.label(Sign::Change, format!("user {name}"), format!("Hand over the password of {name}"));
    d.touch(Touch::Platform);
    let mut user = d.user(name)?;
    crate::platform::require(&d.s.facts, Feature::HandOver)
        .and(crate::platform::require(&d.s.facts, Feature::Passwords))?;
    let down = || Error::new(Kind::Unavailable, "The cluster doesn't answer, and this can't be done without it.");
    let has_password = d.s.broker.passwords.as_ref().filter(|_| d.s.broker.fresh).ok_or_else(down)?.contains(name);
    if user.team.is_none() || !has_password || own_credential(&user).is_ok() {
        return Err(Error::conflict(format!("{name} is not a team's user with a password that another tool made.")));
    }
    let newest = user.credentials.iter_mut().filter(|credential| credential.principal == user.principal);
    newest.for_each(|credential| credential.password = Password::Set);
    d.say(Sign::Change, format!("the password of {name} becomes its team's to reset and delete"));
    d.record(user.entry("user.hand_over"));
    d.put_user(user);
    Ok(())
}

/// Records that a credential has no password, since another tool has deleted it.
pub(crate) fn give_up_password(d: &mut Draft<'_>, principal: &str) -> Result<()> {
    let mut user = d.user(user_name(principal))?;
    user.credentials.iter_mut().filter(|one| one.principal == principal).for_each(|one| one.password = Password::Unset);
    d.say(Sign::Change, format!("in the record, {principal} has no password until it is reset"));
    d.put_user(user);
    Ok(())
}
