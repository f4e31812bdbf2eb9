//! A cluster as Kafka's own tools print it.

use std::collections::{BTreeMap, BTreeSet};

use model::acl::{Acl, Rule};
use regex::Regex;

use crate::support::Cluster;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Topic {
    pub id: String,
    pub partitions: u64,
    pub configs: BTreeMap<String, String>,
}

pub async fn read(cluster: &Cluster) -> (BTreeMap<String, Topic>, BTreeSet<Acl>) {
    let (layouts, configs, acls) = tokio::join!(
        cluster.tool("TopicCommand", &["--describe", "--exclude-internal"]),
        cluster.tool("ConfigCommand", &["--describe", "--entity-type", "topics"]),
        cluster.tool("AclCommand", &["--list"]),
    );
    (topics(&layouts, &configs), parse_acls(&acls))
}

fn topics(layouts: &str, configs: &str) -> BTreeMap<String, Topic> {
    let heading = Regex::new(r"Topic: (\S+)\s+TopicId: (\S+)\s+PartitionCount: (\d+)").unwrap();
    let own = Regex::new(r"DYNAMIC_TOPIC_CONFIG:([^=]+)=([^,}]*)").unwrap();
    let mut topics = BTreeMap::new();
    for (_, [name, id, partitions]) in heading.captures_iter(layouts).map(|found| found.extract()) {
        let topic = Topic { id: id.into(), partitions: partitions.parse().unwrap(), configs: BTreeMap::new() };
        topics.insert(name.to_string(), topic);
    }
    for section in configs.split("Dynamic configs for topic ").skip(1) {
        if let Some(topic) = topics.get_mut(section.split(' ').next().unwrap()) {
            topic.configs = own.captures_iter(section).map(|found| (found[1].into(), found[2].into())).collect();
        }
    }
    topics
}

fn parse_acls(listing: &str) -> BTreeSet<Acl> {
    let heading = Regex::new(r"resourceType=(\w+), name=(\S+), patternType=(\w+)").unwrap();
    let entry = Regex::new(r"principal=(\S+), host=(\S+), operation=(\w+), permissionType=(\w+)").unwrap();
    let mut acls = BTreeSet::new();
    for section in listing.split("Current ACLs for resource").skip(1) {
        let (_, [resource, name, pattern]) = heading.captures(section).unwrap().extract();
        for (_, [principal, host, operation, permission]) in entry.captures_iter(section).map(|found| found.extract()) {
            let rule = Rule {
                resource: resource.to_lowercase().parse().unwrap(),
                name: name.into(),
                pattern: pattern.to_lowercase().parse().unwrap(),
                operation: operation.to_lowercase().parse().unwrap(),
                permission: permission.to_lowercase().parse().unwrap(),
                host: host.into(),
            };
            acls.insert(rule.of(principal));
        }
    }
    acls
}
