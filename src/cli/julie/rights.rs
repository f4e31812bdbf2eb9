//! Which ACLs or role bindings a run adds, and which it may remove.

use std::collections::BTreeSet;

use anyhow::{Context, bail};
use clients::hosted::mds::Mds;
use clients::kafka::Access;
use engine::{Bare, Broker, Step};
use formats::julie::Topology;
use formats::julie::state::{FILE, Key, Record};
use model::acl::Acl;
use model::binding::{Binding, Clusters, KAFKA_CLUSTER};

use super::plan::Planner;
use super::{may_delete, warn};

impl Planner<'_> {
    pub async fn rights(&mut self, topology: &Topology) -> anyhow::Result<()> {
        let (kafka, deletes) = (&self.services.kafka, may_delete(self.settings, "bindings")?);
        if topology.acls.is_empty() && topology.bindings.is_empty() && !deletes {
            return Ok(());
        }
        if let (Access::Mds(mds), true) = (kafka.provider(), self.settings.rbac) {
            let live = self.live_bindings(mds, topology).await.context("can't read the role bindings")?;
            // JulieOps' listing sees only resources of the Kafka cluster itself.
            let (add, remove) =
                self.compare(&topology.bindings, &live, |b| b.target.is_some() && b.clusters.len() == 1)?;
            let added = add.into_iter().map(|binding| Step::Bind { binding });
            self.push_steps(added.chain(remove.into_iter().map(|binding| Step::Unbind { binding })));
            return Ok(());
        }
        let noted = self.saved.bindings.values().map(|record| record.principal.as_str());
        let aliases =
            kafka.aliases(noted.chain(topology.acls.iter().map(|acl| acl.principal.as_str())).collect()).await?;
        let known = |principal: &String| aliases.get(principal).unwrap_or(principal).clone();
        let renamed = std::mem::take(&mut self.saved.bindings).into_values().map(|mut record| {
            record.principal = known(&record.principal);
            (record.key(), record)
        });
        self.saved.bindings = renamed.collect();
        let wanted: BTreeSet<Acl> = topology.acls.iter().map(|acl| acl.rule.of(&known(&acl.principal))).collect();
        let mut live = kafka.acls(None).await.context("can't read the cluster's ACLs")?;
        live.retain(|acl| acl.rule.is_writable());
        let (add, remove) = self.compare(&wanted, &live, |_| true)?;
        self.push(Broker::default(), &Bare::acls(add, remove));
        Ok(())
    }

    async fn live_bindings(&self, mds: &Mds, topology: &Topology) -> anyhow::Result<BTreeSet<Binding>> {
        let mut scopes: BTreeSet<Clusters> = topology.bindings.iter().map(|binding| binding.clusters.clone()).collect();
        scopes.extend(self.saved.bindings.values().filter_map(Record::clusters));
        scopes.insert([(KAFKA_CLUSTER.into(), mds.cluster_id.clone())].into());
        let (roles, mut live) = (mds.roles().await?, BTreeSet::new());
        for scope in scopes.iter().filter(|scope| scope.get(KAFKA_CLUSTER) == Some(&mds.cluster_id)) {
            live.extend(mds.bindings(scope, &roles, None).await?);
        }
        Ok(live)
    }

    /// What to add and what to remove. `is_listed` says whether JulieOps would have found one on the cluster.
    fn compare<T: Ord + Clone + std::fmt::Display>(
        &mut self,
        wanted: &BTreeSet<T>,
        live: &BTreeSet<T>,
        is_listed: impl Fn(&T) -> bool,
    ) -> anyhow::Result<(Vec<T>, Vec<T>)>
    where
        for<'r> Record: From<&'r T>,
    {
        let (settings, deletes) = (self.settings, may_delete(self.settings, "bindings")?);
        let manages =
            |record: &Record| settings.manages(&record.principal, &record.resource_type, &record.resource_name);
        let present: BTreeSet<Key> = live.iter().map(|right| Record::from(right).key()).collect();
        let is_lost = |key: &Key, record: &Record| manages(record) && !present.contains(key);
        if let Some((_, lost)) = self.saved.bindings.iter().find(|(key, record)| self.verifies && is_lost(key, record))
        {
            let (who, what) = (&lost.principal, &lost.resource_name);
            bail!("julie.verify.remote.state: {FILE} has a binding of {who} on {what}, and the cluster doesn't");
        }
        self.saved.bindings.retain(|key, record| !(deletes && is_lost(key, record)));
        for record in wanted.intersection(live).map(Record::from) {
            self.saved.bindings.entry(record.key()).or_insert(record);
        }
        let mut remove = Vec::new();
        for right in live.difference(wanted).filter(|_| deletes) {
            let record = Record::from(right);
            let is_noted = self.saved.bindings.contains_key(&record.key());
            if !manages(&record)
                || !(is_noted || (self.from_cluster && is_listed(right)))
                || self.is_untouchable(&record.principal)
            {
                continue;
            }
            if record.is_deny() && !is_noted {
                warn(format!("Keeping “{right}”, since lifting another tool's DENY would let someone in."));
            } else {
                remove.push(right.clone());
            }
        }
        Ok((wanted.difference(live).cloned().collect(), remove))
    }
}
