//! The records as a declaration whose plan is empty.

use std::collections::{BTreeMap, BTreeSet};

use formats::native::{self, Part};
use model::connector::{ConnectorRecord, RunState, secrets};
use model::declaration::{Declaration, DeclaredConnector, DeclaredGrant, DeclaredTopic, DeclaredUser};
use model::grant::GrantSpec;
use model::quota::Quota;
use model::record::{Grant, GrantStatus, Password, Status};
use model::typed::TeamName;
use store::{grants, topics, users};

use crate::portal::{Actor, App, Error, Result};

fn declared(grant: Grant) -> DeclaredGrant {
    // An adopted grant can hold more or less than its kind would give, and is then spelled out.
    let is_regular = grant.spec.clone().with_default_group(&grant.user).rules() == grant.acls;
    DeclaredGrant {
        user: grant.user,
        grant: if is_regular { grant.spec } else { GrantSpec::Custom { rules: grant.acls.into_iter().collect() } },
    }
}

fn declared_connector(team: Option<String>, one: ConnectorRecord, names_server: bool) -> DeclaredConnector {
    let (hidden, config): (BTreeMap<_, _>, _) =
        one.settings.config.into_iter().partition(|(_, text)| text == secrets::MASK);
    let secrets = hidden.into_keys().map(|key| (key.clone(), secrets::variable(&one.name, &key))).collect();
    DeclaredConnector {
        team,
        connect: names_server.then_some(one.connect),
        state: Some(one.state).filter(|state| *state != RunState::Running),
        config,
        secrets,
    }
}

impl App {
    /// One team's things, or every team's, or with `topic` just that topic and its grants.
    /// Topics that applications made and grants that expire are left out, as no file should hold them.
    pub async fn export(
        &self,
        actor: &Actor,
        cluster: &str,
        team: Option<&str>,
        topic: Option<&str>,
    ) -> Result<Declaration> {
        let mut declaration = self.recorded(actor, cluster, team, topic).await?;
        if let Some(registry) = &self.cluster(cluster)?.registry {
            for (subject, wanted) in registry.declared(&declaration.topics.keys().cloned().collect()).await? {
                if let Some(topic) = model::schema::topic_of(&subject).and_then(|name| declaration.topics.get_mut(name))
                {
                    topic.schemas.insert(subject, wanted);
                }
            }
        }
        Ok(declaration)
    }

    /// A team's things on every cluster, as one file.
    pub async fn export_folded(&self, actor: &Actor, team: &str) -> Result<Option<String>> {
        let mut parts = Vec::new();
        for cluster in self.clusters.iter() {
            parts.push(Part {
                cluster: cluster.name.to_string(),
                family: format!("{} {}", cluster.group, cluster.exposure),
                environments: cluster.environments.clone(),
                suffix: cluster.suffix.clone(),
                declaration: self.export(actor, &cluster.name, Some(team), None).await?,
            });
        }
        Ok(parts.iter().any(|part| !part.declaration.is_empty()).then(|| native::fold(&parts)))
    }

    async fn recorded(
        &self,
        actor: &Actor,
        cluster: &str,
        team: Option<&str>,
        topic: Option<&str>,
    ) -> Result<Declaration> {
        actor.require_reader()?;
        let rules = self.cluster(cluster)?.rules();
        let (cluster, db) = (&self.cluster(cluster)?.name, &mut *self.db().await?);
        if let Some(team) = team.filter(|_| topic.is_none())
            && !store::teams::is_admitted(db, team).await?
        {
            return Err(Error::not_found(format!("There is no admitted team named {team}.")));
        }
        let mut records = topics::all(db, cluster, None).await?;
        let gone: BTreeSet<_> = records
            .iter()
            .filter(|t| matches!(t.status, Status::Quarantined | Status::Deleting))
            .map(|t| Some(t.id))
            .collect();
        records.retain(|t| {
            !gone.contains(&Some(t.id))
                && team.is_none_or(|team| t.team == team)
                && topic.map_or(!t.by_application, |name| t.name == name)
        });
        let team = if topic.is_some() { records.first().map(|t| t.team.clone()) } else { team.map(TeamName::from) };
        let own = |owner: &TeamName| Some(owner.to_string()).filter(|_| team.is_none());
        let ids: BTreeSet<_> = records.iter().map(|t| Some(t.id)).collect();
        let mut declaration = Declaration { team: team.clone().map(String::from), ..Declaration::default() };
        for record in records {
            let spec = record.intended();
            let (partitions, replication_factor, configs) =
                (Some(spec.partitions), Some(spec.replication_factor), spec.configs);
            let description = Some(record.description).filter(|text| !text.is_empty());
            let entry = DeclaredTopic {
                team: own(&record.team),
                partitions,
                replication_factor,
                configs,
                description,
                organisation: record.organisation,
                labels: Some(record.about.labels).filter(|labels| !labels.0.is_empty()),
                links: Some(record.about.links).filter(|links| !links.is_empty()),
                classification: record.about.classification,
                deprecated: record.deprecation.map(|one| one.terms),
                ..DeclaredTopic::default()
            };
            declaration.topics.insert(record.name.into(), entry);
        }
        let in_scope = |owner: &Option<TeamName>| topic.is_none() && (team.is_none() || *owner == team);
        // A connector stands for its user, and for the grants that its config implies.
        let mut implied = BTreeMap::new();
        for one in store::connectors::some(db, cluster, store::connectors::Wanted::All)
            .await?
            .into_iter()
            .filter(|one| !one.deleting)
        {
            let server = rules.connect.iter().find(|server| server.name == one.connect);
            implied.extend(
                one.user_name
                    .clone()
                    .map(|user| (user, one.grants(server.and_then(|own| own.exactly_once_group.as_deref())))),
            );
            if in_scope(&Some(one.team.clone())) {
                declaration
                    .connectors
                    .insert(one.name.clone(), declared_connector(own(&one.team), one, rules.connect.len() > 1));
            }
        }
        for user in users::all(db, cluster)
            .await?
            .into_iter()
            .filter(|user| !user.deleting && in_scope(&user.team) && !implied.contains_key(&user.name))
        {
            let Some(owner) = &user.team else { continue };
            let managed_elsewhere =
                user.credentials.iter().any(|credential| credential.password == Password::Elsewhere);
            let quota = Some(user.quota).filter(|quota| *quota != Quota::default());
            declaration.users.insert(
                user.name,
                DeclaredUser {
                    team: own(owner),
                    organisation: user.organisation,
                    managed_elsewhere,
                    quota,
                    service: user.service,
                },
            );
        }
        let mut held = grants::all(db, cluster).await?;
        held.retain(|g| {
            g.status != GrantStatus::Revoking
                && g.expires_at.is_none()
                && !gone.contains(&g.topic_id)
                && (ids.contains(&g.topic_id) || in_scope(&g.team))
        });
        let is_implied =
            |grant: &Grant| implied.get(&grant.user).is_some_and(|all| all.iter().any(|(_, spec)| *spec == grant.spec));
        held.retain(|grant| !is_implied(grant) && !matches!(grant.spec, GrantSpec::Connector { .. }));
        declaration.grants = held.into_iter().map(declared).collect();
        Ok(declaration)
    }
}
