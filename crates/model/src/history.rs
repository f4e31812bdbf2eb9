//! Works out from the times at which ACLs were on a broker who could do what, and when.

use serde::Deserialize;
use time::OffsetDateTime;

use crate::about::Classification;
use crate::acl::{Acl, Operation, Permission};
use crate::authorizer::{ANY_HOST, Authorizer};
use crate::error::{Error, Problems, Result};
use crate::ownership::Name;
use crate::times;
use crate::verdict::Answer;

/// Both ends count, and are the same for one moment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Period {
    pub from: OffsetDateTime,
    pub to: OffsetDateTime,
}

impl Period {
    /// From the fields `at`, `from` and `to`. With all empty it is `None`, the present.
    pub fn read([at, from, to]: [&str; 3], now: OffsetDateTime) -> Result<Option<Self>> {
        let mut problems = Problems::default();
        // A query string turns the plus of a zone's offset into a space.
        let mended = |text: &str| match text.trim().rsplit_once(' ') {
            Some((time, zone)) if time.contains('T') && time.contains(':') && zone.starts_with(['0', '1']) => {
                format!("{time}+{zone}")
            }
            _ => text.trim().into(),
        };
        let mut read = |field: &str, text: &str| {
            problems.check(field, times::read(&Some(mended(text)).filter(|text| !text.is_empty())?))
        };
        let (moment, start, end) = (read("at", at), read("from", from), read("to", to));
        problems.finish()?;
        // A date alone stands for all its day.
        let rest =
            if to.contains(':') { time::Duration::ZERO } else { time::Duration::DAY - time::Duration::MICROSECOND };
        let (field, from, to) = match (moment, start, end) {
            (None, None, None) => return Ok(None),
            (Some(at), None, None) => ("at", at, at),
            (Some(_), ..) => return Err(Error::invalid("at", "Give one time or a period, and not both.")),
            (None, None, Some(_)) => return Err(Error::invalid("from", "Say when the period begins.")),
            (None, Some(from), to) => ("from", from, to.map_or(now.max(from), |to| to.saturating_add(rest))),
        };
        if to < from {
            Err(Error::invalid("to", "The period ends before it begins."))
        } else if from > now + time::Duration::MINUTE {
            Err(Error::invalid(field, "That time is still to come."))
        } else {
            Ok(Some(Self { from: from.min(now), to: to.min(now) }))
        }
    }

    pub fn at(moment: OffsetDateTime) -> Self {
        Self { from: moment, to: moment }
    }

    /// `at 2026-01-31 18:00 UTC`, or `from … to …`.
    pub fn in_words(&self) -> String {
        let [from, to] = [self.from, self.to].map(times::spelled);
        if self.from == self.to { format!("at {from}") } else { format!("from {from} to {to}") }
    }
}

/// When a change was seen. It happened up to `margin` milliseconds earlier.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Seen {
    pub at: OffsetDateTime,
    pub margin: i64,
}

impl Seen {
    pub fn exactly(at: OffsetDateTime) -> Self {
        Self { at, margin: 0 }
    }

    /// Whether the change may have happened by then, though it had not been seen.
    pub fn may_precede(&self, moment: OffsetDateTime) -> bool {
        moment < self.at && (self.at - moment).whole_milliseconds() < self.margin.into()
    }
}

/// From one change up to the next, or with `None` on and on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stretch {
    pub from: Seen,
    pub until: Option<Seen>,
}

impl Stretch {
    pub fn has(&self, moment: OffsetDateTime) -> bool {
        self.from.at <= moment && self.until.is_none_or(|end| moment < end.at)
    }

    /// What the two have in common.
    pub fn within(self, other: Self) -> Option<Self> {
        let both = Self { from: self.from.max(other.from), until: self.until.into_iter().chain(other.until).min() };
        both.has(both.from.at).then_some(both)
    }

    /// The parts that none of the others covers.
    pub fn without(self, others: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let cut = |one: Self, other: Self| {
            let before = one.within(Self { from: one.from, until: Some(other.from) });
            before.into_iter().chain(other.until.and_then(|from| one.within(Self { from, until: None })))
        };
        others.into_iter().fold(vec![self], |left, other| left.into_iter().flat_map(|one| cut(one, other)).collect())
    }

    /// The part in a period. One that outlasts the period has no end.
    pub fn during(self, period: Period) -> Option<Self> {
        let part = self
            .within(Self { from: Seen::exactly(period.from), until: None })
            .filter(|part| part.from.at <= period.to)?;
        Some(Self { until: part.until.filter(|end| end.at <= period.to), ..part })
    }
}

/// Whose a principal was, and the grant behind one of its ACLs.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Origin {
    pub user: Option<String>,
    pub team: Option<String>,
    pub organisation: Option<String>,
    /// The kind of grant.
    pub via: Option<String>,
    pub asked_by: Option<String>,
    pub approved_by: Vec<String>,
}

/// One ACL's time on a broker.
#[derive(Debug, Clone)]
pub struct Span {
    pub acl: Acl,
    pub origin: Origin,
    pub stretch: Stretch,
}

