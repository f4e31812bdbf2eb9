//! Every key of the native format.

use crate::shape::Shape::Labels;
use model::configs::{CLEANUP, MIN_ISR, RETENTION, SIZE_LIMIT};
use model::topic::MAX_PARTITIONS;
use serde_json::{Map, Value, json};

use crate::shape::Shape::{Count, Flag, List, Named, Record, Remark, Short, Text};
use crate::shape::{Field, Shape, optional, required};

/// Keys that stand for a Kafka config.
pub const FRIENDLY: [(&str, &str); 4] =
    [("retention", RETENTION), ("size_limit", SIZE_LIMIT), ("cleanup", CLEANUP), ("min_insync_replicas", MIN_ISR)];

/// The key that says what kind a grant is, with the further keys which that kind takes.
pub const GRANT_KINDS: [(&str, &[&str]); 9] = [
    ("produce", &["transactional_id"]),
    ("consume", &["group", "dead_letter"]),
    ("produce_prefix", &["transactional_id"]),
    ("consume_prefix", &["group", "dead_letter"]),
    ("create_prefix", &[]),
    ("streams", &["inputs", "outputs", "exactly_once"]),
    ("connect", &["config_topic", "offset_topic", "status_topic", "connectors", "exactly_once"]),
    ("deny", &[]),
    ("acls", &[]),
];

const NAMES: Shape = List(&Text);

const SETTINGS: &[Field] = &[
    optional("partitions", Count(MAX_PARTITIONS), "It can grow, but never shrink."),
    optional("replication_factor", Count(i16::MAX as i32), "How many brokers hold each partition."),
    optional("retention", Text, "retention.ms, such as “7 days” or “forever”."),
    optional("size_limit", Text, "retention.bytes for each partition, such as “1 GiB” or “unlimited”."),
    optional("cleanup", Text, "cleanup.policy: “delete”, “compact” or “compact,delete”."),
    optional("min_insync_replicas", Text, "min.insync.replicas."),
    optional("configs", Named(&Text), "Any topic config, by Kafka's name for it. “default” drops an inherited value."),
];
const PRESET: &[Field] = &[optional("preset", Text, "A preset of these files, or of the portal's cluster.")];
const BY_ENVIRONMENT: &[Field] =
    &[optional("overrides", Named(&Record("override", &[SETTINGS])), "Settings that differ, by environment.")];
const ONLY_IN: &[Field] = &[optional("environments", NAMES, "Only in these environments.")];
const OWNER: &[Field] = &[
    optional("team", Text, "The owner, if it is not the file's team."),
    optional("organisation", Text, "The external organisation that it is for."),
];

