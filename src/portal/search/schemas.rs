//! Keeps the words of topics' schemas on record, since a registry can't be searched.

use std::collections::BTreeSet;

use model::fields::Outline;
use model::schema;
use store::{catalog, search};

use crate::portal::{App, Cluster, Result};

/// How many topics' schemas are read after one scan.
const PER_SCAN: usize = 50;

impl App {
    pub(in crate::portal) async fn index_schemas(&self, cluster: &Cluster, names: &BTreeSet<String>) -> Result<()> {
        let Some(registry) = cluster.registry.as_ref().filter(|_| !names.is_empty()) else { return Ok(()) };
        self.index_subjects(cluster, names, &registry.subjects_of_all(names).await?).await
    }

    async fn index_subjects(
        &self,
        cluster: &Cluster,
        names: &BTreeSet<String>,
        subjects: &BTreeSet<String>,
    ) -> Result<()> {
        let topics = catalog::named(&mut *self.db().await?, &cluster.name, &Vec::from_iter(names)).await?;
        for (id, name) in Vec::from_iter(topics.into_iter().filter_map(|topic| Some((topic.id?, topic.name)))) {
            let mut words = String::new();
            for subject in Vec::from_iter(subjects.iter().filter(|subject| schema::topic_of(subject) == Some(&name))) {
                let Some(schema) = cluster.registry()?.newest(subject).await? else { continue };
                words += &format!("{} ", Outline::of(schema.format, &schema.text).words());
            }
            search::set_schema_words(&mut *self.db().await?, id, &words).await?;
        }
        Ok(())
    }

    /// Follows what other tools register. Topics that have gained or lost their schemas come first, and the rest take
    /// turns: `after` is the last that had one.
    pub async fn follow_schemas(&self, cluster: &Cluster, after: &mut String) -> Result<()> {
        let Some(registry) = &cluster.registry else { return Ok(()) };
        let (indexed, owned) = search::topics(&mut *self.db().await?, &cluster.name).await?;
        let subjects = registry.listed().await?;
        let described =
            subjects.iter().filter_map(|subject| schema::topic_of(subject)).filter(|topic| owned.contains(*topic));
        let described = BTreeSet::from_iter(described.map(String::from));
        let mut due = BTreeSet::from_iter(described.symmetric_difference(&indexed).take(10 * PER_SCAN).cloned());
        let turn = Vec::from_iter(described.iter().filter(|topic| **topic > *after).take(PER_SCAN).cloned());
        *after = turn.get(PER_SCAN - 1).cloned().unwrap_or_default();
        due.extend(turn);
        self.index_subjects(cluster, &due, &subjects).await
    }
}
