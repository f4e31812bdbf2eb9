//! What the last scan found on a cluster that no team owns.

use std::collections::BTreeSet;

use model::acl::{Acl, Resource};
use model::names::user_name;
use model::ownership::Name;
use serde::Serialize;
use store::observed::{self, NameKind};
use store::{Db, acls, reservations, topics, users};
use utoipa::ToSchema;

use super::{Actor, App, Cluster, Result};

/// Each list is sorted.
#[derive(Debug, Clone, Default, Serialize, ToSchema)]
pub struct Unowned {
    pub topics: Vec<String>,
    /// Names that have a SCRAM credential or an ACL, apart from reserved ones.
    pub principals: Vec<String>,
    pub groups: Vec<String>,
    /// ACLs that no grant explains, apart from the portal's own.
    pub acls: Vec<Acl>,
}

impl Cluster {
    /// Whether a grant could hold this ACL. The portal's own never become grants, so none can revoke them.
    pub fn can_adopt(&self, acl: &Acl) -> bool {
        let short = acl.principal.len() + acl.rule.name.len() + acl.rule.host.len() <= 2000;
        short && acl.rule.is_writable() && acl.principal.starts_with("User:") && !self.is_own(&acl.principal)
    }
}

impl Unowned {
    pub(super) async fn load(db: &mut Db, on: &Cluster) -> Result<Self> {
        let cluster = on.name.as_str();
        let owned = topics::ids(db, cluster).await?;
        let topics = observed::partition_counts(db, cluster)
            .await?
            .into_keys()
            .filter(|name| !owned.contains_key(name))
            .collect();

        let seen = acls::observed(db, cluster).await?;
        let mut principals = observed::names(db, cluster, NameKind::User).await?;
        principals.extend(seen.iter().filter(|acl| on.can_adopt(acl)).map(|acl| user_name(&acl.principal).to_string()));
        for user in users::all(db, cluster).await?.iter().filter(|user| user.team.is_some()) {
            principals.remove(&user.name);
            for credential in &user.credentials {
                principals.remove(user_name(&credential.principal));
            }
        }

        let held: BTreeSet<Name> = reservations::all(db, cluster).await?.into_iter().map(|held| held.name).collect();
        let prefixes: Vec<&Name> = held.iter().filter(|name| name.is_prefix()).collect();
        let groups = observed::names(db, cluster, NameKind::Group)
            .await?
            .into_iter()
            .map(|group| Name::literal(Resource::Group, &group));
        let groups =
            groups.filter(|group| !held.contains(group) && !prefixes.iter().any(|prefix| prefix.contains(group)));

        let explained = &acls::desired(db, cluster).await? | &acls::managed(db, cluster).await?;
        Ok(Self {
            topics,
            principals: principals.into_iter().filter(|name| !on.is_reserved(name)).collect(),
            groups: groups.map(|group| group.name).collect(),
            acls: seen.into_iter().filter(|acl| !explained.contains(acl) && on.can_adopt(acl)).collect(),
        })
    }
}

impl App {
    pub async fn unowned(&self, actor: &Actor, cluster: &str) -> Result<Unowned> {
        actor.require_reader()?;
        Unowned::load(&mut *self.db().await?, self.cluster(cluster)?).await
    }
}
