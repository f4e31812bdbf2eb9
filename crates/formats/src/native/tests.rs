//! What the format means, how it refuses, and that what is written reads back.

use std::collections::BTreeSet;

use model::grant::GrantSpec;

use super::*;
use crate::files::Memory;

const EXAMPLE: &str = include_str!("../../../../docs/examples/payments.yaml");
const EVERY_GRANT: &str = r#"
topics:
  "0100": { description: "a: \"b\"\n# c \u2028 é", producers: [{ user: "no", transactional_id: "tx 1" }], deny: "null" }
  "null": { retention: 5 ms, size_limit: unlimited, configs: { vendor.mode: default, preallocate: TRUE } }
  old: { active: false, consumers: [app] }
users:
  "CN=app, O=Acme": { managed_elsewhere: yes, organisation: "Acme, Inc.", team: other, quota: {} }
  app:
    quota: { consumer_byte_rate: 1000001, request_percentage: 50% }
    grants:
      - { produce: [a, b], transactional_id: t }
      - { consume_prefix: p-, group: "[g]", dead_letter: dead }
      - produce_prefix: p.
      - create_prefix: p_
      - deny: secret
      - { streams: s, inputs: a, outputs: b, exactly_once: true }
      - connect: w
        config_topic: c
        offset_topic: o
        status_topic: s
        connectors: [{ name: sink, reads: [a], dead_letter: dead }, { name: source, writes: b }]
grants:
  - user: "*"
    acls:
      - { allow: [Describe, DESCRIBE_CONFIGS], resource: Cluster }
      - { deny: write, resource: topic, name: "*", host: "::1" }
      - { allow: read, resource: group, prefix: g }
"#;

fn files(texts: &[&str]) -> Vec<File> {
    texts.iter().zip('a'..).map(|(text, name)| File { name: format!("{name}.yaml"), text: text.to_string() }).collect()
}

fn declared(text: &str, selection: Selection) -> Declaration {
    let reading = read(&Memory(&[]), &files(&[text]), &Context { selection, ..Context::default() });
    reading.unwrap_or_else(|problems| panic!("{text}\n{:#?}", Vec::from_iter(problems.lines()))).declaration
}

fn refusal(texts: &[&str], context: &Context) -> String {
    Vec::from_iter(read(&Memory(&[]), &files(texts), context).unwrap_err().lines()).join("\n")
}

#[test]
fn settings_come_from_defaults_then_presets_then_the_topic_then_its_override() {
    let prod = declared(EXAMPLE, Selection::Served(vec!["prod".into(), "dr".into()]));
    insta::assert_snapshot!(write(&prod));
    let test = declared(EXAMPLE, Selection::Named(vec!["dev".into(), "staging".into()]));
    assert_eq!(test.topics["payments.orders-staging"].partitions, Some(3));
    assert!(test.topics.contains_key("payments.sandbox-dev") && !test.topics.contains_key("payments.sandbox-staging"));
}

#[test]
fn what_is_written_reads_back() {
    for text in [EXAMPLE, EVERY_GRANT, ""] {
        let declaration = declared(text, Selection::All);
        assert_eq!(declared(&write(&declaration), Selection::All), declaration);
    }
    let all = declared(EVERY_GRANT, Selection::All);
    let kinds: BTreeSet<String> = all.grants.iter().map(|g| serde_json::json!(g.grant)["kind"].to_string()).collect();
    assert_eq!(kinds.len(), 7);
    assert!(matches!(&all.grants[0].grant, GrantSpec::Custom { rules } if rules.len() == 4));
    assert_eq!(Vec::from_iter(all.topics.keys()), ["0100", "null"]);
}

