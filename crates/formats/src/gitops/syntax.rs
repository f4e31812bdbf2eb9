//! Every key of a kafka-gitops state file: the union of its three dialects.

use crate::shape::Shape::{Count, Flag, List, Named, Record, Text};
use crate::shape::{Field, Shape, optional, required};

const NAMES: Shape = List(&Text);
const REPLICAS: Shape = Count(i16::MAX as i32);

const fn key(name: &'static str, shape: Shape) -> Field {
    optional(name, shape, "")
}

const FILTER: Shape = Record("filter", &[&[key("prefixed", NAMES)]]);

const TOPIC_SETTINGS: &[Field] = &[
    key("defaults", Record("set of defaults", &[&[key("replication", REPLICAS)]])),
    key("blacklist", FILTER),
    key("exclude", FILTER),
    key("include", FILTER),
];

const SERVICE_ACLS: Shape = Record("section", &[&[key("describeTopicEnabled", Flag)]]);

const SETTINGS: &[Field] = &[
    key("ccloud", Record("section", &[&[required("enabled", Flag, "")]])),
    key("topics", Record("section", &[TOPIC_SETTINGS])),
    key("services", Record("section", &[&[key("acls", SERVICE_ACLS)]])),
    key("files", Record("section", &[&[key("topics", Text), key("services", Text), key("users", Text)]])),
];

const TOPIC: &[Field] =
    &[required("partitions", Count(i32::MAX), ""), key("replication", REPLICAS), key("configs", Named(&Text))];

const FLOWS: &[Field] = &[key("produces", NAMES), key("consumes", NAMES)];

const SERVICE: &[Field] = &[
    required("type", Text, ""),
    key("principal", Text),
    key("group-id", Text),
    key("application-id", Text),
    key("storage-topics", Record("section", &[&[key("config", Text), key("offset", Text), key("status", Text)]])),
    key("connectors", Named(&Record("connector", &[FLOWS]))),
];

/// The keys that each type of service takes, beside `type`, `principal` and `produces`.
pub const SERVICE_KEYS: [(&str, &[&str]); 3] = [
    ("application", &["group-id", "consumes"]),
    ("kafka-streams", &["application-id", "consumes"]),
    ("kafka-connect", &["group-id", "storage-topics", "connectors"]),
];

const CUSTOM_ACL: &[Field] = &[
    required("name", Text, ""),
    required("type", Text, ""),
    required("pattern", Text, ""),
    required("operation", Text, ""),
    key("permission", Text),
    key("host", Text),
    key("principal", Text),
];

const CUSTOM_ACLS: Shape = Named(&Named(&Record("custom ACL", &[CUSTOM_ACL])));

const SECTIONS: &[Field] = &[
    key("settings", Record("section", &[SETTINGS])),
    key("topics", Named(&Record("topic", &[TOPIC]))),
    key("services", Named(&Record("service", &[SERVICE, FLOWS]))),
    key("users", Named(&Record("user", &[&[key("principal", Text), key("roles", NAMES)]]))),
    key("customServiceAcls", CUSTOM_ACLS),
    key("customUserAcls", CUSTOM_ACLS),
];

pub const FILE: Shape = Record("state file", &[SECTIONS]);
