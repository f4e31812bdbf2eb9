//! Seals a config's secrets on their way in, and opens them only for Connect.

use std::collections::{BTreeMap, BTreeSet};

use model::connector::confinement::Reach;
use model::connector::secrets::{self, MASK, Secret};
use model::connector::{CLASS, ConnectorRecord, JAAS, Plugin, Settings, login, user_of, value};
use model::declaration::ConnectorConfig;
use secrecy::ExposeSecret;
use store::Db;
use store::connectors::{self, Wanted};

use crate::portal::{Actor, App, Result};

fn place(connector: &str) -> Vec<u8> {
    format!("connector {connector}").into()
}

fn form_of(actor: &Actor) -> Vec<u8> {
    format!("form of {}", actor.author.person_id.unwrap_or_default()).into()
}

/// Each class that a config names, with what its settings start with there.
pub(super) fn classes(config: &ConnectorConfig) -> Vec<(String, &str)> {
    let start = |key: &str| match key {
        CLASS => Some(String::new()),
        _ if key.ends_with(".converter") => Some(format!("{key}.")),
        _ => key.strip_suffix("type").filter(|_| key.starts_with("transforms.")).map(String::from),
    };
    config.keys().filter_map(|key| start(key).zip(value(config, key))).collect()
}

/// The keys that a config's plugins call passwords.
pub(super) fn passwords(config: &ConnectorConfig, plugins: &BTreeMap<String, Plugin>) -> BTreeSet<String> {
    let of = |(start, class): (String, &str)| {
        let all =
            plugins.get(class).into_iter().flat_map(|plugin| &plugin.settings).filter(|one| one.kind == "PASSWORD");
        Vec::from_iter(all.map(|one| format!("{start}{}", one.name)))
    };
    classes(config).into_iter().flat_map(of).collect()
}

impl App {
    fn reveal(&self, connector: &str, secret: &Secret) -> Option<String> {
        self.seal.open(&place(connector), &secret.sealed).map(|text| text.expose_secret().into())
    }

    fn seal_secret(&self, connector: &str, key: &str, text: &str) -> Secret {
        let (sealed, mark) =
            (self.seal.close(&place(connector), text), self.seal.mark(&place(connector), text.as_bytes()));
        Secret { sealed: sealed.unwrap_or_default(), mark: mark.unwrap_or_default(), reach: Reach::of(key, text) }
    }

    /// A secret that is among the `known` ones already stays just as it is there.
    pub(super) fn seal_config(
        &self,
        name: &str,
        config: ConnectorConfig,
        passwords: &BTreeSet<String>,
        known: Option<&Settings>,
    ) -> Settings {
        let mut settings = Settings::default();
        for (key, mut text) in config.into_iter().filter(|(key, text)| key != "name" || text != name) {
            let stored = known.and_then(|known| known.secrets.get(&key));
            if secrets::is_mask(&text) {
                text = MASK.into();
            } else if secrets::is_secret(&key, &text, stored.is_some() || passwords.contains(&key)) {
                let same = stored.filter(|secret| self.reveal(name, secret).as_ref() == Some(&text)).cloned();
                settings.secrets.insert(key.clone(), same.unwrap_or_else(|| self.seal_secret(name, &key, &text)));
                text = MASK.into();
            }
            settings.config.insert(key, text);
        }
        settings
    }

    /// What Connect has, in the form of the record. The connector's own login counts as that, whatever its password.
    pub fn as_found(
        &self,
        name: &str,
        config: &ConnectorConfig,
        passwords: &BTreeSet<String>,
        known: Option<&Settings>,
    ) -> Settings {
        let own = login(&user_of(name), MASK);
        let (before, after) = own.split_once(MASK).unwrap_or_default();
        let is_own = |key: &String, text: &String| {
            let password = text.strip_prefix(before).and_then(|rest| rest.strip_suffix(after));
            key.ends_with(JAAS)
                && known.is_some_and(Settings::is_confined)
                && password.is_some_and(|word| word.chars().all(|c| c.is_ascii_alphanumeric()))
        };
        let (logins, rest): (ConnectorConfig, _) =
            config.clone().into_iter().partition(|(key, text)| is_own(key, text));
        let mut settings = self.seal_config(name, rest, passwords, known);
        settings.config.extend(logins.into_keys().map(|key| (key, own.clone())));
        settings
    }

    /// It follows from the portal's key, so it is stored nowhere but on Connect.
    pub fn connector_password(&self, record: &ConnectorRecord) -> String {
        self.seal.mark(b"connector password", record.id.as_bytes()).unwrap_or_default()
    }

    /// What Connect is sent. The error is a key whose secret isn't known.
    pub fn opened(&self, record: &ConnectorRecord) -> std::result::Result<ConnectorConfig, String> {
        let (Settings { config, secrets, added }, password) = (&record.settings, self.connector_password(record));
        let open = |(key, text): (&String, &String)| match secrets.get(key) {
            None if text != MASK => Ok((key.clone(), text.clone())),
            secret => secret
                .and_then(|secret| self.reveal(&record.name, secret))
                .map(|text| (key.clone(), text))
                .ok_or(key.clone()),
        };
        let own = added.iter().map(|(key, text)| Ok((key.clone(), text.replace(MASK, &password))));
        config.iter().map(open).chain(own).chain([Ok(("name".into(), record.name.clone()))]).collect()
    }

    /// Connect's words, with each of a connector's secrets masked.
    pub fn scrubbed(&self, record: &ConnectorRecord, text: &str) -> String {
        let stored =
            [&record.settings].into_iter().chain(&record.applied).flat_map(|settings| settings.secrets.values());
        let all = Vec::from_iter(
            stored.filter_map(|secret| self.reveal(&record.name, secret)).chain([self.connector_password(record)]),
        );
        secrets::scrub(text, all.iter().map(String::as_str))
    }

    /// Lets a form carry a typed secret to its next step, where only this person's forms can use it.
    pub fn keep_typed(&self, actor: &Actor, secret: &str) -> String {
        self.seal.close(&form_of(actor), secret).unwrap_or_default()
    }

    pub fn typed_before(&self, actor: &Actor, kept: &str) -> Option<String> {
        self.seal.open(&form_of(actor), kept).map(|text| text.expose_secret().into())
    }

    /// Puts what an old key has sealed under the present one.
    pub(in crate::portal) async fn reseal_connectors(&self, db: &mut Db) -> Result<()> {
        for cluster in self.clusters.iter() {
            for record in connectors::some(db, &cluster.name, Wanted::All).await? {
                for old in [&record.settings].into_iter().chain(&record.applied) {
                    let mut new = old.clone();
                    for (key, secret) in new
                        .secrets
                        .iter_mut()
                        .filter(|(_, secret)| self.seal.renew(&place(&record.name), &secret.sealed).is_some())
                    {
                        self.reveal(&record.name, secret)
                            .into_iter()
                            .for_each(|text| *secret = self.seal_secret(&record.name, key, &text));
                    }
                    if new != *old {
                        connectors::reseal(db, record.id, old, &new).await?;
                    }
                }
            }
        }
        Ok(())
    }
}
