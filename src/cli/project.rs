//! The files that a command reads, with every parser that we don't control kept in the sandbox.

use std::cell::RefCell;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::anyhow;
use formats::files::{self, File, Tree};
use formats::java::Properties;
use formats::julie::{self, Settings};
use model::schema::Schema;

use super::disk::Disk;
use crate::sandbox::{self, Failure, Job, Schemas};

/// The formats are not async, and a command has nothing else to do meanwhile.
fn wait<T>(future: impl Future<Output = T>) -> T {
    tokio::task::block_in_place(|| tokio::runtime::Handle::current().block_on(future))
}

#[derive(Default)]
pub struct Project(RefCell<Schemas>);

impl Tree for Project {
    fn open(&self, path: &Path) -> io::Result<Box<dyn Read + '_>> {
        Disk.open(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        Disk.list(folder)
    }

    fn is_folder(&self, path: &Path) -> bool {
        Disk.is_folder(path)
    }

    fn is_link(&self, path: &Path) -> bool {
        Disk.is_link(path)
    }

    fn check_schema(&self, schema: &Schema) -> Result<(), String> {
        wait(self.0.borrow_mut().check(schema))
            .map_err(|(Failure::Refused(why) | Failure::Exceeded(why) | Failure::Unavailable(why))| why)
    }
}

/// Its parser opens included files and reads the environment, so it can't be one of the formats.
pub fn hocon(path: &Path) -> anyhow::Result<Properties> {
    let job = Job::Hocon { text: files::text(&Disk, path)?.text, folder: julie::base_of(&Disk, path).into() };
    let json = wait(sandbox::run(job)).map_err(|failure| match failure {
        Failure::Refused(why) => anyhow!("{} is not valid HOCON: {why}", path.display()),
        Failure::Exceeded(why) => anyhow!("reading {} {why}", path.display()),
        Failure::Unavailable(why) => anyhow!("can't read {}: {why}", path.display()),
    })?;
    Ok(Properties(serde_json::from_str(&json)?))
}

/// Fails if JulieOps' name templates or roles would take this process down.
pub fn try_templates(descriptors: &[File], settings: &Settings) -> anyhow::Result<()> {
    if settings.roles.is_none() && !settings.properties.0.keys().any(|key| key.ends_with(".prefix.format")) {
        return Ok(());
    }
    let roles = settings.roles.as_ref().map(|path| files::text(&Disk, path)).transpose()?;
    let job = Job::Templates { descriptors: descriptors.to_vec(), roles, properties: settings.properties.0.clone() };
    wait(sandbox::run(job)).map(drop).map_err(|failure| match failure {
        Failure::Exceeded(why) => anyhow!("filling in the name templates and roles {why}"),
        Failure::Refused(why) | Failure::Unavailable(why) => anyhow!("can't try the name templates: {why}"),
    })
}
