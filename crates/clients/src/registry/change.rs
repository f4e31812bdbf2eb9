//! What it takes to bring one subject in line, for the portal and every command alike.

use engine::{Line, Sign};
use model::count;
use model::schema::{Compatibility, DeclaredSubject, Schema};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Registry, RestError, Result, body};

#[derive(Debug, Clone)]
pub struct SubjectChange {
    pub subject: String,
    pub sign: Sign,
    pub lines: Vec<Line>,
    /// Why the registry would refuse it.
    pub refusal: Option<String>,
    register: Option<Schema>,
    level: Option<Compatibility>,
}

impl SubjectChange {
    fn new(subject: &str, sign: Sign) -> Self {
        Self { subject: subject.into(), sign, lines: Vec::new(), refusal: None, register: None, level: None }
    }

    pub fn deletion(subject: &str) -> Self {
        let lines = vec![Line::new(Sign::Remove, format!("subject {subject} and all its versions"))];
        Self { lines, ..Self::new(subject, Sign::Remove) }
    }
}

impl Registry {
    /// `None` if the subject is as declared. With `resend`, a level is set even if it looks right.
    pub async fn plan(&self, subject: &str, wanted: &DeclaredSubject, resend: bool) -> Result<Option<SubjectChange>> {
        let versions = self.versions(subject).await?;
        if wanted.delete {
            return Ok((!versions.is_empty()).then(|| SubjectChange::deletion(subject)));
        }
        let mut change = SubjectChange::new(subject, if versions.is_empty() { Sign::Add } else { Sign::Change });
        if let Some(schema) = &wanted.version {
            let is_new = async {
                let is_new = versions.is_empty() || !self.has(subject, schema).await?;
                if is_new && !versions.is_empty() {
                    self.check(subject, schema).await?;
                }
                Ok::<_, RestError>(is_new)
            };
            let is_new = match is_new.await {
                Err(error) if !error.is_transient() => {
                    change.refusal = Some(error.message);
                    true
                }
                other => other?,
            };
            if is_new {
                // The digest ties a saved plan to this very text.
                let digest = hex::encode(&Sha256::digest(&schema.text)[..4]);
                let after = format!("after {}", count(versions.len(), "version"));
                let place = if versions.is_empty() { "the first version" } else { &after };
                change.lines.push(Line::new(Sign::Add, format!("{} schema {digest}, {place}", schema.format)));
                change.register = Some(schema.clone());
            }
        }
        if let Some(level) = wanted.compatibility {
            let own = self.own_level(subject).await?;
            // Some registries report “none” for a subject that has no level, so a new version sets it anyway.
            if resend || own != Some(level) || (level == Compatibility::None && change.register.is_some()) {
                let from = own.map_or("the registry's".into(), |own| own.to_string());
                change.lines.push(Line::new(Sign::Change, format!("compatibility: {from} → {level}")));
                change.level = Some(level);
            }
        }
        Ok(Some(change).filter(|change| !change.lines.is_empty()))
    }

    /// The version goes first, so it meets the level that the plan checked it against.
    pub async fn apply(&self, change: &SubjectChange) -> Result<()> {
        if change.sign == Sign::Remove {
            return self.delete(&change.subject).await;
        }
        if let Some(schema) = &change.register {
            self.rest.post::<Value>(&["subjects", &change.subject, "versions"], &body(schema)).await?;
        }
        match change.level {
            Some(level) => self.set_level(&change.subject, level).await,
            None => Ok(()),
        }
    }

    pub async fn set_level(&self, subject: &str, level: Compatibility) -> Result<()> {
        match self.rest.put(&["config", subject], &json!({"compatibility": level.to_string().to_uppercase()})).await {
            // Apicurio takes NONE as removing the subject's level, and fails if there is none.
            Err(error) if error.status == Some(404) && self.own_level(subject).await? == Some(level) => Ok(()),
            other => other,
        }
    }
}
