//! Works out all that follows from an intent. It checks no permission: it only notes whose things it touches.

use model::acl::Acl;
use model::actor::Standing;
use model::audit::Entry;
use model::error::{Error, Result};
use model::ownership::Name;
use model::record::{Grant, KafkaUser, Reservation, Status, TopicRecord};
use model::typed::TeamName;

use crate::item::{Pin, Touch};
use crate::kinds::{
    adoption, bare, connector, drift, files, grant, group, holdings, limits, message, namespace, onboarding, reading,
    rebuild, recovery, release, replacement, service, subject, topic, user,
};
use crate::record::{Change, Record};
use crate::{Fate, Intent, Item, Job, Line, Sign, Snapshot, Step, Turn, Work, access, loss, openness, platform};

/// Leaves the snapshot as the intent would, even if it fails. [`take_back`] undoes that.
pub(crate) fn diff(snapshot: &mut Snapshot, intent: &Intent) -> Item {
    let mut draft = Draft { s: snapshot, item: Item::default() };
    let outcome = draft.add(intent);
    let Draft { s, mut item } = draft;
    let outcome = outcome.and_then(|()| platform::check(s, &item));
    let refusal = item.steps.iter().find_map(|step| s.refusals.get(step.topic()?));
    match (outcome, refusal) {
        (Err(error), _) => item.fate = Fate::Failed(error),
        (Ok(()), Some(why)) => item.fate = Fate::Failed(Error::new(model::error::Kind::Invalid, why)),
        (Ok(()), None) => {
            let reached = openness::before(s, &item);
            let (gains, lost) = access::compare(s, &mut item);
            (item.gains, item.losses) = (gains, loss::of(s, &item, lost));
            openness::note(s, &mut item, reached);
            grant::note_obstacle(s, &mut item);
            grant::note_what_remains(s, &mut item);
            platform::note(s, &mut item);
        }
    }
    item
}

pub(crate) fn take_back(snapshot: &mut Snapshot, item: &Item) {
    item.records.iter().rev().for_each(|(record, _)| snapshot.records.apply(record, false));
    for (acl, was_present) in item.replaced.iter().rev() {
        snapshot.set_acl(acl, *was_present);
    }
}

/// An item in the making. Each kind of thing adds to it from its own module.
pub(crate) struct Draft<'a> {
    pub s: &'a mut Snapshot,
    pub item: Item,
}

