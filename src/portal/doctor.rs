//! Checks everything that the portal depends on, and changes nothing.

use std::sync::Arc;
use std::time::Duration;

use clients::kafka::{Access, ClusterAccess, Kafka};
use model::acl::{Acl, Operation, Pattern, Permission, Resource};
use model::authorizer::{ANY_HOST, Authorizer};
use model::count;
use model::names::EVERYONE;
use model::ownership::Name;
use model::platform::Feature;

use crate::auth::oidc::Oidc;
use crate::config::{ClusterConfig, Config, ConnectConfig};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Fine,
    Warning,
    Failure,
}

#[derive(Debug, Clone)]
pub struct Finding {
    pub level: Level,
    pub subject: String,
    /// What was found, and how to mend it.
    pub text: String,
}

/// The rights that the portal needs on every topic and group. Those marked false only serve moving offsets and deleting groups.
const NEEDED: [(Resource, Operation, bool); 8] = [
    (Resource::Topic, Operation::Create, true),
    (Resource::Topic, Operation::Delete, true),
    (Resource::Topic, Operation::Alter, true),
    (Resource::Topic, Operation::AlterConfigs, true),
    (Resource::Group, Operation::Describe, true),
    (Resource::Topic, Operation::Read, false),
    (Resource::Group, Operation::Read, false),
    (Resource::Group, Operation::Delete, false),
];

type Found = Vec<(Level, String)>;

pub async fn examine(config: Config) -> Vec<Finding> {
    let config = Arc::new(config);
    let clusters = futures_util::future::join_all(config.clusters.iter().map(cluster));
    let (database, provider, clusters) = tokio::join!(database(&config), provider(&config), clusters);
    let named = config.clusters.iter().map(|cluster| format!("cluster {}", cluster.name)).zip(clusters);
    let all = [("database".to_string(), database), ("sign-in".to_string(), provider)].into_iter().chain(named);
    all.flat_map(|(subject, found)| {
        found.into_iter().map(move |(level, text)| Finding { level, subject: subject.clone(), text })
    })
    .collect()
}

async fn database(config: &Config) -> Found {
    let pending = async { anyhow::Ok(store::pending_migrations(&config.database.connect().await?).await?) };
    vec![match pending.await {
        Ok(0) => (Level::Fine, "Connected, and the schema is current.".into()),
        Ok(n) => (Level::Fine, format!("Connected. `topicdesk serve` will run {}.", count(n, "migration"))),
        Err(error) => (Level::Failure, format!("{error:#}. Check database.url, and that the database exists.")),
    }]
}

async fn provider(config: &Arc<Config>) -> Found {
    let checked = async { Oidc::new(config.clone())?.check().await };
    let mut found = vec![match checked.await {
        Ok(()) => (
            Level::Fine,
            format!("The provider answers. It must allow the redirect URI {}.", config.server.url("/auth/callback")),
        ),
        Err(error) => (
            Level::Failure,
            format!("{error:#}. Check that oidc.issuer is exactly the provider's issuer, trailing slash included."),
        ),
    }];
    if config.server.secret_key.is_none() {
        let advice = "No webhook can be added, and stored ones are not sealed. Set server.secret_key.";
        found.push((Level::Warning, advice.into()));
    }
    if config.oidc.admin_groups.is_empty() && config.oidc.admin_subjects.is_empty() {
        found.push((
            Level::Warning,
            "Nobody can sign in as an admin. Set oidc.admin_groups or oidc.admin_subjects.".into(),
        ));
    }
    let local =
        config.server.public_url.host_str().is_some_and(|host| ["localhost", "127.0.0.1", "[::1]"].contains(&host));
    if !config.server.is_https() && !local {
        found.push((
            Level::Warning,
            "Sessions and passwords travel in the clear. Put the portal behind TLS, and make server.public_url https."
                .into(),
        ));
    }
    found
}

