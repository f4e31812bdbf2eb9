//! The topics, group and transactional ids that a connector's config implies, and the grants that give it those.

use std::collections::{BTreeMap, BTreeSet};

use super::{ConnectorRecord, Direction, Settings, items, user_of, value};
use crate::acl::Resource;
use crate::configs::Configs;
use crate::declaration::ConnectorConfig;
use crate::grant::{self, GrantSpec, Role};
use crate::names;
use crate::ownership::Name;

pub const DEAD_LETTERS: &str = "errors.deadletterqueue.topic.name";
pub const OFFSETS: &str = "offsets.storage.topic";
pub const GROUP: &str = "consumer.override.group.id";
pub const PREFIX: &str = "topic.prefix";
pub const CREATION: &str = "topic.creation.";
const MAX_TOPICS: usize = 200;
const MAX_TASKS: usize = 100;

/// Topics and prefixes, each with the key that names it.
pub type Places = BTreeMap<Name, String>;

#[derive(Debug, Clone, Default)]
pub struct Needs {
    pub reads: Places,
    pub writes: Places,
    pub group: String,
    pub tasks: usize,
    /// By key.
    pub problems: Vec<(String, String)>,
}

/// The settings of one `topic.creation` group. A count that is left out, or -1, is `None`.
#[derive(Debug, Clone, Default)]
pub struct Creation {
    pub partitions: Option<i32>,
    pub replication_factor: Option<i32>,
    pub configs: Configs,
}

fn topic(name: &str) -> Name {
    Name::literal(Resource::Topic, name)
}

/// Up to the last delimiter of a name's start.
fn stem(start: &str) -> Option<Name> {
    start.rfind(['-', '.', '_']).map(|end| Name::prefix(Resource::Topic, &start[..=end]))
}

/// What a regular expression's matches start with, and whether that is all of it. A lone `.` is taken as people mean it.
fn plain_start(pattern: &str) -> (String, bool) {
    let (mut start, mut rest) = (String::new(), pattern.trim_start_matches('^').trim_end_matches('$'));
    while !rest.is_empty() {
        let after = rest.strip_prefix('\\').filter(|after| after.starts_with(['.', '-'])).unwrap_or(rest);
        let is_plain = after.starts_with(|c: char| c.is_ascii_alphanumeric() || "._-".contains(c));
        if !is_plain || after[1..].starts_with(['*', '+', '?', '{']) {
            return (start, false);
        }
        start += &after[..1];
        rest = &after[1..];
    }
    (start, true)
}

/// The topic that a format gives, or the prefix before its first variable.
fn of_format(format: &str) -> Option<Name> {
    format.split_once('$').map_or_else(|| Some(topic(format)), |(start, _)| stem(start))
}

/// Java's `$1x` is group 1 and a letter.
fn replaced(pattern: &str, replacement: &str, name: &str) -> Option<String> {
    let whole = regex::Regex::new(&format!("^(?:{pattern})$")).ok()?;
    let braced = regex::Regex::new(r"\$(\d)").ok()?.replace_all(replacement, "$${$1}").replace('\\', "");
    Some(whole.replace(name, braced).into())
}

/// Where one transform sends a source's messages. One that is not known here leaves them, and then only ACLs hold.
fn route(config: &ConnectorConfig, alias: &str, before: Places) -> Places {
    let key = |own: &str| format!("transforms.{alias}.{own}");
    let get = |own: &str| value(config, &key(own));
    let (pattern, format, default) = match get("type").unwrap_or_default().rsplit('.').next().unwrap_or_default() {
        "RegexRouter" => (get("regex"), "replacement", ""),
        "ByLogicalTableRouter" => (get("topic.regex"), "topic.replacement", ""),
        "TimestampRouter" => (None, "topic.format", "${topic}-${timestamp}"),
        "EventRouter" => (None, "route.topic.replacement", "outbox.event.${routedByValue}"),
        _ => return before,
    };
    let (by, format, mut after) = (key(format), get(format).unwrap_or(default), Places::new());
    for (name, origin) in before {
        let exact = pattern.filter(|_| !name.is_prefix()).and_then(|pattern| replaced(pattern, format, &name.name));
        let own = format.replace("${topic}", if name.is_prefix() { "$" } else { &name.name });
        let target = exact.as_deref().map(topic).or_else(|| of_format(&own)).filter(|target| *target != name);
        // The outbox router lets heartbeats pass.
        let passes = default.starts_with("outbox") && origin.contains("heartbeat");
        let may_stay = get("predicate").is_some() || passes || (pattern.is_some() && exact.is_none());
        after.extend((may_stay || target.is_none()).then_some((name, origin)));
        after.extend(target.map(|target| (target, by.clone())));
    }
    after
}

