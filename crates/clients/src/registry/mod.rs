//! A schema registry that speaks Confluent's API.

mod change;
mod whole;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use model::schema::{self, Compatibility, Schema, SchemaFormat};
use reqwest::Method;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;
use utoipa::ToSchema;

use super::rest::{Login, Rest, RestError, Result, found};

#[derive(Debug, Clone)]
pub struct Registry {
    pub rest: Rest,
    /// Set once a registry has been seen at the URL.
    confirmed: Arc<AtomicBool>,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct SchemaVersion {
    pub version: i64,
    /// The id that messages carry.
    pub id: i64,
    pub format: SchemaFormat,
    pub schema: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    version: i64,
    id: i64,
    schema: String,
    schema_type: Option<String>,
}

fn body(schema: &Schema) -> Value {
    json!({"schema": schema.text, "schemaType": schema.format.to_string().to_uppercase()})
}

impl Registry {
    pub fn new(
        url: Url,
        basic: Option<(String, SecretString)>,
        token: Option<SecretString>,
        ca: Option<String>,
    ) -> Result<Self, String> {
        let login = basic.map(|(user, password)| Login::Basic(user, password)).or(token.map(Login::Bearer));
        Rest::new("The schema registry", url, login.unwrap_or_default(), ca)
            .map(|rest| Self { rest, confirmed: Arc::default() })
    }

    /// Those that start with `prefix`. Some registries ignore the filter, so it is applied here too.
    pub async fn subjects(&self, prefix: &str) -> Result<BTreeSet<String>> {
        let filter = [("subjectPrefix", prefix)];
        let url = self.rest.url(&["subjects"], if prefix.is_empty() { &[] } else { &filter });
        let all: Vec<String> = self.rest.read(self.rest.send(Method::GET, url, None).await?)?;
        Ok(all.into_iter().filter(|subject| subject.starts_with(prefix)).collect())
    }

    pub async fn subjects_of(&self, topic: &str) -> Result<BTreeSet<String>> {
        let mut subjects = self.subjects(&format!("{topic}-")).await?;
        subjects.retain(|subject| schema::topic_of(subject) == Some(topic));
        Ok(subjects)
    }

    /// Oldest first. There are none if the subject doesn't exist.
    pub async fn versions(&self, subject: &str) -> Result<Vec<i64>> {
        let Some(mut all): Option<Vec<i64>> = found(self.rest.get(&["subjects", subject, "versions"]).await)? else {
            return self.confirm().await.map(|()| Vec::new());
        };
        all.sort_unstable();
        Ok(all)
    }

    /// Under a wrong path everything is “not found”, and every schema would pass as a first version.
    async fn confirm(&self) -> Result<()> {
        if !self.confirmed.load(Ordering::Relaxed) {
            match found(self.rest.get::<Value>(&["config"]).await) {
                Ok(None) => return Err(RestError::refused("No schema registry answers at its URL. Check the path.")),
                answer => self.confirmed.store(answer.is_ok(), Ordering::Relaxed),
            }
        }
        Ok(())
    }

    pub async fn version(&self, subject: &str, version: i64) -> Result<Option<SchemaVersion>> {
        let stored = found(self.rest.get(&["subjects", subject, "versions", &version.to_string()]).await)?;
        Ok(stored.map(|Stored { version, id, schema, schema_type }| {
            let format = schema_type.and_then(|word| schema::word(&word).ok()).unwrap_or(SchemaFormat::Avro);
            SchemaVersion { version, id, format, schema }
        }))
    }

    async fn level_at(&self, path: &[&str]) -> Result<Option<Compatibility>> {
        let config: Option<Value> = found(self.rest.get(path).await)?;
        Ok(config.and_then(|config| schema::word(config["compatibilityLevel"].as_str()?).ok()))
    }

    /// The level that is set on the subject itself.
    pub async fn own_level(&self, subject: &str) -> Result<Option<Compatibility>> {
        self.level_at(&["config", subject]).await
    }

    /// The subject's own level, or else the registry's.
    pub async fn level(&self, subject: &str) -> Result<Compatibility> {
        match self.own_level(subject).await? {
            Some(own) => Ok(own),
            None => Ok(self.level_at(&["config"]).await?.unwrap_or(Compatibility::Backward)),
        }
    }

    async fn has(&self, subject: &str, schema: &Schema) -> Result<bool> {
        Ok(found(self.rest.post::<Value>(&["subjects", subject], &body(schema)).await)?.is_some())
    }

    /// Fails as a registration would, with the registry's reasons where it gives any.
    async fn check(&self, subject: &str, schema: &Schema) -> Result<()> {
        let ask = async |last: &[&str]| {
            let path = [&["compatibility", "subjects", subject, "versions"], last].concat();
            self.rest.send(Method::POST, self.rest.url(&path, &[("verbose", "true")]), Some(&body(schema))).await
        };
        // Without a version it checks all that the level asks for. Not every registry has that.
        let answer = match ask(&[]).await {
            Err(error) if error.status.is_some() => ask(&["latest"]).await?,
            other => other?,
        };
        if self.rest.read(answer["is_compatible"].clone())? {
            return Ok(());
        }
        let reasons = answer["messages"].as_array().into_iter().flatten().filter_map(Value::as_str);
        // One of them repeats the whole old schema.
        let reasons: Vec<&str> = reasons.filter(|reason| !reason.starts_with("{oldSchema:")).collect();
        let why = if reasons.is_empty() { "The registry gives no reason.".into() } else { reasons.join(" ") };
        Err(RestError::refused(format!("The schema is not compatible with what {subject} holds. {why}")))
    }

    /// A soft delete: messages that carry the subject's ids stay readable.
    pub async fn delete(&self, subject: &str) -> Result<()> {
        self.rest.delete(&["subjects", subject], None).await
    }
}
