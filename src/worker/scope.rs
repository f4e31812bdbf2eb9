//! Which ACLs and credentials a change may touch. What it does to them depends on the records when it runs.

use std::collections::BTreeSet;

use engine::Work;
use model::acl::{self, Acl};
use model::names::user_name;
use model::record::{Credential, KafkaUser};
use model::typed::ClusterName;
use store::acls::{self, Source};
use store::changes::Change;
use store::{Db, Result, topics, users};

#[derive(Default)]
pub struct Scope {
    pub acls: BTreeSet<Acl>,
    /// Whether it adds those that the records call for, and removes the portal's own that they don't.
    pub adds: bool,
    pub removes: bool,
    /// Copies of other tools' ACLs, which come and go with a credential.
    pub borrowed: BTreeSet<Acl>,
}

/// The user whose credentials some work is about, with those credentials.
pub async fn credentials(
    db: &mut Db,
    cluster: &ClusterName,
    work: &Work,
) -> Result<Option<(KafkaUser, Vec<Credential>)>> {
    let (found, only) = if let Work::SetQuota { user, .. } | Work::DeleteUser { user } = work {
        (users::some(db, cluster, &[], &[*user]).await?.pop(), None)
    } else if let Work::AddCredential { principal } | Work::RetireCredential { principal } = work {
        (users::by_name(db, cluster, user_name(principal)).await?, Some(principal))
    } else {
        return Ok(None);
    };
    let chosen = |user: &KafkaUser| {
        user.credentials.iter().filter(|c| only.is_none_or(|p| *p == c.principal)).cloned().collect()
    };
    Ok(found.map(|user| (user.clone(), chosen(&user))))
}

async fn quarantine(db: &mut Db, change: &Change) -> Result<BTreeSet<Acl>> {
    let topic = topics::by_id(db, change.topic_id.unwrap_or_default()).await?;
    Ok(topic.into_iter().flat_map(|topic| acl::quarantine(&topic.name)).collect())
}

/// One for each change.
pub async fn of(db: &mut Db, cluster: &ClusterName, changes: &[&Change]) -> Result<Vec<Scope>> {
    let grant = |change: &&Change| {
        if let Work::Grant { grant } | Work::Revoke { grant } = change.work { Some(grant) } else { None }
    };
    let of_grants = acls::of_grants(db, &Vec::from_iter(changes.iter().filter_map(grant))).await?;
    let (adding, removing) = (
        |acls| Scope { acls, adds: true, ..Scope::default() },
        |acls| Scope { acls, removes: true, ..Scope::default() },
    );
    let mut all = Vec::new();
    for change in changes {
        let mut scope = match &change.work {
            Work::Grant { grant } => adding(of_grants.get(grant).cloned().unwrap_or_default()),
            Work::Revoke { grant } => removing(of_grants.get(grant).cloned().unwrap_or_default()),
            Work::AddCredential { principal } => {
                adding(acls::derived(db, Source::Credential { cluster, principal }).await?)
            }
            Work::RetireCredential { principal } => {
                removing(acls::derived(db, Source::Credential { cluster, principal }).await?)
            }
            Work::DeleteUser { user } | Work::DeleteConnector { user: Some(user), .. } => {
                removing(acls::derived(db, Source::User(*user)).await?)
            }
            Work::RepairAcls { acls } => Scope { removes: true, ..adding(acls.iter().cloned().collect()) },
            Work::Quarantine => adding(quarantine(db, change).await?),
            Work::Release => removing(quarantine(db, change).await?),
            Work::ClearTopic { .. } => {
                let granted = acls::derived(db, Source::Topic(change.topic_id.unwrap_or_default())).await?;
                removing(&granted | &quarantine(db, change).await?)
            }
            Work::CreateTopic { .. }
            | Work::AlterTopic { .. }
            | Work::Hold { .. }
            | Work::Replicate { .. }
            | Work::DeleteTopic { .. }
            | Work::SetQuota { .. }
            | Work::Recover(_)
            | Work::Connector { .. }
            | Work::DeleteConnector { user: None, .. }
            | Work::Prompt
            | Work::Scan { .. }
            | Work::Unknown => Scope::default(),
        };
        let moving = if scope.adds || scope.removes { credentials(db, cluster, &change.work).await? } else { None };
        for credential in moving.into_iter().flat_map(|(_, credentials)| credentials) {
            match scope.adds {
                true => scope.borrowed.extend(credential.copies.iter().map(|rule| rule.of(&credential.principal))),
                false => scope.borrowed.extend(credential.borrowed_rights()),
            }
        }
        all.push(scope);
    }
    Ok(all)
}
