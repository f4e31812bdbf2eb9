//! A principal's rights on a topic at a past time or in a period, from the history of the broker's ACLs.

use std::collections::BTreeSet;

use model::acl::{Permission, Resource};
use model::cluster::Openness;
use model::history::{Period, Span};
use model::names::{EVERYONE, user_name};
use model::times::spelled;
use model::verdict::{Answer, Question, Verdict};
use store::{history, open_times};

use super::{Explanation, OPERATIONS, verdict};
use crate::portal::{App, Cluster, Result};

/// In a period, the answer is that of its most open moment.
fn breadth(verdict: &Verdict) -> (bool, bool, usize) {
    (verdict.answer == Answer::Allowed, verdict.answer != Answer::Denied, verdict.denied_by.len())
}

/// A change that was seen after a period may have happened within it.
fn doubts(spans: &[&Span], period: Period) -> Vec<String> {
    let changes =
        spans.iter().flat_map(|span| [(span, Some(span.stretch.from), "come"), (span, span.stretch.until, "gone")]);
    let doubt = |(span, seen, verb): (&&Span, Option<model::history::Seen>, &str)| {
        let seen = seen.filter(|seen| seen.may_precede(period.to))?;
        Some(format!(
            "“{}” was seen to have {verb} on {}. That may have happened before the time in question.",
            span.acl,
            spelled(seen.at)
        ))
    };
    changes.filter_map(doubt).collect()
}

impl App {
    pub(super) async fn explain_past(
        &self,
        cluster: &Cluster,
        asked: Question<'_>,
        is_user: bool,
        period: Period,
    ) -> Result<Explanation> {
        let (db, wider) = (&mut *self.db().await?, Period { to: period.to + cluster.scan_patience(), ..period });
        let mut spans = history::spans(db, &cluster.name, Resource::Topic, &[asked.topic], wider).await?;
        spans.retain(|span| span.acl.rule.covers(Resource::Topic, asked.topic));
        let allows = || {
            spans
                .iter()
                .filter(|span| span.acl.rule.permission == Permission::Allow && span.stretch.during(period).is_some())
        };
        // After a rotation, a user's name is no longer the one that it signs in with.
        let of_user = allows()
            .filter(|span| span.origin.user.as_deref() == Some(user_name(asked.principal)))
            .max_by_key(|span| span.stretch.from);
        let rotated = of_user
            .filter(|_| is_user && allows().all(|span| span.acl.principal != asked.principal))
            .map(|span| span.acl.principal.as_str());
        let question = Question { principal: rotated.unwrap_or(asked.principal), ..asked };
        let mut notes =
            Vec::from_iter(rotated.map(|login| {
                format!("{} signed in as {login} then, so this is about that.", user_name(asked.principal))
            }));

        let open = open_times::during(db, &cluster.name, period).await?;
        let open_at = |at| open.iter().find(|(_, stretch)| stretch.has(at)).map(|(how, _)| *how);
        let bears =
            |span: &&Span| !open.is_empty() || [question.principal, EVERYONE].contains(&span.acl.principal.as_str());
        let bearing = Vec::from_iter(spans.iter().filter(bears));
        let since = history::coverage(db, &cluster.name, period).await?.since;
        let stretches = bearing.iter().map(|span| span.stretch).chain(open.iter().map(|(_, stretch)| *stretch));
        let changes = stretches.flat_map(|one| one.until.into_iter().chain([one.from])).map(|seen| seen.at);
        let mut moments = BTreeSet::from_iter(changes.chain(since).chain([period.from]));
        let is_known = |at| since.is_some_and(|since| since <= at) || open_at(at) == Some(Openness::NoAuthorizer);
        moments.retain(|at| (period.from..=period.to).contains(at) && is_known(*at));
        let states = Vec::from_iter(moments.iter().map(|at| {
            let held = bearing.iter().filter(|span| span.stretch.has(*at));
            (Vec::from_iter(held.map(|span| span.acl.clone())), open_at(*at))
        }));
        let verdicts = OPERATIONS.map(|operation| {
            let best = states.iter().map(|(acls, open)| verdict(acls, question, operation, *open)).max_by_key(breadth);
            let known = best.filter(|verdict| verdict.answer != Answer::Denied || moments.contains(&period.from));
            known.unwrap_or(Verdict {
                operation,
                answer: Answer::Unknown,
                allowed_by: Vec::new(),
                denied_by: Vec::new(),
            })
        });
        let unguarded =
            open.iter().filter(|(how, _)| *how == Openness::NoAuthorizer).filter_map(|(_, one)| one.during(period));
        notes.extend(unguarded.map(|one| {
            let then = Period { from: one.from.at, to: one.until.map_or(period.to, |end| end.at) };
            format!("This cluster had no authorizer {}, so every client could do everything.", then.in_words())
        }));
        notes.extend(doubts(&bearing, period));
        Ok(Explanation::new(question, verdicts, notes))
    }
}
