//! The `spec` of each manifest, after Strimzi's custom resource definitions.

use model::topic::MAX_PARTITIONS;

use crate::shape::Shape::{self, Any, Count, List, Named, Record, Text};
use crate::shape::{Field, optional, required};

pub const TOPIC: Shape = Record(
    "KafkaTopic",
    &[&[
        optional("topicName", Text, ""),
        optional("partitions", Count(MAX_PARTITIONS), ""),
        optional("replicas", Count(i16::MAX as i32), ""),
        optional("config", Named(&List(&Text)), ""),
    ]],
);

const RESOURCE: &[Field] = &[required("type", Text, ""), optional("name", Text, ""), optional("patternType", Text, "")];
const ACL: &[Field] = &[
    required("resource", Record("resource", &[RESOURCE]), ""),
    optional("type", Text, ""),
    optional("host", Text, ""),
    optional("operations", List(&Text), ""),
    optional("operation", Text, ""),
];
const AUTHORIZATION: &[Field] = &[required("type", Text, ""), required("acls", List(&Record("ACL", &[ACL])), "")];
const QUOTAS: &[Field] = &[
    optional("producerByteRate", Text, ""),
    optional("consumerByteRate", Text, ""),
    optional("requestPercentage", Text, ""),
    optional("controllerMutationRate", Text, ""),
];

pub const USER: Shape = Record(
    "KafkaUser",
    &[&[
        // Beside its type, it says how the operator makes the credential.
        optional("authentication", Named(&Any), ""),
        optional("authorization", Record("authorization", &[AUTHORIZATION]), ""),
        optional("quotas", Record("set of quotas", &[QUOTAS]), ""),
        optional("template", Any, ""),
    ]],
);
