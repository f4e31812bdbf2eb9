//! Who could write and read topics in a past period, and how far that is known.

use std::collections::BTreeMap;

use model::acl::{Operation, Resource};
use model::cluster::Openness;
use model::history::{Period, Span, Stretch, Tenure, in_sequence, ways};
use model::ownership::Name;
use model::times::spelled;
use model::typed::ClusterName;
use model::units::rough_duration;
use store::access::Selection;
use store::history::{self, Coverage};
use store::topic_history::{self, Among};
use store::{Db, Page, clusters, open_times, teams};

use super::{Access, TopicAccess, opening};
use crate::portal::{App, Cluster, Result};

/// More are counted.
const NAMED_GAPS: usize = 5;

fn timed(Stretch { from, until }: Stretch, access: Access) -> Access {
    let margin = from.margin.max(until.map_or(0, |end| end.margin));
    Access { from: Some(from.at), until: until.map(|end| end.at), margin_seconds: (margin + 999) / 1000, ..access }
}

fn access(Span { acl, origin, .. }: &Span) -> Access {
    Access {
        principal: acl.principal.clone(),
        user: origin.user.clone(),
        team: origin.team.clone(),
        organisation: origin.organisation.clone(),
        via: origin.via.clone().unwrap_or_else(|| "outside".into()),
        acl: acl.rule.to_string(),
        asked_by: origin.asked_by.clone(),
        approved_by: origin.approved_by.clone(),
        ..Access::default()
    }
}

/// When a topic was open to every client. `spans` are those that cover it.
fn openings(open: &[(Openness, Stretch)], spans: &[&Span]) -> Vec<(Openness, Stretch)> {
    let unguarded = |&(how, stretch): &(Openness, Stretch)| {
        let guards = spans.iter().filter(|_| how == Openness::UnlessGuarded).map(|span| span.stretch);
        stretch.without(guards).into_iter().map(move |part| (how, part))
    };
    open.iter().flat_map(unguarded).collect()
}

async fn rows(
    db: &mut Db,
    cluster: &Cluster,
    topics: &BTreeMap<String, Vec<Tenure>>,
    among: &Among<'_>,
    period: Period,
) -> Result<Vec<TopicAccess>> {
    let spans =
        history::spans(db, &cluster.name, Resource::Topic, &Vec::from_iter(topics.keys().map(String::as_str)), period)
            .await?;
    let (state, rules, mut by_topic, mut rows) =
        (clusters::state(db, &cluster.name).await?, cluster.rules(), BTreeMap::<_, Vec<&Span>>::new(), Vec::new());
    spans.iter().for_each(|span| by_topic.entry(span.acl.rule.topic()).or_default().push(span));
    let open = open_times::during(db, &cluster.name, period).await?;
    let is_wanted = |one: &Tenure| {
        among.classification.is_none_or(|class| one.classification == Some(class))
            && (among.and_used
                || among.teams.is_empty()
                || one.team.as_ref().is_some_and(|team| among.teams.contains(team)))
    };
    for (name, tenures) in topics {
        let near = [Some(name.as_str()), None].into_iter().filter_map(|key| by_topic.get(&key)).flatten().copied();
        let (covering, on) = (
            Vec::from_iter(near.filter(|span| span.acl.rule.covers(Resource::Topic, name))),
            Name::literal(Resource::Topic, name),
        );
        let both = [Operation::Write, Operation::Read].map(|operation| {
            let mut all = ways(&covering, &on, operation);
            all.retain(|(span, _)| {
                !rules.is_own(&span.acl.principal) && !state.facts.platform.is_iam(&span.acl.principal)
            });
            all.sort_by_key(|(span, stretch)| (&span.acl.principal, stretch.from));
            all
        });
        let open = openings(&open, &covering);
        for tenure in in_sequence(tenures).into_iter().filter(is_wanted) {
            let Some(then) = tenure.stretch.during(period) else { continue };
            let during = |stretch: &Stretch| stretch.within(then)?.during(period);
            let [producers, consumers] = both.each_ref().map(|all| {
                let anyone = open.iter().filter_map(|(how, stretch)| Some(timed(during(stretch)?, opening(*how))));
                anyone
                    .chain(all.iter().filter_map(|(span, stretch)| Some(timed(during(stretch)?, access(span)))))
                    .collect()
            });
            rows.push(TopicAccess {
                cluster: cluster.name.to_string(),
                topic: name.clone(),
                owner: tenure.team,
                classification: tenure.classification,
                deprecated: false,
                producers,
                consumers,
                last_written_at: None,
                as_of: state.scanned_at.filter(|_| state.facts.acls_readable),
                cluster_down: state.error.is_some(),
            });
        }
    }
    Ok(rows)
}

