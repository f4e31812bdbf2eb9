//! Writes a declaration as a short file, with every name exact.

use std::collections::BTreeMap;

use model::acl::{Pattern, Resource, Rule};
use model::configs;
use model::declaration::{Declaration, DeclaredGrant, DeclaredTopic, DeclaredUser};
use model::grant::{Connector, GrantSpec, Role};
use model::quota::Quota;
use model::schema::{self, Reference};

use super::block::{Block, document, scalar};
use super::syntax::FRIENDLY;

/// [`write`], for one cluster of a portal and no other.
pub fn write_for(cluster: &str, declaration: &Declaration) -> String {
    format!("clusters: [{}]\n{}", scalar(cluster), write(declaration))
}

/// YAML that reads back as the same declaration, apart from the order of its lists.
pub fn write(declaration: &Declaration) -> String {
    let (mut by_topic, mut by_user, mut loose) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    let mut tidied = declaration.clone();
    super::tidy(&mut tidied);
    let Declaration { source, team, topics, users, grants, connectors, inactive, ignore, scope } = &tidied;
    for grant in grants {
        match grant.grant.topic().filter(|topic| topics.contains_key(*topic) || inactive.contains(*topic)) {
            Some(topic) => by_topic.entry(topic).or_insert_with(Vec::new).push(grant),
            None if users.contains_key(&grant.user) => {
                by_user.entry(&grant.user).or_insert_with(Vec::new).push(grant_block(Block::default(), &grant.grant));
            }
            None => loose.push(grant_block(Block::default().text("user", Some(&grant.user)), &grant.grant)),
        }
    }
    let mut topic_blocks: BTreeMap<_, _> =
        topics.iter().map(|(name, topic)| (name, topic_block(name, topic))).collect();
    topic_blocks.extend(inactive.iter().map(|name| (name, Block::default().raw("active", Some("false")))));
    let topics = topic_blocks.into_iter().fold(Block::default(), |all, (name, block)| {
        all.always(name, with_clients(block, &by_topic.remove(name.as_str()).unwrap_or_default()))
    });
    let users = users.iter().fold(Block::default(), |all, (name, user)| {
        all.always(name, user_block(user).items("grants", by_user.remove(name).unwrap_or_default()))
    });
    let source = source.iter().fold(Block::default(), |block, source| {
        block.text("name", Some(&source.name)).text("link", source.link.as_ref())
    });
    let scope = Block::default().list("prefixes", &scope.prefixes).list("principals", &scope.principals);
    let header = Block::default().nest("source", source).text("team", team.as_ref()).list("ignore", ignore);
    let sections = [
        header.nest("scope", scope),
        Block::default().nest("topics", topics),
        Block::default().nest("users", users),
        Block::default().nest(
            "connectors",
            connectors.iter().fold(Block::default(), |all, (name, one)| {
                all.always(name, super::connectors::block(one, str::to_string))
            }),
        ),
        Block::default().items("grants", loose),
    ];
    document(&sections)
}

pub(super) fn topic_block(name: &str, topic: &DeclaredTopic) -> Block {
    let mut block = Block::default()
        .text("description", topic.description.as_ref())
        .text("team", topic.team.as_ref())
        .text("organisation", topic.organisation.as_ref())
        .raw("classification", topic.classification)
        .nest(
            "labels",
            topic
                .labels
                .iter()
                .flat_map(|all| &all.0)
                .fold(Block::default(), |all, (name, value)| all.text(name, Some(value))),
        )
        .sequence("links", topic.links.iter().flatten().map(|link| scalar(&link.to_string())).collect())
        .nest(
            "deprecated",
            topic.deprecated.iter().fold(Block::default(), |block, terms| {
                let date = Some(model::times::spelled(terms.retire_at));
                block
                    .text("reason", Some(&terms.reason))
                    .text("retire_at", date)
                    .text("successor", terms.successor.as_ref())
            }),
        )
        .raw("partitions", topic.partitions)
        .raw("replication_factor", topic.replication_factor);
    let mut rest = topic.configs.clone();
    rest.extend(topic.default_in_sync.then(|| (configs::MIN_ISR.into(), "default".into())));
    for (friendly, key) in FRIENDLY {
        block = block.raw(friendly, rest.remove(key).map(|value| setting(key, &value)));
    }
    block
        .nest(
            "configs",
            rest.iter().fold(Block::default(), |all, (key, value)| all.raw(key, Some(setting(key, value)))),
        )
        .nest("schemas", schemas_block(name, topic))
}

