//! One Kafka service at Aiven: its users, quotas and replicas, and how its clients connect.

mod acls;

use std::collections::{BTreeMap, BTreeSet};

use model::quota::Quota;
use reqwest::Method;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::kafka::Welcome;
use crate::rest::{Rest, Result, found};

pub const URL: &str = "https://api.aiven.io";

#[derive(Debug)]
pub struct Aiven {
    pub api: Rest,
    pub project: String,
    pub service: String,
    /// Whether the schema registry is the service's own, so that rights on subjects are kept here too.
    pub grants_subjects: bool,
}

#[derive(Deserialize)]
struct Answer {
    service: Service,
}

#[derive(Deserialize)]
struct Service {
    users: Vec<Named>,
    #[serde(default)]
    components: Value,
    #[serde(default)]
    user_config: Value,
}

#[derive(Deserialize)]
struct Named {
    username: String,
}

impl Aiven {
    fn path<'a>(&'a self, rest: &[&'a str]) -> Vec<&'a str> {
        [&["v1", "project", &self.project, "service", &self.service], rest].concat()
    }

    async fn describe(&self) -> Result<Service> {
        Ok(self.api.get::<Answer>(&self.path(&[])).await?.service)
    }

    pub async fn users(&self) -> Result<BTreeSet<String>> {
        Ok(self.describe().await?.users.into_iter().map(|user| user.username).collect())
    }

    /// `host` is one that the portal reaches. SASL has a port of its own there.
    pub async fn welcome(&self, host: &str) -> Result<Welcome> {
        let Service { components, user_config, .. } = self.describe().await?;
        let is_for_passwords = |one: &&Value| one["host"] == host && one["kafka_authentication_method"] == "sasl";
        let sasl = components.as_array().into_iter().flatten().find(is_for_passwords);
        let mut welcome = Welcome { sasl_address: sasl.map(|one| format!("{host}:{}", one["port"])), ca: None };
        if user_config["letsencrypt_sasl"] != true {
            let answer: Value = self.api.get(&["v1", "project", &self.project, "kms", "ca"]).await?;
            welcome.ca = Some(self.api.read(answer["certificate"].clone())?);
        }
        Ok(welcome)
    }

    /// Those that are set for a user alone.
    pub async fn quotas(&self) -> Result<BTreeMap<String, Quota>> {
        let answer: Value = self.api.get(&self.path(&["quota"])).await?;
        let all: Vec<Value> = self.api.read(answer["quotas"].clone())?;
        let named = all.iter().filter(|one| one["client-id"].as_str().is_none_or(str::is_empty)).filter_map(|one| {
            Some((one["user"].as_str()?.into(), Quota::from_entries(|key| one[key].as_f64().map(|n| n.round() as i64))))
        });
        Ok(named.collect())
    }

    /// Nothing is published of how to take away one rate, so for that the whole quota goes first.
    pub async fn set_quota(&self, user: &str, quota: Quota) -> Result<()> {
        let now = self.quotas().await?.remove(user).unwrap_or_default();
        if now.entries().into_iter().zip(quota.entries()).any(|((_, now), (_, next))| now.is_some() && next.is_none()) {
            found(self.api.send(Method::DELETE, self.api.url(&self.path(&["quota"]), &[("user", user)]), None).await)?;
        }
        let mut body: Value = quota.entries().into_iter().filter_map(|(key, value)| Some((key, value?))).collect();
        if body == json!({}) {
            return Ok(());
        }
        body["user"] = user.into();
        self.api.post::<Value>(&self.path(&["quota"]), &body).await.map(drop)
    }

    pub async fn set_replication(&self, topic: &str, factor: usize) -> Result<()> {
        self.api.put(&self.path(&["topic", topic]), &json!({"replication": factor})).await
    }

    /// That it is there already is no error.
    async fn ensure(&self, path: &[&str], body: &Value) -> Result<()> {
        match self.api.post::<Value>(&self.path(path), body).await {
            Err(error) if error.status != Some(409) => Err(error),
            _ => Ok(()),
        }
    }

    pub async fn create_user(&self, name: &str) -> Result<()> {
        self.ensure(&["user"], &json!({"username": name})).await
    }

    pub async fn set_password(&self, name: &str, password: &SecretString) -> Result<()> {
        let body = json!({"operation": "reset-credentials", "new_password": password.expose_secret()});
        self.api.put(&self.path(&["user", name]), &body).await.map_err(|mut error| {
            error.message = error.message.replace(password.expose_secret(), "[hidden]");
            error
        })
    }

    pub async fn delete_user(&self, name: &str) -> Result<()> {
        self.api.delete(&self.path(&["user", name]), None).await
    }
}
