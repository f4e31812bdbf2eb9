//! Chooses what one round works on. It does no I/O.

use std::collections::{BTreeMap, BTreeSet};

use clients::kafka::KafkaError;
use engine::Work;
use store::changes::{Additions, Change};
use uuid::Uuid;

/// The most changes in one round. Another team's change may wait for one, and each reads all the broker's ACLs.
pub const ROUND: usize = 2000;
/// The same while small runs keep coming.
pub const SHORT_ROUND: usize = 500;
/// A run with more pending changes than this gives way to smaller ones.
pub const LARGE: usize = 200;

#[derive(Default)]
pub struct Round<'a> {
    pub on_topics: Vec<&'a Change>,
    pub on_access: Vec<&'a Change>,
    /// Brokers have one throttle rate, so one topic moves at a time.
    pub moving: Option<&'a Change>,
    pub recovering: Vec<&'a Change>,
    /// Each waits for an addition that has failed.
    pub called_off: Vec<(&'a Change, KafkaError)>,
    /// Prompt steps whose request never said how they went.
    pub orphans: Vec<&'a Change>,
    /// It is of small runs alone.
    pub is_small: bool,
    /// A large run has changes that are due, and none is in it.
    pub puts_off_large: bool,
}

/// Whether a change has yet to start, so that it can still wait or be called off.
pub fn may_wait(change: &Change) -> bool {
    let has_begun =
        matches!(change.work, Work::ClearTopic { .. } | Work::Replicate { planned: Some(_), .. } | Work::Prompt);
    !(change.awaits.is_empty() || change.sent || change.refusal.is_some() || has_begun)
}

impl<'a> Round<'a> {
    /// `pending` is oldest first. It takes at most `most` changes of each kind. With `large_first`, small runs wait.
    pub fn of(pending: &'a [Change], additions: &BTreeMap<Uuid, Additions>, most: usize, large_first: bool) -> Self {
        let (mut round, mut busy, mut moves) = (Self::default(), BTreeSet::new(), Vec::new());
        for change in pending {
            let run = change.run.and_then(|run| additions.get(&run)).filter(|_| may_wait(change));
            let obstacle = run.and_then(|run| run.obstacle(&change.awaits));
            let is_due = change.due && obstacle.is_none();
            round.called_off.extend(obstacle.filter(|why| !why.is_transient()).map(|why| (change, why)));
            // A topic's own changes go one by one, in order. Those to ACLs read the records as they
            // are by then, so their order doesn't matter.
            match change.work {
                Work::Replicate { .. } => moves.extend((!busy.contains(&change.topic_id)).then_some((change, is_due))),
                Work::CreateTopic { .. } | Work::AlterTopic { .. } | Work::DeleteTopic { .. } | Work::Hold { .. } => {
                    round.on_topics.extend((busy.insert(change.topic_id) && is_due).then_some(change));
                }
                Work::ClearTopic { .. }
                | Work::Quarantine
                | Work::Release
                | Work::Grant { .. }
                | Work::Revoke { .. }
                | Work::AddCredential { .. }
                | Work::RetireCredential { .. }
                | Work::DeleteUser { .. }
                | Work::RepairAcls { .. }
                | Work::SetQuota { .. } => round.on_access.extend(is_due.then_some(change)),
                Work::Recover(_) => round.recovering.extend(is_due.then_some(change)),
                Work::Prompt => round.orphans.extend(is_due.then_some(change)),
                Work::Unknown => busy.extend([change.topic_id]),
                Work::Scan { .. } | Work::Connector { .. } | Work::DeleteConnector { .. } => {}
            }
        }
        let started = moves.iter().find(|(change, _)| matches!(change.work, Work::Replicate { planned: Some(_), .. }));
        round.moving = started.or(moves.first()).filter(|(_, is_due)| *is_due).map(|(change, _)| *change);
        round.cut(pending, most, large_first);
        round
    }

    /// Small runs get a round to themselves, so that one team's large apply holds up no other team.
    fn cut(&mut self, pending: &[Change], most: usize, large_first: bool) {
        let mut sizes: BTreeMap<Option<Uuid>, usize> = BTreeMap::new();
        pending.iter().for_each(|change| *sizes.entry(change.run).or_default() += 1);
        // A user's quotas must be set in their order.
        let is_small = |change: &&Change| sizes[&change.run] <= LARGE || matches!(change.work, Work::SetQuota { .. });
        let has = |small: bool| self.on_topics.iter().chain(&self.on_access).any(|change| is_small(change) == small);
        let (has_small, has_large) = (has(true), has(false));
        self.is_small = has_small && !(large_first && has_large);
        self.puts_off_large = self.is_small && has_large;
        for list in [&mut self.on_topics, &mut self.on_access] {
            list.retain(|change| is_small(change) == self.is_small);
        }
        if !self.is_small && self.on_topics.len() > most {
            // Grants wait for their topics, so they would only be put off while creates are left over.
            self.on_access.clear();
        }
        self.on_topics.truncate(most);
        self.on_access.truncate(most);
    }

    pub fn changes(&self) -> Vec<&'a Change> {
        let called_off = self.called_off.iter().map(|(change, _)| change);
        self.on_topics
            .iter()
            .chain(&self.on_access)
            .chain(&self.moving)
            .chain(&self.recovering)
            .chain(called_off)
            .chain(&self.orphans)
            .copied()
            .collect()
    }

    pub fn retain(&mut self, is_kept: impl Fn(&Change) -> bool) {
        for list in [&mut self.on_topics, &mut self.on_access, &mut self.recovering, &mut self.orphans] {
            list.retain(|change| is_kept(change));
        }
        self.called_off.retain(|(change, _)| is_kept(change));
        self.moving.take_if(|change| !is_kept(change));
    }

    pub fn is_empty(&self) -> bool {
        self.on_topics.is_empty()
            && self.on_access.is_empty()
            && self.moving.is_none()
            && self.recovering.is_empty()
            && self.called_off.is_empty()
    }
}