const USER: &[Field] = &[required("user", Text, "The Kafka user.")];
const PRODUCING: &[Field] = &[optional("transactional_id", Text, "For a transactional producer.")];
const CONSUMING: &[Field] = &[
    optional("group", Text, "The consumer group. The default is the user's name."),
    optional("dead_letter", Text, "A topic to which the consumer may write what it can't process."),
];
const ACCESS: &[Field] = &[
    optional("active", Flag, "false leaves the topic and its grants alone."),
    optional("producers", List(&Short(&Record("producer", &[USER, PRODUCING]))), "Users that may write to it."),
    optional("consumers", List(&Short(&Record("consumer", &[USER, CONSUMING]))), "Users that may read it."),
    optional("deny", NAMES, "Users that may neither read nor write it, whatever else allows them."),
];
const SUBJECT: &[Field] = &[
    optional("file", Text, "The schema's file, relative to this one."),
    optional("text", Text, "The schema itself, in place of a file."),
    optional("format", Text, "avro, protobuf or json. The default goes by the file's ending, and is otherwise avro."),
    optional("references", List(&Record("reference", &[REFERENCE])), "The other subjects that the schema uses."),
    optional("compatibility", Text, "Such as backward, full_transitive or none. Left out, it is left alone."),
    optional("subject", Text, "The whole subject, where it doesn't start with the topic's name."),
    optional("delete", Flag, "true has --prune delete the subject."),
];
const REFERENCE: &[Field] = &[
    required("name", Text, "What the schema calls it: an import's path, a type's full name or a $ref."),
    required("subject", Text, "The whole subject."),
    required("version", Text, "The subject's version."),
];
const CATALOGUE: &[Field] = &[
    optional("schemas", Named(&Short(&Record("schema", &[SUBJECT]))), "By “key”, “value” or a record's full name."),
    optional("description", Remark, "What the topic holds, in Markdown."),
    optional("labels", Labels, "Names with values, or a list of names."),
    optional("links", List(&Short(&Record("link", &[LINK]))), "Pages about the topic."),
    optional("classification", Text, "public, internal, confidential or personal."),
    optional(
        "deprecated",
        Record("deprecation", &[RETIREMENT]),
        "The portal takes no new clients for it, and retires it on a date.",
    ),
];
const RETIREMENT: &[Field] = &[
    required("reason", Remark, "Why it is retired."),
    required("retire_at", Text, "A date such as 2027-03-31, or a time."),
    optional("successor", Text, "The topic to use in its place."),
];
const LINK: &[Field] = &[required("url", Text, "The address."), optional("title", Text, "What the link says.")];
const TOPIC: &[Field] = &[
    optional("exact", Flag, "true takes the name as it is, with no environment's suffix."),
    optional("dead_letter", Text, "A topic to which each consumer may write what it can't process."),
    optional(
        "overrides",
        Named(&Record("topic override", &[SETTINGS, ACCESS, CATALOGUE, OWNER])),
        "What differs and further users, by environment.",
    ),
];
const WIRING: &[Field] = &[
    optional("description", Remark, "What the service does."),
    optional("produces", NAMES, "The topics that it writes, without their suffix."),
    optional("consumes", NAMES, "The topics that it reads, without their suffix."),
    optional("style", Text, "plain, streams, or retrying for a retry and a dead-letter topic."),
    optional("user", Text, "Its Kafka user. The default is the service's name with the suffix."),
    optional("team", Text, "The owner, if it is not the file's team."),
];
const SERVICE: &[Field] =
    &[optional("overrides", Named(&Record("service override", &[WIRING])), "What differs, by environment.")];
const CONNECTOR: &[Field] = &[
    required("name", Text, "The connector's name."),
    optional("reads", NAMES, "The topics of a sink."),
    optional("writes", NAMES, "The topics of a source."),
    optional("dead_letter", Text, "A sink's dead-letter topic."),
];
const RUNNING: &[Field] = &[
    optional("config", Named(&Text), "Its settings, by Connect's names for them."),
    optional("secrets", Named(&Text), "For each setting that is a secret, the environment variable that holds it."),
    optional("state", Text, "running, paused or stopped. Left out, it is left alone."),
    optional("connect", Text, "The Connect cluster, where there are several."),
    optional("team", Text, "The owner, if it is not the file's team."),
];
const BY_STAGE: &[Field] =
    &[optional("overrides", Named(&Record("connector override", &[RUNNING])), "What differs, by environment.")];
const ACL: &[Field] = &[
    optional("allow", NAMES, "Operations to allow, such as read or describe_configs."),
    optional("deny", NAMES, "Operations to deny."),
    required("resource", Text, "topic, group, transactional_id or cluster."),
    optional("name", Text, "The resource's name, or “*” for all."),
    optional("prefix", Text, "In place of a name: every resource that starts with this."),
    optional("host", Text, "An IP address. The default is any."),
];
const GRANT: &[Field] = &[
    optional("produce", NAMES, "Topics to write to."),
    optional("consume", NAMES, "Topics to read."),
    optional("produce_prefix", NAMES, "Write to every topic under a prefix."),
    optional("consume_prefix", NAMES, "Read every topic under a prefix."),
    optional("create_prefix", NAMES, "Create topics under a prefix."),
    optional("deny", NAMES, "Topics to be shut out of."),
    optional("streams", Text, "The application.id of a Kafka Streams application."),
    optional("inputs", NAMES, "The topics that the application reads."),
    optional("outputs", NAMES, "The topics that the application writes."),
    optional("exactly_once", Flag, "Whether the application, or the worker's sources, use transactions."),
    optional("connect", Text, "The group.id of a Kafka Connect worker."),
    optional("config_topic", Text, "The worker's config.storage.topic."),
    optional("offset_topic", Text, "The worker's offset.storage.topic."),
    optional("status_topic", Text, "The worker's status.storage.topic."),
    optional("connectors", List(&Record("connector", &[CONNECTOR])), "The worker's connectors."),
    optional("acls", List(&Record("ACL", &[ACL])), "Custom ACLs. The portal takes them from admins only."),
];

