//! Who may write and read each topic: the access report, and the flow of a topic or a team.

use std::collections::BTreeMap;

use super::connectors::Uses;
use model::acl::Answer;
use model::acl::{Operation, Resource};
use model::authorizer::{ANY_HOST, Authorizer};
use model::cluster::ClusterFacts;
use model::connector::ConnectorRecord;
use model::grant::Role;
use model::names::EVERYONE;
use model::ownership::Name;
use model::record::Grant;
use serde::{Deserialize, Serialize};
use store::Page;
use store::access::{self, ListedTopic, Route, Selection};
use store::{clusters, grants};
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;
use utoipa::{IntoParams, ToSchema};

use super::export::{Download, Format, Record};
use super::paging::MAX_PAGE;
use super::{Actor, App, Error, Result};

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

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct TopicAccess {
    pub cluster: String,
    pub topic: String,
    pub owner: Option<String>,
    pub producers: Vec<Access>,
    pub consumers: Vec<Access>,
    /// When the broker's ACLs were last read. Null if they never were, or may not be.
    #[serde(with = "time::serde::rfc3339::option")]
    pub as_of: Option<OffsetDateTime>,
    /// The cluster doesn't answer, so all this may have changed since.
    pub cluster_down: bool,
}

/// One way in which a principal reaches a topic.
#[derive(Debug, Clone, Serialize, ToSchema)]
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
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Flow {
    pub topics: Vec<TopicAccess>,
    /// Whether topics were left out. A filter brings them in.
    pub truncated: bool,
}

impl App {
    pub async fn access_report(&self, actor: &Actor, filter: &ReportFilter) -> Result<Page<TopicAccess>> {
        actor.require_reader()?;
        let limit = filter.limit.unwrap_or(100).clamp(1, MAX_PAGE);
        let after = filter.cursor.split_once(':').unwrap_or_default();
        let selection = Selection {
            team: &filter.team,
            part: filter.q.trim(),
            after,
            limit: limit + 1,
            ..self.select(&filter.cluster)?
        };
        Ok(Page::cut(self.access(&selection).await?, limit, |row| format!("{}:{}", row.cluster, row.topic)))
    }

    pub async fn export_access_report(&self, actor: &Actor, filter: ReportFilter, format: Format) -> Result<Download> {
        let (app, actor) = (self.clone(), actor.clone());
        let read = move |cursor| {
            let (app, actor, filter) =
                (app.clone(), actor.clone(), ReportFilter { cursor, limit: Some(MAX_PAGE), ..filter.clone() });
            async move { app.access_report(&actor, &filter).await }
        };
        Ok(Download::paged("access-report", format, read(String::new()).await?, read))
    }

    pub async fn topic_flow(&self, actor: &Actor, cluster: &str, topic: &str) -> Result<Flow> {
        actor.require_reader()?;
        let topics = self.access(&Selection { name: topic, limit: 1, ..self.select(cluster)? }).await?;
        if topics.is_empty() {
            return Err(Error::not_found(format!("There is no topic named {topic} on {cluster}.")));
        }
        Ok(Flow { topics, truncated: false })
    }

    /// A team's topics with all their clients, and its own clients on other teams' topics.
    pub async fn team_flow(&self, actor: &Actor, team: &str, cluster: &str, part: &str) -> Result<Flow> {
        self.team(actor, team).await?;
        let selection = Selection { team, and_used: true, part: part.trim(), limit: MAX_PAGE, ..self.select(cluster)? };
        let mut topics = self.access(&selection).await?;
        let more = topics.len() as i64 == MAX_PAGE;
        for topic in topics.iter_mut().filter(|topic| topic.owner.as_deref() != Some(team)) {
            topic.producers.retain(|access| access.team.as_deref() == Some(team));
            topic.consumers.retain(|access| access.team.as_deref() == Some(team));
        }
        topics.retain(|topic| !topic.producers.is_empty() || !topic.consumers.is_empty());
        let truncated = more || topics.len() > MAX_FLOW;
        topics.truncate(MAX_FLOW);
        Ok(Flow { topics, truncated })
    }