impl Draft<'_> {
    fn add(&mut self, intent: &Intent) -> Result<()> {
        match intent {
            Intent::CreateTopics { team, topics } => topic::create(self, team, topics),
            Intent::EditTopic { topic, edit } => topic::edit(self, topic, edit),
            Intent::DeleteTopic { topic, immediately } => topic::delete(self, topic, *immediately),
            Intent::RestoreTopic { topic } => topic::restore(self, topic),
            Intent::PurgeTopic { topic } => topic::purge(self, topic),
            Intent::TendRetention { topic } => topic::tend_retention(self, topic),
            Intent::Transfer { topic, to } => topic::transfer(self, topic, to),
            Intent::TransferHoldings { from, to, what } => holdings::transfer(self, from, to, what),
            Intent::Deprecate { topic, terms } => topic::deprecate(self, topic, terms.as_ref()),
            Intent::ApproveRetirement { topic } => topic::approve_retirement(self, topic),
            Intent::PostponeRetirement { topic, team, until } => topic::postpone(self, topic, team, *until),
            Intent::ScheduleShutOut { topic, times } => topic::schedule_shut_out(self, topic, *times),
            Intent::TendShutOut { topic } => topic::tend_shut_out(self, topic),
            Intent::Retire { topic } => topic::retire(self, topic),
            Intent::Block { user, by_admin } => user::block(self, user, *by_admin),
            Intent::LiftBlock { user } => user::lift(self, user),
            Intent::ReplaceLeaked { user, credential } => user::replace_leaked(self, user, credential.as_deref()),
            Intent::Grant(order) => grant::allow(self, order),
            Intent::Revoke { grant, topic } => grant::revoke(self, *grant, topic.as_deref()),
            Intent::Expire { grant } => grant::expire(self, *grant),
            Intent::ExtendGrant { grant, expires_at, span } => grant::extend(self, *grant, *expires_at, *span),
            Intent::IssuePassword { user } => user::issue_first(self, user),
            Intent::Service(order) => service::align(self, order),
            Intent::Gather { user, service } => service::gather(self, user, service.as_ref()),
            Intent::Connector(order) => connector::put(self, order),
            Intent::SetConnectorState { name, state } => connector::set_state(self, name, *state),
            Intent::RestartConnector { name, what } => connector::restart(self, name, *what),
            Intent::AdoptConnector { connect, name, team } => connector::adopt(self, connect.as_deref(), name, team),
            Intent::DeleteConnector { name } => connector::delete(self, name),
            Intent::Onboard { rows } => onboarding::onboard(self, rows),
            Intent::CreateUser { name, team, organisation } => {
                user::create_with_password(self, name, team, organisation)
            }
            Intent::RegisterUser { name, team, organisation } => user::register(self, name, team, organisation),
            Intent::DeleteUser { user } => user::delete(self, user),
            Intent::SetQuota { user, quota } => user::set_quota(self, user, *quota),
            Intent::ResetPassword { user } => user::reset(self, user),
            Intent::RotatePassword { user } => user::rotate(self, user),
            Intent::RetireCredential { user, credential } => user::retire(self, user, credential),
            Intent::HandOverPassword { user } => user::hand_over(self, user),
            Intent::Subject { topic, subject, wanted } => subject::change(self, topic, subject, wanted),
            Intent::MoveOffsets(order) => group::move_offsets(self, order),
            Intent::DeleteGroup { group } => group::delete(self, group),
            Intent::SendMessage { topic, partition, body } => message::send(self, topic, *partition, body),
            Intent::AllowReading(order) => reading::allow(self, order),
            Intent::EndReading { topic, pass } => reading::end(self, topic, *pass),
            Intent::Park(order) => recovery::park(self, order),
            Intent::Replay(order) => recovery::replay(self, order),
            Intent::CancelRecovery { id } => recovery::cancel(self, *id),
            Intent::Claim { team, selection } => adoption::claim(self, team, selection),
            Intent::RestoreDrift { finding } => drift::restore(self, *finding),
            Intent::AcceptDrift { finding } => drift::accept(self, *finding),
            Intent::Rebuild => rebuild::rebuild(self),
            Intent::ConfirmReplacement { id } => replacement::confirm(self, id),
            Intent::CreateNamespace { prefix, team } => namespace::create(self, prefix, team),
            Intent::DeleteNamespace { prefix } => namespace::delete(self, prefix),
            Intent::SetLimits { team, limits } => limits::set_limits(self, team, *limits),
            Intent::Release { what } => release::release(self, what),
            Intent::DeclareTopic { name, declared } => files::topic(self, name, declared),
            Intent::DeclareUser { name, declared } => files::user(self, name, declared),
            Intent::DeclareGrant { declared } => files::grant(self, declared),
            Intent::DeclareSubject { topic, subject, wanted } => subject::declare(self, topic, subject, wanted),
            Intent::PruneUser { user } => files::prune_user(self, user),
            Intent::Withdraw { request } => files::withdraw(self, *request),
            Intent::Bare(bare) => bare::change(self, bare),
            Intent::Several { title, actions } => {
                self.item.title.clone_from(title);
                actions.iter().try_for_each(|part| self.add(part))
            }
        }
    }

    /// Says what the item is. The first word stands, since an intent may be made of others.
    pub fn label(&mut self, sign: Sign, subject: String, title: String) {
        if self.item.sign.is_none() {
            (self.item.sign, self.item.subject) = (Some(sign), subject);
        }
        if self.item.title.is_empty() {
            self.item.title = title;
        }
    }

    pub fn touch(&mut self, touch: Touch) {
        if !self.item.touches.contains(&touch) {
            self.item.touches.push(touch);
        }
    }

    pub fn act_for<'t>(&mut self, standing: Standing, team: impl Into<Option<&'t str>>) {
        self.touch(Touch::Own(standing, team.into().map(TeamName::from)));
    }

    pub fn admitted(&self, team: &str) -> Result<()> {
        match self.s.records.admitted.contains(team) {
            true => Ok(()),
            false => Err(Error::invalid("team", format!("There is no admitted team named {team}."))),
        }
    }

    /// The error for a topic with no record.
    pub fn no_topic(&mut self, name: &str, standing: Standing) -> Error {
        if !self.s.is_on_broker(name) {
            return Error::not_found(format!("There is no topic {name} on {}.", self.s.rules.cluster));
        }
        self.act_for(standing, None);
        Error::conflict(format!("No team owns {name}, so Topicdesk leaves it alone. Assign it to a team first."))
    }

    /// An owned topic, to be changed by someone with this standing in its team.
    pub fn topic(&mut self, name: &str, standing: Standing) -> Result<TopicRecord> {
        let Some(topic) = self.s.records.topic(name).cloned() else { return Err(self.no_topic(name, standing)) };
        self.act_for(standing, topic.team.as_str());
        self.pin_topic(&topic);
        self.item.team.get_or_insert_with(|| topic.team.clone());
        Ok(topic)
    }

    /// A topic whose messages or offsets are used. It has no record if no team owns it.
    pub fn used_topic(&mut self, name: &str) -> Result<Option<TopicRecord>> {
        let record = self.s.records.topic(name).cloned();
        match &record {
            Some(record) => record.require_usable().map(|()| self.pin_topic(record))?,
            None if self.s.is_on_broker(name) && !name.starts_with("__") => {}
            None => return Err(Error::not_found(format!("There is no topic {name} on {}.", self.s.rules.cluster))),
        }
        Ok(record)
    }

    /// A Kafka user, to be changed by an owner of its team.
    pub fn user(&mut self, name: &str) -> Result<KafkaUser> {
        let missing = || Error::not_found(format!("There is no Kafka user {name} on {}.", self.s.rules.cluster));
        let user = self.s.records.user(name).cloned().ok_or_else(missing)?;
        self.act_for(Standing::Owner, user.team.as_deref());
        if user.deleting {
            return Err(Error::conflict(format!("{name} is being deleted.")));
        }
        self.pin_user(&user);
        self.item.team = self.item.team.take().or(user.team.clone());
        Ok(user)
    }

    /// Ties the plan to this very record, as opposed to a later one of its name.
    pub fn pin(&mut self, id: impl Into<uuid::Uuid>, team: &TeamName, status: Status) {
        let id = id.into();
        let pins = if self.s.is_made(id) { &mut self.item.unborn } else { &mut self.item.pins };
        pins.entry(id).or_insert(Pin { team: Some(team.clone()), status });
    }

    pub fn pin_topic(&mut self, topic: &TopicRecord) {
        let is_pending = topic.status == Status::Pending;
        self.item.is_in_flux |= !self.s.is_made(topic.id) && (is_pending || !topic.edits.is_empty());
        // A create that lands meanwhile changes nothing that was shown.
        self.pin(topic.id, &topic.team, if is_pending { Status::Active } else { topic.status });
    }

    pub fn pin_user(&mut self, user: &KafkaUser) {
        user.team.iter().for_each(|team| self.pin(user.id, team, Status::Active));
    }

    pub fn watch(&mut self, topic: &str) {
        self.item.watched = Some((topic.into(), self.s.broker.topics.get(topic).cloned()));
    }

    pub fn put(&mut self, record: Record) {
        self.s.records.apply(&record, true);
        self.item.records.push((record, false));
    }

    /// [`Self::put`], for a change that only follows from another.
    pub fn put_along(&mut self, record: Record) {
        self.s.records.apply(&record, true);
        self.item.records.push((record, true));
    }

    pub fn put_topic(&mut self, topic: TopicRecord) {
        let before = self.s.records.topic(&topic.name).cloned();
        self.item.footprints.entry(topic.team.clone()).or_insert_with(|| self.s.records.footprint(&topic.team));
        self.put(Record::Topic(Box::new(Change { before, after: Some(topic) })));
    }

    /// [`Self::put_topic`], for what people decide. It makes open forms stale.
    pub fn save_topic(&mut self, topic: TopicRecord) {
        self.put_topic(TopicRecord { version: topic.version + 1, ..topic });
    }

    pub fn put_user(&mut self, user: KafkaUser) {
        let before = self.s.records.user_by_id(user.id).cloned();
        self.put(Record::User(Box::new(Change { before, after: Some(user) })));
    }

    pub fn put_grant(&mut self, grant: Grant) {
        let before = self.s.records.grant(grant.id).cloned();
        self.put(Record::Grant(Box::new(Change { before, after: Some(grant) })));
    }

    /// A name's passing to a team. A namespace stays one.
    pub fn assignment(&self, name: &Name, team: &str, is_namespace: bool) -> Record {
        let before = self.s.records.reservation(name).cloned();
        let is_namespace = is_namespace || before.as_ref().is_some_and(|held| held.is_namespace);
        let after = Some(Reservation { name: name.clone(), team: team.into(), is_namespace });
        Record::Reservation(Change { before, after })
    }

    /// Takes a name for a team, if it is free or the team's own.
    pub fn reserve(&mut self, name: &Name, team: &str) -> Result<()> {
        let holders = self.s.holders(name.clone());
        holders.open_to(team)?;
        if holders.enclosing().is_none() {
            holders.without_strangers(team)?;
        }
        if holders.enclosing().is_none_or(|held| held.name == *name) {
            self.put_along(self.assignment(name, team, false));
        }
        Ok(())
    }

    pub fn manage(&mut self, acls: impl IntoIterator<Item = Acl>, now: bool) {
        let acls = acls.into_iter().filter(|acl| self.s.records.managed.contains(acl) != now).collect();
        self.put(Record::Managed { acls, now });
    }

    pub fn say(&mut self, sign: Sign, text: impl Into<String>) {
        self.item.lines.push(Line::new(sign, text));
    }

    /// For an item whose grants share a group.
    pub fn say_acls_once(&mut self) {
        let mut said = std::collections::BTreeSet::new();
        self.item.lines.retain(|line| !line.text.starts_with("User:") || said.insert(line.text.clone()));
    }

    /// An ACL would not bind an IAM identity, so none is written for one.
    pub fn step(&mut self, step: Step) {
        if step.acl().is_some_and(|acl| self.s.facts.platform.is_iam(&acl.principal)) {
            return;
        }
        self.item.lines.extend(step.lines());
        self.item.steps.push(step);
    }

    pub fn steps(&mut self, steps: impl IntoIterator<Item = Step>) {
        steps.into_iter().for_each(|step| self.step(step));
    }

    pub fn add_acls(&mut self, acls: impl IntoIterator<Item = Acl>) {
        self.steps(acls.into_iter().map(|acl| Step::AddAcl { acl }));
    }

    pub fn remove_acls(&mut self, acls: impl IntoIterator<Item = Acl>) {
        self.steps(acls.into_iter().map(|acl| Step::RemoveAcl { acl }));
    }

    /// Audits something that needs nothing from Kafka.
    pub fn record(&mut self, entry: Entry) {
        self.item.entries.push(entry);
    }

    /// Hands work to the cluster's worker. It has the item's turn.
    pub fn queue(&mut self, work: Work, entry: Entry) -> &mut Job {
        self.item.jobs.push_mut(Job { work, entry, turn: self.item.turn.clone(), steps: Vec::new(), relabel: None })
    }

    /// Has steps run within the request.
    pub fn prompt(&mut self, steps: Vec<Step>, entry: Entry) -> &mut Job {
        self.steps(steps.clone());
        let job = self.queue(Work::Prompt, entry);
        job.steps = steps;
        job
    }

    pub fn adds(&mut self, what: String) {
        self.item.turn = Turn::adding(what);
    }
}
