//! The role bindings that JulieOps gives each kind of principal on Confluent Platform.

use model::acl::CLUSTER;
use model::binding::{Binding, Clusters, KAFKA_CLUSTER, RESOURCE_ROLES, Target};

use super::Settings;
use super::needs::{Name, Need, flow, literal, prefixed, starred, storage};
use crate::yaml::Node;

const READ: &str = "DeveloperRead";
const WRITE: &str = "DeveloperWrite";
const OWNER: &str = "ResourceOwner";
const SECURITY: &str = "SecurityAdmin";

/// A kind of cluster: its key in a scope, and the middle of the property that holds its id.
type Component = (&'static str, &'static str);
const KAFKA: Component = (KAFKA_CLUSTER, "kafka");
const CONNECT: Component = ("connect-cluster", "kafka.connect");
const REGISTRY: Component = ("schema-registry-cluster", "schema.registry");
const KSQL: Component = ("ksql-cluster", "ksqldb");

pub struct Binder<'a> {
    settings: &'a Settings,
    entry: &'a Node,
    principal: &'a str,
    pub bindings: Vec<Binding>,
}

impl<'a> Binder<'a> {
    pub fn new(settings: &'a Settings, entry: &'a Node, principal: &'a str) -> Self {
        Self { settings, entry, principal, bindings: Vec::new() }
    }

    fn scope(&self, component: Component, own_id: Option<&str>) -> Result<Clusters, String> {
        let valid = self.settings.list("topology.builder.mds.valid.cluster.ids");
        let id_of = |(kind, middle): Component, own: Option<&str>| {
            let key = format!("topology.builder.mds.{middle}.cluster.id");
            let fallback = self.entry.text_of("ksqlDbId").filter(|_| kind == KSQL.0);
            match own.or(self.settings.properties.get(&key)).or(fallback) {
                None => Err(format!("This needs the property {key}.")),
                Some(id) if valid.is_empty() || valid.iter().any(|known| known == id) => Ok((kind.into(), id.into())),
                Some(id) => Err(format!("The cluster id {id} is not in topology.builder.mds.valid.cluster.ids.")),
            }
        };
        [id_of(KAFKA, None), id_of(component, own_id)].into_iter().collect()
    }

    fn whole(&mut self, role: &str, component: Component, own_id: Option<&str>) -> Result<(), String> {
        let (principal, clusters) = (self.principal.into(), self.scope(component, own_id)?);
        self.bindings.push(Binding { principal, role: role.into(), clusters, target: None });
        Ok(())
    }

    /// A role that takes no resource is bound to the resource's whole cluster.
    pub fn on(&mut self, role: &str, kind: &str, (pattern, name): Name) -> Result<(), String> {
        let component = match kind {
            "Subject" => REGISTRY,
            "Connector" => CONNECT,
            "KsqlCluster" => KSQL,
            _ => KAFKA,
        };
        self.whole(role, component, None)?;
        if let Some(binding) = self.bindings.last_mut().filter(|_| RESOURCE_ROLES.contains(&role)) {
            binding.target = Some(Target { kind: kind.into(), name, pattern });
        }
        Ok(())
    }

    fn each<'n>(&mut self, role: &str, kind: &str, names: impl IntoIterator<Item = &'n str>) -> Result<(), String> {
        names.into_iter().try_for_each(|name| self.on(role, kind, literal(name)))
    }
}