fn of_debezium(config: &ConnectorConfig, prefix: &str) -> Places {
    let (dot, mut all) = (value(config, "topic.delimiter").unwrap_or("."), Places::new());
    let mut tables = Vec::from_iter(items(config, "table.include.list").into_iter().map(plain_start));
    if tables.is_empty() || tables.iter().any(|(_, is_whole)| !is_whole) {
        all.insert(Name::prefix(Resource::Topic, &format!("{prefix}{dot}")), PREFIX.into());
    } else {
        tables.extend(items(config, "signal.data.collection").into_iter().map(plain_start));
        all.extend(
            tables
                .iter()
                .map(|(table, _)| (topic(&format!("{prefix}{dot}{}", table.replace('.', dot))), PREFIX.into())),
        );
    }
    if value(config, "provide.transaction.metadata").is_some_and(|on| on.eq_ignore_ascii_case("true")) {
        let own = value(config, "topic.transaction").unwrap_or("transaction");
        all.insert(topic(&format!("{prefix}{dot}{own}")), PREFIX.into());
    }
    if value(config, "heartbeat.interval.ms").is_some_and(|ms| ms != "0") {
        let start = value(config, "topic.heartbeat.prefix").unwrap_or("__debezium-heartbeat");
        let name = value(config, "topic.heartbeat.name").map_or(format!("{start}{dot}{prefix}"), String::from);
        all.insert(topic(&name), "topic.heartbeat.name".into());
    }
    all
}

fn named(config: &ConnectorConfig, keys: &[&str]) -> Places {
    keys.iter().flat_map(|key| items(config, key).into_iter().map(|name| (topic(name), key.to_string()))).collect()
}

impl Needs {
    pub fn of(connector: &str, direction: Direction, settings: &Settings) -> Self {
        let config = &settings.whole();
        let group = value(config, GROUP).map_or_else(|| user_of(connector), String::from);
        let mut needs = Self { group, ..Self::default() };
        match direction {
            Direction::Sink => {
                (needs.reads, needs.writes) = (named(config, &["topics"]), named(config, &[DEAD_LETTERS]));
                match value(config, "topics.regex").map(plain_start).map(|(start, is_whole)| if is_whole { Some(topic(&start)) } else { stem(&start) }) {
                    Some(Some(name)) => drop(needs.reads.insert(name, "topics.regex".into())),
                    Some(None) => needs.refuse("topics.regex", "Start the pattern with a prefix of the team's that ends in “-”, “.” or “_”. Name other teams' topics in “topics”."),
                    None => {}
                }
            }
            Direction::Source => {
                let mut writes =
                    named(config, &["topic", "topics", "topic.name", "kafka.topic", "notification.sink.topic.name"]);
                match value(config, PREFIX) {
                    Some(prefix) if settings.is_debezium() => writes.extend(of_debezium(config, prefix)),
                    prefix => {
                        writes.extend(prefix.map(|prefix| (Name::prefix(Resource::Topic, prefix), PREFIX.into())))
                    }
                }
                let routers = items(config, "transforms").into_iter().take(20);
                needs.writes = routers
                    .fold(writes, |all, alias| if all.len() > MAX_TOPICS { all } else { route(config, alias, all) });
                needs.reads = named(config, &[OFFSETS]);
                needs.writes.extend(needs.reads.clone());
            }
        }
        needs.check(config);
        needs
    }

    fn refuse(&mut self, key: &str, why: impl Into<String>) {
        self.problems.push((key.into(), why.into()));
    }

