//! A topic's schemas. The registry holds them, so a change is audited and then made within the request.

use std::time::Duration;

use clients::registry::{Registry, SchemaVersion, SubjectChange};
use engine::{Line, Sign};
use formats::schema as syntax;
use futures_util::future::try_join_all;
use model::audit::Entry;
use model::record::{Status, TopicRecord};
use model::schema::{self, Compatibility, DeclaredSubject, Schema};
use serde::Serialize;
use store::audit;
use store::catalog;
use utoipa::ToSchema;

use super::desk::Desk;
use super::{Actor, App, Cluster, Error, Kind, Result, Standing};

/// A topic's page waits this long for the registry, and is then shown without its subjects.
const PAGE_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Subject {
    pub subject: String,
    /// Oldest first.
    pub versions: Vec<i64>,
    pub compatibility: Compatibility,
}

/// One subject of one topic.
#[derive(Debug, Clone, serde::Deserialize)]
pub struct SubjectPath {
    pub cluster: String,
    pub topic: String,
    pub subject: String,
}

impl Cluster {
    pub fn registry(&self) -> Result<&Registry> {
        self.registry.as_ref().ok_or_else(|| Error::not_found(format!("{} has no schema registry.", self.name)))
    }
}

impl SubjectPath {
    fn check(&self) -> Result<()> {
        let part = self.subject.strip_prefix(&self.topic).and_then(|rest| rest.strip_prefix('-'));
        let foreign =
            || Error::not_found(format!("The subjects of {0} are named {0}-value, {0}-key and so on.", self.topic));
        schema::check_part(part.ok_or_else(foreign)?).map_err(|why| Error::invalid("subject", why))
    }

    fn missing(&self) -> Error {
        Error::not_found(format!("The registry has no such version of {}.", self.subject))
    }
}

impl Desk<'_> {
    /// The topic, if the actor may make this change to its subject.
    pub(super) async fn schema_topic(&mut self, topic: &str, subject: &str, deletes: bool) -> Result<TopicRecord> {
        let record = self.topic(topic, Standing::Owner).await?;
        record.require_usable()?;
        if deletes {
            self.require_unmanaged(record.source.as_ref(), topic)?;
        }
        if self.actor.admin {
            return Ok(record);
        }
        if deletes && self.cluster.is_production() {
            return Err(Error::forbidden("Only admins delete in production."));
        }
        if schema::topic_of(subject) != Some(topic) {
            return Err(Error::forbidden(format!(
                "{subject} is not named after {topic}, so only an admin may change it."
            )));
        }
        for peer in self.cluster.registry_peers.iter() {
            let namesakes = catalog::named(&mut self.tx, peer, &[topic.into()]).await?;
            let is_theirs = |other: &catalog::Topic| other.team.as_ref() != Some(&record.team);
            if namesakes.iter().any(|other| deletes || is_theirs(other)) {
                let why =
                    format!("{peer} shares this registry and has a topic {topic} too, so only an admin may do this.");
                return Err(Error::forbidden(why));
            }
        }
        Ok(record)
    }
}

impl App {
    pub async fn subjects(&self, actor: &Actor, cluster: &str, topic: &str) -> Result<Vec<Subject>> {
        actor.require_reader()?;
        let registry = self.cluster(cluster)?.registry()?;
        let read =
            async { try_join_all(registry.subjects_of(topic).await?.iter().map(|s| describe(registry, s))).await };
        let late = |_| Error::new(Kind::Unavailable, "The schema registry doesn't answer.");
        tokio::time::timeout(PAGE_PATIENCE, read).await.map_err(late)?
    }

    pub async fn subject(&self, actor: &Actor, path: &SubjectPath) -> Result<Subject> {
        actor.require_reader()?;
        path.check()?;
        let found = describe(self.cluster(&path.cluster)?.registry()?, &path.subject).await?;
        if found.versions.is_empty() { Err(path.missing()) } else { Ok(found) }
    }

