//! Java client properties, as Kafka's own tools take them.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::anyhow;
use java_properties::PropertiesIter;
use regex::{Captures, Regex};

use super::files::{self, Tree};

#[derive(Default)]
pub struct Properties(pub BTreeMap<String, String>);

/// Java escapes a character such as an emoji in two halves, and the parser takes each half for a character.
fn join_surrogates(text: &str) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\\u([dD][89abAB][[:xdigit:]]{2})\\u([dD][c-fC-F][[:xdigit:]]{2})|\\.").expect("a valid pattern")
    });
    let joined = |found: &Captures| {
        let half = |n| u16::from_str_radix(found.get(n)?.as_str(), 16).ok();
        half(1).zip(half(2)).map_or(found[0].to_string(), |(high, low)| String::from_utf16_lossy(&[high, low]))
    };
    ESCAPE.replace_all(text, joined).into()
}

impl Properties {
    pub fn read(tree: &dyn Tree, path: &Path) -> anyhow::Result<Self> {
        let bytes = files::bytes(tree, path, files::MAX_BYTES)?;
        // Java's own encoding is Latin-1, but editors save UTF-8.
        let encoding = if str::from_utf8(&bytes).is_ok() { encoding_rs::UTF_8 } else { encoding_rs::WINDOWS_1252 };
        let mut values = BTreeMap::new();
        let text = join_surrogates(&encoding.decode(&bytes).0);
        let read = PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8).read_into(|key, value| {
            values.insert(key, value);
        });
        let line = |error: java_properties::PropertiesError| error.line_number().unwrap_or(1);
        read.map_err(|error| anyhow!("{}:{}: this line is not a Java property", path.display(), line(error)))?;
        Ok(Self(values))
    }

    /// Kafka trims every value, passwords too.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(|value| value.trim()).filter(|value| !value.is_empty())
    }
}
