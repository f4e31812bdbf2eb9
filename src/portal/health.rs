//! The state of the clusters, which every page shows.

use std::collections::BTreeMap;

use store::health;

use super::{Actor, App, Result};

impl App {
    /// The clusters that are down, each with why.
    pub async fn down_clusters(&self, actor: &Actor) -> Result<BTreeMap<String, String>> {
        actor.require_reader()?;
        Ok(health::down_clusters(&mut *self.db().await?).await?.into_iter().collect())
    }
}
