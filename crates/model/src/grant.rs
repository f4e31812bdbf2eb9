//! Every kind of grant, and the rules that each one needs on the broker.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Deserializer, Serialize, de};
use utoipa::ToSchema;

use super::acl::Operation::{Create, Delete, Describe, DescribeConfigs, Read, Write};
use super::acl::Pattern::{Literal, Prefixed};
use super::acl::Resource::{Group, Topic, TransactionalId};
use super::acl::{Operation, Pattern, Resource, Rule};
use super::names;

const MAX_ITEMS: usize = 200;

super::word_enum! {
    Role { Producer, Consumer }
}

/// What a Kafka user may do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum GrantSpec {
    /// Produce to or consume one topic.
    Topic { topic: String, role: Role, group: Option<String>, transactional_id: Option<String> },
    /// Produce to or consume every topic under a prefix.
    Prefix { prefix: String, role: Role, group: Option<String>, transactional_id: Option<String> },
    /// Create and describe topics under a prefix.
    Create { prefix: String },
    /// Run a Kafka Streams application.
    Streams {
        application_id: String,
        #[serde(default)]
        inputs: Vec<String>,
        #[serde(default)]
        outputs: Vec<String>,
        #[serde(default)]
        exactly_once: bool,
    },
    /// Run a Kafka Connect worker and its connectors.
    Connect {
        group: String,
        config_topic: String,
        offset_topic: String,
        status_topic: String,
        #[serde(default)]
        connectors: Vec<Connector>,
        /// `exactly.once.source.support` is `preparing` or `enabled`.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        exactly_once: bool,
    },
    /// What a connector's config implies beside single topics. Only Topicdesk gives it.
    Connector {
        name: String,
        /// Prefixes.
        reads: Vec<String>,
        /// Prefixes, under which it also makes topics.
        writes: Vec<String>,
        group: Option<String>,
        transactional_ids: Vec<String>,
    },
    /// An explicit DENY of reading and writing one topic.
    Deny { topic: String },
    /// Any ACLs at all. For admins, and for adopted ACLs that fit no other kind.
    Custom {
        #[serde(deserialize_with = "exact_rules")]
        rules: Vec<Rule>,
    },
}

/// A misspelt `host` would open a rule to every host. [`Rule`] itself must stay open, as it is also part of an ACL.
fn exact_rules<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Rule>, D::Error> {
    #[derive(Deserialize)]
    struct Given {
        #[serde(flatten)]
        rule: Rule,
        #[serde(flatten)]
        unknown: BTreeMap<String, de::IgnoredAny>,
    }
    let exact = |given: Given| match given.unknown.keys().next() {
        Some(field) => Err(de::Error::custom(format!("unknown field `{field}` in a rule"))),
        None => Ok(given.rule),
    };
    Vec::deserialize(deserializer)?.into_iter().map(exact).collect()
}

/// A source connector `writes` topics, and a sink `reads` them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Connector {
    pub name: String,
    #[serde(default)]
    pub reads: Vec<String>,
    #[serde(default)]
    pub writes: Vec<String>,
    pub dead_letter_topic: Option<String>,
}

impl GrantSpec {
    pub fn role(&self) -> Option<Role> {
        match self {
            Self::Topic { role, .. } | Self::Prefix { role, .. } => Some(*role),
            _ => None,
        }
    }

    pub fn group(&self) -> Option<&str> {
        match self {
            Self::Topic { group, .. } | Self::Prefix { group, .. } | Self::Connector { group, .. } => group.as_deref(),
            Self::Streams { application_id: group, .. } | Self::Connect { group, .. } => Some(group),
            _ => None,
        }
    }

    pub fn transactional_id(&self) -> Option<&str> {
        match self {
            Self::Topic { transactional_id, .. } | Self::Prefix { transactional_id, .. } => transactional_id.as_deref(),
            _ => None,
        }
    }

    /// The topic that the grant can't outlive.
    pub fn topic(&self) -> Option<&str> {
        match self {
            Self::Topic { topic, .. } | Self::Deny { topic } => Some(topic),
            _ => None,
        }
    }

    /// Gives a consumer that names no group the Kafka user's own.
    pub fn with_default_group(mut self, user: &str) -> Self {
        if let Self::Topic { role: Role::Consumer, group, .. } | Self::Prefix { role: Role::Consumer, group, .. } =
            &mut self
        {
            group.get_or_insert_with(|| user.into());
        }
        self
    }

