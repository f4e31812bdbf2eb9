//! Giving teams what already exists on a cluster. Nothing here writes to Kafka.

use std::collections::{BTreeMap, BTreeSet};

use engine::{Line, Sign};
use model::acl::{Acl, Resource};
use model::actor::Party;
use model::adoption::into_grants;
use model::audit::Entry;
use model::names::{self, Principal, user_name};
use model::ownership::Name;
use model::record::GrantStatus;
use model::record::{Status, TopicRecord};
use serde::{Deserialize, Serialize};
use store::grants::{self, NewGrant};
use store::topics;
use store::{acls, observed, reservations, users};
use utoipa::ToSchema;
use uuid::Uuid;

use super::action::Action;
use super::desk::Desk;
use super::unowned::Unowned;
use super::{Actor, App, Error, Mode, Outcome, Preview, Problems, Result, Standing};

const MAX_NAMES: usize = 10_000;

/// What to assign. A principal brings along the groups and transactional ids that its ACLs name.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Selection {
    pub topics: Vec<String>,
    pub principals: Vec<String>,
    pub groups: Vec<String>,
    pub transactional_ids: Vec<String>,
    /// Adds every unowned topic, principal and group whose name starts with it.
    pub prefix: Option<String>,
}

impl Selection {
    pub(super) fn summary(&self) -> String {
        let all: Vec<&String> =
            self.topics.iter().chain(&self.principals).chain(&self.groups).chain(&self.transactional_ids).collect();
        match (self.prefix.as_deref().filter(|prefix| !prefix.is_empty()), &all[..]) {
            (Some(prefix), _) => format!("what starts with {prefix}"),
            (None, [only]) => only.to_string(),
            (None, all) => model::count(all.len(), "name"),
        }
    }

    /// Checks the names, and replaces the prefix with what it matches.
    fn resolve(&self, unowned: &Unowned) -> Result<Self> {
        let mut problems = Problems::default();
        let prefix = self.prefix.as_deref().filter(|prefix| !prefix.is_empty());
        let mut list = |field: &str,
                        named: &[String],
                        known: &[String],
                        parse: fn(&str) -> std::result::Result<String, String>| {
            if named.len() > MAX_NAMES {
                problems.add(field, format!("Name at most {MAX_NAMES}."));
            }
            let named = named.iter().take(MAX_NAMES).filter_map(|name| problems.check(field, parse(name)));
            let matching = known
                .iter()
                .filter(|name| prefix.is_some_and(|prefix| name.starts_with(prefix)))
                .filter_map(|name| parse(name).ok());
            named.chain(matching).collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>()
        };
        let id = |name: &str| names::check_id(name).map(|()| name.to_string());
        let resolved = Self {
            topics: list("topics", &self.topics, &unowned.topics, |name| {
                names::check_topic(name).map(|()| name.into())
            }),
            principals: list("principals", &self.principals, &unowned.principals, |name| {
                Principal::parse(name).map(|p| p.name().into())
            }),
            groups: list("groups", &self.groups, &unowned.groups, id),
            transactional_ids: list("transactional_ids", &self.transactional_ids, &[], id),
            prefix: None,
        };
        if resolved.topics.len() + resolved.principals.len() + resolved.groups.len() + resolved.transactional_ids.len()
            == 0
        {
            problems.add(
                "prefix",
                if prefix.is_some() {
                    "Nothing unowned starts with that."
                } else {
                    "Choose something to assign, or give a prefix."
                },
            );
        }
        problems.finish().map(|()| resolved)
    }
}

impl App {
    pub async fn preview_adoption(
        &self,
        actor: &Actor,
        cluster: &str,
        team: &str,
        selection: &Selection,
    ) -> Result<Preview> {
        actor.require(Standing::Owner, team)?;
        let cluster = self.cluster(cluster)?;
        self.scan_now(cluster).await?;
        self.preview(actor, cluster, &Action::Claim { team: team.into(), selection: selection.clone() }).await
    }

    /// An admin assigns. With [`Mode::Ask`], an owner of the team claims, and an admin decides.
    pub async fn adopt(
        &self,
        actor: &Actor,
        cluster: &str,
        team: &str,
        selection: &Selection,
        mode: Mode<'_>,
    ) -> Result<Outcome<Preview>> {
        self.attempt(actor, Entry::new("adopt", selection.summary()).on(cluster).team(team), async {
            if matches!(mode, Mode::Do { .. }) {
                actor.require_admin()?;
            }
            actor.require(Standing::Owner, team)?;
            let cluster = self.cluster(cluster)?;
            self.scan_now(cluster).await?;
            let action = Action::Claim { team: team.into(), selection: selection.clone() };
            self.carry_out(actor, cluster, action, mode, &Default::default()).await
        })
        .await
    }
}

