//! Who would notice a change to a topic.

use std::collections::BTreeMap;

use crate::portal::connectors::Uses;
use model::acl::{Acl, Resource};
use model::activity::Activity;
use model::authorizer::Authorizer;
use model::grant::Role;
use model::ownership::Name;
use model::record::Grant;
use model::typed::TopicName;
use model::units::{rough_duration, thousands};
use store::{access, clusters};
use time::OffsetDateTime;

use super::TopicView;
use crate::portal::road::PATIENCE;
use crate::portal::{Actor, App, Cluster, Result};

#[derive(Debug, Clone, Default)]
pub struct Impact {
    pub grants: Vec<Grant>,
    /// The ACLs that let a client in and that no grant holds, as of the last scan.
    pub outside: Vec<Acl>,
    /// The connectors that read or write it, each in a sentence.
    pub connectors: Vec<String>,
    /// Absent if the cluster has never said.
    pub activity: Option<Activity>,
    /// When the activity was read. It is just now unless the cluster didn't answer.
    pub as_of: Option<OffsetDateTime>,
}

impl Impact {
    pub fn in_words(&self, with_grants: bool) -> Vec<String> {
        let holder = |grant: &Grant| {
            format!("{} ({}) is {}", grant.user, grant.team.as_deref().unwrap_or("no team"), grant.spec.summary())
        };
        let mut words: Vec<String> = self.grants.iter().filter(|_| with_grants).map(holder).collect();
        words.extend(self.outside.iter().filter(|_| with_grants).map(|acl| format!("no grant holds “{acl}”")));
        words.extend(self.connectors.clone());
        let Some(activity) = &self.activity else { return [words, vec!["who uses it is not known".into()]].concat() };
        words.extend(
            activity
                .groups
                .iter()
                .filter(|group| group.is_live())
                .map(|group| format!("the group {} is reading it now", group.name)),
        );
        words.push(match activity.last_write {
            Some(at) => {
                let age = rough_duration((OffsetDateTime::now_utc() - at).whole_milliseconds().max(0) as i64);
                format!("messages: {}, the last one written {age} ago", thousands(activity.messages))
            }
            None => format!("messages: {}", thousands(activity.messages)),
        });
        words
    }
}

impl App {
    pub async fn impact(&self, actor: &Actor, cluster: &str, name: &str) -> Result<Impact> {
        self.topic(actor, cluster, name).await?;
        Ok(self.impacts(self.cluster(cluster)?, &[name.into()]).await?.remove(name).unwrap_or_default())
    }

    /// Asks the cluster, since the point is to know who is there now.
    pub(in crate::portal) async fn impacts(
        &self,
        cluster: &Cluster,
        names: &[String],
    ) -> Result<BTreeMap<TopicName, Impact>> {
        let views = self.views_named(&cluster.name, names).await?;
        let on_broker = views.iter().filter(|view| view.topic.live.is_some());
        let counts: BTreeMap<String, i32> =
            on_broker.map(|view| (view.topic.name.to_string(), view.topic.partitions().len() as i32)).collect();
        let mut fresh = BTreeMap::new();
        if let Some(kafka) = self.reachable(cluster).await?.filter(|_| !counts.is_empty())
            && let Ok(Ok(scan)) = tokio::time::timeout(PATIENCE * 2, kafka.activity(&counts)).await
        {
            fresh = scan.topics;
        }
        let scanned_at = clusters::state(&mut *self.db().await?, &cluster.name).await?.activity_at;
        let routes =
            access::routes(&mut *self.db().await?, &cluster.name, &Vec::from_iter(names.iter().map(String::as_str)))
                .await?;
        let rules = cluster.rules();
        let unheld = routes.into_iter().filter(|route| route.via == "outside").map(|route| route.acl);
        let unheld: Authorizer = unheld.filter(|acl| acl.rule.gives_use() && !rules.is_own(&acl.principal)).collect();
        let uses = Uses::on(&mut *self.db().await?, cluster).await?;
        let impact = |TopicView { topic, grants, .. }| {
            let using = |(role, verb)| {
                uses.of(role, &topic.name)
                    .map(move |one| format!("the connector {} ({}) {verb} it", one.name, one.team))
            };
            let connectors =
                [(Role::Producer, "writes"), (Role::Consumer, "reads")].into_iter().flat_map(using).collect();
            let outside = unheld.overlapping(&Name::literal(Resource::Topic, &topic.name)).cloned().collect();
            let (activity, as_of) = match fresh.remove(topic.name.as_str()) {
                Some(activity) => (Some(activity), Some(OffsetDateTime::now_utc())),
                None => (topic.activity, scanned_at),
            };
            (topic.name, Impact { grants, outside, connectors, activity, as_of })
        };
        Ok(views.into_iter().map(impact).collect())
    }
}
