//! What a digest covers, and what a removal waits for.

use model::declaration::{Declaration, DeclaredGrant, DeclaredTopic, Source};
use model::grant::Role;
use model::message::Position;
use model::record::Status;
use model::recovery::Pick;
use model::topic::{Delta, TopicSpec};

use super::world::{DAY, World, admin, allow, git, role, spec};
use crate::{
    Asker, Bare, Broker, GrantOrder, Intent, Item, Run, Stance, Step, TopicEdit, TopicOrder, align, decide_files,
};

fn digest(world: &World, intent: &Intent, seed: u128) -> String {
    let item = world.snapshot(seed).try_out(intent, Asker { actor: &admin(), stance: Stance::Doing });
    assert!(item.goes() && !item.is_empty(), "{:?}", item.fate);
    item.digest()
}

fn create(organisation: &str) -> Intent {
    let order = TopicOrder { name: "new".into(), organisation: Some(organisation.into()), ..TopicOrder::default() };
    Intent::CreateTopics { team: "pay".into(), topics: vec![order] }
}

#[test]
fn a_digest_leaves_out_new_ids_and_the_time() {
    let mut world = World::new();
    world.rules.is_production = true;
    let actions = vec![create("Acme"), allow("billing", role("new", Role::Consumer))];
    let delete = Intent::DeleteTopic { topic: "orders".into(), immediately: false };
    for intent in [Intent::Several { title: "x".into(), actions }, delete] {
        assert_eq!(digest(&world, &intent, 1), digest(&world, &intent, 500));
    }

    let loan = |seconds, span| {
        let expires_at = Some(time::OffsetDateTime::UNIX_EPOCH + time::Duration::seconds(seconds));
        let order = GrantOrder { principal: "vans".into(), spec: role("orders", Role::Producer), expires_at, span };
        digest(&world, &Intent::Grant(order), 1)
    };
    assert_eq!(loan(100, Some(99_000)), loan(105, Some(99_000)));
    assert_ne!(loan(100, None), loan(105, None));
}

#[test]
fn a_digest_covers_what_the_text_leaves_out() {
    let world = World::new();
    assert_ne!(digest(&world, &create("Acme"), 1), digest(&world, &create("Globex"), 1));

    let delete = Intent::DeleteTopic { topic: "orders".into(), immediately: true };
    let changes: [fn(&mut World); 4] = [
        |world| world.stored.topics[0].status = Status::Quarantined,
        |world| world.stored.topics[0].id = uuid::Uuid::max().into(),
        |world| world.stored.topics[0].kafka_id = Some("anew".into()),
        |world| world.add_grant("vans", role("orders", Role::Producer), false).expires_at = None,
    ];
    for change in changes {
        let mut later = world.clone();
        change(&mut later);
        assert_ne!(digest(&world, &delete, 1), digest(&later, &delete, 1));
    }
}

#[test]
fn an_edit_stands_while_someone_changes_what_it_does_not_name() {
    let (world, edit) = (World::new(), TopicEdit { partitions: Some(4), ..TopicEdit::default() });
    let (mut later, edit) = (world.clone(), Intent::EditTopic { topic: "orders".into(), edit });
    (later.stored.topics[0].configs, later.live[0].1) = (spec(DAY).configs, spec(DAY));
    assert_eq!(digest(&world, &edit, 1), digest(&later, &edit, 1));
}

#[test]
fn a_rename_that_kafka_refuses_removes_nothing() {
    let mut world = World { source: Some(git("pay")), ..World::new() };
    world.add_topic("kept", "pay").source = Some(git("pay"));
    world.stored.topics[0].source = Some(git("pay"));
    world.add_grant("billing", role("kept", Role::Consumer), false).source = Some(git("pay"));
    let kept = DeclaredTopic { configs: spec(7 * DAY).configs, ..DeclaredTopic::default() };
    let declaration = Declaration {
        source: Some(Source { name: "git".into(), link: None }),
        team: Some("pay".into()),
        topics: [("kept".into(), kept), ("renamed".into(), DeclaredTopic::default())].into(),
        grants: vec![DeclaredGrant { user: "billing".into(), grant: role("renamed", Role::Consumer) }],
        ..Declaration::default()
    };
    let going = |refused: &[&str]| {
        let mut snapshot = world.snapshot(1);
        snapshot.refusals = refused.iter().map(|topic| (topic.to_string(), "no".into())).collect();
        let plan = decide_files(
            &mut snapshot,
            &Run { declaration: declaration.clone(), prune: true, only: None, connectors: Vec::new() },
            &admin(),
        )
        .unwrap();
        (Vec::from_iter(plan.going().map(|item| item.subject.clone())), plan.warnings.len())
    };
    let all =
        ["topic renamed", "grant billing: consumer of renamed", "grant billing: consumer of kept", "topic orders"];
    assert_eq!(going(&[]), (all.map(String::from).into(), 0));
    assert_eq!(going(&["renamed"]), (Vec::new(), 2));
}

