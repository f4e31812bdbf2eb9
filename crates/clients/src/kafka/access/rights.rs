//! Reads and writes ACLs: on the brokers, over a vendor's REST, or as role bindings.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::try_join_all;
use model::acl::{Acl, Operation, Permission, Resource, Rule};
use model::binding::{Binding, Clusters, KAFKA_CLUSTER, Target};
use model::names::EVERYONE;
use model::platform::Feature;

use super::Access;
use crate::hosted::mds::Mds;
use crate::kafka::error::{CLUSTER_DENIED, SECURITY_DISABLED};
use crate::kafka::{Kafka, KafkaError, Result, batches};

/// The roles that give just what one ACL does. The others give more, so those rights stay ACLs.
const ROLES: [(&str, &str, Operation, Resource); 4] = [
    ("DeveloperRead", "Topic", Operation::Read, Resource::Topic),
    ("DeveloperRead", "Group", Operation::Read, Resource::Group),
    ("DeveloperWrite", "Topic", Operation::Write, Resource::Topic),
    ("DeveloperWrite", "TransactionalId", Operation::Write, Resource::TransactionalId),
];

/// Up to this many topics, the brokers are asked for the ACLs of each, and not for all.
const FEW_TOPICS: usize = 8;

fn scope(mds: &Mds) -> Clusters {
    [(KAFKA_CLUSTER.into(), mds.cluster_id.clone())].into()
}

fn as_binding(mds: &Mds, Acl { principal, rule }: &Acl) -> Option<Binding> {
    let (role, kind, ..) =
        ROLES.iter().find(|(.., op, resource)| (*op, *resource) == (rule.operation, rule.resource))?;
    let target = Some(Target { kind: kind.to_string(), name: rule.name.clone(), pattern: rule.pattern });
    (rule.permission == Permission::Allow && rule.host == "*" && principal != EVERYONE).then(|| Binding {
        principal: principal.clone(),
        role: role.to_string(),
        clusters: scope(mds),
        target,
    })
}

fn as_acl(binding: &Binding) -> Option<Acl> {
    let Target { kind, name, pattern } = binding.target.as_ref()?;
    let (.., operation, resource) = ROLES.iter().find(|(role, known, ..)| *role == binding.role && known == kind)?;
    Some(Rule::allow(*operation, *resource, *pattern, name).of(&binding.principal))
}

/// One result for each ACL. Once a call goes unanswered, the rest are not sent.
async fn one_by_one<'a, F: Future<Output = Result<()>>>(
    acls: &'a [Acl],
    write: impl Fn(&'a Acl) -> F,
) -> Vec<Result<()>> {
    let mut results: Vec<Result<()>> = Vec::new();
    for acl in acls {
        results.push(match results.last() {
            Some(Err(outage)) if outage.is_transient() => Err(outage.clone()),
            _ => write(acl).await,
        });
    }
    results
}

impl Kafka {
    /// Every ACL, or one principal's. A cluster with no authorizer has none.
    pub async fn acls(&self, principal: Option<&str>) -> Result<BTreeSet<Acl>> {
        let chosen = |all: BTreeSet<Acl>| {
            all.into_iter().filter(|acl| principal.is_none_or(|only| only == acl.principal)).collect()
        };
        match self.provider() {
            _ if self.platform().lacks.contains_key(&Feature::Acls) => Ok(BTreeSet::new()),
            Access::Cloud(cloud) => self.ask(cloud.acls()).await.map(chosen),
            Access::Aiven(aiven) => self.ask(aiven.acls()).await.map(chosen),
            Access::Mds(mds) => {
                let (scope, roles) = (scope(mds), ["DeveloperRead", "DeveloperWrite"].map(String::from));
                let bindings = self.ask(mds.bindings(&scope, &roles, principal)).await?;
                Ok(self.broker_acls(principal).await?.into_iter().chain(bindings.iter().filter_map(as_acl)).collect())
            }
            Access::Brokers | Access::Msk(_) => self.broker_acls(principal).await,
        }
    }