/// Each ALLOW with the times at which no DENY stood in its way. `spans` are those that cover the topic.
pub fn ways<'a>(spans: &[&'a Span], topic: &Name, operation: Operation) -> Vec<(&'a Span, Stretch)> {
    let (allows, denies): (Vec<&Span>, Vec<&Span>) =
        spans.iter().partition(|span| span.acl.rule.permission == Permission::Allow);
    let mut all = Vec::new();
    for allow in allows.into_iter().filter(|span| [operation, Operation::All].contains(&span.acl.rule.operation)) {
        let Acl { principal, rule } = &allow.acl;
        let stops = |deny: &&&Span| {
            let (pair, host) = (
                || Authorizer::from_iter([allow.acl.clone(), deny.acl.clone()]),
                Some(rule.host.as_str()).filter(|host| *host != ANY_HOST),
            );
            [principal, crate::names::EVERYONE].contains(&deny.acl.principal.as_str())
                && allow.stretch.within(deny.stretch).is_some()
                && pair().verdict(principal, host, topic, operation).answer == Answer::Denied
        };
        let left = allow.stretch.without(denies.iter().filter(stops).map(|deny| deny.stretch));
        all.extend(left.into_iter().map(|stretch| (allow, stretch)));
    }
    all
}

/// A time in which a topic had one owner and one classification.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tenure {
    pub team: Option<String>,
    pub classification: Option<Classification>,
    pub stretch: Stretch,
}

/// One topic's tenures in their order, with none overlapping. One with a team wins over one without.
pub fn in_sequence(all: &[Tenure]) -> Vec<Tenure> {
    let mut cuts = Vec::from_iter(all.iter().flat_map(|one| one.stretch.until.into_iter().chain([one.stretch.from])));
    cuts.sort();
    cuts.dedup();
    let mut sequence: Vec<Tenure> = Vec::new();
    for (n, from) in cuts.iter().copied().enumerate() {
        let Some(then) = all.iter().filter(|one| one.stretch.has(from.at)).max_by_key(|one| one.team.is_some()) else {
            continue;
        };
        let until = cuts.get(n + 1).copied();
        match sequence.last_mut() {
            Some(last)
                if (&last.team, last.classification, last.stretch.until)
                    == (&then.team, then.classification, Some(from)) =>
            {
                last.stretch.until = until
            }
            _ => sequence.push(Tenure { stretch: Stretch { from, until }, ..then.clone() }),
        }
    }
    sequence
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::acl::{Pattern, Resource, Rule};

    fn second(n: i64) -> OffsetDateTime {
        OffsetDateTime::UNIX_EPOCH + time::Duration::seconds(n)
    }

    fn stretch(from: i64, until: Option<i64>) -> Stretch {
        Stretch { from: Seen::exactly(second(from)), until: until.map(|n| Seen::exactly(second(n))) }
    }

    #[test]
    fn a_deny_cuts_a_way_in_two_only_where_it_applies() {
        let span = |principal, operation, permission, host: &str, stretch| {
            let rule = Rule {
                permission,
                host: host.into(),
                ..Rule::allow(operation, Resource::Topic, Pattern::Literal, "t")
            };
            Span { acl: rule.of(principal), origin: Origin::default(), stretch }
        };
        let all = [
            span("User:a", Operation::Read, Permission::Allow, "*", stretch(0, None)),
            span("User:*", Operation::Read, Permission::Deny, "*", stretch(10, Some(20))),
            span("User:a", Operation::Describe, Permission::Deny, "*", stretch(30, None)),
            span("User:b", Operation::All, Permission::Deny, "*", stretch(0, None)),
            span("User:a", Operation::Write, Permission::Deny, "*", stretch(0, None)),
            span("User:a", Operation::Read, Permission::Deny, "10.0.0.1", stretch(0, None)),
        ];
        let found = ways(&Vec::from_iter(&all), &Name::literal(Resource::Topic, "t"), Operation::Read);
        assert_eq!(
            Vec::from_iter(found.iter().map(|(_, stretch)| *stretch)),
            [stretch(0, Some(10)), stretch(20, Some(30))]
        );
    }

    #[test]
    fn an_owner_wins_over_the_brokers_own_rows() {
        let tenure =
            |team: Option<&str>, stretch| Tenure { team: team.map(String::from), classification: None, stretch };
        let all = [
            tenure(None, stretch(0, Some(8))),
            tenure(Some("a"), stretch(5, Some(9))),
            tenure(None, stretch(12, None)),
        ];
        assert_eq!(in_sequence(&all), [tenure(None, stretch(0, Some(5))), all[1].clone(), all[2].clone()]);
    }

    #[test]
    fn a_period_takes_in_its_last_day_and_ends_now_at_the_latest() {
        let read = |fields| {
            Period::read(fields, second(200_000))
                .map(|period| period.map(|one| [one.from, one.to].map(|at| at.unix_timestamp())))
        };
        assert_eq!(read(["", "1970-01-01", "1970-01-01"]).unwrap(), Some([0, 86_399]));
        assert_eq!(read(["", "1970-01-02", "1971-01-01"]).unwrap(), Some([86_400, 200_000]));
        assert_eq!(read(["1970-01-01T02:00:00 01:00", "", ""]).unwrap(), Some([3600, 3600]));
        for (fields, field) in
            [(["1971-01-01", "", ""], "at"), (["", "", "1970-01-01"], "from"), (["", "1970-01-02", "1970-01-01"], "to")]
        {
            assert_eq!(read(fields).unwrap_err().fields[0].field, field);
        }
    }
}
