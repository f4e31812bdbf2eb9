//! Who may write and read topics now, as the last scan saw it.

use std::collections::BTreeMap;

use model::acl::{Operation, Resource};
use model::authorizer::{ANY_HOST, Authorizer};
use model::cluster::Openness;
use model::connector::ConnectorRecord;
use model::grant::Role;
use model::ownership::Name;
use model::record::Grant;
use model::verdict::Answer;
use store::access::{self, ListedTopic, Route, Selection};
use store::{Db, clusters, grants};

use super::{Access, TopicAccess, opening};
use crate::portal::connectors::Uses;
use crate::portal::{App, Result};

impl App {
    pub(super) async fn present(&self, db: &mut Db, selection: &Selection<'_>) -> Result<Vec<TopicAccess>> {
        let mut rows = Vec::new();
        for topics in access::topics(db, selection).await?.chunk_by(|a, b| a.cluster == b.cluster) {
            let names: Vec<&str> = topics.iter().map(|topic| topic.name.as_str()).collect();
            let cluster = self.cluster(&topics[0].cluster)?;
            let mut routes = access::routes(db, &cluster.name, &names).await?;
            let seen: Authorizer = routes.iter().map(|route| route.acl.clone()).collect();
            let rules = cluster.rules();
            let state = clusters::state(db, &cluster.name).await?;
            let platform = &state.facts.platform;
            routes.retain(|route| !rules.is_own(&route.acl.principal) && !platform.is_iam(&route.acl.principal));
            let mut by_policy = Vec::new();
            if platform.has_iam {
                by_policy = grants::touching(db, &cluster.name, &names).await?;
                by_policy.retain(|grant| platform.is_iam(&grant.principal));
            }
            let uses = Uses::on(db, cluster).await?;
            let as_of = state.scanned_at.filter(|_| state.facts.acls_readable);
            let mut by_topic: BTreeMap<Option<&str>, Vec<&Route>> = BTreeMap::new();
            routes.iter().for_each(|route| by_topic.entry(route.acl.rule.topic()).or_default().push(route));
            for ListedTopic { cluster, name, team, classification, deprecated } in topics {
                let near = [Some(name.as_str()), None].into_iter().filter_map(|key| by_topic.get(&key)).flatten();
                let covering: Vec<&Route> =
                    near.copied().filter(|r| r.acl.rule.covers(Resource::Topic, name)).collect();
                let on = Name::literal(Resource::Topic, name);
                let [producers, consumers] = [Operation::Write, Operation::Read].map(|operation| {
                    let open = state
                        .facts
                        .openness()
                        .filter(|how| *how == Openness::NoAuthorizer || !seen.guards(&on))
                        .map(opening);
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
                    classification: *classification,
                    deprecated: *deprecated,
                    last_written_at: None,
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

fn by_connector(one: &ConnectorRecord) -> Access {
    Access {
        principal: format!("Connector:{}", one.name),
        team: Some(one.team.to_string()),
        connector: Some(one.name.clone()),
        via: "connector".into(),
        acl: "those of whatever login it runs with".into(),
        ..Access::default()
    }
}

fn by_iam(grant: &Grant) -> Access {
    Access {
        principal: grant.principal.clone(),
        user: Some(grant.user.clone()),
        team: grant.team.as_deref().map(String::from),
        organisation: grant.organisation.clone(),
        via: "iam".into(),
        acl: "none: its IAM policy decides, which Topicdesk doesn't see".into(),
        expires_at: grant.expires_at,
        ..Access::default()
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
        acl: route.acl.rule.to_string(),
        expires_at: route.expires_at,
        asked_by: route.asked_by.clone(),
        approved_by: route.approved_by.clone(),
        ..Access::default()
    };
    allows.into_iter().map(access).collect()
}
