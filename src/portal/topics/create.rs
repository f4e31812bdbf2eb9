//! Creating a topic in one or more environments, and reading the settings that someone has typed for one.

use engine::{Intent, TopicEdit, TopicOrder};
use model::about::{AboutEdit, Labels, Link};
use model::audit::Entry;
use model::configs::Configs;
use model::{choice, names, scalar};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::portal::{Actor, App, Cluster, Problems, Result, Standing, Wish};

#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewTopic {
    /// With or without the suffix of one of `environments`.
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
    pub labels: Labels,
    pub links: Vec<Link>,
    /// `public`, `internal`, `confidential` or `personal`.
    pub classification: Option<String>,
    /// For the approvers, where the cluster has any.
    pub reason: String,
}

impl NewTopic {
    /// The settings, checked and with the preset filled in.
    pub(in crate::portal) fn order(&self, cluster: &Cluster, problems: &mut Problems) -> TopicOrder {
        let wanted = self.preset.as_deref().filter(|name| !name.is_empty());
        let presets = cluster.presets();
        let named = |name| presets.get(choice::name(name, presets.keys().map(String::as_str))?);
        let found = wanted.map(|name| named(name).ok_or_else(|| format!("This cluster has no preset {name}.")));
        problems.units(self.configs.iter().take(200));
        let preset = found.and_then(|found| problems.check("preset", found)).cloned().unwrap_or_default();
        let counts = (
            self.partitions.or(preset.partitions.map(i64::from)),
            self.replication_factor.or(preset.replication_factor.map(i64::from)),
        );
        let order = TopicOrder {
            configs: preset.configs.into_iter().chain(self.configs.clone()).collect(),
            description: self.description.clone(),
            organisation: self.organisation.clone(),
            about: problems.about(&AboutEdit {
                labels: Some(&self.labels),
                links: Some(&self.links),
                classification: self.classification.as_deref(),
            }),
            ..TopicOrder::default()
        };
        order.checked(counts, &cluster.rules(), problems)
    }
}

impl Wish {
    /// An edit as someone has typed it.
    pub fn edit(cluster: &str, topic: &str, edit: TopicEdit) -> Self {
        let mut problems = Problems::default();
        problems.units(edit.configs.iter().take(200).filter_map(|(key, value)| Some((key, &value.as_ref()?.0))));
        let intent = problems.finish().map(|()| Intent::EditTopic { topic: topic.into(), edit });
        Self::checked(cluster, Entry::new("topic.edit", topic), intent)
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

    /// An existing topic's name without its suffix.
    pub fn base_name(&self, cluster: &Cluster, name: &str) -> String {
        cluster.suffix.split(name.trim(), &self.group_environments(cluster)).0.into()
    }

    /// The name of a new topic in each of these environments.
    pub fn final_names(
        &self,
        cluster: &Cluster,
        typed: &str,
        chosen: &[String],
    ) -> std::result::Result<Vec<String>, String> {
        let all = self.group_environments(cluster);
        let base = cluster.suffix.base(typed, chosen, &all)?;
        let ticked = cluster.environments.iter().filter(|env| chosen.contains(env));
        let names: Vec<String> = ticked.map(|env| format!("{base}{}", cluster.suffix.suffix(env))).collect();
        names.iter().max_by_key(|name| name.len()).map_or(Ok(()), |name| names::check_topic(name))?;
        names::check_topic(base).map(|()| names)
    }

    fn orders(&self, cluster: &Cluster, input: &NewTopic) -> Result<Vec<TopicOrder>> {
        let mut problems = Problems::default();
        let served =
            |env: &String| choice::name(env, cluster.environments.iter().map(String::as_str)).map(String::from);
        let typed = input.environments.as_ref().unwrap_or(&cluster.environments);
        let chosen = typed.iter().map(served).collect::<Option<Vec<_>>>().unwrap_or_default();
        if chosen.is_empty() {
            problems.add("environments", format!("Choose one or more of: {}.", cluster.environments.join(", ")));
        }
        let final_names = problems.check("name", self.final_names(cluster, &input.name, &chosen)).unwrap_or_default();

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
