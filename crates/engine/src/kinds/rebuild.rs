//! Rebuilding a cluster from the records. It only adds what is missing, so it can be run again.

use std::collections::BTreeSet;

use model::acl::{self, Acl};
use model::audit::Entry;
use model::count;
use model::error::{Error, Kind, Result};
use model::names::user_name;
use model::quota::Quota;
use model::record::{KafkaUser, Password, Status, TopicRecord};

use super::topic;
use crate::diff::Draft;
use crate::item::Touch;
use crate::{Sign, Step, Work};

pub(crate) fn rebuild(d: &mut Draft<'_>) -> Result<()> {
    let (cluster, broker) = (d.s.rules.cluster.clone(), d.s.broker.clone());
    d.label(Sign::Add, format!("cluster {cluster}"), format!("Rebuild {cluster}"));
    d.touch(Touch::Platform);
    if let Some((_, found)) = &d.s.replacement {
        let why = format!(
            "Another cluster, with the id {found}, answers for {cluster}. Confirm it as the replacement first."
        );
        return Err(Error::conflict(why));
    }
    let (Some(passwords), Some(quotas), true) = (&broker.passwords, &broker.quotas, broker.fresh) else {
        let advice =
            "A new cluster first needs the portal's own user and ACLs; `topicdesk doctor` says what is missing.";
        return Err(Error::new(Kind::Unavailable, format!("{cluster} doesn't answer. {advice}")));
    };

    let topics: Vec<TopicRecord> = d.s.records.topics().into_iter().cloned().collect();
    let granted = d.s.records.grants().into_iter().flat_map(|grant| d.s.records.acls_of(grant));
    let granted = granted.filter(|acl| !d.s.facts.platform.is_iam(&acl.principal));
    let blocks = d.s.records.users().into_iter().flat_map(|user| &user.blocks).flat_map(|block| block.acls());
    let all = granted.chain(blocks).chain(topics.iter().flat_map(|topic| acl::quarantine(&topic.name)));
    let missing: BTreeSet<Acl> = all.filter(|acl| !broker.acls.contains(acl) && d.s.records.is_due(acl)).collect();

    for topic in topics.into_iter().filter(|topic| matches!(topic.status, Status::Active | Status::Quarantined)) {
        if !broker.topic_names.contains(topic.name.as_str()) && !d.s.records.creating.contains_key(&topic.id) {
            topic::recreate(d, &topic, topic.entry("cluster.rebuild").after(topic.spec()));
        }
        // As with drift, a quarantine that had a gap starts over.
        if topic.status == Status::Quarantined && acl::quarantine(&topic.name).iter().any(|acl| missing.contains(acl)) {
            topic::restart_quarantine(d, topic);
        }
    }
    d.add_acls(missing.iter().cloned());
    for batch in Vec::from_iter(missing).chunks(2000) {
        let entry = Entry::new("cluster.rebuild", &cluster).detail(count(batch.len(), "ACL"));
        d.queue(Work::RepairAcls { acls: batch.into() }, entry);
    }

    for mut user in d.s.records.users().into_iter().filter(|user| !user.deleting).cloned().collect::<Vec<KafkaUser>>() {
        let lacks_quota = user.logins().any(|login| quotas.get(user_name(login)) != Some(&user.quota));
        if user.quota != Quota::default() && lacks_quota {
            d.say(Sign::Add, format!("the quota of {}", user.name));
            d.item.steps.push(Step::SetQuota { user: user.name.clone(), from: Quota::default(), to: user.quota });
            d.queue(
                Work::SetQuota { user: user.id, quota: user.quota },
                user.entry("cluster.rebuild").after(user.quota),
            );
        }
        let mut was_set = false;
        for credential in user.credentials.iter_mut().filter(|credential| credential.password != Password::Elsewhere) {
            let login = user_name(&credential.principal);
            if !passwords.contains(login) {
                d.item.passwords.extend((credential.principal == user.principal).then(|| login.to_string()));
                was_set |= std::mem::replace(&mut credential.password, Password::Unset) == Password::Set;
            }
        }
        if was_set {
            d.put_user(user);
        }
    }
    Ok(())
}
