//! The catalogue, which has one entry for a team's topic in all its environments.

use std::collections::{BTreeMap, BTreeSet};

use model::about::{About, AboutEdit, Labels};
use model::choice;
use model::typed::ClusterName;
use serde::Deserialize;
use store::Page;
use store::entries::{self, Brief, Filter, Key, Order};
use utoipa::IntoParams;

use super::paging::{bad_cursor, page_size};
use super::{Actor, App, Cluster, Error, Problems, Result};

/// A list gives up after so many reads in which most topics were other entries', and goes on from its cursor.
const MAX_READS: usize = 20;

/// An empty field filters nothing.
#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct Browsing {
    /// A literal part of the name, in any case.
    pub q: String,
    pub cluster: String,
    pub team: String,
    /// Only those of the caller's teams.
    pub mine: bool,
    /// Only topics that no team owns.
    pub unowned: bool,
    pub classification: String,
    /// Such as `domain=orders`.
    pub label: String,
    /// `name`, `traffic` or `lag`.
    pub sort: String,
    pub cursor: String,
    /// From 1 to 1,000. The default is 50.
    #[serde(deserialize_with = "model::scalar::optional")]
    pub limit: Option<i64>,
}

#[derive(Debug, Clone)]
pub struct CatalogueEntry {
    /// Without a suffix.
    pub name: String,
    /// In the order of promotion, each with its environment's name. There is at least one.
    pub topics: Vec<(String, Brief)>,
}

impl CatalogueEntry {
    /// The one that speaks for all: the furthest promoted of the internal ones, or else of the rest.
    pub fn main(&self, app: &App) -> &Brief {
        let is_internal = |topic: &Brief| app.cluster(&topic.cluster).is_ok_and(|cluster| !cluster.is_external());
        self.each().max_by_key(|topic| is_internal(topic)).unwrap_or(&self.topics[0].1)
    }

    /// The one that has just this name, in any case.
    pub fn named(&self, typed: &str) -> Option<&Brief> {
        self.each().find(|topic| topic.name.eq_ignore_ascii_case(typed.trim()))
    }

    pub fn each(&self) -> impl Iterator<Item = &Brief> {
        self.topics.iter().map(|(_, topic)| topic)
    }

    /// In its busiest environment.
    pub fn traffic(&self) -> i64 {
        self.each().map(|topic| topic.traffic).max().unwrap_or(0)
    }

    /// In the environment that is most behind.
    pub fn lag(&self) -> i64 {
        self.each().map(|topic| topic.lag).max().unwrap_or(0)
    }
}

fn key_of(topic: &Brief, order: Order) -> Key {
    let rank = match order {
        Order::Name => 0,
        Order::Traffic => -topic.traffic,
        Order::Lag => -topic.lag,
    };
    Key { rank, name: topic.name.clone(), cluster: topic.cluster.to_string() }
}

fn read_cursor(cursor: &str) -> Result<Key> {
    let read = || {
        let [rank, name, cluster] = Vec::from_iter(cursor.splitn(3, '/'))[..] else { return None };
        Some(Key { rank: rank.parse().ok()?, name: name.into(), cluster: cluster.into() })
            .filter(|_| !cursor.contains('\0'))
    };
    let first = cursor.is_empty().then(|| Key { rank: i64::MIN, ..Key::default() });
    first.or_else(read).ok_or_else(bad_cursor)
}

/// The labels and the classification that a list asks for.
fn wanted_about(browsing: &Browsing) -> Result<About> {
    let labels = Labels::parse([browsing.label.as_str()]).and_then(|labels| labels.check().map(|()| labels));
    let (labels, mut problems) = (labels.map_err(|why| Error::invalid("label", why))?, Problems::default());
    let about = problems.about(&AboutEdit {
        labels: Some(&labels),
        links: None,
        classification: Some(&browsing.classification),
    });
    problems.finish().map(|()| about)
}

impl Cluster {
    fn base<'a>(&'a self, topic: &'a str) -> &'a str {
        self.suffix.split(topic, &self.environments).0
    }
}

impl App {
    /// The entry of each of some topics, by cluster and name, as far as it is on `clusters`. One that is gone has none.
    pub(super) async fn entries_of(
        &self,
        topics: &[(&str, &str)],
        clusters: &[ClusterName],
    ) -> Result<Vec<Option<CatalogueEntry>>> {
        let family = |(cluster, name): (&str, &str)| {
            self.cluster(cluster).ok().map(|on| (on.group.as_str(), on.base(name).to_string()))
        };
        let stages = Vec::from_iter(self.stages().into_iter().filter(|(cluster, _)| clusters.contains(&cluster.name)));
        let mut places = BTreeMap::new();
        for (group, base) in BTreeSet::from_iter(topics.iter().copied().filter_map(family)) {
            for (n, (cluster, stage)) in stages.iter().enumerate().filter(|(_, (cluster, _))| cluster.group == group) {
                for name in [base.clone() + &cluster.suffix.suffix(&stage.environment), base.clone()] {
                    places.entry((cluster.name.as_str(), name)).or_insert(n);
                }
            }
        }
        let (on, names): (Vec<_>, Vec<_>) = places.keys().map(|(cluster, name)| (*cluster, name.as_str())).unzip();
        let mut found = entries::briefs(&mut *self.db().await?, &on, &names).await?;
        found.sort_by_cached_key(|topic| {
            (places.get(&(topic.cluster.as_str(), topic.name.clone())).copied(), topic.name.clone())
        });
        let mut families = BTreeMap::<_, Vec<Brief>>::new();
        found
            .into_iter()
            .for_each(|topic| families.entry(family((&topic.cluster, &topic.name))).or_default().push(topic));
        let entry = |&(cluster, name): &(&str, &str)| {
            let key = family((cluster, name));
            let all = families.get(&key)?;
            let own = all.iter().find(|topic| topic.cluster == cluster && topic.name == name)?;
            let staged =
                |topic: &Brief| Some((self.cluster(&topic.cluster).ok()?.stage_name(&topic.name), topic.clone()));
            Some(CatalogueEntry {
                name: key?.1,
                topics: all.iter().filter(|topic| topic.team == own.team).filter_map(staged).collect(),
            })
        };
        Ok(topics.iter().map(entry).collect())
    }

