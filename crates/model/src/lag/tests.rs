use super::GroupStatus::*;
use super::*;

/// A group on one partition, looked at every 30 seconds.
struct Watch {
    group: Option<GroupLag>,
    now: i64,
    /// From here on the log holds only markers.
    markers_from: i64,
}

impl Watch {
    fn new() -> Self {
        Self { group: None, now: 1_000_000_000, markers_from: i64::MAX }
    }

    fn see(&mut self, is_live: bool, committed: Option<i64>, start: i64, end: i64) -> &GroupLag {
        let sighting = Sighting {
            name: "g".into(),
            kind: "consumer".into(),
            state: if is_live { GroupState::Stable } else { GroupState::Empty },
            members: Vec::new(),
            assigned: BTreeSet::new(),
            places: vec![Place { topic: "t".into(), partition: 0, committed, start, end }],
            unanswered: BTreeSet::new(),
        };
        let clock = Clock { before: self.now, now: self.now + 30_000, stuck_after: 120_000 };
        let looks = !sighting.worth_a_look(self.group.as_ref(), false).is_empty();
        let found = |place: &Place| {
            let (from, end) = (place.unread(), place.end);
            looks.then_some(Next { from, end, message: (from < self.markers_from).then_some((from, -1)) })
        };
        let group = sighting.assess(self.group.as_ref(), found, clock);
        self.now = clock.now;
        self.group.insert(group)
    }

    fn statuses(&mut self, times: i64, at: impl Fn(i64) -> (bool, Option<i64>, i64)) -> Vec<GroupStatus> {
        (0..times).map(at).map(|(is_live, committed, end)| self.see(is_live, committed, 0, end).status).collect()
    }
}

#[test]
fn a_group_that_reads_as_fast_as_others_write_keeps_up() {
    let mut watch = Watch::new();
    assert_eq!(watch.statuses(20, |n| (true, Some(n * 1000), n * 1000 + 100)), [KeepingUp; 20]);
    assert_eq!(watch.now - watch.group.unwrap().waiting_since().unwrap(), 3000);
}

#[test]
fn a_slow_group_falls_behind_and_one_that_catches_up_does_not() {
    let mut watch = Watch::new();
    assert_eq!(watch.statuses(21, |n| (true, Some(n * 500), n * 1000)).last(), Some(&FallingBehind));
    assert_eq!(watch.now - watch.group.as_ref().unwrap().waiting_since().unwrap(), 300_000);
    assert_eq!(watch.statuses(3, |n| (true, Some(13_000 + n * 3000), 21_000 + n * 1000)), [KeepingUp; 3]);
}

#[test]
fn a_group_that_crashes_on_one_message_again_and_again_stays_blocked_until_it_moves() {
    let mut watch = Watch::new();
    assert_eq!(watch.statuses(6, |n| (n % 2 == 0, Some(7), 8))[3..], [Stopped, Stuck, Stuck]);
    assert_eq!(watch.statuses(9, |_| (false, Some(7), 8))[4..], [Stopped; 5]);
    assert!(watch.see(false, Some(7), 0, 8).partitions[0].is_blocked);
    assert!(!watch.see(false, Some(8), 0, 8).partitions[0].is_blocked);
}

#[test]
fn a_group_that_starts_after_a_long_stop_gets_its_time() {
    let mut watch = Watch::new();
    watch.statuses(10, |_| (false, Some(7), 99));
    let at_rest = watch.group.clone();
    assert_eq!(Some(watch.see(false, Some(7), 0, 99)), at_rest.as_ref(), "its row is not written again");
    assert_eq!(watch.see(true, Some(7), 0, 99).status, KeepingUp);
}

#[test]
fn no_commit_counts_from_the_start_and_blocks_nothing() {
    let mut watch = Watch::new();
    watch.statuses(9, |_| (true, None, 2000));
    let group = watch.see(true, None, 500, 2000);
    assert_eq!((group.lag(), group.status, group.partitions[0].is_blocked), (1500, Stuck, false));
}

#[test]
fn a_marker_is_no_lag_and_its_expiry_no_loss() {
    let mut watch = Watch { markers_from: 5, ..Watch::new() };
    assert_eq!(watch.statuses(9, |_| (true, Some(5), 7)), [KeepingUp; 9]);
    assert_eq!(watch.see(true, Some(5), 0, 7).lag(), 0);
    assert_eq!(watch.see(true, Some(5), 7, 7).status, KeepingUp);
}

#[test]
fn messages_that_expire_unread_are_counted_unless_the_group_was_moving() {
    let group = Watch::new().see(false, Some(5), 15, 20).clone();
    assert_eq!((group.status, group.partitions[0].expired, group.lag()), (Expired, 10, 5));
    let mut watch = Watch::new();
    assert!((1..9).all(|n| watch.see(true, Some(n * 100), n * 100 + 50, n * 100 + 60).status == KeepingUp));
    assert_eq!(watch.see(true, Some(800), 850, 860).status, Expired);
}

#[test]
fn a_group_that_commits_without_joining_is_not_stopped() {
    assert_eq!(Watch::new().statuses(5, |n| (false, Some(n * 10), n * 10))[3..], [KeepingUp; 2]);
}
