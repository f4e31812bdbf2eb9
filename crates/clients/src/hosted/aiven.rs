//! The service users of one Kafka service at Aiven.

use std::collections::BTreeSet;

use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::rest::{Rest, Result};

pub const URL: &str = "https://api.aiven.io";

#[derive(Debug)]
pub struct Aiven {
    pub api: Rest,
    pub project: String,
    pub service: String,
}

#[derive(Deserialize)]
struct Answer {
    service: Service,
}

#[derive(Deserialize)]
struct Service {
    users: Vec<Named>,
    /// Aiven's own ACLs, whose user names are patterns.
    #[serde(default)]
    acl: Vec<Named>,
}

#[derive(Deserialize)]
struct Named {
    username: String,
}

fn matches(pattern: &str, name: &str) -> bool {
    let regex = regex::escape(pattern).replace(r"\*", ".*").replace(r"\?", ".");
    regex::Regex::new(&format!("^{regex}$")).is_ok_and(|regex| regex.is_match(name))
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

    /// Those of the names that Aiven's own ACLs would give more than everyone has.
    pub async fn with_rights(&self, names: &[String]) -> Result<BTreeSet<String>> {
        let mut acls = self.describe().await?.acl;
        acls.retain(|acl| acl.username != "*");
        Ok(names.iter().filter(|name| acls.iter().any(|acl| matches(&acl.username, name))).cloned().collect())
    }

    pub async fn create_user(&self, name: &str) -> Result<()> {
        match self.api.post::<Value>(&self.path(&["user"]), &json!({"username": name})).await {
            Err(error) if error.status != Some(409) => Err(error),
            _ => Ok(()),
        }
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