pub fn of(need: &Need, entry: &Node, principal: &str, settings: &Settings) -> Result<Vec<Binding>, String> {
    let mut bind = Binder::new(settings, entry, principal);
    let text = |key, default| entry.text_of(key).unwrap_or(default);
    let listed = |key| entry.items_of(key).iter().filter_map(Node::text);
    let id = text("ksqlDbId", "default_");
    let (ksql, log) = (format!("_confluent-ksql-{id}"), format!("{id}ksql_processing_log"));
    bind.each(READ, "Topic", flow(entry, "read"))?;
    bind.each(WRITE, "Topic", flow(entry, "write"))?;
    match need {
        Need::Consumer(topics) => {
            topics.iter().try_for_each(|topic| bind.on(READ, "Topic", topic.clone()))?;
            bind.on(OWNER, "Group", starred(text("group", "*")))?;
        }
        Need::Producer(topics) => {
            topics.iter().try_for_each(|topic| bind.on(WRITE, "Topic", topic.clone()))?;
            bind.each(WRITE, "Cluster", entry.get("idempotence").map(|_| CLUSTER))?;
            bind.each(WRITE, "TransactionalId", entry.text_of("transactionId"))?;
        }
        Need::Streams(own) => {
            for (role, kind) in [(READ, "Topic"), (OWNER, "Topic"), (OWNER, "Group")] {
                bind.on(role, kind, prefixed(own))?;
            }
            if entry.flag_of("exactlyOnce") == Some(true) {
                bind.on(WRITE, "TransactionalId", prefixed(own))?;
            }
        }
        Need::Worker(prefix) => {
            bind.whole(SECURITY, CONNECT, entry.text_of("cluster_id"))?;
            bind.on(READ, "Topic", prefixed(&(*prefix).clone()?))?;
            bind.each(OWNER, "Topic", storage(entry).into_iter().chain(["_confluent-secrets"]))?;
            bind.each(OWNER, "Group", [text("group", "connect-cluster"), "secret-registry"])?;
            bind.each(OWNER, "Connector", listed("connectors"))?;
        }
        Need::Subjects(prefix) if settings.optimised => {
            bind.on(text("role", OWNER), "Subject", prefixed(&(*prefix).clone()?))?
        }
        Need::Subjects(_) => {
            let name = if entry.flag_of("prefixed") == Some(true) { prefixed } else { literal };
            listed("subjects").try_for_each(|subject| bind.on(text("role", OWNER), "Subject", name(subject)))?;
        }
        Need::ProjectRole(role, prefix) => bind.on(role, "Topic", prefixed(&(*prefix).clone()?))?,
        Need::PlatformRole(role, "kafka_connect") => bind.whole(role, CONNECT, None)?,
        Need::PlatformRole(role, "schema_registry") => bind.whole(role, REGISTRY, None)?,
        Need::PlatformRole(role, _) => bind.whole(role, KAFKA, None)?,
        Need::Registry => {
            bind.each(OWNER, "Topic", [text("topic", "_schemas")])?;
            bind.each(OWNER, "Group", [text("group", "schema-registry")])?;
            bind.whole(SECURITY, REGISTRY, None)?;
        }
        Need::ControlCenter => bind.whole("SystemAdmin", KAFKA, None)?,
        Need::KsqlServer => {
            bind.each(OWNER, "KsqlCluster", [KSQL.0])?;
            bind.each(OWNER, "Topic", [&*format!("{ksql}_command_topic"), &log, &ksql])?;
            bind.on(OWNER, "Topic", prefixed(&format!("{ksql}transient")))?;
            bind.each(WRITE, "TransactionalId", [id])?;
            bind.each(WRITE, "Cluster", [CLUSTER])?;
            if let Some(owner) = entry.text_of("owner") {
                bind.principal = owner;
                bind.each(OWNER, "KsqlCluster", [KSQL.0])?;
                bind.whole(SECURITY, KSQL, None)?;
            }
        }
        Need::KsqlApp(_) => {
            bind.each(WRITE, "KsqlCluster", [KSQL.0])?;
            bind.on(READ, "Group", prefixed(&ksql))?;
            bind.each(READ, "Topic", [&*log])?;
            bind.on(OWNER, "Topic", prefixed(&format!("{ksql}transient")))?;
            flow(entry, "write").try_for_each(|topic| bind.on(OWNER, "Subject", literal(&format!("{topic}-value"))))?;
        }
    }
    Ok(bind.bindings)
}