    /// The same grant, no longer naming a topic that it has lost.
    pub fn without_topic(mut self, lost: &str) -> Self {
        let drop_from = |topics: &mut Vec<String>| topics.retain(|topic| topic != lost);
        match &mut self {
            Self::Streams { inputs, outputs, .. } => [inputs, outputs].into_iter().for_each(drop_from),
            Self::Connect { connectors, .. } => {
                for connector in connectors {
                    [&mut connector.reads, &mut connector.writes].into_iter().for_each(drop_from);
                    connector.dead_letter_topic.take_if(|topic| topic == lost);
                }
            }
            Self::Custom { rules } => rules.retain(|rule| rule.topic() != Some(lost)),
            _ => {}
        }
        self
    }

    /// A few words for lists and the audit log.
    pub fn summary(&self) -> String {
        match self {
            Self::Topic { topic, role, .. } => format!("{role} of {topic}"),
            Self::Prefix { prefix, role, .. } => format!("{role} of {prefix}*"),
            Self::Create { prefix } => format!("creator of {prefix}*"),
            Self::Streams { application_id, .. } => format!("Streams application {application_id}"),
            Self::Connect { group, .. } => format!("Connect worker {group}"),
            Self::Connector { name, reads, writes, .. } => String::from_iter(
                [format!("connector {name}")]
                    .into_iter()
                    .chain(reads.iter().chain(writes).map(|prefix| format!(", on {prefix}*"))),
            ),
            Self::Deny { topic } => format!("DENY on {topic}"),
            Self::Custom { rules } => super::count(rules.len(), "custom ACL"),
        }
    }

    /// [`Self::summary`], in the words that pages use.
    pub fn label(&self) -> String {
        if let Self::Deny { topic } = self { format!("blocked from {topic}") } else { self.summary() }
    }

    /// The least that the client needs. Read and Write imply Describe, and Write covers idempotence.
    pub fn rules(&self) -> BTreeSet<Rule> {
        let mut rules = BTreeSet::new();
        let mut allow = |operations: &[Operation], resource: Resource, pattern: Pattern, name: &str| {
            rules.extend(operations.iter().map(|op| Rule::allow(*op, resource, pattern, name)));
        };
        match self {
            Self::Topic { topic: name, role, group, transactional_id }
            | Self::Prefix { prefix: name, role, group, transactional_id } => {
                let pattern = if self.topic().is_some() { Literal } else { Prefixed };
                allow(&[if *role == Role::Producer { Write } else { Read }], Topic, pattern, name);
                group.iter().for_each(|group| allow(&[Read], Group, Literal, group));
                transactional_id.iter().for_each(|id| allow(&[Write], TransactionalId, Literal, id));
            }
            Self::Create { prefix } => allow(&[Create, Describe], Topic, Prefixed, prefix),
            Self::Streams { application_id, inputs, outputs, exactly_once } => {
                let own = format!("{application_id}-");
                inputs.iter().for_each(|topic| allow(&[Read], Topic, Literal, topic));
                outputs.iter().for_each(|topic| allow(&[Write], Topic, Literal, topic));
                allow(&[Read], Group, Literal, application_id);
                allow(&[Create, Read, Write, Delete, DescribeConfigs], Topic, Prefixed, &own);
                if *exactly_once {
                    allow(&[Write], TransactionalId, Prefixed, &own);
                }
            }
            Self::Connect { group, config_topic, offset_topic, status_topic, connectors, exactly_once } => {
                allow(&[Read], Group, Literal, group);
                if *exactly_once {
                    allow(&[Write], TransactionalId, Literal, &format!("connect-cluster-{group}"));
                }
                for topic in [config_topic, offset_topic, status_topic] {
                    allow(&[Create, Read, Write, DescribeConfigs], Topic, Literal, topic);
                }
                for connector in connectors {
                    connector.writes.iter().for_each(|topic| allow(&[Write], Topic, Literal, topic));
                    connector.reads.iter().for_each(|topic| allow(&[Read], Topic, Literal, topic));
                    if *exactly_once && !connector.writes.is_empty() {
                        allow(&[Write], TransactionalId, Prefixed, &format!("{group}-{}-", connector.name));
                    }
                    if !connector.reads.is_empty() {
                        allow(&[Read], Group, Literal, &format!("connect-{}", connector.name));
                    }
                    connector.dead_letter_topic.iter().for_each(|t| allow(&[Create, Write], Topic, Literal, t));
                }
            }
            Self::Connector { reads, writes, group, transactional_ids, .. } => {
                reads.iter().for_each(|prefix| allow(&[Read], Topic, Prefixed, prefix));
                writes.iter().for_each(|prefix| allow(&[Create, Write], Topic, Prefixed, prefix));
                group.iter().for_each(|group| allow(&[Read], Group, Literal, group));
                transactional_ids.iter().for_each(|id| allow(&[Write], TransactionalId, Literal, id));
            }
            Self::Deny { topic } => rules.extend(Rule::shut_out(topic)),
            Self::Custom { rules: custom } => rules.extend(custom.iter().cloned()),
        }
        rules
    }

