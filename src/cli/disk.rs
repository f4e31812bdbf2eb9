//! The local file system, for the formats, which open none themselves.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::Context;
use formats::files::{self, Tree};
use formats::java::Properties;
use formats::julie::Settings;
use formats::julie::state::{self, Saved};

pub struct Disk;

impl Tree for Disk {
    fn open(&self, path: &Path) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(std::fs::File::open(path)?))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        folder.read_dir()?.map(|entry| Ok(entry?.path())).collect()
    }

    fn is_folder(&self, path: &Path) -> bool {
        path.is_dir()
    }

    fn is_link(&self, path: &Path) -> bool {
        path.is_symlink()
    }
}

/// Java client properties, or none if no file is named.
pub fn client_properties(path: Option<&Path>) -> anyhow::Result<Properties> {
    path.map_or_else(|| Ok(Properties::default()), |path| Properties::read(&Disk, path))
}

/// JulieOps' properties, each file as Java properties or as HOCON. Later files win.
pub fn julie_properties<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> anyhow::Result<Properties> {
    let read = |path: &PathBuf| match path
        .extension()
        .is_some_and(|end| end.eq_ignore_ascii_case("conf") || end.eq_ignore_ascii_case("json"))
    {
        true => super::project::hocon(path),
        false => Properties::read(&Disk, path),
    };
    Ok(Settings::merge(paths.into_iter().map(read).collect::<anyhow::Result<Vec<_>>>()?))
}

/// With no file, nothing has been made yet.
pub fn read_julie_state(path: &Path) -> anyhow::Result<Saved> {
    let bytes = if path.try_exists()? { files::bytes(&Disk, path, state::MAX_BYTES)? } else { Vec::new() };
    Saved::parse(path, &bytes)
}

/// Replaces the file in one step.
pub fn write_julie_state(path: &Path, saved: &Saved) -> anyhow::Result<()> {
    let (text, path) = (saved.to_json()?, path.canonicalize().unwrap_or(path.into()));
    let draft = path.with_added_extension("new");
    let replaced = std::fs::write(&draft, &text).and_then(|()| std::fs::rename(&draft, &path));
    // A file that is mounted into a container can't be replaced.
    let in_place = |_| std::fs::write(&path, &text).map(|()| drop(std::fs::remove_file(&draft)));
    replaced.or_else(in_place).with_context(|| format!("can't write {}", path.display()))
}
