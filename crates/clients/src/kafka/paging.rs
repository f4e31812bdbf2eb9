//! Reads a page of messages across partitions, in the order of their times, and says what is left.
//!
//! Kafka only reads forward, so each partition is read in windows that grow, from either end. A message is given out once
//! no other partition can still hold one that comes before it.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use model::message::{Position, Raw, Span};
use serde::{Deserialize, Serialize};

use super::{KafkaError, Reader, Result, Window};

/// A page ends before it is larger than this, unless it has just one message.
const PAGE_BYTES: usize = 4 << 20;
/// Beyond this, only a match's place is kept, and it is fetched again if it makes the page.
const HELD_BYTES: usize = 2 * PAGE_BYTES;
/// No round begins later than this after the first has ended.
const BUDGET: Duration = Duration::from_secs(2);
/// A round that takes longer is given up.
const ROUND: Duration = Duration::from_secs(12);
/// Up to this many offsets are read through to the next wanted message, rather than asked for anew.
const NEAR: i64 = 500;

/// What is yet to be read, and from which end.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Course {
    pub spans: Vec<Span>,
    pub backward: bool,
}

pub struct Paged {
    pub messages: Vec<Raw>,
    /// One for each of the course's, in their order.
    pub left: Vec<Span>,
    pub scanned: u64,
}

struct Hit {
    at: Position,
    timestamp: i64,
    size: usize,
    raw: Option<Raw>,
}

/// One partition.
struct Lane {
    unread: Span,
    /// The next to be given out comes first.
    hits: VecDeque<Hit>,
    /// The time of the message next to what is unread.
    frontier: Option<i64>,
}

struct Pager<'a, F> {
    topic: &'a str,
    backward: bool,
    limit: usize,
    matches: F,
    lanes: Vec<Lane>,
    held: usize,
    scanned: u64,
}

impl<F: FnMut(&Raw) -> bool> Pager<'_, F> {
    /// Smaller comes first.
    fn rank(&self, timestamp: i64) -> i64 {
        if self.backward { timestamp.saturating_neg() } else { timestamp }
    }

    /// Reads the next window of each of these lanes, which hold no hits. A lane that fails stays as it was.
    fn advance(&mut self, reader: &mut Reader, chosen: &[usize], width: i64) -> Result<()> {
        let (backward, limit) = (self.backward, self.limit);
        let window = |lane: &usize| {
            let unread @ Span { from, until, .. } = self.lanes[*lane].unread;
            let span = if backward {
                Span { from: from.max(until - width), ..unread }
            } else {
                Span { until: until.min(from.saturating_add(width)), ..unread }
            };
            Window { topic: self.topic.into(), span }
        };
        let windows = Vec::from_iter(chosen.iter().map(window));
        let mut found = Vec::from_iter(windows.iter().map(|window| Lane {
            unread: window.span,
            hits: VecDeque::new(),
            frontier: None,
        }));
        let ended = reader.sweep(&windows, Instant::now() + ROUND, |n, raw| {
            let lane = &mut found[n];
            self.scanned += 1;
            lane.frontier = lane.frontier.filter(|_| backward).or(Some(raw.timestamp));
            if !(self.matches)(&raw) {
                return true;
            }
            let (at, timestamp, size) = (raw.at, raw.timestamp, raw.body.size());
            let hit = Hit { at, timestamp, size, raw: Some(raw).filter(|_| self.held < HELD_BYTES) };
            self.held += hit.raw.as_ref().map_or(0, |_| size);
            if backward {
                lane.hits.push_front(hit)
            } else {
                lane.hits.push_back(hit)
            }
            if lane.hits.len() > limit {
                self.held -= lane.hits.pop_back().filter(|hit| hit.raw.is_some()).map_or(0, |hit| hit.size);
            }
            backward || lane.hits.len() < limit
        })?;
        for ((n, found), _) in chosen.iter().zip(found).zip(&ended).filter(|(_, ended)| ended.is_ok()) {
            let lane = &mut self.lanes[*n];
            // Past a page's worth of hits, the window counts as unread.
            let last = found.hits.back().filter(|_| found.hits.len() == limit);
            match backward {
                true => lane.unread.until = last.map_or(found.unread.from, |hit| hit.at.offset),
                false => lane.unread.from = last.map_or(found.unread.until, |hit| hit.at.offset + 1),
            }
            (lane.frontier, lane.hits) = (found.frontier.or(lane.frontier), found.hits);
        }
        ended.into_iter().collect()
    }

    /// The lane whose hit comes next, or else the lanes that must be read further to tell.
    fn next(&self) -> std::result::Result<usize, Vec<usize>> {
        let heads =
            self.lanes.iter().enumerate().filter_map(|(n, lane)| Some((self.rank(lane.hits.front()?.timestamp), n)));
        let best = heads.min();
        let is_in_the_way = |lane: &Lane| {
            let may_come_first = lane.frontier.zip(best).is_none_or(|(frontier, (rank, _))| self.rank(frontier) < rank);
            lane.hits.is_empty() && lane.unread.width() > 0 && may_come_first
        };
        let waited_for = Vec::from_iter((0..self.lanes.len()).filter(|n| is_in_the_way(&self.lanes[*n])));
        best.filter(|_| waited_for.is_empty()).map(|(_, n)| n).ok_or(waited_for)
    }

    fn left(&self) -> Vec<Span> {
        let left = |lane: &Lane| match lane.hits.front() {
            Some(hit) if self.backward => Span { until: hit.at.offset + 1, ..lane.unread },
            Some(hit) => Span { from: hit.at.offset, ..lane.unread },
            None => lane.unread,
        };
        self.lanes.iter().map(left).collect()
    }
}