impl Desk<'_> {
    pub async fn adopt(&mut self, team: &str, selection: &Selection) -> Result<()> {
        self.actor.require(Standing::Owner, team)?;
        self.allowed_or_ask(self.actor.require_admin(), Party::Admin)?;
        self.admitted("team", team).await?;
        self.effects.team = Some(team.into());
        let unowned = Unowned::load(&mut self.tx, self.cluster).await?;
        let selection = selection.resolve(&unowned)?;
        self.adopt_topics(team, &selection.topics).await?;
        self.adopt_principals(team, &selection.principals).await?;
        let ids = selection.transactional_ids.iter().map(|id| Name::literal(Resource::TransactionalId, id));
        for name in selection.groups.iter().map(|group| Name::literal(Resource::Group, group)).chain(ids) {
            self.assign(name, team).await?;
        }

        let topics: BTreeSet<&str> = selection.topics.iter().map(String::as_str).collect();
        let is_chosen = |acl: &Acl| {
            selection.principals.binary_search_by(|name| name.as_str().cmp(user_name(&acl.principal))).is_ok()
        };
        let along: BTreeSet<Name> = unowned
            .acls
            .iter()
            .filter(|acl| is_chosen(acl) && acl.rule.gives_use())
            .filter_map(|acl| Name::of(&acl.rule))
            .collect();
        for name in along {
            // A topic that exists is assigned by itself. The name of one that doesn't is kept from other teams.
            let comes_along = name.resource != Resource::Topic
                || !(name.is_prefix() || unowned.topics.binary_search(&name.name).is_ok());
            if comes_along && self.holders(name.clone(), team).await?.teams().is_empty() {
                self.assign(name, team).await?;
            }
        }
        let taken = unowned
            .acls
            .into_iter()
            .filter(|acl| is_chosen(acl) || acl.rule.topic().is_some_and(|topic| topics.contains(topic)));
        self.adopt_acls(taken.collect()).await
    }

    async fn adopt_topics(&mut self, team: &str, names: &[String]) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        let (db, cluster) = self.db();
        let live = observed::topics(db, cluster).await?;
        let owners: BTreeMap<String, String> =
            topics::all(db, cluster, None).await?.into_iter().map(|t| (t.name, t.team)).collect();
        let mut held = reservations::of_topics(db, cluster).await?;
        held.retain(|held| held.team != team);
        let mut records = Vec::new();
        for name in names {
            if let Some(owner) = owners.get(name) {
                return Err(Error::conflict(format!("{name} belongs to the team {owner} already.")).at("topics"));
            }
            if let Some(held) = held.iter().find(|held| held.name.contains(&Name::literal(Resource::Topic, name))) {
                return Err(Error::conflict(format!("{name} lies under the {} of the team {}.", held.name, held.team))
                    .at("topics"));
            }
            let found = live
                .get(name)
                .ok_or_else(|| Error::invalid("topics", format!("There is no topic {name} on {cluster}.")))?;
            records.push(TopicRecord {
                kafka_id: found.id.clone(),
                ..TopicRecord::new(name, team, Status::Active, found.spec())
            });
            self.effects.plan.push(Line::new(Sign::Add, format!("topic {name} goes to {team}")));
        }
        topics::insert(&mut self.tx, cluster, &records, None).await?;
        let entries: Vec<Entry> =
            records.iter().map(|topic| topic.entry("topic.adopt").on(cluster).after(topic.spec())).collect();
        Ok(store::audit::record_all(&mut self.tx, &self.actor.author, &entries).await?)
    }

    async fn adopt_principals(&mut self, team: &str, names: &[String]) -> Result<()> {
        for name in names {
            if self.cluster.is_reserved(name) {
                return Err(Error::conflict(format!("{name} is reserved on this cluster, so no team can have it."))
                    .at("principals"));
            }
            let mut user = users::ensure(&mut self.tx, &self.cluster.name, name).await?;
            if let Some(owner) = user.team.replace(team.into()) {
                return Err(Error::conflict(format!("{name} belongs to the team {owner} already.")).at("principals"));
            }
            users::save(&mut self.tx, &user).await?;
            self.effects.plan.push(Line::new(Sign::Add, format!("Kafka user {name} goes to {team}")));
            self.record(user.entry("user.adopt")).await?;
        }
        Ok(())
    }

    async fn assign(&mut self, name: Name, team: &str) -> Result<()> {
        let holders = self.holders(name, team).await?;
        holders.not_anothers(team)?;
        reservations::put(&mut self.tx, &self.cluster.name, &holders.name, team, false).await?;
        self.effects.plan.push(Line::new(Sign::Add, format!("{} goes to {team}", holders.name)));
        self.record(Entry::new("name.adopt", holders.name.to_string()).team(team)).await
    }

    /// Turns ACLs that no grant explains into grants, which makes them the portal's to remove.
    pub async fn adopt_acls(&mut self, taken: BTreeSet<Acl>) -> Result<()> {
        if taken.is_empty() {
            return Ok(());
        }
        let (db, cluster) = self.db();
        let topic_ids = topics::ids(db, cluster).await?;
        acls::manage(db, cluster, &taken).await?;
        store::drift::remove_where(db, cluster, |row| row.finding.acls().iter().any(|acl| taken.contains(acl))).await?;
        let (adopted, mut made) = (into_grants(taken), Vec::new());
        let holders =
            users::ensure_all(&mut self.tx, cluster, adopted.iter().map(|g| user_name(&g.principal)).collect()).await?;
        for grant in adopted {
            let (user_id, holder) = holders.get(user_name(&grant.principal)).ok_or(sqlx::Error::RowNotFound)?;
            let rules = grant.rules.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ");
            self.effects.plan.push(Line::new(Sign::Add, format!("grant for {holder}: {rules}")));
            let topic_id = grant.topic.and_then(|name| topic_ids.get(&name).copied());
            made.push(NewGrant {
                id: Uuid::now_v7(),
                user_id: *user_id,
                topic_id,
                spec: grant.spec,
                rules: grant.rules,
                status: GrantStatus::Active,
                expires_at: None,
            });
        }
        Ok(grants::insert(&mut self.tx, cluster, &made).await?)
    }
}
