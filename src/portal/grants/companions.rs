//! Retry and dead-letter topics for one consumer of a topic, made and granted in one step.

use engine::{Intent, TopicOrder};
use model::audit::Entry;
use model::grant::{GrantSpec, Role};
use model::{configs, names};
use serde::Deserialize;
use utoipa::ToSchema;

use super::NewGrant;
use crate::portal::topics::TopicView;
use crate::portal::{Actor, App, Error, Result, Wish};

#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Companions {
    /// A consumer of the topic. Its team will own the new topics.
    #[schema(required)]
    pub principal: String,
    /// What the new names start with. The default is the topic's name without its suffix.
    pub name: Option<String>,
    /// Makes `NAME-retry`. With neither this nor `dead_letter`, both are made.
    pub retry: bool,
    /// Makes `NAME-dlq`.
    pub dead_letter: bool,
    pub reason: String,
}

impl App {
    /// The consumer may write to each new topic, and read it with the group that it reads the topic with.
    pub async fn wish_companions(&self, actor: &Actor, cluster: &str, topic: &str, input: &Companions) -> Wish {
        Wish::checked(
            cluster,
            Entry::new("topic.companions", topic),
            self.companions(actor, cluster, topic, input).await,
        )
    }

    async fn companions(&self, actor: &Actor, cluster: &str, topic: &str, input: &Companions) -> Result<Intent> {
        let TopicView { topic: source, grants, .. } = self.topic(actor, cluster, topic).await?;
        let cluster = self.cluster(cluster)?;
        let user = names::user_name(input.principal.trim());
        let reads =
            |grant: &&model::record::Grant| grant.user == user && grant.allows(model::acl::Operation::Read, topic);
        let consumer = grants
            .iter()
            .find(reads)
            .ok_or_else(|| Error::invalid("principal", format!("Choose a Kafka user that consumes {topic}.")))?;
        let team = consumer.team.clone().ok_or_else(|| Error::invalid("principal", format!("No team owns {user}.")))?;

        let (base, environment) = cluster.suffix.split(topic, &cluster.environments);
        let (chosen, all) = (Vec::from_iter(environment.map(String::from)), self.group_environments(cluster));
        let typed = input.name.as_deref().filter(|name| !name.trim().is_empty());
        let base = typed.map_or(Ok(base), |name| cluster.suffix.base(name, &chosen, &all));
        let base = base.map_err(|why| Error::invalid("name", why))?;
        let suffix = environment.map_or(String::new(), |env| cluster.suffix.suffix(env));
        let both = input.retry == input.dead_letter;
        let (mut topics, mut actions) = (Vec::new(), Vec::new());
        for (_, part, purpose) in [(input.retry, "retry", "to try again"), (input.dead_letter, "dlq", "gave up on")]
            .into_iter()
            .filter(|(on, ..)| both || *on)
        {
            let name = format!("{base}-{part}{suffix}");
            names::check_topic(&name).map_err(|why| Error::invalid("name", why))?;
            for (role, group) in [(Role::Producer, None), (Role::Consumer, consumer.spec.group().map(String::from))] {
                let grant = GrantSpec::Topic { topic: name.clone(), role, group, transactional_id: None };
                actions.push(NewGrant { principal: user.into(), grant, expires: None }.intent()?);
            }
            // A failed message has to fit, and must never be compacted away.
            let configs = source
                .spec
                .configs
                .iter()
                .filter(|(key, _)| ["max.message.bytes", configs::RETENTION].contains(&key.as_str()));
            topics.push(TopicOrder {
                name: name.into(),
                partitions: Some(source.spec.partitions),
                replication_factor: None,
                configs: configs.map(|(key, value)| (key.clone(), value.clone())).collect(),
                description: format!(
                    "Messages of {topic} that {user} {}{purpose}.",
                    if part == "retry" { "has " } else { "" }
                ),
                organisation: source.organisation.clone(),
                about: source.about.clone(),
                ..TopicOrder::default()
            });
        }
        let made: Vec<String> = topics.iter().map(|order| order.name.to_string()).collect();
        actions.insert(0, Intent::CreateTopics { team, topics });
        Ok(Intent::Several { title: format!("Create {} for {user}", made.join(", ")), actions })
    }
}
