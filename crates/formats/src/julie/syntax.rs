//! Every key of a JulieOps descriptor, and of its plans and roles files.

use crate::shape::Shape::{Any, Flag, List, Named, Record, Remark, Text};
use crate::shape::{Field, Shape, optional, required};

const NAMES: Shape = List(&Text);

const fn key(name: &'static str, shape: Shape) -> Field {
    optional(name, shape, "")
}

const fn needed(name: &'static str) -> Field {
    required(name, Text, "")
}

const WHO: &[Field] = &[needed("principal"), key("metadata", Any)];
const HOLDERS: Shape = Named(&List(&Record("role holder", &[WHO])));
const FLOWS: &[Field] = &[key("topics", Record("section", &[&[key("read", NAMES), key("write", NAMES)]]))];
const PRODUCING: &[Field] = &[key("transactionId", Text), key("idempotence", Flag)];

const CLIENTS: &[Field] = &[
    key("consumers", List(&Record("consumer", &[WHO, &[key("group", Text)]]))),
    key("producers", List(&Record("producer", &[WHO, PRODUCING]))),
];

const SCHEMA: &[Field] = &[
    key("key.schema.file", Text),
    key("key.format", Text),
    key("key.record.type", Text),
    key("key.compatibility", Text),
    needed("value.schema.file"),
    key("value.format", Text),
    key("value.record.type", Text),
    key("value.compatibility", Text),
];

const TOPIC_KEYS: &[Field] = &[
    needed("name"),
    key("dataType", Remark),
    key("config", Named(&Text)),
    key("plan", Text),
    key("metadata", Any),
    key("subject.name.strategy", Text),
    key("schemas", List(&Record("schema entry", &[SCHEMA]))),
];
pub const TOPIC: Shape = Record("topic", &[TOPIC_KEYS, CLIENTS]);

const WORKER: &[Field] = &[
    key("group", Text),
    key("status_topic", Text),
    key("offset_topic", Text),
    key("configs_topic", Text),
    key("cluster_id", Text),
    key("connectors", NAMES),
];
pub const WORKERS: Shape = List(&Record("connector entry", &[WHO, WORKER, FLOWS]));
const ARTEFACT: Shape = Record("artefact", &[&[needed("path"), needed("server"), needed("name"), key("hash", Text)]]);
pub const CONNECT: Shape = Record(
    "section",
    &[&[key("access_control", WORKERS), key("artefacts", List(&ARTEFACT)), key("artifacts", List(&ARTEFACT))]],
);

pub const KSQL_APPS: Shape =
    List(&Record("ksql entry", &[WHO, FLOWS, &[key("applicationId", Text), key("ksqlDbId", Text)]]));
const STATEMENTS: Shape = Record("section", &[&[key("streams", Any), key("tables", Any), key("vars", Any)]]);
pub const KSQL: Shape = Record(
    "section",
    &[&[key("access_control", KSQL_APPS), key("artefacts", STATEMENTS), key("artifacts", STATEMENTS)]],
);

const PROJECT_KEYS: &[Field] = &[
    needed("name"),
    key(
        "streams",
        List(&Record("streams entry", &[WHO, FLOWS, &[key("applicationId", Text), key("exactlyOnce", Flag)]])),
    ),
    key("connectors", Any),
    key("ksql", Any),
    key(
        "schemas",
        List(&Record("schemas entry", &[WHO, &[key("subjects", NAMES), key("role", Text), key("prefixed", Flag)]])),
    ),
    key("rbac", List(&HOLDERS)),
    key("topics", Any),
];
pub const PROJECT: Shape = Record("project", &[PROJECT_KEYS, CLIENTS]);

/// The fields that a role's resource names may use.
pub const ROLE_VARIABLES: [&str; 5] = ["topic", "group", "subject", "connector", "transactionId"];
const ROLE_USE: &[Field] = &[key("topic", Text), key("group", Text), key("subject", Text), key("connector", Text)];
pub const CUSTOM_ROLE: Shape = List(&Record("custom role entry", &[WHO, ROLE_USE, PRODUCING]));

const RBAC: &[Field] = &[key("rbac", HOLDERS)];
const QUOTA: &[Field] =
    &[key("producer_byte_rate", Text), key("consumer_byte_rate", Text), key("request_percentage", Text)];
const REGISTRY: &[Field] = &[key("topic", Text), key("group", Text), key("consumer_offsets_topic", Text)];
const COMPONENTS: &[Field] = &[
    key(
        "kafka",
        Record("component", &[RBAC, &[key("instances", Any), key("quotas", List(&Record("quota", &[WHO, QUOTA])))]]),
    ),
    key("kafka_connect", Record("component", &[RBAC, &[key("instances", Any)]])),
    key(
        "schema_registry",
        Record("component", &[RBAC, &[key("instances", List(&Record("instance", &[WHO, REGISTRY])))]]),
    ),
    key(
        "control_center",
        Record("component", &[&[key("instances", List(&Record("instance", &[WHO, &[needed("appId")]])))]]),
    ),
    key(
        "ksql",
        Record(
            "component",
            &[&[key("instances", List(&Record("instance", &[WHO, &[needed("ksqlDbId"), key("owner", Text)]])))]],
        ),
    ),
];
pub const PLATFORM: Shape = Record("platform", &[COMPONENTS]);

pub const FILE: Shape = Record(
    "descriptor",
    &[&[needed("context"), key("projects", Any), key("platform", Any), key("special_topics", Any)]],
);

const PLAN: Shape = Record("plan", &[&[key("alias", Remark), key("config", Named(&Text))]]);
pub const PLANS: Shape = Record("plans file", &[&[key("plans", Named(&PLAN))]]);

const ROLE_ACL: &[Field] = &[
    needed("resourceType"),
    key("resourceName", Remark),
    key("patternType", Remark),
    key("host", Remark),
    key("operation", Remark),
    key("role", Remark),
    key("permissionType", Remark),
];
const ROLE: Shape = Record("role", &[&[needed("name"), key("acls", List(&Record("ACL", &[ROLE_ACL])))]]);
pub const ROLES: Shape = Record("roles file", &[&[key("roles", List(&ROLE))]]);