const RATES: &[Field] = &[
    optional("producer_byte_rate", Text, "For each broker, such as “5 MiB/s”."),
    optional("consumer_byte_rate", Text, "For each broker, such as “5 MiB/s”."),
    optional("request_percentage", Text, "The share of one broker thread's time."),
    optional(
        "controller_mutation_rate",
        Text,
        "Partitions created or deleted in a second. Left out, it is left alone.",
    ),
];
const QUOTA: &[Field] = &[optional("quota", Record("quota", &[RATES]), "Left out, the quota is left alone.")];
const ELSEWHERE: &[Field] =
    &[optional("managed_elsewhere", Flag, "It signs in with a certificate, a token or a password from elsewhere.")];
const KAFKA_USER: &[Field] = &[
    optional("grants", List(&Record("grant", &[GRANT, PRODUCING, CONSUMING, ONLY_IN])), "What the user may do."),
    optional("overrides", Named(&Record("user override", &[QUOTA, ELSEWHERE, OWNER])), "What differs, by environment."),
];

const SOURCE: &[Field] = &[
    required("name", Text, "What these files are called in the portal."),
    optional("link", Text, "Where people find the files."),
];
const SCOPE: &[Field] = &[
    optional("prefixes", NAMES, "Undeclared topics that start with one of these are deleted."),
    optional("principals", NAMES, "Undeclared ACLs of these users are removed."),
];
const TOP: &[Field] = &[
    optional("source", Short(&Record("source", &[SOURCE])), "Through the portal, what a source declares is its own."),
    optional("team", Text, "The owner of whatever names none."),
    optional("environments", NAMES, "Each topic is made once for each. Without any, every name is exact."),
    optional("clusters", NAMES, "The portal's clusters that this document is for. The default is any."),
    optional("suffix", Text, "How an environment is appended to a topic's name. The default is “-{env}”."),
    optional("defaults", Record("set of defaults", &[SETTINGS, PRESET, BY_ENVIRONMENT]), "Settings for every topic."),
    optional("presets", Named(&Record("preset", &[SETTINGS, BY_ENVIRONMENT])), "Named sets of settings."),
    optional(
        "topics",
        Named(&Record("topic", &[SETTINGS, PRESET, CATALOGUE, TOPIC, ACCESS, ONLY_IN, OWNER])),
        "Topics by name.",
    ),
    optional("services", Named(&Record("service", &[WIRING, SERVICE, ONLY_IN])), "Services by name."),
    optional("users", Named(&Record("user", &[ELSEWHERE, KAFKA_USER, QUOTA, ONLY_IN, OWNER])), "Kafka users by name."),
    optional(
        "grants",
        List(&Record("user grant", &[USER, GRANT, PRODUCING, CONSUMING, ONLY_IN])),
        "Grants for users that these files don't declare.",
    ),
    optional(
        "connectors",
        Named(&Record("team connector", &[RUNNING, BY_STAGE, ONLY_IN])),
        "Kafka Connect's connectors by name.",
    ),
    optional("ignore", NAMES, "Topic prefixes to leave alone."),
    optional("scope", Record("scope", &[SCOPE]), "What --prune may delete in direct mode."),
];

pub const FILE: Shape = Record("file", &[TOP]);

/// The format's JSON Schema, for editors.
pub fn schema() -> Value {
    let mut definitions = Map::new();
    let root = FILE.schema(&mut definitions);
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Topicdesk topics as code",
        "$ref": root["$ref"],
        "$defs": definitions,
    })
}
