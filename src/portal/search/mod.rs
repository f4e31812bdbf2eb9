//! Finds topics, services, groups, Kafka users and teams by their words.

mod schemas;
mod words;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use model::names;
use model::typed::ClusterName;
use store::entries::{self, Brief, Filter, Key};
use store::search::{self, Hit, Kind as HitKind};

use super::catalogue::CatalogueEntry;
use super::paging::page_size;
use super::{Actor, App, Error, Result};

/// Of each kind, how many matches are ranked.
const CANDIDATES: i64 = 100;
const MAX_QUERY: usize = 300;

pub struct Found {
    /// The best first.
    pub hits: Vec<Hit>,
    /// There may be more than these.
    pub truncated: bool,
    /// Nothing had the words as they were typed, so these have words that are one typo away.
    pub is_corrected: bool,
}

impl App {
    /// Topics with the text in their name, and with just that name first.
    async fn by_name(&self, clusters: &[ClusterName], text: &str, limit: i64) -> Result<Vec<Hit>> {
        let mut topics = Vec::new();
        if names::check_topic(text).is_ok() {
            for cluster in self.clusters.iter().filter(|cluster| clusters.contains(&cluster.name)) {
                let suffixed = cluster.environments.iter().map(|name| format!("{text}{}", cluster.suffix.suffix(name)));
                topics.extend(suffixed.chain([text.into()]).map(|name| (cluster.name.to_string(), name)));
            }
        }
        let db = &mut *self.db().await?;
        if limit > 0 {
            let filter = Filter { clusters: clusters.into(), part: text.to_lowercase(), ..Filter::default() };
            topics.extend(
                entries::named(db, &filter, &Key::default(), limit)
                    .await?
                    .into_iter()
                    .map(|key| (key.cluster, key.name)),
            );
        }
        let (on, names): (Vec<_>, Vec<_>) =
            topics.iter().map(|(cluster, name)| (cluster.as_str(), name.as_str())).unzip();
        let hit = |Brief { cluster, name, team, description, .. }| Hit {
            kind: HitKind::Topic,
            cluster: cluster.into(),
            name,
            team: team.map(String::from),
            description,
        };
        Ok(entries::briefs(db, &on, &names).await?.into_iter().map(hit).collect())
    }

    /// On one cluster, or with an empty name on all.
    pub async fn find(&self, actor: &Actor, text: &str, cluster: &str, limit: Option<i64>) -> Result<Found> {
        actor.require_reader()?;
        let (clusters, limit, text) = (self.clusters_in(cluster)?, page_size(limit)?, text.replace('\0', " "));
        let (text, typed) = (text.trim(), words::of(&text));
        if text.chars().count() > MAX_QUERY || typed.len() > words::MAX {
            return Err(Error::invalid(
                "q",
                format!("Search for at most {} words and {MAX_QUERY} characters.", words::MAX),
            ));
        }
        let (mut hits, most) = (Vec::new(), CANDIDATES.max(limit));
        let stems = search::stems(&mut *self.db().await?, &typed).await?;
        if !typed.is_empty() {
            hits =
                search::by_words(&mut *self.db().await?, &clusters, &words::query(&typed, &stems, &[]), most).await?;
        }
        let wants_parts = !text.is_empty() && !text.contains(' ') && hits.is_empty();
        hits.extend(self.by_name(&clusters, text, if wants_parts { most } else { 0 }).await?);
        let is_corrected = hits.is_empty() && !typed.is_empty();
        if is_corrected {
            let db = &mut *self.db().await?;
            let known =
                search::known(db, &Vec::from_iter(typed.iter().flat_map(|word| words::neighbours(word)))).await?;
            if !known.is_empty() {
                hits = search::by_words(db, &clusters, &words::query(&typed, &stems, &known), most).await?;
            }
        }
        hits.sort_by_cached_key(|hit| {
            let (name, base) =
                (hit.name.to_lowercase(), self.cluster(&hit.cluster).map(|on| self.base_name(on, &hit.name)));
            let is_exact =
                hit.name.eq_ignore_ascii_case(text) || base.is_ok_and(|base| base.eq_ignore_ascii_case(text));
            let in_name = typed.iter().filter(|word| name.contains(*word)).count();
            (!is_exact, Reverse(in_name), hit.kind, hit.name.clone(), hit.cluster.clone())
        });
        hits.dedup_by(|a, b| (a.kind, &a.name, &a.cluster) == (b.kind, &b.name, &b.cluster));
        let truncated = hits.len() > limit as usize;
        hits.truncate(limit as usize);
        Ok(Found { is_corrected: is_corrected && !hits.is_empty(), hits, truncated })
    }

    /// The catalogue's entries for the topics among some hits, in their order.
    pub async fn entries_among(&self, hits: &[Hit], cluster: &str) -> Result<Vec<CatalogueEntry>> {
        let topics =
            hits.iter().filter(|hit| hit.kind == HitKind::Topic).map(|hit| (hit.cluster.as_str(), hit.name.as_str()));
        let (all, mut seen) =
            (self.entries_of(&Vec::from_iter(topics), &self.clusters_in(cluster)?).await?, BTreeSet::new());
        Ok(all
            .into_iter()
            .flatten()
            .filter(|entry| seen.insert((entry.topics[0].1.cluster.clone(), entry.topics[0].1.name.clone())))
            .collect())
    }
}