fn unknowns(cluster: &Cluster, Coverage { since, read_at, gaps }: Coverage, period: Period) -> Vec<String> {
    let name = &cluster.name;
    let Some((since, read_at)) = since.zip(read_at) else {
        return vec![format!("The ACLs of {name} have never been read, so who had access there is unknown.")];
    };
    let mut notes = Vec::from_iter((period.from < since).then(|| {
        format!("The history of {name} begins on {}. Who had access before then is unknown.", spelled(since))
    }));
    let gap = |gap: &Period| {
        format!("The ACLs of {name} went unread {}. What came and went in that time is unknown.", gap.in_words())
    };
    notes.extend(gaps.iter().take(NAMED_GAPS).map(gap));
    notes.extend(
        (gaps.len() > NAMED_GAPS)
            .then(|| format!("The history of {name} has {} more such gaps.", gaps.len() - NAMED_GAPS)),
    );
    notes.extend((read_at + cluster.scan_patience() < period.to).then(|| {
        format!("The ACLs of {name} were last read on {}. Changes since then are unknown.", spelled(read_at))
    }));
    notes
}

impl App {
    /// `selection` has a limit of one more than is wanted.
    pub(super) async fn past(
        &self,
        db: &mut Db,
        selection: &Selection<'_>,
        period: Period,
    ) -> Result<Page<TopicAccess>> {
        let &Selection { team, and_used, classification, part, name, after, limit, .. } = selection;
        let teams = &teams::with_former_names(db, Some(team).filter(|team| !team.is_empty()).as_slice()).await?;
        let (mut page, mut room, mut last) = (Page { items: Vec::new(), next_cursor: None }, limit, None);
        for on in std::collections::BTreeSet::from_iter(selection.clusters.iter().filter(|on| on.as_str() >= after.0)) {
            let among = Among {
                teams,
                and_used,
                classification,
                part,
                name,
                after: if on == after.0 { after.1 } else { "" },
                limit: room,
            };
            let mut topics = topic_history::topics(db, on, &among, period).await?;
            room -= topics.len() as i64;
            if room == 0 {
                topics.pop_last();
            }
            if let Some(topic) = topics.keys().next_back() {
                last = Some(format!("{on}:{topic}"));
                page.items.extend(rows(db, self.cluster(on)?, &topics, &among, period).await?);
            }
            if room == 0 {
                return Ok(Page { next_cursor: last, ..page });
            }
        }
        Ok(page)
    }

    /// How exact the history is for a period, and what it doesn't know.
    pub(super) async fn caveats(&self, db: &mut Db, clusters: &[ClusterName], period: Period) -> Result<Vec<String>> {
        let (mut notes, mut interval) = (Vec::new(), 0);
        for name in clusters {
            let cluster = self.cluster(name)?;
            interval = interval.max(cluster.scan_interval.as_millis() as i64);
            notes.extend(unknowns(cluster, history::coverage(db, name, period).await?, period));
            notes.extend(
                cluster.kafka.platform().has_iam.then(|| format!("What IAM policies allowed on {name} is unknown.")),
            );
        }
        notes.push(format!(
"This is access {}. Topicdesk's own changes are timed as the broker accepts them. Outside changes are seen by a scan, every {}, \
            and an ACL that came and went between two scans is unknown. Super users need no ACL, and are not listed.",
period.in_words(), rough_duration(interval)
));
        Ok(notes)
    }
}
