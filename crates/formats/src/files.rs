//! Finds files in a tree and reads them as text, within limits.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use model::schema::Schema;
use model::units::rough_size;

/// For all the files of one run together.
pub const MAX_BYTES: usize = 8 << 20;
pub const MAX_FILES: usize = 5000;

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct File {
    pub name: String,
    pub text: String,
}

/// Where files come from. The caller decides what is behind it, and so what a file can name.
pub trait Tree {
    fn open(&self, path: &Path) -> io::Result<Box<dyn Read + '_>>;
    /// The paths directly in a folder, in any order.
    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>>;
    /// True of a link to a folder too.
    fn is_folder(&self, path: &Path) -> bool;
    fn is_link(&self, path: &Path) -> bool;

    /// A schema can crash its parser, so a tree of other people's files runs this somewhere safe.
    fn check_schema(&self, schema: &Schema) -> Result<(), String> {
        crate::schema::check(schema, &[])
    }
}

/// A tree of just these files, each with its name as its path.
pub struct Memory<'a>(pub &'a [File]);

impl Memory<'_> {
    fn children(&self, folder: &Path) -> BTreeSet<PathBuf> {
        let child = |file: &File| Some(folder.join(Path::new(&file.name).strip_prefix(folder).ok()?.iter().next()?));
        self.0.iter().filter_map(child).collect()
    }
}

impl Tree for Memory<'_> {
    fn open(&self, path: &Path) -> io::Result<Box<dyn Read + '_>> {
        let file = self.0.iter().find(|file| Path::new(&file.name) == path).ok_or(io::ErrorKind::NotFound)?;
        Ok(Box::new(file.text.as_bytes()))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        Ok(self.children(folder).into_iter().collect())
    }

    fn is_folder(&self, path: &Path) -> bool {
        !self.children(path).is_empty()
    }

    fn is_link(&self, _: &Path) -> bool {
        false
    }
}

pub fn bytes(tree: &dyn Tree, path: &Path, limit: usize) -> anyhow::Result<Vec<u8>> {
    bytes_of(tree.open(path), path, limit)
}

/// [`bytes`], of a file that the caller has tried to open.
pub fn bytes_of(opened: io::Result<impl Read>, path: &Path, limit: usize) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = opened.and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("can't read {}", path.display()))?;
    ensure!(bytes.len() <= limit, "{} is over the limit of {}", path.display(), rough_size(limit as i64));
    Ok(bytes)
}

/// Reads UTF-8, or UTF-16 that starts with a byte-order mark.
pub fn text(tree: &dyn Tree, path: &Path) -> anyhow::Result<File> {
    text_of(tree.open(path), path)
}

/// [`text`], of a file that the caller has tried to open.
pub fn text_of(opened: io::Result<impl Read>, path: &Path) -> anyhow::Result<File> {
    let (bytes, name) = (bytes_of(opened, path, MAX_BYTES)?, path.display().to_string());
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        let line = text.split('\u{fffd}').next().unwrap_or_default().matches('\n').count() + 1;
        anyhow::bail!("{name}:{line}: this is not UTF-8. Save the file as UTF-8.");
    }
    // To some parsers, a file whose lines end in CR alone would be one long comment.
    Ok(File { name, text: if text.contains('\n') { text.into_owned() } else { text.replace('\r', "\n") } })
}

/// Reads the given files, and the YAML files in and below the given folders.
pub fn yaml_files(tree: &dyn Tree, paths: &[PathBuf]) -> anyhow::Result<Vec<File>> {
    let mut found = Vec::new();
    for path in paths {
        if tree.is_folder(path) {
            let before = found.len();
            collect(tree, path, &mut found)?;
            ensure!(found.len() > before, "{} holds no .yaml or .yml file", path.display());
        } else {
            found.push(path.clone());
        }
    }
    texts(tree, &found)
}

/// Reads files that together are within the limit.
pub fn texts(tree: &dyn Tree, paths: &[PathBuf]) -> anyhow::Result<Vec<File>> {
    let (mut files, mut total) = (Vec::new(), 0);
    for path in paths {
        let file = text(tree, path)?;
        total += file.text.len();
        ensure!(total <= MAX_BYTES, "the files together are over the limit of {}", rough_size(MAX_BYTES as i64));
        files.push(file);
    }
    Ok(files)
}

/// What a folder holds, in order and without what is hidden.
pub fn listing(tree: &dyn Tree, folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let mut paths = tree.list(folder).with_context(|| format!("can't read {}", folder.display()))?;
    paths.retain(|path| !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")));
    paths.sort();
    Ok(paths)
}

fn collect(tree: &dyn Tree, folder: &Path, found: &mut Vec<PathBuf>) -> anyhow::Result<()> {
    for path in listing(tree, folder)? {
        if tree.is_folder(&path) {
            // To skip it would make its topics look undeclared, and to follow it could loop.
            ensure!(!tree.is_link(&path), "{} is a link to a folder. Name it with a -f of its own.", path.display());
            collect(tree, &path, found)?;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_gives_its_yaml_files_in_order_and_nothing_hidden() {
        let names = ["k/z.yaml", "k/more/a.YML", "k/.hidden/b.yaml", "k/notes.md", "kafka/c.yaml"];
        let files = names.map(|name| File { name: name.into(), text: String::new() });
        let found = yaml_files(&Memory(&files), &["k".into()]).unwrap();
        assert_eq!(Vec::from_iter(found.iter().map(|file| &file.name)), ["k/more/a.YML", "k/z.yaml"]);
        assert!(yaml_files(&Memory(&files), &["Cargo.toml".into()]).is_err());
    }
}
