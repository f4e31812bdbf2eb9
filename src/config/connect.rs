//! One `[[clusters.connect]]` table.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{anyhow, ensure};
use clients::connect::Connect;
use clients::kafka::Pem;
use clients::registry::{RegistryConfig, Urls};
use model::connector::template::{ConnectorTemplate, POSTGRES};
use model::connector::{CLASS, ConnectRules, confinement, secrets, value};
use model::scalar;
use secrecy::SecretString;
use serde::Deserialize;

use super::{check_names, seconds};

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConnectConfig {
    pub name: String,
    url: Urls,
    username: Option<String>,
    password: Option<SecretString>,
    token: Option<SecretString>,
    ca: Option<Pem>,
    certificate: Option<Pem>,
    key: Option<Pem>,
    key_password: Option<SecretString>,
    #[serde(default)]
    pub classes: Vec<String>,
    #[serde(default)]
    pub transforms: Vec<String>,
    #[serde(default)]
    pub hosts: Vec<String>,
    #[serde(default)]
    secret_paths: Vec<String>,
    exactly_once_group: Option<String>,
    /// The first pause before a failed task is restarted. It doubles, up to an hour.
    #[serde(default = "seconds::<15>", deserialize_with = "scalar::duration")]
    pub restart_after: Duration,
    #[serde(default)]
    templates: BTreeMap<String, ConnectorTemplate>,
}

impl ConnectConfig {
    pub fn open(&self) -> anyhow::Result<Connect> {
        let Self { url, username, password, token, ca, certificate, key, key_password, .. } = self.clone();
        let service =
            RegistryConfig { url, context: None, username, password, token, ca, certificate, key, key_password };
        service.rest("Kafka Connect").map(Connect::new)
    }

    pub(super) fn rules(&self, protocol: String) -> ConnectRules {
        let Self { name, classes, transforms, hosts, secret_paths, exactly_once_group, .. } = self.clone();
        ConnectRules { name, classes, transforms, hosts, secret_paths, exactly_once_group, protocol }
    }

    /// The admins' own, and the included one where its class is allowed.
    pub fn templates(&self) -> BTreeMap<String, ConnectorTemplate> {
        let included = self
            .classes
            .iter()
            .any(|class| class == POSTGRES)
            .then(|| ("debezium-postgres".into(), ConnectorTemplate::postgres()));
        included.into_iter().chain(self.templates.clone()).collect()
    }

    pub(super) fn check(&self) -> anyhow::Result<()> {
        self.open()?;
        for class in &self.classes {
            confinement::barred_class(class).map_or(Ok(()), |why| Err(anyhow!("classes: {class}: {why}")))?;
        }
        for path in &self.secret_paths {
            // Or the team `pay` would have what is under `payments`.
            let is_closed = path.split_once("{team}").is_none_or(|(_, rest)| rest.starts_with(['/', ':']));
            ensure!(
                path.contains(':') && is_closed,
                "secret_paths: write each as in file:/secrets/{{team}}/, with / or : after the team"
            );
        }
        ensure!(self.hosts.iter().all(|host| !host.contains('/')), "hosts: write each as host, host:port or *.domain");
        check_names("templates", self.templates.keys())?;
        for (name, ConnectorTemplate { title, config, .. }) in &self.templates {
            ensure!(!title.is_empty(), "templates.{name}.title is missing");
            let is_allowed = value(config, CLASS).is_some_and(|own| self.classes.iter().any(|class| class == own));
            ensure!(is_allowed, "templates.{name}.config: give a \"{CLASS}\" that is among the classes");
            for (key, text) in config {
                ensure!(
                    !secrets::is_secret(key, text, false),
                    "templates.{name}.config: {key} is a secret, and every team sees a template"
                );
            }
        }
        Ok(())
    }
}
