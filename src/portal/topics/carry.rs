//! What a promotion carries beside a topic's settings: its schemas and its grants.

use std::collections::{BTreeMap, BTreeSet};

use clients::registry::Registry;
use engine::{GrantOrder, Intent};
use model::grant::GrantSpec;
use model::record::{Grant, GrantStatus, KafkaUser};
use model::schema::{self, DeclaredSubject, Schema};
use store::{grants, services, users};

use super::Stage;
use crate::portal::{Actor, App, Cluster, Error, Result, Standing};

/// From one environment to a later one.
pub struct Way<'a> {
    app: &'a App,
    from: &'a Cluster,
    pub to: &'a Cluster,
    environment: &'a str,
    suffixes: [String; 2],
}

/// The number of the version of a subject that has this text.
async fn version_with(registry: &Registry, subject: &str, wanted: &Schema) -> Result<Option<i64>> {
    for number in registry.versions(subject).await?.into_iter().rev().take(50) {
        let bare = |schema: &Schema| Schema::new(schema.format, schema.text.clone());
        if registry.version(subject, number).await?.is_some_and(|one| bare(&one.whole()).is_same(&bare(wanted))) {
            return Ok(Some(number));
        }
    }
    Ok(None)
}

impl<'a> Way<'a> {
    pub fn new(app: &'a App, from: &'a Cluster, environment: &str, stage: &'a Stage) -> Result<Self> {
        let to = app.cluster(&stage.cluster)?;
        let suffixes = [from.suffix.suffix(environment), to.suffix.suffix(&stage.environment)];
        Ok(Self { app, from, to, environment: &stage.environment, suffixes })
    }

    /// A name that ends in the one environment's suffix, with the other's.
    fn renamed(&self, name: &str) -> Option<String> {
        name.strip_suffix(&self.suffixes[0]).map(|base| format!("{base}{}", self.suffixes[1]))
    }

    /// A group or an id. Two environments of one cluster never share one.
    fn own(&self, name: &str) -> String {
        let suffix = if self.from.name == self.to.name { self.suffixes[1].as_str() } else { "" };
        self.renamed(name).unwrap_or_else(|| format!("{name}{suffix}"))
    }

    /// The latest version and the level of each subject of some topics, each with its name here and there.
    pub async fn schemas(&self, topics: &[(String, String)], notes: &mut Vec<String>) -> Result<Vec<Intent>> {
        let Some(source) = &self.from.registry else { return Ok(Vec::new()) };
        let mut left = Vec::from_iter(source.declared(&topics.iter().map(|(here, _)| here.clone()).collect()).await?);
        let Some(target) = &self.to.registry else {
            notes.extend(
                (!left.is_empty())
                    .then(|| format!("{} has no schema registry, so no schema goes along.", self.to.name)),
            );
            return Ok(Vec::new());
        };
        let subject_there = |subject: &str| {
            let (topic, part) = subject.rsplit_once('-')?;
            let known = topics.iter().find(|(here, _)| here == topic).map(|(_, there)| there.clone());
            known.or_else(|| self.renamed(topic)).map(|topic| format!("{topic}-{part}"))
        };
        let (mut actions, mut carried) = (Vec::new(), BTreeMap::<String, Schema>::new());
        while !left.is_empty() {
            let is_free = |wanted: &DeclaredSubject| {
                wanted.references().iter().all(|to| left.iter().all(|(other, _)| *other != to.subject))
            };
            let (subject, mut wanted) = left.remove(left.iter().position(|(_, wanted)| is_free(wanted)).unwrap_or(0));
            for to in wanted.version.iter_mut().flat_map(|schema| &mut schema.references) {
                let there = subject_there(&to.subject).unwrap_or_else(|| to.subject.clone());
                let lacking = || {
                    Error::conflict(format!(
                        "{subject} uses a version of {} that {there} lacks. Promote that first.",
                        to.subject
                    ))
                };
                let used = source.version(&to.subject, to.version).await?.ok_or_else(lacking)?.whole();
                to.version = match version_with(target, &there, &used).await? {
                    Some(number) => number,
                    None if carried.get(&there).is_some_and(|coming| coming.text == used.text) => {
                        target.versions(&there).await?.pop().unwrap_or(0) + 1
                    }
                    None => return Err(lacking()),
                };
                to.subject = there;
            }
            let subject = subject_there(&subject).unwrap_or(subject);
            carried.extend(wanted.version.clone().map(|schema| (subject.clone(), schema)));
            actions.push(Intent::DeclareSubject {
                topic: schema::topic_of(&subject).unwrap_or_default().into(),
                subject,
                wanted,
            });
        }
        Ok(actions)
    }