    /// At least the ACLs that cover these topics. A principal that may read none is shown none.
    pub async fn acls_on(&self, topics: &[String]) -> Result<BTreeSet<Acl>> {
        let is_cheap = topics.len() <= FEW_TOPICS
            && matches!(self.provider(), Access::Brokers)
            && self.platform().lacks.is_empty();
        let of_topic = |topic: String| self.call(move |admin| admin.describe_acls(None, Some(&topic)));
        let found = match topics {
            [_, ..] if !is_cheap => self.acls(None).await,
            few => try_join_all(few.iter().cloned().map(of_topic)).await.map(|all| all.into_iter().flatten().collect()),
        };
        found.or_else(|error| {
            if [SECURITY_DISABLED, CLUSTER_DENIED].contains(&error.code) { Ok([].into()) } else { Err(error) }
        })
    }

    async fn broker_acls(&self, principal: Option<&str>) -> Result<BTreeSet<Acl>> {
        let principal = principal.map(String::from);
        let found = match self.call(move |admin| admin.describe_acls(principal.as_deref(), None)).await {
            Err(error) if error.code == SECURITY_DISABLED => Vec::new(),
            other => other?,
        };
        // A denial also comes back as an empty list.
        if found.is_empty() && !self.access().await?.may_describe {
            return Err(KafkaError::new(CLUSTER_DENIED, ""));
        }
        Ok(found.into_iter().collect())
    }

    pub(in crate::kafka) async fn write_acls(&self, acls: &[Acl], add: bool) -> Vec<Result<()>> {
        match self.provider() {
            Access::Cloud(cloud) => match self.ask(cloud.accounts()).await {
                Ok(accounts) => one_by_one(acls, |acl| self.ask(cloud.write_acl(&accounts, acl, add))).await,
                Err(error) => vec![Err(error); acls.len()],
            },
            Access::Mds(mds) => one_by_one(acls, |acl| self.write_binding(mds, acl, add)).await,
            Access::Aiven(aiven) if add => one_by_one(acls, |acl| self.ask(aiven.add_acl(acl))).await,
            Access::Aiven(aiven) => match self.ask(aiven.ledger()).await {
                Ok(ledger) => one_by_one(acls, |acl| self.ask(aiven.remove_acl(&ledger, acls, acl))).await,
                Err(error) => vec![Err(error); acls.len()],
            },
            Access::Brokers | Access::Msk(_) => self.write_on_brokers(acls, add).await,
        }
    }

    /// A right may be held both ways, so taking it away removes both.
    async fn write_binding(&self, mds: &Mds, acl: &Acl, add: bool) -> Result<()> {
        match as_binding(mds, acl) {
            Some(binding) if add => return self.ask(mds.bind(&binding)).await,
            Some(binding) => self.ask(mds.unbind(&binding)).await?,
            None => {}
        }
        self.write_on_brokers(std::slice::from_ref(acl), add).await.into_iter().collect()
    }

    async fn write_on_brokers(&self, acls: &[Acl], add: bool) -> Vec<Result<()>> {
        self.batched(
            batches(acls),
            move |admin, batch| if add { admin.create_acls(batch) } else { admin.delete_acls(batch) },
        )
        .await
    }

    /// The roles that a principal holds on the cluster, itself or through a group, where there are such things.
    pub async fn roles_of(&self, principal: &str) -> Result<Vec<String>> {
        let Access::Mds(mds) = self.provider() else { return Ok(Vec::new()) };
        self.ask(mds.roles_of(&scope(mds), principal)).await
    }

    /// The name under which [`Self::acls`] gives each of these principals, where that is another.
    pub async fn aliases(&self, principals: BTreeSet<&str>) -> Result<BTreeMap<String, String>> {
        let (Access::Cloud(cloud), false) = (self.provider(), principals.is_empty()) else {
            return Ok(BTreeMap::new());
        };
        let accounts = self.ask(cloud.accounts_for(&principals)).await?;
        let named = principals.into_iter().map(|principal| (principal.to_string(), accounts.by_id(principal)));
        Ok(named.filter(|(given, known)| given != known).collect())
    }
}
