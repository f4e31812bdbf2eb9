//! Reading a topic's schemas, which the registry holds.

use std::time::Duration;

use clients::registry::{Registry, SchemaVersion};
use engine::{Intent, SubjectFacts};
use futures_util::future::try_join_all;
use model::schema::{self, Compatibility, DeclaredSubject, Reference, Schema, SchemaFormat};
use serde::Serialize;
use utoipa::ToSchema;

use super::{Actor, App, Cluster, Error, Kind, Result, Wish};
use crate::sandbox::{Failure, Schemas};

/// A topic's page waits this long for the registry, and is then shown without its subjects.
pub(super) const PAGE_PATIENCE: Duration = Duration::from_secs(2);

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
    pub fn wish(&self, wanted: DeclaredSubject) -> Wish {
        Wish::new(
            &self.cluster,
            Intent::Subject { topic: self.topic.as_str().into(), subject: self.subject.clone(), wanted },
        )
    }

    fn missing(&self) -> Error {
        Error::not_found(format!("The registry has no such version of {}.", self.subject))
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
        schema::check_subject_of(&path.topic, &path.subject)?;
        let found = describe(self.cluster(&path.cluster)?.registry()?, &path.subject).await?;
        if found.versions.is_empty() { Err(path.missing()) } else { Ok(found) }
    }

    /// The other subjects that refer to one, as far as the registry says in time. A delete asks again.
    pub async fn referrers(&self, actor: &Actor, path: &SubjectPath) -> Result<Vec<String>> {
        actor.require_reader()?;
        let asked =
            tokio::time::timeout(PAGE_PATIENCE, self.cluster(&path.cluster)?.registry()?.referrers(&path.subject))
                .await;
        Ok(asked.into_iter().flatten().flatten().collect())
    }

    pub async fn schema_version(&self, actor: &Actor, path: &SubjectPath, version: i64) -> Result<SchemaVersion> {
        actor.require_reader()?;
        schema::check_subject_of(&path.topic, &path.subject)?;
        let registry = self.cluster(&path.cluster)?.registry()?;
        if version < 1 { None } else { registry.version(&path.subject, version).await? }.ok_or_else(|| path.missing())
    }
}

async fn describe(registry: &Registry, subject: &str) -> Result<Subject> {
    let (versions, compatibility) = tokio::try_join!(registry.versions(subject), registry.level(subject))?;
    Ok(Subject { subject: subject.into(), versions, compatibility })
}

pub(super) async fn check(parser: &mut Schemas, wanted: &DeclaredSubject, subject: &str) -> Result<()> {
    schema::check_subject(subject).map_err(|why| Error::invalid("subject", why))?;
    let Some(version) = &wanted.version else { return Ok(()) };
    version.references.iter().try_for_each(Reference::check).map_err(|why| Error::invalid("references", why))?;
    parser.check(version).await.map_err(explained)
}

fn explained(failure: Failure) -> Error {
    match failure {
        Failure::Refused(why) | Failure::Exceeded(why) => Error::invalid("schema", why),
        Failure::Unavailable(why) => Error::new(Kind::Unavailable, why),
    }
}

/// Compiles a new Protobuf version with its imports, which not every registry does. `sibling` gives the schema that the
/// same run declares for a subject.
pub async fn check_imports<'a>(
    parser: &mut Schemas,
    registry: &Registry,
    (wanted, facts): (&DeclaredSubject, SubjectFacts),
    sibling: impl Fn(&str) -> Option<&'a Schema>,
) -> Result<SubjectFacts> {
    let is_due = |schema: &&Schema| {
        schema.format == SchemaFormat::Protobuf && !schema.references.is_empty() && !facts.has_version
    };
    if let Some(schema) = wanted.version.as_ref().filter(is_due) {
        let (coming, known): (Vec<Reference>, Vec<Reference>) =
            schema.references.iter().cloned().partition(|to| facts.unmet.contains(to));
        let mut imports = registry.imports(&known).await?;
        imports.extend(coming.into_iter().filter_map(|to| Some((to.name, sibling(&to.subject)?.text.clone()))));
        parser.check_with(schema, imports).await.map_err(explained)?;
    }
    Ok(facts)
}