    /// A topic with its other environments.
    pub async fn entry(&self, actor: &Actor, cluster: &str, topic: &str) -> Result<CatalogueEntry> {
        actor.require_reader()?;
        let found =
            self.entries_of(&[(cluster, &topic.replace('\0', ""))], &self.cluster_names()).await?.pop().flatten();
        found.ok_or_else(|| Error::not_found(format!("There is no topic {topic} on {cluster}.")))
    }

    /// The topics that come next in a list: those with the figure that it is sorted by, and then all by name.
    async fn next_keys(&self, filter: &Filter, after: &Key, limit: i64) -> Result<Vec<Key>> {
        let db = &mut *self.db().await?;
        if after.rank < 0 && filter.order != Order::Name {
            let ranked = entries::ranked(db, filter, after, limit).await?;
            if !ranked.is_empty() {
                return Ok(ranked);
            }
        }
        let start = Key::default();
        Ok(entries::named(db, filter, if after.rank < 0 { &start } else { after }, limit).await?)
    }

    /// An entry has the place of the first of its topics that passes the filter.
    pub async fn catalogue(&self, actor: &Actor, browsing: &Browsing) -> Result<Page<CatalogueEntry>> {
        actor.require_reader()?;
        let (about, limit, mut after) =
            (wanted_about(browsing)?, page_size(browsing.limit)?, read_cursor(&browsing.cursor)?);
        let order = if browsing.sort.is_empty() { Ok(Order::Name) } else { choice::read(&browsing.sort) };
        let mut contained = serde_json::json!({"labels": about.labels});
        about.classification.iter().for_each(|class| contained["classification"] = class.to_string().into());
        let team = (!browsing.team.is_empty()).then(|| vec![browsing.team.replace('\0', "").into()]);
        let filter = Filter {
            clusters: self.clusters_in(&browsing.cluster)?,
            teams: team.or(browsing.mine.then(|| actor.team_names())),
            unowned: browsing.unowned,
            part: browsing.q.trim().replace('\0', "").to_lowercase(),
            about: (!about.is_empty()).then_some(contained),
            order: order.map_err(|why| Error::invalid("sort", why))?,
        };
        let passes = |topic: &&Brief| {
            topic.name.to_lowercase().contains(&filter.part)
                && about.classification.is_none_or(|class| topic.about.classification == Some(class))
                && about.labels.0.iter().all(|(name, value)| topic.about.labels.0.get(name) == Some(value))
        };
        let (mut found, cursor) = (Vec::new(), |key: &Key| format!("{}/{}/{}", key.rank, key.name, key.cluster));
        for _ in 0..MAX_READS {
            let (room, mut bases) = (limit as usize + 1 - found.len(), BTreeSet::new());
            let mut keys = self.next_keys(&filter, &after, 3 * limit + 3).await?;
            // No more than can fill the page.
            let fits = |key: &&Key| {
                bases.extend(self.cluster(&key.cluster).ok().map(|cluster| cluster.base(&key.name).to_string()));
                bases.len() <= room
            };
            let (fitting, read) = (keys.iter().take_while(fits).count(), keys.len());
            keys.truncate(fitting);
            let is_last =
                fitting == read && (read as i64) < 3 * limit + 3 && keys.last().is_none_or(|key| key.rank == 0);
            let topics = Vec::from_iter(keys.iter().map(|key| (key.cluster.as_str(), key.name.as_str())));
            for (key, entry) in keys.iter().zip(self.entries_of(&topics, &filter.clusters).await?) {
                let first =
                    |entry: &CatalogueEntry| entry.each().filter(passes).map(|topic| key_of(topic, filter.order)).min();
                found
                    .extend(entry.filter(|entry| first(entry).as_ref() == Some(key)).map(|entry| (key.clone(), entry)));
            }
            if is_last || found.len() > limit as usize {
                let page = Page::cut(found, limit, |(key, _)| cursor(key));
                return Ok(Page {
                    items: page.items.into_iter().map(|(_, entry)| entry).collect(),
                    next_cursor: page.next_cursor,
                });
            }
            after = keys.pop().unwrap_or(after);
        }
        Ok(Page { items: found.into_iter().map(|(_, entry)| entry).collect(), next_cursor: Some(cursor(&after)) })
    }
}
