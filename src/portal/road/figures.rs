//! Brings what the last scan recorded up to date with one's own change, so that the next page shows it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use engine::Step;
use store::{activity, catalog, groups};

use crate::portal::duties::portal;
use crate::portal::{App, Cluster, Kind, Result};

/// The next scan catches up with whatever takes longer.
const PATIENCE: Duration = Duration::from_secs(2);
/// Of topics, and of groups.
const FEW: usize = 5;

impl App {
    pub(in crate::portal) async fn follow_own(&self, cluster: &Cluster, steps: Vec<&Step>) {
        let (mut moved, mut described, mut groups) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        for step in steps {
            if let Step::RegisterSchema { topic, .. } | Step::DeleteSubject { topic, .. } = step {
                described.insert(topic.clone());
            } else if let Step::SendMessage { topic, .. } | Step::MoveOffsets { topic, .. } = step {
                moved.insert(topic.clone());
            }
            if let Step::MoveOffsets { group, .. } | Step::DeleteGroup { group, .. } = step {
                groups.insert(group.clone());
            }
        }
        let described = described.into_iter().take(FEW).collect();
        let all =
            async { tokio::join!(self.measure_again(cluster, moved, groups), self.index_schemas(cluster, &described)) };
        let _ = tokio::time::timeout(PATIENCE, Box::pin(all)).await;
    }

    async fn measure_again(
        &self,
        cluster: &Cluster,
        mut topics: BTreeSet<String>,
        mut names: BTreeSet<String>,
    ) -> Result<()> {
        if topics.is_empty() && names.is_empty() {
            return Ok(());
        }
        let known = groups::named(&mut *self.db().await?, &cluster.name, &Vec::from_iter(&names)).await?;
        topics.extend(known.iter().flat_map(|row| &row.detail.partitions).map(|one| one.place.topic.clone()));
        let topics =
            catalog::named(&mut *self.db().await?, &cluster.name, &Vec::from_iter(topics.iter().take(FEW))).await?;
        let counts =
            BTreeMap::from_iter(topics.iter().map(|topic| (topic.name.to_string(), topic.partitions().len() as i32)));
        let mut activity = cluster.kafka.within(PATIENCE).activity(&counts).await?.topics;
        names.extend(activity.values().flat_map(|one| &one.groups).take(FEW).map(|group| group.name.clone()));
        let known = groups::named(&mut *self.db().await?, &cluster.name, &Vec::from_iter(&names)).await?;
        for mut row in known {
            match self.group(&portal(), &cluster.name, &row.detail.name).await {
                Ok(now) => {
                    row.detail = now.detail;
                    row.detail.show_on(&mut activity);
                    groups::set_detail(&mut *self.db().await?, &row).await?;
                }
                Err(error) if error.kind == Kind::NotFound => {
                    groups::remove(&mut *self.db().await?, &cluster.name, &row.detail.name).await?
                }
                Err(_) => {}
            }
        }
        Ok(activity::write(&mut *self.db().await?, &cluster.name, &activity, false).await?)
    }
}