    /// The Kafka user that is there what another is here: by their service, or else by name.
    async fn counterpart(&self, name: &str) -> Result<Option<KafkaUser>> {
        let db = &mut *self.app.db().await?;
        let Some(user) = users::by_name(db, &self.from.name, name).await? else { return Ok(None) };
        let there = match &user.service {
            Some(own) => {
                let all = services::deployments(db, std::slice::from_ref(&own.name)).await?;
                all.into_iter()
                    .find(|one| one.cluster == self.to.name && one.environment == self.environment)
                    .map(|one| one.user)
            }
            None => self.renamed(name).or((self.from.name != self.to.name).then(|| name.into())),
        };
        let found = users::by_name(db, &self.to.name, &there.unwrap_or_default()).await?;
        Ok(found.filter(|other| {
            other.team.is_some()
                && (&other.team, &other.organisation) == (&user.team, &user.organisation)
                && !other.deleting
        }))
    }

    /// A grant as another user has it there, on `topic` if it is on one. `None` for a kind that doesn't travel.
    pub fn spec(&self, grant: &Grant, topic: Option<&str>) -> Option<GrantSpec> {
        let (mut spec, is_apart) = (grant.spec.clone(), self.from.name != self.to.name);
        if let GrantSpec::Topic { group, transactional_id, .. } | GrantSpec::Prefix { group, transactional_id, .. } =
            &mut spec
        {
            *group = group.take().filter(|group| *group != grant.user).map(|group| self.own(&group));
            *transactional_id = transactional_id.take().map(|id| self.own(&id));
        }
        match &mut spec {
            GrantSpec::Topic { topic: own, .. } | GrantSpec::Deny { topic: own } => {
                *own = topic.map(String::from).or_else(|| self.renamed(own))?
            }
            // On one cluster, a prefix reaches into every environment.
            GrantSpec::Prefix { .. } | GrantSpec::Create { .. } if is_apart => {}
            _ => return None,
        }
        Some(spec).filter(|_| grant.expires_at.is_none() && grant.status != GrantStatus::Revoking)
    }

    /// Those of a topic's grants whose user has a counterpart that lacks them.
    pub async fn grants(
        &self,
        actor: &Actor,
        all: Vec<Grant>,
        topic: &str,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Intent>> {
        let held = grants::touching(&mut *self.app.db().await?, &self.to.name, &[topic]).await?;
        let (mut actions, mut behind) = (Vec::new(), BTreeSet::new());
        for grant in all.iter().filter(|grant| grant.status != GrantStatus::Revoking) {
            let needs_no_consent = |spec: &GrantSpec| {
                spec.group().or(spec.transactional_id()).is_none() || actor.may(Standing::Owner, grant.team.as_deref())
            };
            let found =
                self.counterpart(&grant.user).await?.zip(self.spec(grant, Some(topic)).filter(needs_no_consent));
            let Some((user, spec)) = found else {
                behind.insert(grant.user.as_str());
                continue;
            };
            let is_like = |other: &Grant| {
                other.spec.topic() == Some(topic)
                    && other.spec.role() == spec.role()
                    && other.status != GrantStatus::Revoking
            };
            if !held.iter().any(|other| other.user_id == user.id && is_like(other)) {
                actions.push(Intent::Grant(GrantOrder { principal: user.name, spec, expires_at: None, span: None }));
            }
        }
        let why = format!(
            "A grant goes along if it lasts, names no other team's group, and its user has a counterpart in {}.",
            self.environment
        );
        notes.extend(
            (!behind.is_empty())
                .then(|| format!("The grants of {} stay behind. {why}", Vec::from_iter(behind).join(", "))),
        );
        Ok(actions)
    }
}
