//! "Why can they?" agrees with the real broker on generated ACLs.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::join_all;
use model::acl::Operation::{All, Alter, AlterConfigs, Create, Delete, Describe, Read, Write};
use model::acl::Pattern::{Literal, Prefixed};
use model::acl::{Acl, Permission, Resource, Rule};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

use crate::support::{Failure, Portal, ScratchBroker, allow, eventually_ok};

const ROUNDS: usize = 12;
const USERS: [&str; 3] = ["app", "App", "app2"];
const TOPICS: [&str; 6] = ["pay", "pay-eu", "pay-eu.v2", "payroll", "Pay", "ship"];

fn generate(random: &mut StdRng) -> Acl {
    let names = [
        TOPICS.map(|topic| (Literal, topic)),
        [(Literal, "*"), (Prefixed, "*"), (Prefixed, "p"), (Prefixed, "pay"), (Prefixed, "pay-"), (Prefixed, "ship")],
    ];
    let (pattern, name) = *names.as_flattened().choose(random).unwrap();
    let rule = Rule {
        resource: Resource::Topic,
        name: name.into(),
        pattern,
        operation: *[Read, Read, Write, Write, All, All, Describe, Alter, Delete, Create, AlterConfigs]
            .choose(random)
            .unwrap(),
        permission: if random.gen_bool(0.25) { Permission::Deny } else { Permission::Allow },
        host: ["*", "*", "*", "*", "127.0.0.1", "192.0.2.1"].choose(random).unwrap().to_string(),
    };
    rule.of(&format!("User:{}", [&USERS[..], &["*"]].concat().choose(random).unwrap()))
}

/// Only a success or the authorizer's refusal counts as the broker's answer.
async fn is_let_in<T>(attempt: impl AsyncFn() -> Result<T, Failure>) -> bool {
    eventually_ok("the broker answers", async || match attempt().await {
        Ok(_) => Ok(true),
        Err(Failure::Refused(_)) => Ok(false),
        Err(other) => Err(other),
    })
    .await
}

#[tokio::test]
async fn the_explanation_agrees_with_real_clients() {
    // ACLs for every user on every topic would disturb other tests on a shared cluster.
    let broker = ScratchBroker::start().await;
    let cluster = broker.cluster();
    join_all(TOPICS.map(|topic| cluster.create_topic(topic))).await;
    let clients = join_all(USERS.map(|user| cluster.create_user(user))).await;
    cluster.add_acls(&[allow("User:*", Read, Resource::Group, "*")]).await;
    let portal = Portal::builder().clusters(&[]).scratch("generated", &broker).start().await;
    let team = &portal.team("payments", "generated");

    let mut random = StdRng::seed_from_u64(2026);
    let mut outcomes: BTreeMap<(bool, bool), usize> = BTreeMap::new();
    for round in 0..ROUNDS {
        let acls = Vec::from_iter((0..24).map(|_| generate(&mut random)).collect::<BTreeSet<_>>());
        cluster.add_acls(&acls).await;
        let cases = USERS.iter().zip(&clients).flat_map(|(user, client)| TOPICS.map(|topic| (user, client, topic)));
        let compare = cases.map(async |(user, client, topic)| {
            let path = format!("/topics/{topic}/why?principal=User:{user}&host=127.0.0.1");
            let why = team.get_until(&path, |why| why["fresh"] == true).await;
            let [read, write, describe] = [0, 1, 2].map(|index| why["verdicts"][index]["answer"] == "allowed");
            let group = format!("{round}-{user}-{topic}");
            let reads = is_let_in(async || client.try_consume(topic, &group).await).await;
            let writes = is_let_in(async || client.try_produce(topic, &["probe"]).await).await;
            // A client looks a topic up before it uses it.
            assert_eq!((read && describe, write && describe), (reads, writes), "{why} under {acls:#?}");
            assert_eq!(why["notes"].to_string().contains("Describe"), (read || write) && !describe, "{why}");
            (reads, writes)
        });
        for outcome in join_all(compare).await {
            *outcomes.entry(outcome).or_default() += 1;
        }
        cluster.remove_acls(&acls).await;
    }
    assert!(outcomes.values().sum::<usize>() >= 200);
    assert!(outcomes.len() == 4 && outcomes.values().all(|count| *count >= 10), "too one-sided: {outcomes:?}");
}
