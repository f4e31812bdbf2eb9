//! Fills `[profiles.NAME]` into the clusters that name it, so that several can share their rules.

use anyhow::{Context, ensure};
use toml::{Table, Value};

const KEYS: [&str; 4] = ["policy", "presets", "limits", "prices"];

/// Tables merge key by key. Any other value, a list too, is replaced whole.
fn merge(into: &mut Table, from: Table) {
    for (key, value) in from {
        match (into.get_mut(&key), value) {
            (Some(Value::Table(old)), Value::Table(new)) => merge(old, new),
            (_, value) => drop(into.insert(key, value)),
        }
    }
}

/// A later profile wins over an earlier one, and the cluster's own keys over all.
pub fn fill(config: &mut Table) -> anyhow::Result<()> {
    let profiles = config.remove("profiles").unwrap_or(Value::Table(Table::new()));
    let profiles: std::collections::BTreeMap<String, Table> =
        profiles.try_into().ok().context("profiles: write each as [profiles.NAME]")?;
    for (name, profile) in &profiles {
        for key in profile.keys() {
            ensure!(KEYS.contains(&key.as_str()), "profiles.{name}.{key}: a profile holds only {}", KEYS.join(", "));
        }
    }
    let clusters = config.get_mut("clusters").and_then(Value::as_array_mut).into_iter().flatten();
    for (n, cluster) in clusters.filter_map(Value::as_table_mut).enumerate() {
        let names = match cluster.remove("profiles") {
            Some(Value::Array(names)) => names,
            one => Vec::from_iter(one),
        };
        let mut whole = Table::new();
        for name in names {
            let profile = name.as_str().and_then(|name| profiles.get(name));
            merge(
                &mut whole,
                profile.with_context(|| format!("clusters[{n}].profiles: there is no profile {name}"))?.clone(),
            );
        }
        merge(&mut whole, std::mem::take(cluster));
        *cluster = whole;
    }
    Ok(())
}
