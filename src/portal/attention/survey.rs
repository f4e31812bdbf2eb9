//! After each scan, finds the topics that break the policy or lie idle, so that no page has to look at them all.

use model::record::Status;
use store::observed::{self, NameKind};
use store::usage::{self, Scope};
use store::{clusters, findings, topics};
use time::OffsetDateTime;

use crate::portal::{App, Cluster, Result};

pub(super) const IDLE_DAYS: i64 = 30;

impl App {
    pub async fn survey(&self, cluster: &Cluster) -> Result<()> {
        let (db, rules, now) = (&mut *self.db().await?, cluster.rules(), OffsetDateTime::now_utc());
        let facts = clusters::state(db, &cluster.name).await?.facts;
        let mut flawed = topics::all(db, &cluster.name, None).await?;
        flawed.retain(|topic| topic.status == Status::Active && !engine::flaws(&rules, &facts, topic).is_empty());
        let scope = Scope { clusters: vec![cluster.name.clone()], ..Scope::default() };
        let idle = usage::idle(db, &scope, now - time::Duration::days(IDLE_DAYS)).await?;
        let users = observed::names(db, &cluster.name, NameKind::User).await?;
        let flawed = Vec::from_iter(flawed.iter().map(|topic| topic.name.as_str()));
        let idle = Vec::from_iter(idle.iter().map(|one| one.topic.as_str()));
        let reserved = Vec::from_iter(users.iter().map(String::as_str).filter(|name| rules.is_reserved(name)));
        Ok(findings::replace(db, &cluster.name, &flawed, &idle, &reserved, now).await?)
    }
}