#[test]
fn partitions_never_shrink_and_spelling_is_no_change() {
    let have =
        TopicSpec { partitions: 3, configs: [("cleanup.policy".into(), "compact,delete".into())].into(), ..spec(1) };
    let configs = [("cleanup.policy".into(), Some("delete, compact".into()))].into();
    let steps = align("t", &have, &Delta { partitions: Some(1), replication_factor: None, configs }, false);
    assert_eq!(steps, [Step::KeepPartitions { topic: "t".into(), actual: 3, wanted: 1 }]);
}

#[test]
fn every_addition_comes_before_any_removal() {
    let [add, remove] = Bare::acls(model::acl::quarantine("z").into(), model::acl::quarantine("a").into());
    let changes = [Bare::DeleteTopic { name: "old".into() }, remove, add, Bare::whole("new", &spec(1))];
    let removes = Vec::from_iter(crate::steps(Broker::default(), &changes).iter().map(Step::removes));
    assert_eq!(removes, [false, false, false, true, true, true]);
}

#[test]
fn reads_an_intent_as_requests_of_the_first_release_hold_it() {
    let stored = r#"{"kind": "several", "title": "t", "actions": [
        {"kind": "grant", "id": "01900000-0000-7000-8000-000000000000", "principal": "app", "expires_at": null,
         "spec": {"kind": "topic", "topic": "t", "role": "producer", "group": null, "transactional_id": null}},
        {"kind": "delete_topic", "topic": "t", "immediately": false}]}"#;
    let Intent::Several { actions, .. } = serde_json::from_str(stored).unwrap() else { panic!() };
    assert_eq!(Vec::from_iter(actions.iter().map(Intent::topic)), [Some("t"); 2]);
}

#[test]
fn a_replay_says_that_nobody_reads_only_if_the_cluster_has_said_so() {
    let words = |readers: Option<&[&str]>| {
        let mut snapshot = World::new().snapshot(1);
        let readers = readers.map(|all| ("orders".to_string(), all.iter().map(ToString::to_string).collect()));
        snapshot.broker = Broker { readers: readers.into_iter().collect(), ..Broker::default() }.into();
        let pick = Pick { at: Position { partition: 0, offset: 0 }, to: "orders".into(), partition: None };
        let item = Item { steps: vec![Step::copy("dead", vec![pick], None)], ..Item::default() };
        crate::loss::of(&snapshot, &item, Vec::new())[0].in_words().text
    };
    assert!(words(Some(&[])).contains("No group reads it"));
    assert!(words(Some(&["a", "b"])).contains("handled them before: a, b."));
    assert!(words(None).contains("the cluster didn't say which"));
}

#[test]
fn a_cleanup_policy_that_redpanda_reports_as_the_default_is_no_change() {
    let steps = |hides_usual_cleanup, policy: &str| {
        let spec = model::topic::TopicSpec { partitions: 1, replication_factor: 1, configs: Default::default() };
        let wanted =
            model::topic::TopicSpec { configs: [("cleanup.policy".into(), policy.into())].into(), ..spec.clone() };
        let broker =
            crate::Broker { topics: [("t".into(), crate::Seen { id: None, spec })].into(), ..Default::default() };
        let mut facts = model::cluster::ClusterFacts::default();
        facts.platform.hides_usual_cleanup = hides_usual_cleanup;
        let intent = crate::Intent::Bare(crate::Bare::whole("t", &wanted));
        crate::diff::diff(&mut crate::Snapshot::bare(facts, broker.into()), &intent).steps.len()
    };
    assert_eq!([steps(true, "delete"), steps(true, "compact"), steps(false, "delete")], [0, 1, 1]);
}
