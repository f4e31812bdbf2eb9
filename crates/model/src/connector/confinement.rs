//! What a team's config may not say: whatever would load code, read a worker's files or secrets, or reach past its own user.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{CLASS, CLIENTS, ConnectRules, Settings, secrets, value};
use crate::declaration::ConnectorConfig;
use crate::names;

const MAX_SETTINGS: usize = 500;
const MAX_VALUE: usize = 65_536;
const KAFKA: &str = "org.apache.kafka.connect.";

/// The client settings that only tune.
const TUNING: &str = "acks auto.offset.reset batch.size buffer.memory compression.type delivery.timeout.ms enable.idempotence \
    fetch.max.bytes fetch.max.wait.ms fetch.min.bytes group.id group.protocol heartbeat.interval.ms isolation.level linger.ms \
    max.block.ms max.in.flight.requests.per.connection max.partition.fetch.bytes max.poll.interval.ms max.poll.records \
    max.request.size metadata.max.age.ms request.timeout.ms retries retry.backoff.ms session.timeout.ms";

/// Debezium hands any other key under `database.` to the JDBC driver.
const DATABASE: &str = "hostname port user password dbname names include.list exclude.list query.timeout.ms tcpKeepAlive sslmode \
    sslcert sslkey sslpassword sslrootcert server.id server.name";

/// The parameters of a JDBC URL that neither load a class, nor read a file, nor name another host.
const PARAMETERS: &str = "user password ssl sslmode usessl encrypt databasename database currentschema applicationname \
    connecttimeout sockettimeout logintimeout servertimezone characterencoding rewritebatchedinserts rewritebatchedstatements \
    stringtype tcpkeepalive";

/// The last words of keys that name a host, a file and a class.
const HOSTS: &str = "host hosts hostname hostnames url urls uri uris server servers endpoint endpoints address addresses nodes contactpoints";
const FILES: &str = "file filename keyfile location sslcert sslkey sslrootcert keystore truststore";
const CLASSES: &str = "type class classes factory strategy maker handler reporters provider converter serializer deserializer partitioner";

/// Where a value leads, which is kept beside a sealed one.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reach {
    /// Each in lower case, with its port if it names one. An empty one couldn't be made out.
    pub hosts: BTreeSet<String>,
    pub references: BTreeSet<String>,
    pub has_driver_options: bool,
}

fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

fn last_word(key: &str) -> String {
    key.rsplit(['.', '_', '-']).next().unwrap_or(key).to_lowercase()
}

fn host(text: &str) -> String {
    let text = text.trim().to_lowercase();
    if text.chars().all(|c| c.is_ascii_alphanumeric() || "._-:[]".contains(c)) { text } else { String::new() }
}

impl Reach {
    pub fn of(key: &str, value: &str) -> Self {
        let mut hosts = BTreeSet::new();
        for (at, _) in value.match_indices("://") {
            let authority = value[at + 3..].split(['/', '?', '#', ';', ' ']).next().unwrap_or_default();
            // Parsers disagree on where a login with a second `@` or a backslash ends.
            let is_clear = authority.matches('@').count() < 2 && !authority.contains('\\');
            let listed = authority.rsplit('@').next().filter(|_| is_clear).unwrap_or_default();
            // In a list of URLs, the last piece is the next one's scheme.
            let is_followed = value[at + 3 + authority.len()..].starts_with("//") && listed.contains(',');
            hosts.extend(listed.rsplit(',').skip(is_followed.into()).map(host));
        }
        let is_jdbc = value.trim_start().to_lowercase().starts_with("jdbc:");
        if hosts.is_empty() && !value.trim().is_empty() && (is_jdbc || is_among(&last_word(key), HOSTS)) {
            hosts.extend(value.split(',').map(host));
        }
        let mut options = value.split(['?', '&', ';']).skip(1).filter(|option| !option.trim().is_empty());
        let is_unknown =
            |option: &str| !is_among(&option.split('=').next().unwrap_or(option).trim().to_lowercase(), PARAMETERS);
        // Debezium makes its URL of these.
        let is_in_url = ["database.dbname", "database.names", "database.port"].contains(&key);
        Self {
            has_driver_options: if is_in_url { options.next().is_some() } else { is_jdbc && options.any(is_unknown) },
            references: secrets::references(value).map(String::from).collect(),
            hosts,
        }
    }
}

