use model::declaration::Declaration;
use model::quota::Quota;

use crate::files::{File, Memory};
use crate::native::{self, Context};
use crate::problems::Problems;

fn read(text: &str) -> Result<Declaration, String> {
    let files = [File { name: "a.yaml".into(), text: text.into() }];
    let reading = crate::any::read(&Memory(&files), &["a.yaml".into()], &Context::default(), |_| unreachable!());
    reading.map(|reading| reading.declaration).map_err(|error| match error.downcast::<Problems>() {
        Ok(problems) => problems.lines().collect(),
        Err(other) => other.to_string(),
    })
}

fn manifest(kind: &str, name: &str, spec: &str) -> String {
    let metadata = format!("{{name: {name}, labels: {{strimzi.io/cluster: main}}}}");
    format!("---\napiVersion: kafka.strimzi.io/v1\nkind: {kind}\nmetadata: {metadata}\nspec: {spec}\n")
}

fn user(name: &str, signs_in: &str, acls: &str) -> String {
    let authorization = format!("{{type: simple, acls: [{acls}]}}");
    manifest("KafkaUser", name, &format!("{{authentication: {{type: {signs_in}}}, authorization: {authorization}}}"))
}

fn acls(declaration: &Declaration) -> Vec<String> {
    let each = declaration.grants.iter().flat_map(|one| {
        let rules = one.grant.clone().with_default_group(&one.user).rules();
        rules.into_iter().map(|rule| rule.of(&one.user).to_string())
    });
    each.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

#[test]
fn a_topic_has_the_name_and_the_configs_that_the_operator_gives_it() {
    let config = "{retention.ms: 6.048e+08, segment.bytes: 1_073_741_824, cleanup.policy: [compact, delete],
        min.cleanable.dirty.ratio: 0.5, preallocate: true, flush.ms: 9223372036854775807}";
    let spec = format!("{{topicName: Orders_EU, partitions: 3, config: {config}}}");
    let topics = read(&manifest("KafkaTopic", "orders", &spec)).unwrap().topics;
    let topic = &topics["Orders_EU"];
    assert_eq!((topics.len(), topic.partitions, topic.replication_factor), (1, Some(3), None));
    assert!(topic.broker_counts && topic.default_in_sync);
    assert_eq!(
        Vec::from_iter(topic.configs.values()),
        ["compact,delete", "9223372036854775807", "0.5", "true", "604800000", "1073741824"]
    );
}

#[test]
fn each_field_of_a_user_counts_and_survives_a_conversion() {
    let text = [
        user("app", "scram-sha-512", "{resource: {type: topic, name: pay., patternType: prefix}, operations: [Read, DescribeConfigs]},
            {resource: {type: group, name: '*'}, operation: Read}, {resource: {type: cluster}, operations: [IdempotentWrite]}"),
        user("app", "tls", "{resource: {type: transactionalId, name: tx}, operations: [All], type: deny, host: 10.0.0.1}"),
        user("partner", "tls-external", ""),
        manifest("KafkaUser", "bare", "{quotas: {producerByteRate: 1, consumerByteRate: 1e+06, requestPercentage: 55, controllerMutationRate: 10.0}}"),
        manifest("KafkaTopic", "orders", "{}"),
    ];
    let declaration = read(&text.concat()).unwrap();
    assert_eq!(declaration.scope.principals, ["CN=app", "CN=partner", "app", "bare"]);
    assert_eq!(
        acls(&declaration),
        [
            "CN=app: DENY All on transactional id tx from 10.0.0.1",
            "app: allow DescribeConfigs on topics that start with pay.",
            "app: allow IdempotentWrite on the cluster",
            "app: allow Read on every group",
            "app: allow Read on topics that start with pay.",
        ]
    );
    let quota = declaration.users["bare"].quota.unwrap();
    assert_eq!(Vec::from_iter(quota.all_entries().filter_map(|(_, value)| value)), [1, 1_000_000, 55, 10]);
    assert_eq!(declaration.users["app"].quota, Some(Quota::default()));

    let converted = read(&native::write(&declaration)).unwrap();
    assert_eq!((acls(&converted), &converted.users), (acls(&declaration), &declaration.users));
    assert!(converted.topics["orders"].default_in_sync);
}

#[test]
fn other_kinds_twins_lists_and_editors_change_nothing() {
    let topic = manifest("KafkaTopic", "orders", "{partitions: 2}");
    let others =
        "---\napiVersion: v1\nkind: Secret\ndata: {}\n---\napiVersion: kafka.strimzi.io/v1\nkind: Kafka\n---\n# end\n";
    let listed = r#"{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "kafka.strimzi.io/v1beta2",
        "kind": "KafkaTopic", "metadata": {"name": "orders"}, "spec": {"partitions": 2}, "status": {"topicId": "x"}}]}"#;
    for text in [format!("{topic}{topic}{others}"), format!("\u{feff}{}", topic.replace('\n', "\r\n")), listed.into()] {
        assert_eq!(read(&text), read(&topic), "{text}");
    }
}

#[test]
fn what_could_be_misread_is_refused_with_its_place() {
    let topic = |spec| manifest("KafkaTopic", "orders", spec);
    let acl = |acl| user("app", "tls", acl);
    for (text, words) in [
        (topic("{partition: 3}"), "a.yaml:5:8: error: “partition” is not a key of this KafkaTopic. Did you mean"),
        (topic("{}\npartitions: 3"), "Check its indent"),
        (topic("{config: {retention.ms: }}"), "Enter a value"),
        (topic("{}") + &topic("{partitions: 2}"), "also declared at a.yaml:4"),
        (
            topic("{}") + &manifest("KafkaTopic", "b", "{}").replace("main", "other"),
            "one cluster's manifests at a time",
        ),
        (topic("{}").replace("/v1", "/v1beta1"), "is not read"),
        (topic("{}") + "---\ntopics: {a: {}}", "lacks “apiVersion”"),
        (acl("{resource: {type: topic, name: a, patternType: prefixed}, operations: [Read]}"), "literal, prefix"),
        (acl("{resource: {type: topic, name: a}, operations: [Read], operation: Write}"), "either"),
        (acl("{resource: {type: topic, name: a}, operations: [Reed]}"), "Read, Write"),
        (acl("{resource: {type: group}, operations: [Read]}"), "needs “name”"),
        (user("app", "oauth", ""), "scram-sha-512, tls"),
        (user(&"a".repeat(65), "tls", ""), "at most 64"),
        (manifest("KafkaUser", "app", "{quotas: {controllerMutationRate: 0.5}}"), "whole number"),
    ] {
        let why = read(&text).unwrap_err();
        assert!(why.contains(words), "{text}\n{why}");
    }
}
