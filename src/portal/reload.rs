//! Takes up new policies, presets, limits and prices when the config file changes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use tokio::signal::unix::Signal;

use super::App;
use crate::config::Config;

const LOOK: Duration = Duration::from_secs(1);

/// Follows links, as Kubernetes swaps one to update a mounted file.
fn version(path: &Path) -> Option<(std::time::SystemTime, u64)> {
    let file = std::fs::metadata(path).ok()?;
    Some((file.modified().ok()?, file.len()))
}

impl App {
    /// For every cluster or for none.
    fn reload(&self, path: &Path) -> anyhow::Result<()> {
        let latest = Config::load(path)?;
        let mut all = Vec::new();
        for cluster in self.clusters.iter() {
            let found = latest.clusters.iter().find(|other| other.name == cluster.name);
            let found =
                found.with_context(|| format!("it lacks the cluster {}, which takes a restart", cluster.name))?;
            all.push((cluster, cluster.config.terms(found)));
        }
        all.into_iter().for_each(|(cluster, terms)| drop(cluster.terms.send_replace(terms)));
        Ok(())
    }

    /// Reloads on a signal, and once the file has changed and then rested, since half a file may be a valid one.
    pub async fn follow_config(self, path: PathBuf, mut hangup: Signal) {
        let is_good = metrics::gauge!("topicdesk_config_reload_ok");
        is_good.set(1);
        // Unknown at first, since it may have changed while the portal was starting.
        let at_start = version(&path);
        let (mut loaded, mut seen, mut has_new_prices) = (None, at_start, false);
        loop {
            let is_asked = tokio::time::timeout(LOOK, hangup.recv()).await.is_ok();
            let before = std::mem::replace(&mut seen, version(&path));
            if is_asked || seen == before && loaded != Some(seen) {
                let (ended, is_first) = (self.reload(&path), loaded.replace(seen).is_none());
                is_good.set(u8::from(ended.is_ok()));
                has_new_prices |= ended.is_ok();
                match ended {
                    Ok(()) if is_first && !is_asked && seen == at_start => {}
                    Ok(()) => {
                        tracing::info!("reloaded policies, presets, limits and prices; other keys take a restart")
                    }
                    Err(error) => tracing::error!(error = format!("{error:#}"), "not reloaded, so the old rules hold"),
                }
            }
            has_new_prices = has_new_prices && self.record_prices().await.is_err();
        }
    }
}
