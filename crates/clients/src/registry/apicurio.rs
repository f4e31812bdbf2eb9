//! Apicurio's own API, which lies beside its Confluent one and tells what that hides.

use model::schema::{Schema, SchemaFormat};
use serde_json::Value;

use super::Registry;
use crate::rest::{Rest, Result};

impl Registry {
    /// Going by the URL alone.
    pub(super) fn apicurio_api(&self) -> Option<Rest> {
        self.rest.beside(|path| Some(format!("{}/apis/registry/v2", path.split_once("/apis/ccompat/")?.0)))
    }

    /// The API and the server's version, if that API answers.
    pub(super) async fn apicurio(&self) -> Result<Option<&(Rest, String)>> {
        let ask = || async {
            let Some(api) = self.apicurio_api() else { return Ok(None) };
            match api.get::<Value>(&["system", "info"]).await {
                Err(error) if error.is_transient() && error.status != Some(401) => Err(error),
                info => Ok(info.ok().and_then(|info| Some((api, info["version"].as_str()?.to_string())))),
            }
        };
        self.apicurio.get_or_try_init(ask).await.map(Option::as_ref)
    }

    /// Why an Apicurio of 2.3 would refuse a schema. It can't be asked about a first version.
    pub(super) async fn apicurio_objection(&self, schema: &Schema) -> Result<Option<&'static str>> {
        if !self.apicurio().await?.is_some_and(|(_, version)| version.starts_with("2.3.")) {
            return Ok(None);
        }
        let json: Value = serde_json::from_str(&schema.text).unwrap_or_default();
        let is_marked = json["$schema"].as_str().is_some_and(|url| url.contains("json-schema.org"))
            || !json["properties"].is_null();
        Ok(match schema.format {
            SchemaFormat::Avro if !schema.references.is_empty() => Some("Apicurio 2.3 takes no references in Avro."),
            SchemaFormat::Json if !is_marked => {
                Some("Apicurio 2.3 takes a JSON Schema only with a “$schema” or “properties”.")
            }
            _ => None,
        })
    }
}