/// Why no team may set a key, whatever its value.
pub fn barred(key: &str) -> Option<&'static str> {
    let is_under = |prefixes: &[&str]| prefixes.iter().any(|prefix| key.starts_with(prefix));
    let tuned = CLIENTS.iter().find_map(|client| key.strip_prefix(client));
    Some(match key {
        _ if key.contains("sasl.") || key.ends_with("security.protocol") => {
            "Topicdesk gives each connector a login of its own, so leave this out."
        }
        _ if key.ends_with("bootstrap.servers") => "A connector uses this cluster's brokers, and no others.",
        _ if tuned.is_some_and(|own| !is_among(own, TUNING)) => {
            "Only settings that tune a client can be overridden, such as linger.ms or max.poll.records."
        }
        _ if is_under(&["config.providers"]) || key.contains(".config.providers") => {
            "A connector can't start config providers of its own."
        }
        _ if is_under(&["signal.kafka.", "signal.consumer.", "signal.file", "schema.history.", "openlineage."]) => {
            "This has the plugin make a client or read a file of its own, which its user doesn't confine."
        }
        _ if is_under(&["driver."]) || key.strip_prefix("database.").is_some_and(|own| !is_among(own, DATABASE)) => {
            "This would reach the database's driver, which can load code and read files."
        }
        _ => return None,
    })
}

/// Why admins can't even list a connector class.
pub fn barred_class(class: &str) -> Option<&'static str> {
    match class.strip_prefix(KAFKA) {
        Some(own) if own.starts_with("file.") => Some("File connectors read and write the worker's disk."),
        Some(own) if own.starts_with("mirror.") => {
            Some("MirrorMaker makes clients of its own, which no user confines.")
        }
        _ => (!class.contains('.')).then_some("Give the class's full name."),
    }
}

fn listed(noun: &str, all: &[String]) -> String {
    if all.is_empty() {
        format!("Admins have allowed no {noun} yet.")
    } else {
        format!("Admins allow: {}.", all.join(", "))
    }
}

fn is_kafkas_own(class: &str) -> bool {
    let own = class.strip_prefix(KAFKA).unwrap_or_default();
    own.starts_with("transforms.predicates.")
        || (own.ends_with("Converter")
            && ["json.", "storage.", "converters."].iter().any(|package| own.starts_with(package)))
}

fn check_classes(rules: &ConnectRules, key: &str, text: &str) -> Result<(), String> {
    let is_step = (key.starts_with("transforms.") || key.starts_with("predicates."))
        && key.matches('.').count() == 2
        && key.ends_with(".type");
    let must_be_class = is_step || ["key.converter", "value.converter", "header.converter"].contains(&key);
    let looks_like_class = |name: &str| {
        name.rsplit_once('.').is_some_and(|(_, last)| last.starts_with(char::is_uppercase)) || name.contains("${")
    };
    let may_be_class = CLASSES.split(' ').any(|word| last_word(key).ends_with(word));
    let mut named =
        text.split(',').map(str::trim).filter(|name| must_be_class || (may_be_class && looks_like_class(name)));
    match named.find(|name| !is_kafkas_own(name) && !rules.transforms.iter().any(|listed| listed == name)) {
        Some(name) => Err(format!("The class {name:.200} is not allowed. {}", listed("transform", &rules.transforms))),
        None => Ok(()),
    }
}

/// An alias may hold dots, so its type is found by the list of aliases too.
fn check_steps(rules: &ConnectRules, config: &ConnectorConfig) -> Vec<(String, String)> {
    let keys = ["transforms", "predicates"]
        .into_iter()
        .flat_map(|list| super::items(config, list).into_iter().map(move |alias| format!("{list}.{alias}.type")));
    let mut found = Vec::from_iter(
        keys.filter_map(|key| Some((key.clone(), check_classes(rules, "key.converter", value(config, &key)?).err()?))),
    );
    for list in ["transforms", "predicates", "topic.creation.groups", "signal.enabled.channels"] {
        found.extend(
            value(config, list)
                .filter(|text| text.contains("${"))
                .map(|_| (list.into(), "Write this out, so that it can be checked.".into())),
        );
    }
    found
}

struct Inspector<'a> {
    rules: &'a ConnectRules,
    config: &'a ConnectorConfig,
    /// The rules' paths, with the team filled in.
    paths: Vec<String>,
}

