//! Compatibility levels. Through Confluent's API, Apicurio shows a missing one as NONE, and takes NONE as removing it.

use model::schema::{self, Compatibility};
use serde_json::{Value, json};

use super::Registry;
use crate::rest::{Rest, Result, found};

const RULE: &str = "COMPATIBILITY";

fn rules_of(subject: &str) -> [&str; 5] {
    ["groups", "default", "artifacts", subject, "rules"]
}

async fn level_at(api: &Rest, path: &[&str], key: &str) -> Result<Option<Compatibility>> {
    let config: Option<Value> = found(api.get(path).await)?;
    Ok(config.and_then(|config| schema::word(config[key].as_str()?).ok()))
}

impl Registry {
    /// The level that is set on the subject itself.
    pub async fn own_level(&self, subject: &str) -> Result<Option<Compatibility>> {
        match self.apicurio().await? {
            Some((api, _)) => level_at(api, &[&rules_of(subject)[..], &[RULE]].concat(), "config").await,
            None => level_at(&self.rest, &["config", subject], "compatibilityLevel").await,
        }
    }

    /// The subject's own level, or else the registry's.
    pub async fn level(&self, subject: &str) -> Result<Compatibility> {
        if let Some(own) = self.own_level(subject).await? {
            return Ok(own);
        } else if let Some((api, _)) = self.apicurio().await?
            && let Ok(Some(level)) = level_at(api, &["admin", "rules", RULE], "config").await
        {
            return Ok(level);
        }
        Ok(level_at(&self.rest, &["config"], "compatibilityLevel").await?.unwrap_or(Compatibility::Backward))
    }

    pub(crate) async fn set_level(&self, subject: &str, level: Compatibility) -> Result<()> {
        let word = level.to_string().to_uppercase();
        let Some((api, _)) = self.apicurio().await?.filter(|_| level == Compatibility::None) else {
            return self.rest.put(&["config", subject], &json!({"compatibility": word})).await;
        };
        let (rules, rule) = (rules_of(subject), json!({"type": RULE, "config": word}));
        match api.post::<Value>(&rules, &rule).await {
            Err(error) if error.status == Some(409) => api.put(&[&rules[..], &[RULE]].concat(), &rule).await,
            other => other.map(drop),
        }
    }

    /// Karapace and Apicurio keep a deleted subject's level, which would bind the name's next owner.
    pub(super) async fn forget_level(&self, subject: &str) -> Result<()> {
        match self.apicurio().await? {
            Some((api, _)) => api.delete(&[&rules_of(subject)[..], &[RULE]].concat(), None).await,
            None => self.rest.delete(&["config", subject], None).await,
        }
    }
}