    fn check(&mut self, config: &ConnectorConfig) {
        for (n, (name, key)) in
            self.reads.clone().into_iter().chain(self.writes.clone()).enumerate().take(MAX_TOPICS + 1)
        {
            let checked =
                if name.is_prefix() { grant::check_prefix(&name.name) } else { names::check_topic(&name.name) };
            let too_many = (n == MAX_TOPICS).then(|| format!("A connector names at most {MAX_TOPICS} topics."));
            checked.err().or(too_many).into_iter().for_each(|why| self.refuse(&key, why));
        }
        names::check_id(&self.group).err().into_iter().for_each(|why| self.refuse(GROUP, why));
        match value(config, "tasks.max").unwrap_or("1").parse() {
            Ok(tasks @ 1..=MAX_TASKS) => self.tasks = tasks,
            _ => self.refuse("tasks.max", format!("Enter a whole number from 1 to {MAX_TASKS}.")),
        }
    }

    /// Whether it reads or writes a topic, as Kafka matches names.
    pub fn uses(&self, role: Role, topic: &str) -> bool {
        let places = if role == Role::Consumer { &self.reads } else { &self.writes };
        places.keys().any(|name| if name.is_prefix() { topic.starts_with(&name.name) } else { topic == name.name })
    }

    /// Its source makes topics whose names can't be told beforehand.
    pub fn makes_topics(&self) -> bool {
        self.writes.keys().any(Name::is_prefix)
    }
}

impl ConnectorRecord {
    pub fn needs(&self) -> Needs {
        Needs::of(&self.name, self.direction, &self.settings)
    }

    /// What its user is granted, each with the key that it follows from.
    pub fn grants(&self, exactly_once_group: Option<&str>) -> Vec<(String, GrantSpec)> {
        let Needs { reads, writes, group, tasks, .. } = self.needs();
        let (mut all, mut prefixes, mut key) = (Vec::new(), [Vec::new(), Vec::new()], "tasks.max".to_string());
        for (n, (role, places)) in [(Role::Consumer, reads), (Role::Producer, writes)].into_iter().enumerate() {
            for (name, by) in places {
                if name.is_prefix() {
                    prefixes[n].push(name.name);
                    key = by;
                } else {
                    let group = (role == Role::Consumer).then(|| group.clone());
                    all.push((by, GrantSpec::Topic { topic: name.name, role, group, transactional_id: None }));
                }
            }
        }
        // Each by itself, since a prefix for `a` would also cover the connector `a-b`.
        let workers = exactly_once_group.filter(|_| self.direction == Direction::Source);
        let ids = Vec::from_iter(
            workers
                .into_iter()
                .flat_map(|workers| (0..tasks).map(move |task| format!("{workers}-{}-{task}", self.name))),
        );
        let [reads, writes] = prefixes;
        let group = (!reads.is_empty()).then_some(group);
        let rest = GrantSpec::Connector { name: self.name.clone(), reads, writes, group, transactional_ids: ids };
        all.extend((!rest.rules().is_empty()).then_some((key, rest)));
        all
    }
}

/// By the group's name. There is always `default`, from which the others take the counts that they leave out.
pub fn creations(config: &ConnectorConfig) -> BTreeMap<&str, Creation> {
    let of = |group: &str| {
        let given = |group: &str, key: &str| value(config, &format!("{CREATION}{group}.{key}"));
        let count = |key| given(group, key).or(given("default", key)).and_then(|n| n.parse().ok()).filter(|n| *n > 0);
        let start = format!("{CREATION}{group}.");
        let own = config
            .iter()
            .filter_map(|(key, text)| Some((key.strip_prefix(&start)?.to_string(), text.trim().to_string())));
        let configs =
            own.filter(|(key, _)| !["partitions", "replication.factor", "include", "exclude"].contains(&key.as_str()));
        Creation {
            partitions: count("partitions"),
            replication_factor: count("replication.factor"),
            configs: configs.collect(),
        }
    };
    let groups = BTreeSet::from_iter(items(config, "topic.creation.groups").into_iter().chain(["default"]));
    groups.into_iter().map(|group| (group, of(group))).collect()
}
