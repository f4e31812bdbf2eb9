//! A schema registry that speaks Confluent's API.

mod apicurio;
mod change;
mod config;
mod levels;
mod subjects;
mod whole;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub use config::{RegistryConfig, Urls};
use model::schema::{self, Reference, Schema, SchemaFormat};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::OnceCell;
use utoipa::ToSchema;

use super::rest::{Rest, RestError, Result, found};

#[derive(Debug, Clone)]
pub struct Registry {
    pub rest: Rest,
    /// Set once a registry has been seen at the URL.
    confirmed: Arc<AtomicBool>,
    apicurio: Arc<OnceCell<Option<(Rest, String)>>>,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct SchemaVersion {
    pub version: i64,
    /// The id that messages carry.
    pub id: i64,
    pub format: SchemaFormat,
    pub schema: String,
    /// The other subjects that it uses.
    pub references: Vec<Reference>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    version: i64,
    id: i64,
    schema: String,
    schema_type: Option<String>,
    references: Option<Vec<whole::Reference>>,
}

impl SchemaVersion {
    pub fn whole(self) -> Schema {
        Schema { format: self.format, text: self.schema, references: self.references }
    }
}

impl Registry {
    fn new(rest: Rest) -> Self {
        Self { rest, confirmed: Arc::default(), apicurio: Arc::default() }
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
        Ok(stored.map(|Stored { version, id, schema, schema_type, references }| {
            let format = schema_type.and_then(|word| schema::word(&word).ok()).unwrap_or(SchemaFormat::Avro);
            let local = |to: whole::Reference| Reference {
                subject: self.local(&to.subject).into(),
                version: to.version.0.parse().unwrap_or(-1),
                name: to.name,
            };
            SchemaVersion {
                version,
                id,
                format,
                schema,
                references: references.into_iter().flatten().map(local).collect(),
            }
        }))
    }
}