    pub async fn schema_version(&self, actor: &Actor, path: &SubjectPath, version: i64) -> Result<SchemaVersion> {
        actor.require_reader()?;
        path.check()?;
        let registry = self.cluster(&path.cluster)?.registry()?;
        if version < 1 { None } else { registry.version(&path.subject, version).await? }.ok_or_else(|| path.missing())
    }

    /// What registering would do. It fails as registering would.
    pub async fn preview_schema(&self, actor: &Actor, path: &SubjectPath, schema: Schema) -> Result<Vec<Line>> {
        actor.require_writer()?;
        let wanted = DeclaredSubject { version: Some(schema), ..DeclaredSubject::default() };
        match self.plan_subject(actor, path, &wanted).await?.1 {
            Some(SubjectChange { refusal: Some(why), .. }) => Err(Error::conflict(why).at("schema")),
            change => Ok(change.map(|change| change.lines).unwrap_or_default()),
        }
    }

    async fn plan_subject(
        &self,
        actor: &Actor,
        path: &SubjectPath,
        wanted: &DeclaredSubject,
    ) -> Result<(TopicRecord, Option<SubjectChange>)> {
        let cluster = self.cluster(&path.cluster)?;
        let topic =
            Desk::open(self, actor, cluster).await?.schema_topic(&path.topic, &path.subject, wanted.delete).await?;
        path.check()?;
        crate::portal::schemas::check(wanted, &path.subject)?;
        if topic.status == Status::Pending {
            return Err(Error::conflict(format!("{} is not on the broker yet.", topic.name)));
        }
        let registry = cluster.registry()?;
        if wanted.version.is_none() && registry.versions(&path.subject).await?.is_empty() {
            return Err(path.missing());
        }
        Ok((topic, registry.plan(&path.subject, wanted, true).await?))
    }

    /// Registers a version, sets the compatibility level or deletes. False if it was so already.
    pub async fn change_subject(&self, actor: &Actor, path: &SubjectPath, wanted: DeclaredSubject) -> Result<bool> {
        self.attempt(actor, Entry::new(wanted.action(), &path.topic).on(&path.cluster), async {
            let (topic, Some(change)) = self.plan_subject(actor, path, &wanted).await? else { return Ok(false) };
            let entry = crate::portal::schemas::schema_entry(&topic, &wanted, &change).on(&path.cluster);
            // What is expected to be refused is sent all the same, since some registries say why only then.
            if change.refusal.is_none() {
                audit::record(&mut *self.db().await?, &actor.author, &entry).await?;
            }
            let applied = self.cluster(&path.cluster)?.registry()?.apply(&change).await.map_err(Error::from);
            let db = &mut *self.db().await?;
            match applied {
                Ok(()) if change.refusal.is_some() => audit::record(db, &actor.author, &entry).await?,
                Ok(()) => {}
                Err(error) if error.kind == Kind::Unavailable => {
                    audit::record_refusal(db, &actor.author, &entry.detail(&error.message)).await?;
                    return Err(error);
                }
                Err(error) if change.sign == Sign::Remove || wanted.version.is_none() => return Err(error),
                Err(error) => return Err(error.at("schema")),
            }
            Ok(true)
        })
        .await
    }
}

async fn describe(registry: &Registry, subject: &str) -> Result<Subject> {
    let (versions, compatibility) = tokio::try_join!(registry.versions(subject), registry.level(subject))?;
    Ok(Subject { subject: subject.into(), versions, compatibility })
}

pub(super) fn check(wanted: &DeclaredSubject, subject: &str) -> Result<()> {
    schema::check_subject(subject).map_err(|why| Error::invalid("subject", why))?;
    wanted.version.iter().try_for_each(syntax::check).map_err(|why| Error::invalid("schema", why))
}

pub(super) fn schema_entry(topic: &TopicRecord, wanted: &DeclaredSubject, change: &SubjectChange) -> Entry {
    let lines: Vec<&str> = change.lines.iter().map(|line| line.text.as_str()).collect();
    topic.entry(wanted.action()).detail(format!("{}: {}", change.subject, lines.join("; ")))
}