async fn cluster(config: &ClusterConfig) -> Found {
    let kafka = match config.kafka() {
        Ok(kafka) => kafka.within(Duration::from_secs(8)),
        Err(error) => return vec![(Level::Failure, format!("{error:#}"))],
    };
    let (access, facts) =
        match async { Ok::<_, clients::kafka::KafkaError>((kafka.access().await?, kafka.facts().await?)) }.await {
            Ok(both) => both,
            Err(error) => {
                return vec![(
                    Level::Failure,
                    format!("{error}. Check bootstrap_servers, and the protocol and credentials under connection."),
                )];
            }
        };
    let id = access.id.as_ref().map_or(String::new(), |id| format!(" The cluster's id is {id}."));
    let mut found = vec![(Level::Fine, format!("Connected to {}.{id}", count(access.brokers.len(), "broker")))];
    found.extend(facts.warnings().into_iter().map(|warning| (Level::Warning, warning.to_string())));
    found.extend(services(config, &kafka).await);
    for (is_on, what, right) in [(config.messages.read, "Reading", "Read"), (config.messages.write, "Writing", "Write")]
    {
        found.extend(is_on.then(|| {
            (Level::Fine, format!("{what} messages is on, for which the portal needs {right} on every topic."))
        }));
    }
    found.extend(facts.platform.lacks.values().map(|why| (Level::Fine, why.clone())));
    if let Some(of_vendor) = vendors_rights(config, &kafka, &access).await {
        return [found, of_vendor].concat();
    }
    let acls: Vec<Acl> = kafka.acls(None).await.unwrap_or_default().into_iter().collect();
    if facts.allow_everyone_set {
        found.extend(open_names(&kafka, &acls.iter().cloned().collect()).await);
    }
    let mut lacks = |level, operation: Operation, resource: &str| {
        let principal = config
            .principal
            .as_ref()
            .or(config.connection.username.as_ref())
            .map_or("NAME", |name| model::names::user_name(name));
        let remedy =
            format!("kafka-acls --add --allow-principal 'User:{principal}' --operation {operation:?} {resource}");
        found.push((level, format!("The portal's principal lacks a right. Give it with: {remedy}")));
    };
    for (has, operation) in [(access.may_alter, Operation::Alter), (access.may_alter_configs, Operation::AlterConfigs)]
    {
        if !has {
            lacks(Level::Failure, operation, "--cluster");
        }
    }
    // A principal with rights but no ACL is a super user, or not the one that the config names.
    let has_own = acls.iter().any(|acl| config.rules().is_own(&acl.principal));
    let holds = |resource, operation| {
        acls.iter()
            .filter(|acl| config.rules().is_own(&acl.principal) || acl.principal == EVERYONE)
            .map(|acl| &acl.rule)
            .any(|rule| {
                let implied = operation == Operation::Describe && rule.operation == Operation::Read;
                (rule.resource, rule.pattern, rule.name.as_str(), rule.permission)
                    == (resource, Pattern::Literal, "*", Permission::Allow)
                    && (implied || [operation, Operation::All].contains(&rule.operation))
            })
    };
    let for_messages = [(config.messages.read, Operation::Read), (config.messages.write, Operation::Write)];
    let for_messages = Vec::from_iter(
        for_messages.into_iter().filter(|(is_on, _)| *is_on).map(|(_, operation)| (Resource::Topic, operation, true)),
    );
    let others =
        NEEDED.into_iter().filter(|(resource, operation, _)| !for_messages.contains(&(*resource, *operation, true)));
    for (resource, operation, essential) in
        others.chain(for_messages.clone()).filter(|(resource, operation, _)| has_own && !holds(*resource, *operation))
    {
        lacks(if essential { Level::Failure } else { Level::Warning }, operation, &format!("--{resource} '*'"));
    }
    if !has_own && access.may_alter && facts.authorizer != Some(false) {
        found.push((Level::Warning, "No ACL names the portal's principal. If it is a super user, give it plain ACLs instead. If it signs in by certificate or OAuth, set `principal`, so that its own ACLs are never adopted.".into()));
    }
    if let Err(error) = kafka.scram_users(Some(vec!["topicdesk".into()])).await {
        found.push((Level::Warning, format!("SCRAM users can't be looked up, so none can be created: {error}")));
    }
    found
}