impl Reader {
    /// It stops at `limit` matches, at the course's end, or after a few seconds.
    pub fn page(
        &mut self,
        topic: &str,
        course: &Course,
        limit: usize,
        matches: impl FnMut(&Raw) -> bool,
    ) -> Result<Paged> {
        let lanes =
            course.spans.iter().map(|span| Lane { unread: *span, hits: VecDeque::new(), frontier: None }).collect();
        let mut pager = Pager { topic, backward: course.backward, limit, matches, lanes, held: 0, scanned: 0 };
        let (mut chosen, mut bytes, mut deadline, mut failure) = (Vec::<Hit>::new(), 0, None, None::<KafkaError>);
        let mut width = (2 * limit / course.spans.len().max(1)).clamp(16, limit.max(16)) as i64;
        while chosen.len() < limit {
            match pager.next() {
                Ok(n) => {
                    bytes += pager.lanes[n].hits[0].size;
                    if bytes > PAGE_BYTES && !chosen.is_empty() {
                        break;
                    }
                    chosen.extend(pager.lanes[n].hits.pop_front());
                }
                Err(lanes)
                    if lanes.is_empty() || failure.is_some() || deadline.is_some_and(|at| Instant::now() > at) =>
                {
                    break;
                }
                Err(lanes) => {
                    let began = Instant::now();
                    failure = pager.advance(self, &lanes, width).err();
                    deadline.get_or_insert(Instant::now() + BUDGET);
                    // A round of about a second wastes little on the fetches that overshoot its windows.
                    width = (width * (1000 / (began.elapsed().as_millis() as i64).max(1)).clamp(2, 16)).min(1 << 22);
                }
            }
        }
        let left = pager.left();
        if let Some(failure) = failure.filter(|_| chosen.is_empty() && left == course.spans) {
            return Err(failure);
        }
        let missing = chosen
            .iter()
            .filter(|hit| hit.raw.is_none())
            .map(|hit| Window { topic: topic.into(), span: Span::of(hit.at) });
        let mut fetched = BTreeMap::new();
        let ended = self.firsts(&Vec::from_iter(missing), Instant::now() + ROUND, |_, raw| {
            drop(fetched.insert(raw.at, raw.clone()))
        })?;
        ended.into_iter().collect::<Result<()>>()?;
        // One that has expired in between is left out.
        let messages = chosen.into_iter().filter_map(|hit| hit.raw.or_else(|| fetched.remove(&hit.at))).collect();
        Ok(Paged { messages, left, scanned: pager.scanned })
    }

    /// Gives `visit` the first message of each window that has one. Returns how each has ended.
    pub fn firsts(
        &mut self,
        windows: &[Window],
        deadline: Instant,
        mut visit: impl FnMut(usize, &Raw),
    ) -> Result<Vec<Result<()>>> {
        let mut ended = vec![Ok(()); windows.len()];
        let mut order = Vec::from_iter((0..windows.len()).filter(|n| windows[*n].span.width() > 0));
        order.sort_by_key(|n| &windows[*n]);
        let place = |n: &usize| (&windows[*n].topic, windows[*n].span.partition);
        let mut queues = Vec::from_iter(
            order.chunk_by(|a, b| place(a) == place(b)).map(|own| VecDeque::from_iter(own.iter().copied())),
        );
        while !queues.is_empty() {
            let whole = |queue: &VecDeque<usize>| {
                let (first, until) = (&windows[queue[0]], queue.iter().map(|n| windows[*n].span.until).max());
                Window { topic: first.topic.clone(), span: Span { until: until.unwrap_or(0), ..first.span } }
            };
            let (round, mut cut_short) = (Vec::from_iter(queues.iter().map(whole)), vec![false; queues.len()]);
            let results = self.sweep(&round, deadline, |k, raw| {
                while let Some(n) = queues[k].pop_front_if(|n| windows[*n].span.from <= raw.at.offset) {
                    if raw.at.offset < windows[n].span.until {
                        visit(n, &raw);
                    }
                }
                cut_short[k] = queues[k].front().is_none_or(|n| windows[*n].span.from - raw.at.offset > NEAR);
                !cut_short[k]
            })?;
            for ((queue, result), _) in
                queues.iter_mut().zip(results).zip(cut_short).filter(|(_, cut_short)| !cut_short)
            {
                queue.drain(..).for_each(|n| ended[n] = result.clone());
            }
            queues.retain(|queue| !queue.is_empty());
        }
        Ok(ended)
    }
}
