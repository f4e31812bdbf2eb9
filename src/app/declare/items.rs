//! Brings each declared topic, user and grant in line.

use std::collections::BTreeSet;

use uuid::Uuid;

use super::Walk;
use super::settled::Records;
use crate::app::action::Action;
use crate::app::adoption::Selection;
use crate::app::desk::Effects;
use crate::app::grants::NewGrant;
use crate::app::topics::{NewTopic, TopicEdit, TopicOrder};
use crate::app::{Error, Kind, Problems, Result, Standing};
use crate::model::acl::Acl;
use crate::model::declaration::{DeclaredGrant, DeclaredTopic, DeclaredUser, Only};
use crate::model::names;
use crate::model::scalar::Scalar;
use crate::plan::report::{Item, ItemStatus};
use crate::plan::{Line, Sign, Step, plan_acls};
use crate::store::audit::Entry;
use crate::store::changes::{self, Work};
use crate::store::grants::{self, Grant, GrantStatus};
use crate::store::sources::{self, ManagedBy};
use crate::store::topics::{self, Status, TopicRecord};
use crate::store::{acls, users};

/// How many new topics are tried as one change.
const TOGETHER: usize = 500;

impl Walk<'_> {
    /// Creates many topics in a few queries. If any of them needs a word of its own, it does nothing and says so.
    async fn create_together(&mut self, topics: &[(&String, &DeclaredTopic)]) -> Result<bool> {
        let (Some((_, first)), true) = (topics.first(), topics.len() > 1) else { return Ok(false) };
        let orders = topics.iter().map(|(name, topic)| self.order(name, topic)).collect::<Result<Vec<_>>>();
        let (Ok(team), Ok(orders)) = (self.owner(first.team.as_ref()), orders) else { return Ok(false) };
        self.desk.effects = Default::default();
        let is_plain = |effects: &Effects| {
            effects.needs.is_empty() && effects.exceptions.is_empty() && effects.steps.len() == topics.len()
        };
        match self.desk.perform_if(&Action::CreateTopics { team, topics: orders }, is_plain).await {
            Ok(true) => {}
            Err(error) if error.kind == Kind::Internal => return Err(error),
            _ => return Ok(false),
        }
        let Effects { steps, changes, .. } = std::mem::take(&mut self.desk.effects);
        for (((name, _), step), change) in topics.iter().zip(steps).zip(changes) {
            let item = Item::new(format!("topic {name}"), Sign::Add, ItemStatus::Done);
            let item = Item { lines: Line::all(std::slice::from_ref(&step)), changes: vec![change], ..item };
            self.sign(&item, &[], true);
            self.report.items.push(item);
            self.steps.push(step);
            self.touches(name, false);
        }
        Ok(true)
    }

    async fn declared_topics(&mut self, records: &Records) -> Result<()> {
        let declared = &self.run.declaration;
        let is_settled =
            |name: &String, topic| records.topics.get(name).is_some_and(|r| self.topic_is_settled(r, topic));
        let topics: Vec<_> = declared
            .topics
            .iter()
            .filter(|(name, topic)| !declared.leaves_alone(name) && !is_settled(name, topic))
            .collect();
        let is_new = |name: &String| !records.topics.contains_key(name);
        let alike = topics.chunk_by(|(a, first), (b, second)| is_new(a) && is_new(b) && first.team == second.team);
        for group in alike.flat_map(|run| run.chunks(TOGETHER)).collect::<Vec<_>>() {
            if Box::pin(self.create_together(group)).await? {
                continue;
            }
            for (name, topic) in group {
                self.begin().await?;
                let record = records.topics.get(*name).cloned();
                let sign = if record.is_some() { Sign::Change } else { Sign::Add };
                let outcome = Box::pin(self.topic(name, topic, record)).await;
                let defaults = &self.desk.state.facts.defaults;
                let discards = self.desk.effects.steps.iter().any(|step| step.discards_data(defaults));
                if let Some(status) = self.end(format!("topic {name}"), sign, outcome).await? {
                    let is_awaited = status == ItemStatus::Requested && sign == Sign::Add;
                    self.awaited.extend(is_awaited.then(|| format!("topic {name}")));
                    self.touches(name, discards);
                }
            }
        }
        Ok(())
    }

    pub(super) async fn declared(&mut self, records: &Records) -> Result<()> {
        let (run, declared) = (self.run, &self.run.declaration);
        if run.includes(Only::Topics) {
            self.declared_topics(records).await?;
        }
        if !run.includes(Only::Acls) {
            return Ok(());
        }
        for (name, user) in &declared.users {
            if self.user_is_settled(records, name, user) {
                continue;
            }
            self.begin().await?;
            let mut sign = Sign::Change;
            let outcome = Box::pin(self.user(name, user, &mut sign)).await;
            match (self.end(format!("user {name}"), sign, outcome).await?, self.report.items.last_mut()) {
                (Some(ItemStatus::Requested), _) => self.awaited.extend([format!("user {name}")]),
                (Some(ItemStatus::Done), Some(item)) if sign == Sign::Add && !user.managed_elsewhere => {
                    item.note =
                        Some("It has no password yet. An owner of the team sets one on its page in the portal.".into());
                }
                _ => {}
            }
        }
        for grant in declared
            .grants
            .iter()
            .filter(|grant| !grant.grant.topic().is_some_and(|topic| declared.leaves_alone(topic)))
        {
            if let Some(id) = self.settled_grant(records, grant).filter(|_| self.awaited.is_empty()) {
                self.matched.insert(id);
                continue;
            }
            let subject = format!("grant {}: {}", grant.user, grant.grant.summary());
            let named = grant.grant.rules().into_iter().filter_map(|rule| Some(format!("topic {}", rule.topic()?)));
            if self.waits(&subject, named.chain([format!("user {}", grant.user)])) {
                continue;
            }
            self.begin().await?;
            let outcome = Box::pin(self.grant(grant)).await;
            let sign = if matches!(outcome, Ok(None)) { Sign::Change } else { Sign::Add };
            if let (Some(_), Some(topic)) = (self.end(subject, sign, outcome).await?, grant.grant.topic()) {
                self.touches(topic, false);
            }
        }
        Ok(())
    }

    /// Makes something this source's, unless it is another's or the files name no source.
    async fn take_over(&mut self, id: Uuid, current: Option<&ManagedBy>, entry: Entry) -> Result<()> {
        let Some(source) = self.run.declaration.source.as_ref() else { return Ok(()) };
        self.desk.require_unmanaged(current, &entry.object)?;
        if current.is_none() {
            sources::mark(&mut self.desk.tx, id, self.desk.source).await?;
            self.desk.effects.plan.push(Line::new(Sign::Change, format!("managed by {} from now on", source.name)));
            self.desk.record(entry.detail(format!("By {}.", source.name))).await?;
        }
        Ok(())
    }

    async fn perform(&mut self, action: Action) -> Result<Option<Action>> {
        self.desk.perform(&action).await.map(|()| Some(action))
    }

    fn order(&self, name: &str, declared: &DeclaredTopic) -> Result<TopicOrder> {
        let mut problems = Problems::default();
        problems.check("name", names::check_topic(name));
        let input = NewTopic {
            partitions: declared.partitions.map(i64::from),
            replication_factor: declared.replication_factor.map(i64::from),
            configs: declared.configs.clone(),
            description: declared.description.clone().unwrap_or_default(),
            organisation: declared.organisation.clone(),
            ..NewTopic::default()
        };
        let order = input.order(name, self.desk.cluster, &mut problems);
        problems.finish().map(|()| order)
    }

    async fn topic(
        &mut self,
        name: &str,
        declared: &DeclaredTopic,
        record: Option<TopicRecord>,
    ) -> Result<Option<Action>> {
        let team = self.owner(declared.team.as_ref())?;
        self.desk.actor.require(Standing::Member, team.as_str())?;
        let (partitions, replication_factor) =
            (declared.partitions.map(i64::from), declared.replication_factor.map(i64::from));
        let Some(mut record) = record else {
            return self.perform(Action::CreateTopics { team, topics: vec![self.order(name, declared)?] }).await;
        };
        if record.team != team {
            return Err(Error::conflict(format!("{name} belongs to the team {}.", record.team)));
        }
        if record.status == Status::Quarantined {
            self.desk.require_unmanaged(record.source.as_ref(), name)?;
            record = self.desk.restore_topic(name).await?;
        }
        self.recreate_if_missing(&record).await?;
        // A key that was recorded and is no longer declared returns to its default. One that only
        // another tool has set is drift, and not the file's to remove.
        let dropped = record.intended().configs.into_keys().map(|key| (key, None));
        let configs =
            dropped.chain(declared.configs.iter().map(|(key, value)| (key.clone(), Some(Scalar(value.clone())))));
        let (description, organisation) = (declared.description.clone(), declared.organisation.clone());
        let edit = TopicEdit {
            partitions,
            replication_factor,
            configs: configs.collect(),
            description,
            organisation,
            ..TopicEdit::default()
        };
        let shown = std::mem::take(&mut self.desk.effects.plan);
        let action = self.perform(Action::EditTopic { topic: name.into(), edit }).await?;
        // A request holds the edit alone, so the rest waits for the run after its approval.
        if self.desk.effects.needs.is_empty() {
            self.desk.effects.plan.splice(0..0, shown);
            self.take_over(record.id, record.source.as_ref(), record.entry("topic.take_over")).await?;
        }
        Ok(action)
    }

    /// Something that the worker finished after the broker was read only looks missing.
    async fn read_is_current(&mut self, topic: Option<Uuid>) -> Result<bool> {
        let age = self.desk.outside.read_at.map(|at| at.elapsed()).unwrap_or_default();
        let (db, cluster) = self.desk.db();
        Ok(!changes::settled_since(db, cluster, topic, age).await?)
    }

    async fn recreate_if_missing(&mut self, topic: &TopicRecord) -> Result<()> {
        let outside = self.desk.outside;
        let missing = outside.fresh && topic.status == Status::Active && !outside.topics.contains_key(&topic.name);
        if missing
            && self.read_is_current(Some(topic.id)).await?
            && !changes::is_creating(&mut self.desk.tx, topic.id).await?
        {
            self.desk.require_unmanaged(topic.source.as_ref(), &topic.name)?;
            self.desk.show(&[Step::CreateTopic { topic: topic.name.clone(), spec: topic.spec() }]);
            self.desk
                .queue(
                    Work::CreateTopic { fit_replication: false, again: true },
                    topic.entry("drift.restore").detail("The topic was gone from the broker."),
                )
                .await?;
        }
        Ok(())
    }

    async fn user(&mut self, name: &str, declared: &DeclaredUser, sign: &mut Sign) -> Result<Option<Action>> {
        let team = self.owner(declared.team.as_ref())?;
        self.desk.actor.require(Standing::Owner, team.as_str())?;
        let mut problems = Problems::default();
        problems.check("name", names::Principal::parse(name));
        let organisation = problems.organisation(declared.organisation.as_deref(), self.desk.cluster);
        problems.finish()?;
        let (db, cluster) = self.desk.db();
        match users::by_name(db, cluster, name).await?.filter(|user| user.team.is_some()) {
            Some(user) if user.team.as_ref() != Some(&team) => {
                return Err(Error::conflict(format!("{name} belongs to the team {}.", user.team.unwrap_or_default())));
            }
            Some(user) if user.organisation != organisation => {
                return Err(Error::conflict(format!(
                    "The organisation of {name} can't change, since its grants were checked against it."
                )));
            }
            Some(user) => self.take_over(user.id, user.source.as_ref(), user.entry("user.take_over")).await?,
            None if declared.managed_elsewhere => {
                *sign = Sign::Add;
                let action = self
                    .perform(Action::Claim {
                        team,
                        selection: Selection { principals: vec![name.into()], ..Selection::default() },
                    })
                    .await?;
                if !self.desk.effects.needs.is_empty() {
                    return if organisation.is_none() {
                        Ok(action)
                    } else {
                        Err(Error::forbidden("Only an admin registers an external organisation's principal."))
                    };
                }
                let user = users::KafkaUser { organisation, ..self.desk.user(name).await? };
                users::save(&mut self.desk.tx, &user).await?;
                sources::mark(&mut self.desk.tx, user.id, self.desk.source).await?;
            }
            None => {
                *sign = Sign::Add;
                names::check_label(name).map_err(|why| Error::invalid("name", why))?;
                let has_password = self.with_password.as_ref().map(|users| users.contains(name));
                let has_acls = self.desk.outside.has_acls_of(name);
                self.desk.cluster.require_unused(name, has_password, has_acls)?;
                self.desk.create_user(name, &team, organisation).await?;
            }
        }
        let user = self.desk.user(name).await?;
        let intended = changes::pending_quota(&mut self.desk.tx, user.id).await?.unwrap_or(user.quota);
        if let Some(quota) = declared.quota.filter(|quota| *quota != intended) {
            self.desk.set_quota(name, quota).await?;
        }
        Ok(None)
    }

    async fn grant(&mut self, declared: &DeclaredGrant) -> Result<Option<Action>> {
        let (db, cluster) = self.desk.db();
        let user =
            if declared.user.contains('\0') { None } else { users::by_name(db, cluster, &declared.user).await? };
        if let Some(user) = user {
            let spec = declared.grant.clone().with_default_group(&user.name);
            let rules = spec.rules();
            let same =
                |grant: &Grant| grant.status != GrantStatus::Revoking && (grant.spec == spec || grant.acls == rules);
            if let Some(grant) = grants::of_user(db, cluster, user.id).await?.into_iter().find(same) {
                return self.keep_grant(grant).await.map(|()| None);
            }
        }
        let order =
            NewGrant { principal: format!("User:{}", declared.user), grant: declared.grant.clone(), expires: None }
                .order()?;
        self.matched.insert(order.id);
        self.perform(Action::Grant(order)).await
    }

    /// Both a topic's team and a user's may declare one grant. It stays with whichever made it first.
    async fn keep_grant(&mut self, grant: Grant) -> Result<()> {
        self.matched.insert(grant.id);
        let (actor, outside) = (self.desk.actor, self.desk.outside);
        let (db, cluster) = self.desk.db();
        let topic = topics::by_id(db, grant.topic_id.unwrap_or_default()).await?;
        let entry =
            topic.as_ref().map_or(Entry::new("", &grant.user).team(grant.team.as_deref()), |topic| topic.entry(""));
        if !actor.may(Standing::Owner, entry.team.as_deref()) {
            return Ok(());
        }
        if outside.fresh && grant.status == GrantStatus::Active {
            let held = acls::derived(db, acls::Source::Grant(grant.id)).await?;

            let missing: BTreeSet<Acl> = acls::desired_among(db, cluster, &(&held - &outside.acls)).await?;
            if !missing.is_empty() && self.read_is_current(grant.topic_id).await? {
                self.desk.show(&plan_acls(missing.clone(), []));
                let entry = Entry { action: "drift.restore", ..entry.clone() }
                    .detail(format!("The broker lacked ACLs of {}.", grant.user));
                self.desk.queue(Work::RepairAcls { acls: missing.into_iter().collect() }, entry).await?;
            }
        }
        // One that expires is someone's loan, and not the file's.
        if grant.source.is_none() && grant.expires_at.is_none() {
            self.take_over(grant.id, None, Entry { action: "grant.take_over", ..entry }).await?;
        }
        Ok(())
    }
}
