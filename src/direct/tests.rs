//! What is pruned and what is spared, on clusters that are only described.

use model::acl::{Operation, Pattern, Resource, Rule};
use model::declaration::DeclaredGrant;
use serde_json::{Value, json};

use super::*;

fn declaration(value: Value) -> Declaration {
    serde_json::from_value(value).unwrap()
}

fn consumer(topic: &str, group: &str) -> Value {
    json!({"user": "app", "grant": {"kind": "topic", "topic": topic, "role": "consumer", "group": group}})
}

fn cluster(topics: &[&str], grants: &[Value]) -> Live {
    let broker = Broker {
        topic_names: topics.iter().map(ToString::to_string).collect(),
        topics: topics.iter().map(|name| (name.to_string(), Seen::default())).collect(),
        acls: declaration(json!({"grants": grants})).grants.iter().flat_map(changes::acls_of).collect(),
        ..Broker::default()
    };
    Live { broker: Arc::new(broker), ..Live::default() }
}

fn removed(run: &Run, live: &Live) -> Vec<String> {
    let intents: Vec<_> = changes::of_run(run, live, &mut Vec::new()).into_iter().map(Intent::Bare).collect();
    let steps = live.decide(&intents, BTreeMap::new()).items.into_iter().flat_map(|item| item.steps);
    let name = |step: Step| {
        let acl = step.acl().map(|acl| format!("{} {}", acl.rule.resource, acl.rule.name));
        acl.or(step.topic().map(String::from)).filter(|_| step.removes())
    };
    steps.filter_map(name).collect()
}

#[test]
fn another_environment_is_spared_only_where_it_shares_the_cluster() {
    let scope = json!({"prefixes": ["p."], "principals": ["app"]});
    let grants = [consumer("p.a-dev", "g-dev"), consumer("p.shared", "g-dev")];
    let dev = declaration(json!({"topics": {"p.a-dev": {}, "p.shared": {}}, "grants": grants}));
    let prod = declaration(json!({"topics": {"p.a-prod": {}, "p.shared": {}}, "scope": scope}));
    let run = Run { declaration: prod, prune: true, only: None, others: vec![dev] };
    assert_eq!(removed(&run, &cluster(&["p.a-dev", "p.a-prod", "p.shared", "p.old"], &grants)), ["p.old"]);
    assert_eq!(removed(&run, &cluster(&["p.a-prod", "p.shared"], &grants[1..])), ["topic p.shared", "group g-dev"]);
}

#[test]
fn a_consumer_of_an_ignored_topic_keeps_its_group() {
    let declared = json!({"topics": {"t": {}}, "ignore": ["tmp."], "scope": {"principals": ["app"]}});
    let run = Run { declaration: declaration(declared), prune: true, ..Run::default() };
    assert_eq!(removed(&run, &cluster(&["t"], &[consumer("tmp.a", "g"), consumer("t", "g")])), ["topic t"]);
}

#[test]
fn a_file_of_users_alone_deletes_no_topic() {
    let declared = json!({"users": {"app": {}}, "scope": {"prefixes": ["p."]}});
    let run = Run { declaration: declaration(declared), prune: true, ..Run::default() };
    assert_eq!(removed(&run, &cluster(&["p.a"], &[])), [""; 0]);
}

#[test]
fn an_empty_prefix_is_no_scope() {
    let declared = json!({"topics": {"t": {}}, "scope": {"prefixes": [""]}});
    assert!(prune::check(&Run { declaration: declaration(declared), prune: true, ..Run::default() }).is_err());
}

#[test]
fn exported_grants_hold_exactly_the_acls() {
    let pool = [
        Rule::allow(Operation::Read, Resource::Topic, Pattern::Literal, "t"),
        Rule::allow(Operation::Write, Resource::Topic, Pattern::Literal, "t"),
        Rule::allow(Operation::Write, Resource::Topic, Pattern::Literal, "*"),
        Rule::allow(Operation::Read, Resource::Topic, Pattern::Prefixed, "p-"),
        Rule::allow(Operation::Write, Resource::Topic, Pattern::Prefixed, "bare"),
        Rule::allow(Operation::Read, Resource::Group, Pattern::Literal, "g"),
        Rule::allow(Operation::Read, Resource::Group, Pattern::Literal, "app"),
        Rule::allow(Operation::Read, Resource::Group, Pattern::Literal, "*"),
        Rule::shut_out("t")[1].clone(),
    ];
    for mask in 0..1 << pool.len() {
        let rules: BTreeSet<Rule> = (0..pool.len()).filter(|n| mask >> n & 1 == 1).map(|n| pool[n].clone()).collect();
        let grants = model::regroup::into_grants("app", &rules);
        assert!(grants.iter().all(|grant| grant.problems().is_empty()), "{grants:?}");
        let acls = grants.into_iter().flat_map(|grant| changes::acls_of(&DeclaredGrant { user: "app".into(), grant }));
        assert_eq!(acls.map(|acl| acl.rule).collect::<BTreeSet<_>>(), rules);
    }
}
