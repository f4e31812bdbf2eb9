//! Who may write and read each topic, now or in the past: the access report, and the flow of a topic or a team.

mod past;
mod present;
mod rows;
mod uses;

use model::about::Classification;
use model::choice;
use model::cluster::Openness;
use model::grant::Role;
use model::history::Period;
use model::names::EVERYONE;
use serde::{Deserialize, Serialize};
use store::Page;
use store::access::Selection;
use time::OffsetDateTime;
use utoipa::{IntoParams, ToSchema};

use super::export::{Download, Format};
use super::paging::{MAX_PAGE, bad_cursor};
use super::{Actor, App, Error, Problems, Result};
use rows::Exported;
pub(super) use uses::attribute;

/// More topics than this make a map that nobody can read.
const MAX_FLOW: usize = 60;

/// An empty field filters nothing.
#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct ReportFilter {
    pub cluster: String,
    /// The team that owns the topic.
    pub team: String,
    /// Part of the topic's name.
    pub q: String,
    pub cursor: String,
    #[serde(deserialize_with = "model::scalar::optional")]
    pub limit: Option<i64>,
}

/// With all empty, it is about now.
#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct Timing {
    /// A past time.
    pub at: String,
    /// The start of a past period.
    pub from: String,
    /// Its end. A date alone counts whole, and the default is now.
    pub to: String,
}

#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct Narrowing {
    /// Only topics that had this classification at the time.
    pub classification: String,
    /// Only `producer` or `consumer`.
    pub role: String,
}

/// How access is looked at. The default is all of it, as it is now.
#[derive(Debug, Clone, Copy, Default)]
pub struct Lens {
    pub period: Option<Period>,
    classification: Option<Classification>,
    role: Option<Role>,
}

#[derive(Debug, Default, Serialize, ToSchema)]
#[schema(as = AccessReport)]
pub struct Report {
    pub topics: Vec<TopicAccess>,
    pub next_cursor: Option<String>,
    /// For the past: how exact it is, and what is unknown.
    pub notes: Vec<String>,
}

/// In a past period, a topic comes once for each owner and classification that it had.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct TopicAccess {
    pub cluster: String,
    pub topic: String,
    pub owner: Option<String>,
    pub classification: Option<Classification>,
    /// Always false for the past.
    pub deprecated: bool,
    pub producers: Vec<Access>,
    pub consumers: Vec<Access>,
    /// When a scan last found new messages, up to the time that is asked about. Kafka doesn't say whose they were.
    #[serde(with = "time::serde::rfc3339::option")]
    pub last_written_at: Option<OffsetDateTime>,
    /// When the broker's ACLs were last read. Null if they never were, or may not be.
    #[serde(with = "time::serde::rfc3339::option")]
    pub as_of: Option<OffsetDateTime>,
    /// The cluster doesn't answer, so all this may have changed since.
    pub cluster_down: bool,
}

/// One way in which a principal reaches a topic.
#[derive(Debug, Clone, Default, Serialize, ToSchema)]
pub struct Access {
    pub principal: String,
    /// The Kafka user that has the principal, if the portal knows one.
    pub user: Option<String>,
    pub team: Option<String>,
    pub organisation: Option<String>,
    /// The connector that it is. One with no user of its own has `via` `connector`, and is known by its config alone.
    pub connector: Option<String>,
    /// The kind of grant, `outside` for an ACL that no grant holds, `iam` for a grant that a policy must carry out, or `open` where the broker may need none.
    pub via: String,
    /// The ACL, in words.
    pub acl: String,
    #[serde(with = "time::serde::rfc3339::option")]
    pub expires_at: Option<OffsetDateTime>,
    /// Who asked for the grant, or made it.
    pub asked_by: Option<String>,
    /// Empty if it needed no approval.
    pub approved_by: Vec<String>,
    /// For the past: since when it held, and at the earliest the period's start.
    #[serde(with = "time::serde::rfc3339::option")]
    pub from: Option<OffsetDateTime>,
    /// Null if it still held at the period's end.
    #[serde(with = "time::serde::rfc3339::option")]
    pub until: Option<OffsetDateTime>,
    /// `from` and `until` are when a change was seen. It happened up to this many seconds earlier.
    pub margin_seconds: i64,
    /// For a consumer: those of the groups that it may use which were seen to read the topic.
    pub groups: Vec<String>,
    /// When one of them last was, up to the time that is asked about.
    #[serde(with = "time::serde::rfc3339::option")]
    pub last_used_at: Option<OffsetDateTime>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Flow {
    pub topics: Vec<TopicAccess>,
    /// Whether topics were left out. A filter brings them in.
    pub truncated: bool,
    /// For the past: how exact it is, and what is unknown.
    pub notes: Vec<String>,
}

impl Timing {
    /// `None` is now.
    pub fn period(&self) -> Result<Option<Period>> {
        Period::read([&self.at, &self.from, &self.to], OffsetDateTime::now_utc())
    }
}

impl Lens {
    pub fn of(period: Option<Period>) -> Self {
        Self { period, ..Self::default() }
    }

