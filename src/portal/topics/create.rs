//! Creating a topic in one or more environments.

use engine::{Intent, TopicOrder};
use model::audit::Entry;
use model::configs::Configs;
use model::{names, scalar};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::portal::{Actor, App, Cluster, Problems, Result, Standing, Wish};

#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewTopic {
    /// With or without an environment's suffix.
    #[schema(required)]
    pub name: String,
    /// Needed only when the caller has several teams, or is an admin.
    pub team: Option<String>,
    /// The default is all of the cluster's.
    pub environments: Option<Vec<String>>,
    /// One of the cluster's presets. It fills in what is left out here.
    pub preset: Option<String>,
    #[serde(deserialize_with = "scalar::optional")]
    pub partitions: Option<i64>,
    #[serde(deserialize_with = "scalar::optional")]
    pub replication_factor: Option<i64>,
    #[serde(deserialize_with = "scalar::configs")]
    #[schema(value_type = BTreeMap<String, String>)]
    pub configs: Configs,
    pub description: String,
    /// The external organisation whose data the topic holds.
    pub organisation: Option<String>,
    /// For the approvers, where the cluster has any.
    pub reason: String,
}

impl NewTopic {
    /// The settings, checked and with the preset filled in.
    fn order(&self, cluster: &Cluster, problems: &mut Problems) -> TopicOrder {
        let wanted = self.preset.as_deref().filter(|name| !name.is_empty());
        let found =
            wanted.map(|name| cluster.presets.get(name).ok_or_else(|| format!("This cluster has no preset {name}.")));
        let preset = found.and_then(|found| problems.check("preset", found)).cloned().unwrap_or_default();
        let counts = (
            self.partitions.or(preset.partitions.map(i64::from)),
            self.replication_factor.or(preset.replication_factor.map(i64::from)),
        );
        let order = TopicOrder {
            configs: preset.configs.into_iter().chain(self.configs.clone()).collect(),
            description: self.description.clone(),
            organisation: self.organisation.clone(),
            ..TopicOrder::default()
        };
        order.checked(counts, &cluster.rules, problems)
    }
}

impl App {
    /// The suffixes that a typed name may end in: those of every environment in the cluster's group.
    pub fn group_environments(&self, cluster: &Cluster) -> Vec<String> {
        let all = self
            .clusters
            .iter()
            .filter(|other| other.group == cluster.group)
            .flat_map(|other| other.environments.clone());
        all.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    /// A name without the suffix that it was typed with.
    pub fn base_name(&self, cluster: &Cluster, name: &str) -> String {
        cluster.suffix.split(name.trim(), &self.group_environments(cluster)).0.into()
    }

    fn orders(&self, cluster: &Cluster, input: &NewTopic) -> Result<Vec<TopicOrder>> {
        let mut problems = Problems::default();
        let environments = input.environments.as_ref().unwrap_or(&cluster.environments);
        if environments.is_empty() || environments.iter().any(|env| !cluster.environments.contains(env)) {
            problems.add("environments", format!("Choose one or more of: {}.", cluster.environments.join(", ")));
        }
        let base = self.base_name(cluster, &input.name);
        let ticked = cluster.environments.iter().filter(|env| environments.contains(env));
        let final_names: Vec<String> = ticked.map(|env| format!("{base}{}", cluster.suffix.suffix(env))).collect();
        let longest = final_names.iter().max_by_key(|name| name.len());
        problems.check(
            "name",
            longest.map_or(Ok(()), |name| names::check_topic(name)).and_then(|()| names::check_topic(&base)),
        );

        let order = input.order(cluster, &mut problems);
        problems.finish()?;
        Ok(final_names.into_iter().map(|name| TopicOrder { name: name.into(), ..order.clone() }).collect())
    }

    pub fn wish_topics(&self, actor: &Actor, cluster: &str, input: &NewTopic) -> Wish {
        let intent = self.cluster(cluster).and_then(|cluster| {
            let team = actor.acting_team(input.team.as_deref(), Standing::Member)?;
            Ok(Intent::CreateTopics { team, topics: self.orders(cluster, input)? })
        });
        Wish::checked(cluster, Entry::new("topic.create", &input.name), intent)
    }
}
