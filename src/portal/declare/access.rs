//! Brings each declared Kafka user and grant in line.

use std::collections::BTreeSet;

use engine::report::ItemStatus;
use engine::{Sign, plan_acls};
use model::acl::Acl;
use model::audit::Entry;
use model::declaration::{DeclaredGrant, DeclaredUser};
use model::names;
use model::record::{Grant, GrantStatus};
use store::changes::{self, Work};
use store::grants;
use store::{acls, sources, topics, users};

use super::Walk;
use super::settled::Records;
use crate::portal::action::Action;
use crate::portal::adoption::Selection;
use crate::portal::grants::NewGrant;
use crate::portal::{Error, Problems, Result, Standing};

impl Walk<'_> {
    pub(super) async fn declared_access(&mut self, records: &Records) -> Result<()> {
        let declared = &self.run.declaration;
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

    async fn user(&mut self, name: &str, declared: &DeclaredUser, sign: &mut Sign) -> Result<Option<Action>> {
        let team = self.owner(declared.team.as_ref())?;
        self.desk.actor.require(Standing::Owner, team.as_str())?;
        let mut problems = Problems::default();
        problems.check("name", names::Principal::parse(name));
        let organisation = problems.organisation(
            declared.organisation.as_deref(),
            &self.desk.cluster.name,
            self.desk.cluster.is_external(),
        );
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
                let user = model::record::KafkaUser { organisation, ..self.desk.user(name).await? };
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
