//! Finds files and reads them as text, within limits.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use model::units::rough_size;

/// For all the files of one run together.
pub const MAX_BYTES: usize = 8 << 20;
pub const MAX_FILES: usize = 5000;

pub struct File {
    pub name: String,
    pub text: String,
}

pub fn bytes(path: &Path, limit: usize) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("can't read {}", path.display()))?;
    ensure!(bytes.len() <= limit, "{} is over the limit of {}", path.display(), rough_size(limit as i64));
    Ok(bytes)
}

/// Reads UTF-8, or UTF-16 that starts with a byte-order mark.
pub fn text(path: &Path) -> anyhow::Result<File> {
    let (bytes, name) = (bytes(path, MAX_BYTES)?, path.display().to_string());
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        let line = text.split('\u{fffd}').next().unwrap_or_default().matches('\n').count() + 1;
        anyhow::bail!("{name}:{line}: this is not UTF-8. Save the file as UTF-8.");
    }
    Ok(File { name, text: text.into_owned() })
}

/// Reads the given files, and the YAML files in and below the given folders.
pub fn yaml_files(paths: &[PathBuf]) -> anyhow::Result<Vec<File>> {
    let mut found = Vec::new();
    for path in paths {
        if path.is_dir() {
            let before = found.len();
            collect(path, &mut found)?;
            ensure!(found.len() > before, "{} holds no .yaml or .yml file", path.display());
        } else {
            found.push(path.clone());
        }
    }
    texts(&found)
}

/// Reads files that together are within the limit.
pub fn texts(paths: &[PathBuf]) -> anyhow::Result<Vec<File>> {
    let (mut files, mut total) = (Vec::new(), 0);
    for path in paths {
        let file = text(path)?;
        total += file.text.len();
        ensure!(total <= MAX_BYTES, "the files together are over the limit of {}", rough_size(MAX_BYTES as i64));
        files.push(file);
    }
    Ok(files)
}

/// What a folder holds, in order and without what is hidden.
pub fn listing(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let entries = folder.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut paths: Vec<PathBuf> =
        entries.with_context(|| format!("can't read {}", folder.display()))?.iter().map(|entry| entry.path()).collect();
    paths.retain(|path| !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")));
    paths.sort();
    Ok(paths)
}

fn collect(folder: &Path, found: &mut Vec<PathBuf>) -> anyhow::Result<()> {
    for path in listing(folder)? {
        if path.is_dir() {
            // To skip it would make its topics look undeclared, and to follow it could loop.
            ensure!(!path.is_symlink(), "{} is a link to a folder. Name it with a -f of its own.", path.display());
            collect(&path, found)?;
        } else if path
            .extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("yaml") || end.eq_ignore_ascii_case("yml"))
        {
            found.push(path);
            ensure!(found.len() <= MAX_FILES, "{} is over the limit of {MAX_FILES} files", folder.display());
        }
    }
    Ok(())
}