impl Inspector<'_> {
    fn is_own(&self, place: &str) -> bool {
        !place.contains("..")
            && !place.contains(['$', '%', '\\'])
            && self.paths.iter().any(|own| place.starts_with(own))
    }

    fn check_reach(&self, key: &str, reach: &Reach) -> Result<(), String> {
        if !reach.references.iter().all(|place| self.is_own(place)) {
            return Err(match self.paths.is_empty() {
                true => {
                    "This refers to a secret of the worker's, and admins have given teams none. Enter the value itself."
                        .into()
                }
                false => format!(
                    "This refers to a secret that is not the team's. Its own start with {}.",
                    self.paths.join(" or ")
                ),
            });
        } else if reach.has_driver_options {
            return Err("This would pass options to the database's driver, which can load code and read files.".into());
        }
        let port = key.rsplit_once('.').and_then(|(stem, _)| value(self.config, &format!("{stem}.port")));
        let is_allowed = |host: &String| {
            let own = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
            let (name, port) = own.map_or((host.as_str(), port), |(name, port)| (name, Some(port)));
            let fits = |pattern: &String| {
                let with_port = port.filter(|_| pattern.contains(':')).map(|port| format!("{name}:{port}"));
                [Some(name.to_string()), with_port]
                    .into_iter()
                    .flatten()
                    .any(|own| names::matches(&pattern.to_lowercase(), &own))
            };
            !name.is_empty() && (name.starts_with('[') || !name.contains(':')) && self.rules.hosts.iter().any(fits)
        };
        match reach.hosts.iter().all(is_allowed) {
            true => Ok(()),
            false => Err(format!(
                "This names a host that is not allowed, or none that can be made out. {}",
                listed("host", &self.rules.hosts)
            )),
        }
    }

    fn check(&self, key: &str, text: &str, reach: &Reach) -> Result<(), String> {
        names::check_line(key, 250).and(names::check_text(text, MAX_VALUE))?;
        barred(key).map_or(Ok(()), Err)?;
        self.check_reach(key, reach)?;
        let text = text.trim();
        let is_file = is_among(&last_word(key), FILES)
            || (last_word(key) == "path" && ["ssl", "store", "file"].iter().any(|word| key.contains(word)));
        match key {
            _ if text.is_empty() => Ok(()),
            CLASS if self.rules.classes.iter().any(|class| class == text) => Ok(()),
            CLASS => {
                Err(format!("The class {text:.200} is not allowed. {}", listed("connector class", &self.rules.classes)))
            }
            "signal.enabled.channels" if text != "source" => {
                Err("Only the channel “source” is confined to the connector's own user.".into())
            }
            "database.dbname" | "database.names" | "database.port" if text.contains("${") => {
                Err("Write this out, so that it can be checked.".into())
            }
            _ if is_file && !self.is_own(&format!("file:{text}")) => {
                Err("This names a file of the worker's that is not among the team's secrets.".into())
            }
            _ => check_classes(self.rules, key, text),
        }
    }
}

/// Every outside host that a config names.
pub fn hosts(settings: &Settings) -> BTreeSet<String> {
    settings.config.iter().flat_map(|(key, text)| reach(settings, key, text).hosts).collect()
}

fn reach(settings: &Settings, key: &str, text: &str) -> Reach {
    settings.secrets.get(key).map_or_else(|| Reach::of(key, text), |secret| secret.reach.clone())
}

/// By key. No message holds a secret.
pub fn problems(settings: &Settings, team: &str, rules: &ConnectRules) -> Vec<(String, String)> {
    let config = &settings.config;
    if config.len() > MAX_SETTINGS {
        return vec![(CLASS.into(), format!("A connector has at most {MAX_SETTINGS} settings."))];
    } else if settings.class().is_empty() {
        return vec![(
            CLASS.into(),
            format!("Name the connector's class. {}", listed("connector class", &rules.classes)),
        )];
    }
    let inspector = Inspector {
        rules,
        config,
        paths: rules.secret_paths.iter().map(|path| path.replace("{team}", team)).collect(),
    };
    let checked = |(key, text): (&String, &String)| {
        Some((key.clone(), inspector.check(key, text, &reach(settings, key, text)).err()?))
    };
    config.iter().filter_map(checked).chain(check_steps(rules, config)).collect()
}