    fn select(&self, cluster: &str) -> Result<Selection<'static>> {
        Ok(Selection { clusters: self.clusters_in(cluster)?, ..Selection::default() })
    }

    async fn access(&self, selection: &Selection<'_>) -> Result<Vec<TopicAccess>> {
        let mut db = self.db().await?;
        let mut rows = Vec::new();
        for topics in access::topics(&mut db, selection).await?.chunk_by(|a, b| a.cluster == b.cluster) {
            let names: Vec<&str> = topics.iter().map(|topic| topic.name.as_str()).collect();
            let cluster = self.cluster(&topics[0].cluster)?;
            let mut routes = access::routes(&mut db, &cluster.name, &names).await?;
            let seen: Authorizer = routes.iter().map(|route| route.acl.clone()).collect();
            let rules = cluster.rules();
            let state = clusters::state(&mut db, &cluster.name).await?;
            let platform = &state.facts.platform;
            routes.retain(|route| !rules.is_own(&route.acl.principal) && !platform.is_iam(&route.acl.principal));
            let mut by_policy = Vec::new();
            if platform.has_iam {
                by_policy = grants::touching(&mut db, &cluster.name, &names).await?;
                by_policy.retain(|grant| platform.is_iam(&grant.principal));
            }
            let uses = Uses::on(&mut db, cluster).await?;
            let as_of = state.scanned_at.filter(|_| state.facts.acls_readable);
            let mut by_topic: BTreeMap<Option<&str>, Vec<&Route>> = BTreeMap::new();
            routes.iter().for_each(|route| by_topic.entry(route.acl.rule.topic()).or_default().push(route));
            for ListedTopic { cluster, name, team } in topics {
                let near = [Some(name.as_str()), None].into_iter().filter_map(|key| by_topic.get(&key)).flatten();
                let covering: Vec<&Route> =
                    near.copied().filter(|r| r.acl.rule.covers(Resource::Topic, name)).collect();
                let on = Name::literal(Resource::Topic, name);
                let [producers, consumers] = [Operation::Write, Operation::Read].map(|operation| {
                    let open = opening(&state.facts, seen.guards(&on));
                    let by_acl = open.map_or_else(|| let_in(&seen, &covering, &on, operation), |anyone| vec![anyone]);
                    let role = if operation == Operation::Write { Role::Producer } else { Role::Consumer };
                    let named = by_acl.into_iter().map(|one| Access {
                        connector: one.user.as_ref().and_then(|user| uses.with_user(user)).map(|own| own.name.clone()),
                        ..one
                    });
                    let unconfined = uses.of(role, name).filter(|one| !one.settings.is_confined()).map(by_connector);
                    named
                        .chain(by_policy.iter().filter(|grant| grant.allows(operation, name)).map(by_iam))
                        .chain(unconfined)
                        .collect()
                });
                rows.push(TopicAccess {
                    cluster: cluster.clone(),
                    topic: name.clone(),
                    owner: team.clone(),
                    producers,
                    consumers,
                    as_of,
                    cluster_down: state.error.is_some(),
                });
            }
        }
        Ok(rows)
    }
}

/// The way in for every client, where the broker asks for no ACL.
fn opening(facts: &ClusterFacts, is_guarded: bool) -> Option<Access> {
    let acl = match facts.authorizer {
        Some(false) => "none is needed: the cluster has no authorizer",
        _ if facts.allow_everyone_set && !is_guarded => "none is needed if allow.everyone.if.no.acl.found is true",
        _ => return None,
    };
    let (user, team, organisation, expires_at) = Default::default();
    Some(Access {
        principal: EVERYONE.into(),
        user,
        team,
        organisation,
        connector: None,
        via: "open".into(),
        acl: acl.into(),
        expires_at,
    })
}

fn by_connector(one: &ConnectorRecord) -> Access {
    Access {
        principal: format!("Connector:{}", one.name),
        user: None,
        team: Some(one.team.to_string()),
        organisation: None,
        connector: Some(one.name.clone()),
        via: "connector".into(),
        acl: "those of whatever login it runs with".into(),
        expires_at: None,
    }
}

fn by_iam(grant: &Grant) -> Access {
    Access {
        principal: grant.principal.clone(),
        user: Some(grant.user.clone()),
        team: grant.team.as_deref().map(String::from),
        organisation: grant.organisation.clone(),
        via: "iam".into(),
        connector: None,
        acl: "none: its IAM policy decides, which Topicdesk doesn't see".into(),
        expires_at: grant.expires_at,
    }
}

/// The ALLOWs by which the broker lets a client in.
fn let_in(seen: &Authorizer, routes: &[&Route], on: &Name, operation: Operation) -> Vec<Access> {
    let works = |Route { acl, .. }: &&Route| {
        let host = Some(acl.rule.host.as_str()).filter(|host| *host != ANY_HOST);
        let verdict = seen.verdict(&acl.principal, host, on, operation);
        verdict.answer != Answer::Denied && verdict.allowed_by.contains(acl)
    };
    let mut allows: Vec<&Route> = routes.iter().copied().filter(works).collect();
    allows.sort_by_key(|route| &route.acl.principal);
    let access = |route: &Route| Access {
        principal: route.acl.principal.clone(),
        user: route.user_name.clone(),
        team: route.team.clone(),
        organisation: route.organisation.clone(),
        via: route.via.clone(),
        connector: None,
        acl: route.acl.rule.to_string(),
        expires_at: route.expires_at,
    };
    allows.into_iter().map(access).collect()
}

impl Record for TopicAccess {
    const COLUMNS: &str =
        "cluster,topic,owner,role,principal,principal_team,organisation,via,acl,expires_at,as_of,cluster_down";

    /// One row for each way in, or one without a principal if there is none.
    fn rows(&self) -> Vec<Vec<String>> {
        let text = |value: &Option<String>| value.clone().unwrap_or_default();
        let roles = [("producer", &self.producers), ("consumer", &self.consumers)];
        let mut ways: Vec<[String; 7]> = Vec::new();
        for (role, a) in roles.into_iter().flat_map(|(role, all)| all.iter().map(move |access| (role, access))) {
            let expires = text(&a.expires_at.and_then(|at| at.format(&Rfc3339).ok()));
            ways.push([
                role.into(),
                a.principal.clone(),
                text(&a.team),
                text(&a.organisation),
                a.via.clone(),
                a.acl.clone(),
                expires,
            ]);
        }
        if ways.is_empty() {
            ways.push(Default::default());
        }
        let topic = [self.cluster.clone(), self.topic.clone(), text(&self.owner)];
        let state = [text(&self.as_of.and_then(|at| at.format(&Rfc3339).ok())), self.cluster_down.to_string()];
        ways.into_iter().map(|way| topic.iter().cloned().chain(way).chain(state.clone()).collect()).collect()
    }
}
