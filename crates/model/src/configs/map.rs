//! The configs of one topic, by key.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::{Deref, DerefMut, Index};

use litemap::LiteMap;
use serde::{Deserialize, Serialize, Serializer};

/// A sorted vector, since most topics have a key or two, for which a `BTreeMap` takes half a kilobyte. It reads, writes
/// and prints as that does.
#[derive(Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "BTreeMap<String, String>")]
pub struct Configs(LiteMap<String, String>);

impl Configs {
    pub fn new() -> Self {
        Self::default()
    }
}

impl Deref for Configs {
    type Target = LiteMap<String, String>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Configs {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl Index<&str> for Configs {
    type Output = String;

    fn index(&self, key: &str) -> &String {
        self.get(key).expect("the key is set")
    }
}

impl From<BTreeMap<String, String>> for Configs {
    fn from(sorted: BTreeMap<String, String>) -> Self {
        let mut all = Vec::with_capacity(sorted.len());
        all.extend(sorted);
        Self(LiteMap::from_sorted_store_unchecked(all))
    }
}

impl<const N: usize> From<[(String, String); N]> for Configs {
    fn from(pairs: [(String, String); N]) -> Self {
        Self::from_iter(pairs)
    }
}

impl FromIterator<(String, String)> for Configs {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(pairs: I) -> Self {
        BTreeMap::from_iter(pairs).into()
    }
}

impl IntoIterator for Configs {
    type Item = (String, String);
    type IntoIter = <LiteMap<String, String> as IntoIterator>::IntoIter;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a> IntoIterator for &'a Configs {
    type Item = (&'a String, &'a String);
    type IntoIter = <&'a LiteMap<String, String> as IntoIterator>::IntoIter;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

impl Serialize for Configs {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self)
    }
}

impl fmt::Debug for Configs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self).finish()
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    /// Stored plans and requests have digests of these spellings.
    #[test]
    fn it_acts_and_is_spelled_as_a_btree_map() {
        let mut rng = StdRng::seed_from_u64(7);
        for _ in 0..200 {
            let mut pairs = || {
                let length = rng.gen_range(0..6);
                Vec::from_iter((0..length).map(|_| [0; 2].map(|_| rng.gen_range(0..8).to_string()).into()))
            };
            let (first, more, gone): (Vec<(String, String)>, _, _) = (pairs(), pairs(), pairs());
            let (mut configs, mut plain) = (Configs::from_iter(first.clone()), BTreeMap::from_iter(first));
            configs.extend(more.clone());
            plain.extend(more);
            gone.iter().for_each(|(key, _)| assert_eq!(configs.remove(key), plain.remove(key)));
            let json = serde_json::to_string(&plain).unwrap();
            assert_eq!(serde_json::to_string(&configs).unwrap(), json);
            assert_eq!(serde_json::from_str::<Configs>(&json).unwrap(), configs);
            assert_eq!(format!("{configs:?}"), format!("{plain:?}"));
        }
    }
}
