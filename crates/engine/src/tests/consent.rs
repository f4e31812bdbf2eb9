//! The same effect needs the same consent, by whichever route it comes.

use std::cell::RefCell;
use std::collections::BTreeSet;

use model::actor::{Actor, Party, Standing};
use model::declaration::{Declaration, DeclaredGrant, DeclaredTopic};
use model::grant::{GrantSpec, Role};
use model::policy::Range;
use model::scalar::Scalar;
use proptest::prelude::*;

use super::for_all;
use super::world::{DAY, RETENTION, World, actor, admin, allow, git, role, spec};
use crate::drift::Drift;
use crate::{Asker, Intent, Item, Run, Stance, TopicEdit, TopicOrder, decide_files};

/// Whose approval it needs, or `None` if it is refused.
type Consent = Option<BTreeSet<Party>>;

fn consent(item: &Item) -> Consent {
    item.failure().is_none().then(|| item.needs.clone())
}

fn actors() -> impl Strategy<Value = Actor> {
    let standing = || prop::option::of(prop::sample::select(vec![Standing::Member, Standing::Owner]));
    (standing(), standing(), prop::bool::weighted(0.2)).prop_map(|(pay, ship, admin)| {
        let teams: Vec<_> =
            [("pay", pay), ("ship", ship)].into_iter().filter_map(|(team, s)| Some((team, s?))).collect();
        Actor { admin, ..actor(&teams) }
    })
}

/// Each rule of the cluster is on or off.
fn worlds() -> impl Strategy<Value = World> {
    prop::array::uniform10(prop::bool::weighted(0.35)).prop_map(|on| {
        let (mut world, reviewers) = (World::new(), |on: bool, team: &str| Vec::from_iter(on.then(|| team.into())));
        let rules = &mut world.rules;
        (rules.is_production, rules.is_external, rules.policy.ask_admin) = (on[0], true, on[1]);
        rules.approvals.create = reviewers(on[2], "architects");
        rules.approvals.edit = reviewers(on[3], "operators");
        rules.approvals.grant = reviewers(on[4], "security");
        let most = Range { max: on[5].then(|| Scalar("14 days".into())), ..Range::default() };
        rules.policy.configs.insert(RETENTION.into(), most);
        rules.limits.partitions = on[6].then_some(1);
        world.stored.topics[0].source = on[7].then(|| git("pay"));
        world.stored.topics[0].organisation = on[8].then(|| "Acme".into());
        world.stored.users[1].organisation = on[9].then(|| "Globex".into());
        world
    })
}

/// Also makes sure that the cases reach a refusal, a request and a plain yes.
fn routes_agree<T: std::fmt::Debug>(
    input: impl Strategy<Value = T>,
    routes: impl Fn(&World, &Actor, T) -> Vec<Consent>,
) {
    let seen = RefCell::new(BTreeSet::new());
    for_all(400, (worlds(), actors(), input), |(world, actor, input)| {
        let all = routes(&world, &actor, input);
        prop_assert!(all.iter().all(|one| *one == all[0]), "{all:?}");
        seen.borrow_mut().insert(all[0].as_ref().map(BTreeSet::is_empty));
        Ok(())
    });
    assert_eq!(seen.into_inner().len(), 3);
}

impl std::fmt::Debug for World {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?} {:?} {:?}", self.rules, self.stored.topics, self.stored.users)
    }
}

fn declared(retention: i64, partitions: i32) -> DeclaredTopic {
    let (team, partitions) = (Some("pay".into()), Some(partitions));
    DeclaredTopic { team, partitions, configs: spec(retention).configs, ..DeclaredTopic::default() }
}

#[test]
fn access_by_a_form_a_file_or_accepted_drift() {
    let input =
        (prop::sample::select(vec!["billing", "vans"]), prop::sample::select(vec![Role::Producer, Role::Consumer]));
    routes_agree(input, |world, actor, (user, wanted)| {
        let (grant, principal) = (role("orders", wanted), format!("User:{user}"));
        let acls: Vec<_> = grant.rules().iter().map(|rule| rule.of(&principal)).collect();
        let outside = World { acls: acls.clone(), ..world.drifted(Drift::ForeignAcl { principal, acls }) };
        let in_a_file = Intent::DeclareGrant { declared: DeclaredGrant { user: user.into(), grant: grant.clone() } };
        let among_others = Intent::Several { title: "x".into(), actions: vec![allow(user, grant.clone())] };
        let mut all =
            Vec::from_iter([allow(user, grant), in_a_file, among_others].iter().map(|i| world.item(i, actor)));
        all.push(outside.item(&Intent::AcceptDrift { finding: 1 }, actor));
        all.iter().map(consent).collect()
    });
}

