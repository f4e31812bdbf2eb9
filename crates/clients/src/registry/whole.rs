//! The schemas that messages name, each with all that it refers to.

use model::message::{SchemaId, WholeSchema};
use model::schema::{self, MAX_REFERENCES, Schema, SchemaFormat};
use reqwest::Method;
use serde::Deserialize;

use super::Registry;
use crate::rest::{RestError, Result, found};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    #[serde(default)]
    id: i32,
    schema: String,
    schema_type: Option<String>,
    references: Option<Vec<Reference>>,
}

#[derive(Deserialize)]
pub(super) struct Reference {
    pub name: String,
    #[serde(alias = "artifactId")]
    pub subject: String,
    pub version: model::scalar::Scalar,
}

impl Registry {
    /// Adds each after those that it needs. `asked` ends a cycle.
    async fn gather(
        &self,
        references: Option<Vec<Reference>>,
        asked: &mut Vec<String>,
        all: &mut Vec<(String, String)>,
    ) -> Result<()> {
        for Reference { name, subject, version } in references.into_iter().flatten() {
            if asked.len() == MAX_REFERENCES {
                return Err(RestError::refused(format!("It refers to more than {MAX_REFERENCES} others.")));
            } else if !asked.contains(&name) {
                asked.push(name.clone());
                let entry: Entry = self.rest.get(&["subjects", &subject, "versions", &version.0]).await?;
                Box::pin(self.gather(entry.references, asked, all)).await?;
                all.push((name, entry.schema));
            }
        }
        Ok(())
    }

    async fn whole(&self, Entry { schema: text, schema_type, references: named, .. }: Entry) -> Result<WholeSchema> {
        let format = schema_type.and_then(|word| schema::word(&word).ok()).unwrap_or(SchemaFormat::Avro);
        let mut references = Vec::new();
        self.gather(named, &mut Vec::new(), &mut references).await?;
        Ok(WholeSchema { schema: Schema::new(format, text), references })
    }

    /// The texts of these references and of theirs, each by its name.
    pub async fn imports(&self, references: &[schema::Reference]) -> Result<Vec<(String, String)>> {
        let named = |to: &schema::Reference| Reference {
            name: to.name.clone(),
            subject: to.subject.clone(),
            version: model::scalar::Scalar(to.version.to_string()),
        };
        let mut all = Vec::new();
        self.gather(Some(references.iter().map(named).collect()), &mut Vec::new(), &mut all).await.map(|()| all)
    }

    /// Only Apicurio's own API knows its global ids.
    async fn by_global_id(&self, id: i64) -> Result<Entry> {
        let no_apicurio = || RestError::refused("That is an id of Apicurio's, and the registry's URL is not.");
        let (api, id) = (self.apicurio_api().ok_or_else(no_apicurio)?, id.to_string());
        let (headers, text) = api.exchange(Method::GET, api.url(&["ids", "globalIds", &id], &[]), None).await?;
        let references = found(api.get(&["ids", "globalIds", &id, "references"]).await)?.flatten();
        let schema = String::from_utf8_lossy(&text).into_owned();
        // Before 2.4 it doesn't say the type.
        let guess = match serde_json::from_str::<serde_json::Value>(&schema) {
            Err(_) => "PROTOBUF",
            Ok(json) if json["type"] == "object" || json["$schema"].is_string() => "JSON",
            Ok(_) => "AVRO",
        };
        let said = headers.get("X-Registry-ArtifactType").and_then(|kind| kind.to_str().ok());
        Ok(Entry { id: 0, schema_type: Some(said.unwrap_or(guess).into()), schema, references })
    }

    pub async fn by_id(&self, id: SchemaId) -> Result<WholeSchema> {
        let entry = match id {
            SchemaId::Plain(id) => self.rest.get(&["schemas", "ids", &id.to_string()]).await?,
            SchemaId::Guid(id) => self.rest.get(&["schemas", "guids", &id.to_string()]).await?,
            SchemaId::Global(id) => self.by_global_id(id).await?,
        };
        self.whole(entry).await
    }

    /// With its id. `None` if the subject doesn't exist.
    pub async fn latest(&self, subject: &str) -> Result<Option<(i32, WholeSchema)>> {
        let Some(version) = self.versions(subject).await?.pop() else { return Ok(None) };
        let entry: Entry = self.rest.get(&["subjects", subject, "versions", &version.to_string()]).await?;
        Ok(Some((entry.id, self.whole(entry).await?)))
    }
}
