//! Blocks, which stop a Kafka user's open connections. A new password doesn't, since Kafka checks that only at sign-in.

use std::collections::BTreeSet;

use model::acl::{Acl, CLUSTER, Operation, Pattern, Permission, Resource, Rule};
use model::error::{Error, Result};
use model::names::{EVERYONE, user_name};
use model::platform::Feature;
use model::record::{Block, KafkaUser};
use serde_json::json;

use crate::diff::Draft;
use crate::{Notice, Sign, Turn, Work};

/// A DENY of everything. Where a name with no ACL may be open to all, a wildcard would close every such name to every
/// client. So there only the names are denied that some ACL allows the principal.
fn block_of(d: &mut Draft<'_>, user: &KafkaUser, principal: &str) -> Result<Block> {
    crate::platform::require(&d.s.facts, Feature::Acls)?;
    if d.s.facts.platform.is_iam(principal) {
        return Err(Error::conflict(format!("{} Take its access out of that policy.", model::iam::UNBOUND)));
    }
    let deny = |resource, pattern, name: &str| Rule {
        permission: Permission::Deny,
        ..Rule::allow(Operation::All, resource, pattern, name)
    };
    let wildcards = [Resource::Topic, Resource::Group, Resource::TransactionalId]
        .map(|resource| deny(resource, Pattern::Literal, "*"));
    let mut rules =
        BTreeSet::from_iter(wildcards.into_iter().chain([deny(Resource::Cluster, Pattern::Literal, CLUSTER)]));
    if d.s.facts.allow_everyone_set {
        let seen = [principal, EVERYONE].into_iter().flat_map(|who| d.s.acls().of_principal(who)).map(|acl| &acl.rule);
        let all = seen.chain(d.s.records.grants_of(user.id).into_iter().flat_map(|grant| &grant.acls));
        let allows = all.filter(|rule| rule.permission == Permission::Allow && rule.is_writable());
        rules = allows.map(|rule| deny(rule.resource, rule.pattern, &rule.name)).collect();
        d.item.note = Some("If allow.everyone.if.no.acl.found is true, it can still use any name that has no ACL. Denying those would lock everyone out of them.".into());
    }
    Ok(Block { principal: principal.into(), rules, by_admin: false, for_good: false })
}

/// The ACLs are sent even if they are recorded already, so that a call ends only once they are on the broker.
pub(super) fn impose(d: &mut Draft<'_>, user: &mut KafkaUser, blocks: Vec<Block>, action: &'static str) {
    let (acls, names) = (
        Vec::from_iter(blocks.iter().flat_map(Block::acls)),
        Vec::from_iter(blocks.iter().map(|one| one.principal.as_str())).join(", "),
    );
    for mut block in blocks {
        if let Some(old) = user.blocks.iter_mut().find(|old| old.principal == block.principal) {
            old.rules.append(&mut block.rules);
            (old.by_admin, old.for_good) = (old.by_admin || block.by_admin, old.for_good || block.for_good);
        } else {
            user.blocks.push(block);
        }
    }
    d.add_acls(acls.clone());
    d.queue(Work::RepairAcls { acls }, user.entry(action).detail(names)).turn = Turn::adding(Turn::user(&user.name));
}

fn tell(d: &mut Draft<'_>, user: &KafkaUser, kind: &'static str, text: String) {
    let path = model::names::user_path(&user.cluster, &user.name);
    let notice = Notice::new(kind, user.team.iter().cloned().collect(), text, path).to_admins(true);
    d.item.notices.push(Notice { names_actor: true, ..notice });
}

pub(crate) fn block(d: &mut Draft<'_>, name: &str, by_admin: bool) -> Result<()> {
    d.label(Sign::Change, format!("user {name}"), format!("Block {name}"));
    let (mut user, mut blocks) = (d.user(name)?, Vec::new());
    for credential in &user.credentials {
        blocks.push(Block { by_admin, ..block_of(d, &user, &credential.principal)? });
    }
    if user.block().is_none() {
        tell(d, &user, "user.blocked", format!("blocked the Kafka user {} on {}.", user.name, user.cluster));
    }
    impose(d, &mut user, blocks, "user.block");
    d.put_user(user);
    Ok(())
}

pub(crate) fn lift(d: &mut Draft<'_>, name: &str) -> Result<()> {
    d.label(Sign::Change, format!("user {name}"), format!("Lift the block of {name}"));
    let mut user = d.user(name)?;
    if user.block().is_none() {
        return Err(Error::conflict(format!("{name} is not blocked.")));
    }
    // A credential that was retired meanwhile may still have a connection.
    let logins = BTreeSet::from_iter(user.logins().cloned());
    let lifted = Vec::from_iter(user.blocks.extract_if(.., |one| !one.for_good && logins.contains(&one.principal)));
    user.blocks.iter_mut().for_each(|one| one.for_good = true);
    let acls = Vec::from_iter(lifted.iter().flat_map(Block::acls));
    let own: Vec<Acl> = acls.iter().filter(|acl| d.s.records.managed.contains(acl)).cloned().collect();
    d.say(Sign::Remove, format!("the block of {}", user.name));
    d.put_user(user.clone());
    d.remove_acls(own.into_iter().filter(|acl| !d.s.records.is_desired(acl)).collect::<Vec<_>>());
    d.queue(Work::RepairAcls { acls }, user.entry("user.lift"));
    tell(d, &user, "user.lifted", format!("lifted the block of {} on {}.", user.name, user.cluster));
    Ok(())
}

/// The new credential has another name, since an ACL can't tell two passwords of one name apart.
pub(crate) fn replace_leaked(d: &mut Draft<'_>, name: &str, credential: Option<&str>) -> Result<()> {
    d.label(Sign::Change, format!("user {name}"), format!("Replace the leaked password of {name}"));
    let user = d.user(name)?;
    let principal = match (credential, &Vec::from_iter(user.logins())[..]) {
        (None, [only]) => only.to_string(),
        (None, _) => {
            return Err(Error::invalid("credential", format!("{name} has two credentials. Say which has leaked.")));
        }
        (Some(named), all) => {
            let found = all.iter().find(|login| user_name(login) == user_name(named)).map(|login| login.to_string());
            found.ok_or_else(|| {
                Error::conflict(format!("{name} has no credential {named}. It may have been replaced already."))
            })?
        }
    };
    let block = Block { for_good: true, ..block_of(d, &user, &principal)? };
    super::credentials::add_credential(d, user)?;
    let mut user = d.user(name)?;
    impose(d, &mut user, vec![block], "user.leak");
    let entry = user.entry("user.retire").before(json!({ "principal": principal }));
    d.queue(Work::RetireCredential { principal: principal.clone() }, entry).turn = Turn::after(Turn::user(&user.name));
    let text = format!(
        "replaced a leaked password of {} on {}. Its clients need the new credential.",
        user.name, user.cluster
    );
    tell(d, &user, "user.leaked", text);
    super::end_credentials(d, user, &[principal]);
    Ok(())
}