fn schemas_block(name: &str, topic: &DeclaredTopic) -> Block {
    topic.schemas.iter().fold(Block::default(), |all, (subject, wanted)| {
        let part = subject.strip_prefix(&format!("{name}-")).filter(|part| schema::check_part(part).is_ok());
        let block = Block::default()
            .text("subject", Some(subject).filter(|_| part.is_none()))
            .raw("format", wanted.version.as_ref().map(|version| version.format))
            .raw("compatibility", wanted.compatibility)
            .raw("delete", wanted.delete.then_some(true));
        let reference = |to: &Reference| {
            format!("{{ name: {}, subject: {}, version: {} }}", scalar(&to.name), scalar(&to.subject), to.version)
        };
        let block = block.sequence("references", wanted.references().iter().map(reference).collect());
        let block = wanted.version.iter().fold(block, |block, version| block.lines("text", &version.text));
        all.always(part.unwrap_or(subject), block)
    })
}

fn setting(key: &str, value: &str) -> String {
    let shown = configs::show(key, value);
    let is_plain = shown.parse::<i64>().is_ok_and(|n| n.to_string() == shown) || ["true", "false"].contains(&&*shown);
    if is_plain { shown } else { scalar(&shown) }
}

pub(super) fn with_clients(mut block: Block, grants: &[&DeclaredGrant]) -> Block {
    for (key, role) in [("producers", Some(Role::Producer)), ("consumers", Some(Role::Consumer)), ("deny", None)] {
        let entry = |DeclaredGrant { user, grant }: &&DeclaredGrant| match client_ids(Block::default(), grant) {
            ids if ids.0.is_empty() => scalar(user),
            ids => format!("{{ user: {}, {} }}", scalar(user), ids.0.join(", ")),
        };
        block = block.sequence(key, grants.iter().filter(|grant| grant.grant.role() == role).map(entry).collect());
    }
    block
}

fn client_ids(block: Block, grant: &GrantSpec) -> Block {
    block.text("group", grant.group()).text("transactional_id", grant.transactional_id())
}

pub(super) fn user_block(user: &DeclaredUser) -> Block {
    let block = Block::default()
        .text("team", user.team.as_ref())
        .text("organisation", user.organisation.as_ref())
        .raw("managed_elsewhere", user.managed_elsewhere.then_some(true));
    let Some(quota) = user.quota else { return block };
    let rate = |all: Block, (key, value): (&str, Option<i64>)| all.raw(key, value.map(|_| Quota::show(key, value)));
    block.always("quota", quota.all_entries().fold(Block::default(), rate))
}

pub(super) fn grant_block(block: Block, grant: &GrantSpec) -> Block {
    let verb = if grant.role() == Some(Role::Producer) { "produce" } else { "consume" };
    match grant {
        GrantSpec::Topic { topic, .. } => client_ids(block.text(verb, Some(topic)), grant),
        GrantSpec::Prefix { prefix, .. } => client_ids(block.text(&format!("{verb}_prefix"), Some(prefix)), grant),
        GrantSpec::Create { prefix } => block.text("create_prefix", Some(prefix)),
        GrantSpec::Deny { topic } => block.text("deny", Some(topic)),
        GrantSpec::Streams { application_id, inputs, outputs, exactly_once } => block
            .text("streams", Some(application_id))
            .list("inputs", inputs)
            .list("outputs", outputs)
            .raw("exactly_once", exactly_once.then_some(true)),
        GrantSpec::Connect { group, config_topic, offset_topic, status_topic, connectors, exactly_once } => block
            .text("connect", Some(group))
            .text("config_topic", Some(config_topic))
            .text("offset_topic", Some(offset_topic))
            .text("status_topic", Some(status_topic))
            .raw("exactly_once", exactly_once.then_some(true))
            .items("connectors", connectors.iter().map(connector_block).collect()),
        GrantSpec::Custom { .. } | GrantSpec::Connector { .. } => {
            let rules = match grant {
                GrantSpec::Custom { rules } => rules.clone(),
                other => Vec::from_iter(other.rules()),
            };
            let alike = |a: &Rule, b: &Rule| *a == Rule { operation: a.operation, ..b.clone() };
            block.sequence("acls", rules.chunk_by(alike).map(acl_entry).collect())
        }
    }
}

fn connector_block(connector: &Connector) -> Block {
    Block::default()
        .text("name", Some(&connector.name))
        .list("reads", &connector.reads)
        .list("writes", &connector.writes)
        .text("dead_letter", connector.dead_letter_topic.as_ref())
}

/// Rules that differ only in their operation, on one line.
fn acl_entry(rules: &[Rule]) -> String {
    let (rule, operations) = (&rules[0], rules.iter().map(|rule| rule.operation.to_string()).collect::<Vec<_>>());
    let name_key = if rule.pattern == Pattern::Literal { "name" } else { "prefix" };
    let block = Block::default()
        .raw(&rule.permission.to_string(), Some(format!("[{}]", operations.join(", "))))
        .raw("resource", Some(rule.resource))
        .text(name_key, Some(&rule.name).filter(|_| rule.resource != Resource::Cluster))
        .text("host", Some(&rule.host).filter(|host| *host != "*"));
    format!("{{ {} }}", block.0.join(", "))
}
