//! What a plan needs to know of a subject, and the writes that its steps make.

use engine::SubjectFacts;
use model::schema::{Compatibility, DeclaredSubject, Schema};
use serde_json::{Value, json};

use super::{Registry, body};
use crate::rest::Result;

impl Registry {
    pub async fn facts(&self, subject: &str, wanted: &DeclaredSubject) -> Result<SubjectFacts> {
        let mut facts = SubjectFacts { versions: self.versions(subject).await?.len(), ..SubjectFacts::default() };
        if wanted.delete {
            return Ok(facts);
        }
        if let Some(schema) = wanted.version.as_ref().filter(|_| facts.versions > 0) {
            let is_there =
                async { Ok(self.has(subject, schema).await? || self.check(subject, schema).await.map(|()| false)?) };
            match is_there.await {
                Ok(has_version) => facts.has_version = has_version,
                Err::<_, crate::rest::RestError>(error) if error.is_transient() => return Err(error),
                Err(error) => facts.doubt = Some(error.message),
            }
        }
        if wanted.compatibility.is_some() {
            facts.level = self.own_level(subject).await?;
        }
        Ok(facts)
    }

    pub(crate) async fn register(&self, subject: &str, schema: &Schema) -> Result<()> {
        self.rest.post::<Value>(&["subjects", subject, "versions"], &body(schema)).await.map(drop)
    }

    pub(crate) async fn set_level(&self, subject: &str, level: Compatibility) -> Result<()> {
        match self.rest.put(&["config", subject], &json!({"compatibility": level.to_string().to_uppercase()})).await {
            // Apicurio takes NONE as removing the subject's level, and fails if there is none.
            Err(error) if error.status == Some(404) && self.own_level(subject).await? == Some(level) => Ok(()),
            other => other,
        }
    }
}
