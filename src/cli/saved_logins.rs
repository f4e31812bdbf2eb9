//! The file in which `topicdesk login` keeps a token for each portal.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use time::OffsetDateTime;
use url::Url;

use super::credentials::{origin, variable};

#[derive(Serialize, Deserialize)]
pub struct Login {
    pub token: String,
    pub person: String,
    #[serde(with = "time::serde::rfc3339")]
    pub expires_at: OffsetDateTime,
}

/// By the portal's origin, so that a token goes only to where it came from.
#[derive(Default, Serialize, Deserialize)]
pub struct SavedLogins(BTreeMap<String, Login>);

fn path() -> Option<PathBuf> {
    let configured = variable("XDG_CONFIG_HOME").map(PathBuf::from).filter(|dir| dir.is_absolute());
    Some(configured.or_else(|| Some(std::env::home_dir()?.join(".config")))?.join("topicdesk/logins.json"))
}

impl SavedLogins {
    pub fn load() -> anyhow::Result<Self> {
        let Some(path) = path() else { return Ok(Self::default()) };
        match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(error).with_context(|| format!("can't read {}", path.display())),
            // The parser's message could quote a token.
            Ok(bytes) => serde_json::from_slice(&bytes)
                .ok()
                .with_context(|| format!("{} is damaged; delete it, and run `topicdesk login`", path.display())),
        }
    }

    pub fn portals(&self) -> Vec<&str> {
        self.0.keys().map(String::as_str).collect()
    }

    pub fn get(&self, portal: &Url) -> Option<&Login> {
        self.0.get(&origin(portal))
    }

    /// Saves or forgets one portal's login, and returns the one that it had.
    pub fn replace(portal: &Url, login: Option<Login>) -> anyhow::Result<Option<Login>> {
        let mut all = Self::load()?;
        let old = match login {
            Some(login) => all.0.insert(origin(portal), login),
            None => all.0.remove(&origin(portal)),
        };
        let path = path().context("set HOME or XDG_CONFIG_HOME, so that the login can be saved")?;
        write_privately(&path, &serde_json::to_vec_pretty(&all)?)
            .with_context(|| format!("can't write {}", path.display()))?;
        Ok(old)
    }
}

/// Through a new file, which is private from its first byte and is never seen half written.
fn write_privately(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    if let Some(dir) = path.parent() {
        DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
    }
    let draft = path.with_extension(uuid::Uuid::now_v7().to_string());
    File::options().write(true).create_new(true).mode(0o600).open(&draft)?.write_all(bytes)?;
    fs::rename(draft, path)
}
