//! Tells, with no query, that an item is as declared already. Most are. In any doubt the answer is no, and the item
//! takes the full road.

use std::collections::BTreeMap;

use model::configs::same_override;
use model::declaration::{DeclaredGrant, DeclaredTopic, DeclaredUser};
use model::record::KafkaUser;
use model::record::ManagedBy;
use model::record::{Grant, GrantStatus};
use model::record::{Status, TopicRecord};
use model::topic::TopicSpec;
use store::grants;
use store::topics;
use store::users;
use uuid::Uuid;

use super::Walk;
use crate::portal::{Result, Standing};

/// The cluster's records as they were when the walk began.
pub(super) struct Records {
    pub topics: BTreeMap<String, TopicRecord>,
    users: BTreeMap<String, KafkaUser>,
    /// By the user, and the topic if the grant names one.
    grants: BTreeMap<(Uuid, Option<String>), Vec<Grant>>,
}

impl Records {
    pub async fn load(walk: &mut Walk<'_>) -> Result<Self> {
        let declared = &walk.run.declaration;
        let (db, cluster) = walk.desk.db();
        let topics = topics::all(db, cluster, None).await?.into_iter().map(|t| (t.name.clone(), t)).collect();
        let mut records = Self { topics, users: BTreeMap::new(), grants: BTreeMap::new() };
        if !(declared.users.is_empty() && declared.grants.is_empty()) {
            records.users = users::all(db, cluster).await?.into_iter().map(|user| (user.name.clone(), user)).collect();
            for grant in grants::all(db, cluster).await? {
                records.grants.entry((grant.user_id, grant.spec.topic().map(String::from))).or_default().push(grant);
            }
        }
        Ok(records)
    }
}

fn has(spec: &TopicSpec, declared: &DeclaredTopic) -> bool {
    declared.partitions.is_none_or(|n| n == spec.partitions)
        && declared.replication_factor.is_none_or(|n| n == spec.replication_factor)
        && declared.configs.iter().all(|(key, value)| same_override(key, spec.configs.get(key), Some(value)))
}

impl Walk<'_> {
    fn needs_no_takeover(&self, by: Option<&ManagedBy>) -> bool {
        self.desk.source.is_none_or(|source| by.is_some_and(|by| by.id == source))
    }

    fn acts_for(&self, standing: Standing, named: Option<&String>, team: &str) -> bool {
        named.or(self.team.as_ref()).is_some_and(|owner| owner == team) && self.desk.actor.may(standing, team)
    }

    pub(super) fn topic_is_settled(&self, record: &TopicRecord, declared: &DeclaredTopic) -> bool {
        record.status == Status::Active
            && record.edits.is_empty()
            && self.acts_for(Standing::Member, declared.team.as_ref(), &record.team)
            && self.needs_no_takeover(record.source.as_ref())
            && declared.description.as_ref().is_none_or(|text| *text == record.description)
            && (declared.organisation.is_none() || declared.organisation == record.organisation)
            && record.configs.keys().all(|key| declared.configs.contains_key(key))
            && has(&record.spec(), declared)
            && self.desk.outside.topics.get(&record.name).is_some_and(|live| has(&live.spec(), declared))
    }

    pub(super) fn user_is_settled(&self, records: &Records, name: &str, declared: &DeclaredUser) -> bool {
        records.users.get(name).is_some_and(|user| {
            !user.deleting
                && user.team.as_ref().is_some_and(|team| self.acts_for(Standing::Owner, declared.team.as_ref(), team))
                && self.needs_no_takeover(user.source.as_ref())
                && declared.organisation == user.organisation
                && declared.quota.is_none()
        })
    }

    /// The grant that is the declared one, if all of it is on the broker.
    pub(super) fn settled_grant(&self, records: &Records, declared: &DeclaredGrant) -> Option<Uuid> {
        let user = records.users.get(&declared.user)?;
        let spec = declared.grant.clone().with_default_group(&user.name);
        let held = records.grants.get(&(user.id, spec.topic().map(String::from)))?;
        let grant = held.iter().find(|grant| grant.status == GrantStatus::Active && grant.spec == spec)?;
        let mut acls = user.credentials.iter().flat_map(|c| grant.acls.iter().map(|rule| rule.of(&c.principal)));
        let is_taken = grant.source.is_some() || self.desk.source.is_none();
        (is_taken && acls.all(|acl| self.desk.outside.acls.contains(&acl))).then_some(grant.id)
    }
}