/// `None` where the portal's rights are Kafka's own ACLs.
async fn vendors_rights(config: &ClusterConfig, kafka: &Kafka, access: &ClusterAccess) -> Option<Found> {
    let (lacks, advice) = match (kafka.provider(), config.rules().own) {
        (Access::Aiven(_), Some(own)) => {
            let acls: Authorizer = kafka.acls(None).await.unwrap_or_default().into_iter().collect();
            let (own, topics) = (format!("User:{}", model::names::user_name(&own)), Name::prefix(Resource::Topic, ""));
            let mut needed = NEEDED.iter().filter(|(resource, ..)| *resource == Resource::Topic);
            (
                needed.any(|(_, operation, _)| !acls.allows(&own, ANY_HOST, &topics, *operation)),
                "Give its user the Aiven ACL admin on the topic *.",
            )
        }
        (Access::Aiven(_) | Access::Cloud(_), _) => return Some(Vec::new()),
        _ if config.connection.iam.is_some() => {
            let needs_cluster = !kafka.platform().lacks.contains_key(&Feature::Acls);
            (
                needs_cluster && !(access.may_alter && access.may_alter_configs),
                "Allow its IAM role AlterCluster and AlterClusterDynamicConfiguration.",
            )
        }
        _ => return None,
    };
    Some(Vec::from_iter(lacks.then(|| (Level::Failure, format!("The portal's principal lacks a right. {advice}")))))
}

/// The safe order for the portal's own ACLs, where their wildcards would close what is open now.
async fn open_names(kafka: &Kafka, acls: &Authorizer) -> Found {
    let (topics, groups) = tokio::join!(kafka.topic_names(), kafka.groups());
    let groups = groups.unwrap_or_default().into_iter().map(|group| group.name).collect();
    let mut found = Vec::new();
    for (resource, mut names) in [(Resource::Topic, topics.unwrap_or_default()), (Resource::Group, groups)] {
        if acls.guards(&Name::prefix(resource, "")) {
            continue;
        }
        names.retain(|name| !acls.guards(&Name::literal(resource, name)));
        let listed = if names.is_empty() { "none now".into() } else { names[..names.len().min(20)].join(", ") };
        found.push((Level::Warning, format!(
            "Before you give the portal any ACL on --{resource} '*': if allow.everyone.if.no.acl.found is true, that locks \
             out every client of a {resource} that has no ACL ({}: {listed}). First give those clients their ACLs, or keep \
             each such {resource} open with: kafka-acls --add --allow-principal 'User:*' --operation All --{resource} NAME",
            count(names.len(), resource.noun()),
        )));
    }
    found
}

async fn connect(config: &ConnectConfig) -> anyhow::Result<Found> {
    let (api, name) = (config.open()?, &config.name);
    let listed = Vec::from_iter(config.classes.iter().chain(&config.transforms).map(String::as_str));
    let (version, installed) = (api.version().await?, api.plugins(&listed).await?);
    let mut found = vec![(Level::Fine, format!("Kafka Connect {name} answers, in version {version}."))];
    if Vec::from_iter(version.split('.').take(2).filter_map(|part| part.parse::<u32>().ok())) < vec![3, 7] {
        found.push((Level::Warning, format!("Making a connector on {name} takes Kafka Connect 3.7 or later.")));
    }
    let lacking = config.classes.iter().filter(|class| !installed.contains_key(*class));
    found.extend(lacking.map(|class| (Level::Warning, format!("The workers of {name} don't have the class {class}."))));
    Ok(found)
}

/// The schema registry, Kafka Connect and the vendor's API, where the cluster has them.
async fn services(config: &ClusterConfig, kafka: &Kafka) -> Found {
    let verdict = |asked: Result<(), String>, name: &str, table: &str| match asked {
        Ok(()) => (Level::Fine, format!("{name} answers.")),
        Err(why) => (Level::Failure, format!("{why} Check the table {table}.")),
    };
    let mut found = Vec::new();
    if let Ok(Some(registry)) = config.open_registry() {
        let asked = registry.subjects_of("topicdesk").await.map(drop).map_err(|error| error.message);
        found.push(verdict(asked, "The schema registry", "schema_registry"));
    }
    for one in &config.connect {
        found.extend(
            connect(one)
                .await
                .unwrap_or_else(|why| vec![verdict(Err(why.to_string()), "", &format!("connect named {}", one.name))]),
        );
    }
    if config.access.is_some() {
        let asked =
            tokio::try_join!(kafka.scram_users(None), kafka.acls(None)).map(drop).map_err(|error| error.message);
        found.push(verdict(asked, "The vendor's API", "access"));
    }
    if let Ok(Some(owner)) = kafka.own_principal().await
        && !config.rules().is_own(&owner)
    {
        found.push((Level::Failure, format!("The connection's key belongs to {owner}. Set `principal` to that.")));
    }
    found
}