#[test]
fn a_retention_by_a_form_a_file_or_accepted_drift() {
    routes_agree(prop::sample::select(vec![DAY, 10 * DAY, 30 * DAY]), |world, actor, retention| {
        let configs = [(RETENTION.into(), Some(Scalar(retention.to_string())))].into();
        let edit = Intent::EditTopic { topic: "orders".into(), edit: TopicEdit { configs, ..TopicEdit::default() } };
        let in_a_file = Intent::DeclareTopic { name: "orders".into(), declared: declared(retention, 1) };
        let [expected, actual] = [7 * DAY, retention].map(|ms| Some(ms.to_string()));
        let drifted = world.drifted(Drift::Config { key: RETENTION.into(), expected, actual });
        let outside = World { live: vec![("orders".into(), spec(retention))], ..drifted };
        let all = [
            world.item(&edit, actor),
            world.item(&in_a_file, actor),
            outside.item(&Intent::AcceptDrift { finding: 1 }, actor),
        ];
        assert!(all.iter().all(|item| item.failure().is_some() || item.discards_data() == (retention < 7 * DAY)));
        all.iter().map(consent).collect()
    });
}

#[test]
fn a_new_topic_by_a_form_or_a_file() {
    routes_agree(prop::sample::select(vec![DAY, 30 * DAY]), |world, actor, retention| {
        let order = TopicOrder {
            name: "new".into(),
            partitions: Some(1),
            configs: spec(retention).configs,
            ..Default::default()
        };
        let form = Intent::CreateTopics { team: "pay".into(), topics: vec![order] };
        let in_a_file = Intent::DeclareTopic { name: "new".into(), declared: declared(retention, 1) };
        [form, in_a_file].iter().map(|intent| consent(&world.item(intent, actor))).collect()
    });
}

#[test]
fn a_delete_by_a_form_or_by_pruning() {
    routes_agree(Just(()), |world, actor, ()| {
        let (mut free, mut pruned) = (world.clone(), World { source: Some(git("pay")), ..world.clone() });
        (free.stored.topics[0].source, pruned.stored.topics[0].source) = (None, Some(git("pay")));
        let form = Intent::DeleteTopic { topic: "orders".into(), immediately: false };
        let asked = free.snapshot(1).try_out(&form, Asker { actor, stance: Stance::Asking });

        let declaration =
            Declaration { team: Some("pay".into()), inactive: ["other".into()].into(), ..Default::default() };
        let plan = decide_files(
            &mut pruned.snapshot(1),
            &Run { declaration, prune: true, only: None, connectors: Vec::new() },
            actor,
        );
        vec![consent(&asked), plan.ok().and_then(|plan| consent(&plan.items[0]))]
    });
}

#[test]
fn whatever_lets_a_client_in_meets_the_reviewers_of_grants() {
    let mut world = World::new();
    world.rules.approvals.grant = vec!["security".into()];
    world.add_grant("vans", role("orders", Role::Producer), false);
    let mut blocked = world.clone();
    let lift = Intent::Revoke {
        grant: blocked.add_grant("vans", GrantSpec::Deny { topic: "orders".into() }, false).id,
        topic: None,
    };
    let missing = Drift::MissingAcl { principal: "User:vans".into(), acls: world.acls.clone() };
    let wiped = World { acls: Vec::new(), ..world.drifted(missing) };

    for item in [
        blocked.item(&lift, &admin()),
        wiped.item(&Intent::RestoreDrift { finding: 1 }, &admin()),
        wiped.item(&Intent::Rebuild, &admin()),
    ] {
        assert_eq!(item.needs, [Party::Reviewers("security".into())].into(), "{}", item.title);
        assert_eq!(item.gains_in_words()[0].text, "vans can write to the topic orders.");
    }
    let rotation = world.item(&Intent::RotatePassword { user: "vans".into() }, &admin());
    assert!(rotation.goes() && rotation.gains.is_empty() && rotation.losses.is_empty());
}