    /// Every problem with the grant on its own, by field.
    pub fn problems(&self) -> Vec<(&'static str, String)> {
        let mut found = Vec::new();
        let mut check = |field, result: Result<(), String>| found.extend(result.err().map(|e| (field, e)));
        let unless = |wrong: bool, message: &str| if wrong { Err(message.to_string()) } else { Ok(()) };
        let topics = |list: &[String]| {
            unless(list.len() > MAX_ITEMS, "Name at most 200 topics.")?;
            list.iter().try_for_each(|topic| names::check_topic(topic))
        };
        if let Some(role) = self.role() {
            check(
                "group",
                unless(
                    role == Role::Producer && self.group().is_some(),
                    "A producer has no group. Leave it out, or add a consumer grant too.",
                ),
            );
            check(
                "transactional_id",
                unless(
                    role == Role::Consumer && self.transactional_id().is_some(),
                    "Only a producer has a transactional id.",
                ),
            );
            check("group", self.group().map_or(Ok(()), names::check_id));
            check("transactional_id", self.transactional_id().map_or(Ok(()), names::check_id));
        }
        match self {
            Self::Topic { topic, .. } | Self::Deny { topic } => check("topic", names::check_topic(topic)),
            Self::Prefix { prefix, .. } | Self::Create { prefix } => check("prefix", check_prefix(prefix)),
            Self::Streams { application_id, inputs, outputs, .. } => {
                check("application_id", names::check_label(application_id));
                check("inputs", unless(inputs.is_empty(), "Name at least one input topic.").and(topics(inputs)));
                check("outputs", topics(outputs));
            }
            Self::Connect { group, config_topic, offset_topic, status_topic, connectors, .. } => {
                check("group", names::check_id(group));
                check("config_topic", names::check_topic(config_topic));
                check("offset_topic", names::check_topic(offset_topic));
                check("status_topic", names::check_topic(status_topic));
                check("connectors", unless(connectors.len() > MAX_ITEMS, "Name at most 200 connectors."));
                for c in connectors.iter().take(MAX_ITEMS) {
                    let valid = names::check_id(&c.name).and(topics(&c.reads)).and(topics(&c.writes));
                    check("connectors", valid.and(topics(c.dead_letter_topic.as_slice())));
                }
                check("connectors", unless(self.rules().len() > 5 * MAX_ITEMS, "One grant holds at most 1,000 ACLs."));
            }
            Self::Connector { .. } => {
                check("kind", Err("This kind follows from a connector's config. Edit that.".into()))
            }
            Self::Custom { rules } => {
                check("rules", unless(!(1..=MAX_ITEMS).contains(&rules.len()), "Give from 1 to 200 rules."));
                check("rules", rules.iter().try_for_each(Rule::check));
            }
        }
        found
    }
}

/// A topic prefix ends in a delimiter, because to Kafka `pay` also covers `payroll`.
pub fn check_prefix(prefix: &str) -> Result<(), String> {
    names::check_label(prefix)?;
    if prefix.ends_with(['-', '.', '_']) {
        return Ok(());
    }
    Err(format!("End the prefix in “-”, “.” or “_”. Without one, {prefix} would also cover {prefix}xyz."))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules(json: serde_json::Value) -> Vec<String> {
        let spec: GrantSpec = serde_json::from_value(json).unwrap();
        assert_eq!(spec.problems(), []);
        spec.with_default_group("app").rules().iter().map(ToString::to_string).collect()
    }

    #[test]
    fn a_producer_cannot_read_and_a_consumer_cannot_write() {
        assert_eq!(
            rules(serde_json::json!({"kind": "topic", "topic": "t", "role": "producer"})),
            ["allow Write on topic t"]
        );
        assert_eq!(
            rules(serde_json::json!({"kind": "prefix", "prefix": "p-", "role": "consumer"})),
            ["allow Read on topics that start with p-", "allow Read on group app"]
        );
    }

    #[test]
    fn streams_prefixes_end_in_a_dash() {
        let all = rules(
            serde_json::json!({"kind": "streams", "application_id": "pay", "inputs": ["in"], "exactly_once": true}),
        );
        assert!(all.contains(&"allow Write on transactional ids that start with pay-".into()));
        assert!(all.iter().all(|rule| !rule.ends_with("start with pay")));
    }
}