#[test]
fn every_error_is_reported_in_one_run() {
    let first = "\
environments: [dev, prod]
topics:
  orders:
    partitons: 3
    retention: 7
    preset: stat
    retention.ms: 5
    configs: { cleanup.polcy: compact, segment.ms: soon }
    overrides: { prd: { partitions: 0 } }
    consumers: [{ group: g }]
  a.b: { active: maybe, size_limit: }
  a_b: { dead_letter: ordres }
  events-dev:
  only: { environments: dev }
presets: { state: {} }
users:
  app:
    quota: { producer_byte_rate: fast }
    grants:
      - { produce: only, group: g }
      - consume_prefix: pay
      - acls: [{ allow: raed, resource: group, name: g }]
";
    let second = "environments: [dev]\ntopics:\n  orders: {}\n  x: {}\n  x: !secret y\n";
    let context = Context { strict: true, presets: Some(BTreeMap::new()), ..Context::default() };
    let third = "topics:\n  a: [\n";
    insta::assert_snapshot!(refusal(&[first, third], &context));
    let joined = refusal(&["environments: [dev, prod]\ntopics: { orders: {} }", second], &context);
    for words in ["b.yaml:1:15: error: “environments” holds", "also declared at a.yaml:2:11", "appears twice", "tag"]
    {
        assert!(joined.contains(words), "{joined}");
    }
}

#[test]
fn an_undeclared_topic_is_a_warning_unless_strict() {
    let text = "topics: { orders: { dead_letter: failed } }\ngrants: [{ user: app, consume: ordres }]";
    assert_eq!(read(&Memory(&[]), &files(&[text]), &Context::default()).unwrap().warnings.lines().count(), 2);
    let refused = refusal(&[text], &Context { strict: true, ..Context::default() });
    assert!(refused.contains("“failed” is not declared") && refused.contains("Did you mean “orders”?"), "{refused}");
}

#[test]
fn environments_that_share_a_name_must_agree() {
    let text = "environments: [dev, prod]\nsuffix: ''\ntopics: { t: { overrides: { prod: { partitions: 2 } } } }";
    assert!(refusal(&[text], &Context::default()).contains("want t to differ"));
    assert_eq!(declared(text, Selection::Named(vec!["prod".into()])).topics["t"].partitions, Some(2));
    assert_eq!(declared(text, Selection::Apart).topics.len(), 1);
    let elsewhere = Context { selection: Selection::Served(vec!["qa".into()]), ..Context::default() };
    assert!(refusal(&[text], &elsewhere).contains("serves none"));
}

#[test]
fn anchors_and_merges_work() {
    let text = "x-base: &base { partitions: 2, retention: 1 day }\ntopics:\n  t: { <<: *base, partitions: '4' }";
    let topic = &declared(text, Selection::All).topics["t"];
    assert_eq!((topic.partitions, topic.configs["retention.ms"].as_str()), (Some(4), "86400000"));
}

#[test]
fn a_syntax_error_that_is_hard_to_see_is_explained() {
    assert!(refusal(&["source:\u{a0}\n  name: a\n"], &Context::default()).contains("Line 1 has a no-break space"));
    assert!(refusal(&["ignore: [a-{env}]"], &Context::default()).contains("Put quotes"));
    assert_eq!(declared("topics:\n  t:\n    description:\n", Selection::All).topics["t"].description, None);
}

#[test]
fn bombs_and_deep_nesting_are_refused() {
    let levels = (1..25).map(|n| format!("x-{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(",")));
    let bomb = format!("x-0: &a0 lol\n{}", levels.collect::<String>());
    assert!(refusal(&[&bomb], &Context::default()).contains("Aliases repeat more than"));
    for deep in ["[".repeat(1_000_000), "{a: ".repeat(100_000), "- ".repeat(100_000)] {
        let refused = refusal(&[&deep], &Context::default());
        assert!(refused.contains("deeper than the limit"), "{refused}");
    }
    assert!(refusal(&["x-a: &a [*a]"], &Context::default()).contains("alias"));
}

#[test]
fn the_published_schema_is_current() {
    let published: serde_json::Value =
        serde_json::from_str(include_str!("../../../../docs/topicdesk.schema.json")).unwrap();
    assert!(published == schema(), "run: topicdesk schema > docs/topicdesk.schema.json");
}
