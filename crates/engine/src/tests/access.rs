//! A plan's gains and losses are just what the authorizer then answers differently.

use std::collections::BTreeSet;
use std::sync::Arc;

use model::acl::{Acl, Operation, Pattern, Permission, Resource, Rule};
use model::grant::Role;
use model::verdict::{self, Answer, Question};
use proptest::prelude::*;

use super::for_all;
use super::world::{World, admin, role};
use crate::{Access, Asker, Bare, Broker, Intent, Loss, Snapshot, Stance, Step};

const TOPICS: [&str; 6] = ["a", "a.x", "a.x.1", "a.y", "a.other", "b"];
const HOST: &str = "10.0.0.1";

fn acls() -> impl Strategy<Value = BTreeSet<Acl>> {
    use prop::sample::select;
    let places =
        vec![("a.x", false), ("a.x.1", false), ("a.y", false), ("b", false), ("*", false), ("a.", true), ("a.x", true)];
    let parts = (
        select(vec!["User:u", "User:u", "User:v", "User:*"]),
        select(places),
        select(vec![Operation::Read, Operation::Write, Operation::All]),
        prop::bool::weighted(0.25),
        prop::bool::weighted(0.15),
    );
    let acl = parts.prop_map(|(principal, (name, is_prefix), operation, denies, has_host)| {
        let pattern = if is_prefix { Pattern::Prefixed } else { Pattern::Literal };
        let permission = if denies { Permission::Deny } else { Permission::Allow };
        let host = if has_host { HOST } else { "*" }.into();
        Rule { permission, host, ..Rule::allow(operation, Resource::Topic, pattern, name) }.of(principal)
    });
    prop::collection::btree_set(acl, 0..6)
}

#[test]
fn every_change_of_an_answer_is_listed_and_no_other() {
    for_all(1500, (acls(), acls(), any::<prop::sample::Index>()), |(before, added, cut)| {
        let removed: Vec<Acl> = before.difference(&added).take(cut.index(4)).cloned().collect();
        let after: Vec<Acl> = before.union(&added).filter(|acl| !removed.contains(acl)).cloned().collect();
        let actions = Bare::acls(added.into_iter().collect(), removed).map(Intent::Bare).into();
        let mut snapshot =
            Snapshot::bare(Default::default(), Arc::new(Broker { acls: before.clone(), ..Broker::default() }));
        let item = snapshot.try_out(
            &Intent::Several { title: String::new(), actions },
            Asker { actor: &admin(), stance: Stance::Doing },
        );
        let lost = Vec::from_iter(
            item.losses.iter().filter_map(|loss| if let Loss::Access(one) = loss { Some(one) } else { None }),
        );
        let before = Vec::from_iter(before);

        for (user, topic) in ["u", "v", "*"].into_iter().flat_map(|user| TOPICS.map(|topic| (user, topic))) {
            for (host, operation) in
                [HOST, "10.9.9.9"].into_iter().flat_map(|h| [(h, Operation::Read), (h, Operation::Write)])
            {
                let question = Question { principal: &format!("User:{user}"), host: Some(host), topic };
                let may = |acls: &[Acl]| verdict::decide(acls, question, operation, false).answer == Answer::Allowed;
                let is_listed = |list: &[&Access]| list.iter().any(|one| one.covers(user, topic, operation, host));
                let found = (is_listed(&Vec::from_iter(&item.gains)), is_listed(&lost));
                let wanted = (!may(&before) && may(&after), may(&before) && !may(&after));
                prop_assert_eq!(
                    found,
                    wanted,
                    "{} {} {} from {}: {:?} {:?}",
                    user,
                    operation,
                    topic,
                    host,
                    item.gains,
                    lost
                );
            }
        }
        Ok(())
    });
}

fn removed(steps: &[Step]) -> Vec<String> {
    steps.iter().filter(|step| step.removes()).filter_map(Step::acl).map(ToString::to_string).collect()
}

#[test]
fn a_consumer_that_was_adopted_keeps_the_group_of_a_grant_that_ends() {
    let mut world = World::new();
    world.add_topic("refunds", "pay");
    let grant = world.add_grant("vans", role("orders", Role::Consumer), false).id;
    let ways =
        [Intent::Revoke { grant, topic: None }, Intent::DeleteTopic { topic: "orders".into(), immediately: true }];
    let (topic, group) = ("User:vans: allow Read on topic orders", "User:vans: allow Read on group vans");
    ways.iter().for_each(|intent| assert_eq!(removed(&world.item(intent, &admin()).steps), [topic, group]));

    world.add_grant("vans", role("refunds", Role::Consumer), true);
    ways.iter().for_each(|intent| assert_eq!(removed(&world.item(intent, &admin()).steps), [topic]));
}

#[test]
fn retiring_a_credential_loses_only_what_the_other_lacks() {
    let mut world = World::new();
    world.add_grant("vans", role("orders", Role::Producer), false);
    let second = model::record::Credential::new("User:vans.2", model::record::Password::Set);
    world.stored.users[1].credentials.push(second);
    world.acls.push(world.acls[0].rule.of("User:vans.2"));
    world.acls.push(Rule::allow(Operation::Read, Resource::Topic, Pattern::Literal, "old").of("User:vans"));
    let item = world.item(&Intent::RetireCredential { user: "vans".into(), credential: "vans".into() }, &admin());
    let access = item.losses.iter().filter(|loss| matches!(loss, Loss::Access(_)));
    assert_eq!(Vec::from_iter(access.map(|loss| loss.in_words().text)), ["vans can no longer read the topic old."]);
}
