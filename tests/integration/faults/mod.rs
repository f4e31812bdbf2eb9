//! The fault run: random changes through two replicas while things break, judged by Kafka's own tools.
//!
//! `scripts/faults` runs it at length. The seed fixes the faults and each driver's dice, but not how they interleave.

mod calls;
mod driver;
mod replay;
mod resets;
mod rig;
mod tools;
mod verdict;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

use self::driver::{Driver, Pace};
use self::rig::{Fault, Rig};
use crate::support::setting;

const DRIVERS: usize = 9;
/// Passwords that are reset in each round.
const RESETS: usize = 2;

/// One or two faults for each round. Every kind comes up before any is repeated.
fn schedule(faults: usize, dice: &mut StdRng) -> Vec<(Fault, Option<Fault>)> {
    let mut all = Vec::new();
    while all.len() < faults {
        let mut kinds = Fault::ALL;
        kinds.shuffle(dice);
        all.extend(kinds);
    }
    let mut rest = all.into_iter().take(faults).peekable();
    let mut rounds = Vec::new();
    while let Some(fault) = rest.next() {
        rounds.push((fault, rest.next_if(|next| next.hits_broker() != fault.hits_broker() && dice.gen_bool(0.6))));
    }
    rounds
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn kafka_agrees_with_every_answer_after_random_changes_under_faults() {
    let (seed, operations) = (setting("FAULTS_SEED", 1), setting("FAULTS_OPERATIONS", 200));
    let (faults, started) = (setting("FAULTS_COUNT", Fault::ALL.len()), Instant::now());
    let mut dice = StdRng::seed_from_u64(seed as u64);
    let mut rig = Rig::start(setting("FAULTS_BROKERS", 1)).await;
    let (rounds, payments, mut users) =
        (schedule(faults, &mut dice), rig.portal.team("payments", rig::CLUSTER), Vec::new());
    for n in 0..rounds.len() * RESETS {
        users.push(payments.user(&format!("{n}-keys")).await);
    }
    let pace = Arc::new(Pace::default());
    let drivers: Vec<_> =
        (0..DRIVERS).map(|n| tokio::spawn(Driver::new(n, dice.r#gen(), &rig).run(pace.clone()))).collect();

    let mut resets = Vec::new();
    for (round, (first, second)) in rounds.iter().enumerate() {
        let [begin, end] = [round, round + 1].map(|round| operations * round / rounds.len());
        // Some calls come before the fault, some are under way when it strikes, and some meet the recovery.
        let share = |percent| begin + (end - begin) * percent / 100;
        pace.allow_up_to(share(70));
        pace.reach(share(dice.gen_range(25..55))).await;
        for (n, user) in users.drain(..RESETS).enumerate() {
            // The first is under way when the fault strikes.
            let delay = std::time::Duration::from_millis(dice.gen_range(0..5000) * n as u64);
            resets.push(resets::Reset::begin(&rig, user, dice.gen_range(0..2), delay));
        }
        tokio::time::sleep(std::time::Duration::from_millis(dice.gen_range(0..150))).await;
        rig.strike(*first, *second, &mut dice).await;
        pace.allow_up_to(end);
        pace.reach(end).await;
        if dice.gen_bool(0.7) {
            rig.portal.settle().await;
        }
        let struck: Vec<_> = [Some(first), second.as_ref()].into_iter().flatten().collect();
        println!("{:>4} s  {end:>6} operations  {struck:?}", started.elapsed().as_secs());
    }
    pace.allow_up_to(operations);
    pace.reach(operations).await;
    pace.stop();
    let mut calls = Vec::new();
    for driver in drivers {
        calls.extend(driver.await.unwrap());
    }
    assert_eq!(calls.len(), operations);
    rig.portal.settle().await;
    // A scan undoes any write that has landed late.
    let admin = rig.portal.admin(rig::CLUSTER);
    crate::support::eventually("a scan ends", async || {
        admin.post("/scan", crate::support::json!({})).await.status == 204
    })
    .await;
    rig.portal.settle().await;

    let mut tally: BTreeMap<_, BTreeMap<_, usize>> = BTreeMap::new();
    for call in &calls {
        let status = call.status.map_or("lost".into(), |status| status.to_string());
        *tally.entry(call.change.action()).or_default().entry(status).or_default() += 1;
    }
    tally.iter().for_each(|(action, statuses)| println!("{action}: {statuses:?}"));
    let broken = [resets::judge(&rig, resets).await, verdict::judge(&rig, &calls).await].concat();
    assert!(broken.is_empty(), "seed {seed} broke {} promises:\n{}", broken.len(), broken.join("\n"));
    for (action, statuses) in tally {
        assert!(
            statuses.keys().any(|status| status.starts_with('2')),
            "no {action} was accepted, so the run proves little"
        );
    }
    println!("seed {seed}: {operations} operations and {faults} faults passed in {} s", started.elapsed().as_secs());
}
