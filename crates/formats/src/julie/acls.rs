//! The ACLs that JulieOps gives each kind of principal.

use model::acl::Operation::{All, Create, Describe, DescribeConfigs, IdempotentWrite, Read, Write};
use model::acl::Resource::{Cluster, Group, Topic, TransactionalId};
use model::acl::{CLUSTER, Operation, Resource, Rule};

use super::Settings;
use super::needs::{Name, Need, flow, literal, prefixed, starred, storage};
use crate::yaml::Node;

pub fn of(need: &Need, entry: &Node, settings: &Settings) -> Vec<Rule> {
    let mut rules = Vec::new();
    let mut allow = |operations: &[Operation], resource: Resource, (pattern, name): Name| {
        rules.extend(operations.iter().map(|operation| Rule::allow(*operation, resource, pattern, &name)));
    };
    let text = |key, default| entry.text_of(key).unwrap_or(default);
    flow(entry, "read").for_each(|topic| allow(&[Read], Topic, literal(topic)));
    flow(entry, "write").for_each(|topic| allow(&[Write], Topic, literal(topic)));
    match need {
        Need::Consumer(topics) => {
            topics.iter().for_each(|topic| allow(&[Describe, Read], Topic, topic.clone()));
            allow(&[Read], Group, starred(text("group", "*")));
        }
        Need::Producer(topics) => {
            topics.iter().for_each(|topic| allow(&[Describe, Write], Topic, topic.clone()));
            entry.text_of("transactionId").inspect(|id| allow(&[Describe, Write], TransactionalId, starred(id)));
            if entry.get("transactionId").or(entry.get("idempotence")).is_some() {
                allow(&[IdempotentWrite], Cluster, literal(CLUSTER));
            }
        }
        Need::Streams(own) => {
            allow(&[All], Topic, prefixed(own));
            allow(&[Read], Group, prefixed(own));
            if entry.flag_of("exactlyOnce") == Some(true) {
                allow(&[Write, Describe], TransactionalId, prefixed(own));
            }
        }
        Need::KsqlApp(own) => [Topic, Group].into_iter().for_each(|resource| allow(&[All], resource, prefixed(own))),
        Need::Worker(_) => {
            storage(entry).into_iter().for_each(|topic| allow(&[Read, Write], Topic, literal(topic)));
            allow(&[Read], Group, literal(text("group", "connect-cluster")));
            if settings.connectors_create_topics {
                allow(&[Create], Cluster, literal(CLUSTER));
            }
        }
        Need::Registry => {
            allow(&[Create, DescribeConfigs, Describe, Write, Read], Topic, literal(text("topic", "_schemas")));
            allow(&[Describe], Topic, literal(text("consumer_offsets_topic", "__consumer_offsets")));
            allow(&[Read], Group, literal(text("group", "schema-registry")));
        }
        Need::ControlCenter => {
            let (id, using) = (text("appId", ""), [Write, Read, Create, Describe]);
            [id, &format!("{id}-command")].into_iter().for_each(|group| allow(&[Read], Group, prefixed(group)));
            allow(&[Describe], Group, literal("*"));
            for kind in ["monitoring", "command", "metrics"] {
                allow(
                    &using,
                    Topic,
                    literal(settings.text(&format!("confluent.{kind}.topic"), &format!("_confluent-{kind}"))),
                );
            }
            allow(&using, Topic, prefixed("_confluent-controlcenter"));
            allow(&[Create], Topic, literal("*"));
            allow(&[Describe, DescribeConfigs], Cluster, literal(CLUSTER));
        }
        Need::KsqlServer => {
            let id = text("ksqlDbId", "");
            allow(&[DescribeConfigs], Cluster, literal(CLUSTER));
            [Topic, Group].into_iter().for_each(|kind| allow(&[All], kind, prefixed(&format!("_confluent-ksql-{id}"))));
            allow(&[All], Topic, literal(&format!("{id}ksql_processing_log")));
        }
        Need::Subjects(_) | Need::ProjectRole(..) | Need::PlatformRole(..) => {}
    }
    rules
}