    pub fn read(timing: &Timing, Narrowing { classification, role }: &Narrowing) -> Result<Self> {
        let (mut problems, given) = (Problems::default(), |text: &&String| !text.trim().is_empty());
        let lens = Self {
            period: problems.absorb(timing.period()).flatten(),
            classification: Some(classification)
                .filter(given)
                .and_then(|word| problems.check("classification", choice::read(word))),
            role: Some(role).filter(given).and_then(|word| problems.check("role", choice::read(word))),
        };
        problems.finish().map(|()| lens)
    }
}

impl App {
    pub async fn access_report(&self, actor: &Actor, filter: &ReportFilter, lens: Lens) -> Result<Report> {
        actor.require_reader()?;
        let limit = filter.limit.unwrap_or(100).clamp(1, MAX_PAGE);
        let after = match filter.cursor.as_str() {
            "" => ("", ""),
            cursor => cursor.split_once(':').ok_or_else(bad_cursor)?,
        };
        let selection =
            Selection { team: &filter.team, part: filter.q.trim(), after, limit, ..self.select(&filter.cluster)? };
        let mut report = self.access(selection, lens).await?;
        // A team that was removed still has a past, so its name is no error.
        if report.topics.is_empty()
            && !filter.team.is_empty()
            && !self.team_names(actor).await?.contains(&self.team_spelling(&filter.team).await?)
        {
            report.notes.push(format!("There is no team named {:.100}.", filter.team));
        }
        Ok(report)
    }

    /// One of the past begins with its notes.
    pub async fn export_access_report(
        &self,
        actor: &Actor,
        filter: ReportFilter,
        lens: Lens,
        format: Format,
    ) -> Result<Download> {
        let (app, actor) = (self.clone(), actor.clone());
        let read = move |cursor| {
            let (app, actor, filter) =
                (app.clone(), actor.clone(), ReportFilter { cursor, limit: Some(MAX_PAGE), ..filter.clone() });
            async move {
                let Report { topics, next_cursor, notes } = app.access_report(&actor, &filter, lens).await?;
                let notes = notes.into_iter().filter(|_| filter.cursor.is_empty()).map(|note| Exported::Note { note });
                Ok(Page {
                    items: notes.chain(topics.into_iter().map(|topic| Exported::Topic(topic.into()))).collect(),
                    next_cursor,
                })
            }
        };
        let days =
            lens.period.map(|Period { from, to }| format!("-{}-to-{}", from.to_utc().date(), to.to_utc().date()));
        Ok(Download::paged(
            &format!("access-report{}", days.unwrap_or_default()),
            format,
            read(String::new()).await?,
            read,
        ))
    }

    pub async fn topic_flow(&self, actor: &Actor, cluster: &str, topic: &str, lens: Lens) -> Result<Flow> {
        actor.require_reader()?;
        let Report { topics, notes, .. } =
            self.access(Selection { name: topic, limit: 1, ..self.select(cluster)? }, lens).await?;
        if topics.is_empty() && lens.period.is_none() && lens.classification.is_none() {
            return Err(Error::not_found(format!("There is no topic named {topic} on {cluster}.")));
        }
        Ok(Flow { topics, truncated: false, notes })
    }

    /// A team's topics with all their clients, and its own clients on other teams' topics.
    pub async fn team_flow(
        &self,
        actor: &Actor,
        team: &str,
        (cluster, part): (&str, &str),
        lens: Lens,
    ) -> Result<Flow> {
        let names = self.team(actor, team).await?.former_names;
        let is_own = |name: &Option<String>| name.as_ref().is_some_and(|name| name == team || names.contains(name));
        let selection = Selection { team, and_used: true, part: part.trim(), limit: MAX_PAGE, ..self.select(cluster)? };
        let Report { mut topics, next_cursor, notes } = self.access(selection, lens).await?;
        for topic in topics.iter_mut().filter(|topic| !is_own(&topic.owner)) {
            topic.producers.retain(|access| is_own(&access.team));
            topic.consumers.retain(|access| is_own(&access.team));
        }
        topics.retain(|topic| !topic.producers.is_empty() || !topic.consumers.is_empty());
        let truncated = next_cursor.is_some() || topics.len() > MAX_FLOW;
        topics.truncate(MAX_FLOW);
        Ok(Flow { topics, truncated, notes })
    }

    fn select(&self, cluster: &str) -> Result<Selection<'static>> {
        Ok(Selection { clusters: self.clusters_in(cluster)?, ..Selection::default() })
    }

    async fn access(&self, selection: Selection<'_>, Lens { period, classification, role }: Lens) -> Result<Report> {
        let (db, limit) = (&mut *self.db().await?, selection.limit);
        let selection = Selection { classification, limit: limit + 1, ..selection };
        let (Page { items: mut topics, next_cursor }, notes) = match period {
            Some(period) => {
                (self.past(db, &selection, period).await?, self.caveats(db, &selection.clusters, period).await?)
            }
            None => (
                Page::cut(self.present(db, &selection).await?, limit, |row| format!("{}:{}", row.cluster, row.topic)),
                Vec::new(),
            ),
        };
        for topic in &mut topics {
            topic.producers.retain(|_| role != Some(Role::Consumer));
            topic.consumers.retain(|_| role != Some(Role::Producer));
        }
        for some in topics.chunk_by_mut(|a, b| a.cluster == b.cluster) {
            uses::add(db, some, period.unwrap_or(Period::at(OffsetDateTime::now_utc()))).await?;
        }
        Ok(Report { topics, next_cursor, notes })
    }
}

/// The way in for every client, where the broker asks for no ACL.
fn opening(openness: Openness) -> Access {
    let acl = match openness {
        Openness::NoAuthorizer => "none is needed: the cluster has no authorizer",
        Openness::UnlessGuarded => "none is needed if allow.everyone.if.no.acl.found is true",
    };
    Access { principal: EVERYONE.into(), via: "open".into(), acl: acl.into(), ..Access::default() }
}
