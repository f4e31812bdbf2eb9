//! Which records, and which of the broker's facts, a snapshot must hold for some intents.

use std::collections::{BTreeMap, BTreeSet};

use crate::ConnectorOrder;
use model::acl::{Resource, Rule};
use model::connector;
use model::declaration::DeclaredTopic;
use model::grant::GrantSpec;
use model::message::Position;
use model::names;
use model::ownership::Name;
use model::record::KafkaUser;
use model::recovery::MAX_REPLAY;
use model::schema::DeclaredSubject;
use model::typed::{GrantId, TeamName};

use crate::drift::{Drift, DriftRow};
use crate::kinds::user::successors;
use crate::{Intent, Managed, OffsetOrder};

#[derive(Debug, Clone, Default)]
pub struct Concern {
    /// All of the cluster's records.
    pub everything: bool,
    /// Topics, groups, transactional ids and their prefixes, with all that is recorded on or under them.
    pub names: BTreeSet<Name>,
    pub users: BTreeSet<String>,
    /// Their users on every cluster are needed.
    pub services: BTreeSet<String>,
    /// Users whose grants may be revoked, so that all which those name is concerned too.
    pub of_users: BTreeSet<String>,
    pub grants: BTreeSet<GrantId>,
    /// [`Self::add_finding`] must be told of each, before the broker is read. True for one to accept.
    pub findings: BTreeMap<i64, bool>,
    /// Topics that may be deleted. Each user with a grant on one is concerned too.
    pub doomed: BTreeSet<String>,
    /// [`Self::add_successors`] must be told of each.
    pub rotating: BTreeSet<String>,
    /// Those whose limits may be reached, beside the teams of the named topics.
    pub teams: BTreeSet<TeamName>,

    /// The facts below come from the last scan, since that is what people chose from.
    pub as_scanned: bool,
    pub topic_names: bool,
    pub groups: bool,
    pub acls: bool,
    /// Topics that may be created. Their ACLs are needed, unless they exist.
    pub acls_on: BTreeSet<String>,
    /// Topics whose ids and settings are needed.
    pub settings: BTreeSet<String>,
    /// Every topic's, which only the last scan has.
    pub all_settings: bool,
    /// Topics that the controller must confirm to be gone.
    pub absent: BTreeSet<String>,
    /// Names that a new credential may take.
    pub logins: BTreeSet<String>,
    pub passwords: bool,
    pub quotas: bool,
    /// Topics whose subjects must be listed.
    pub subjects_of: BTreeSet<String>,
    pub schemas: BTreeMap<String, DeclaredSubject>,
    pub offsets: Option<OffsetOrder>,
    /// Groups whose members and commits are needed.
    pub group_facts: BTreeSet<String>,
    /// A topic, a group and a partition, whose first unread message is needed.
    pub blockers: BTreeSet<(String, String, i32)>,
    /// Dead letters by topic. [`Self::add_destination`] must be told of their origins.
    pub letters: BTreeMap<String, BTreeSet<Position>>,
    /// Topics whose groups are needed.
    pub destinations: BTreeSet<String>,
    /// The passes of the named topics, and the parks and replays that are on their way.
    pub messages: bool,
    /// Every connector, as it is recorded and as Connect has it.
    pub connectors: bool,
}

impl Concern {
    pub fn of<'a>(intents: impl IntoIterator<Item = &'a Intent>) -> Self {
        let mut concern = Self::default();
        intents.into_iter().for_each(|intent| concern.add(intent));
        concern
    }

    /// What the last scan found, and every record.
    pub fn whole_scan() -> Self {
        let mut concern = Self::default();
        concern.add_scan();
        concern
    }

    pub fn add(&mut self, intent: &Intent) {
        if let Some(topic) = intent.topic() {
            self.add_topic(topic);
        }
        match intent {
            Intent::CreateTopics { team, topics } => topics.iter().for_each(|order| self.add_new(&order.name, team)),
            Intent::EditTopic { topic, .. } | Intent::TendRetention { topic } => self.add_settings(topic),
            Intent::DeleteTopic { topic, .. } | Intent::Retire { topic } => {
                self.add_settings(topic);
                self.add_doomed(topic);
            }
            Intent::PurgeTopic { topic } => self.add_doomed(topic),
            Intent::RestoreTopic { .. }
            | Intent::ApproveRetirement { .. }
            | Intent::PostponeRetirement { .. }
            | Intent::ScheduleShutOut { .. }
            | Intent::TendShutOut { .. } => self.acls = true,
            Intent::Deprecate { terms, .. } => {
                self.acls = true;
                terms.iter().flat_map(|terms| &terms.successor).for_each(|topic| self.add_topic(topic));
            }
            Intent::TransferHoldings { to, .. } => {
                (self.everything, self.connectors) = (true, true);
                self.teams.insert(to.clone());
            }
            Intent::Transfer { to, .. } => self.teams.extend([to.clone()]),
            Intent::Grant(order) => self.add_grant(&order.principal, &order.spec),
            Intent::Revoke { grant, .. } | Intent::Expire { grant } | Intent::ExtendGrant { grant, .. } => {
                self.acls = true;
                self.grants.insert(*grant);
            }
            Intent::CreateUser { name, .. } => self.add_new_user(name),
            Intent::SetQuota { user, .. } | Intent::ResetPassword { user } => self.users.extend([user.clone()]),
            Intent::DeleteUser { user }
            | Intent::PruneUser { user }
            | Intent::Block { user, .. }
            | Intent::LiftBlock { user } => self.add_user(user),
            Intent::RetireCredential { user, .. } => {
                self.add_user(user);
                self.passwords = true;
            }
            Intent::RotatePassword { user } | Intent::ReplaceLeaked { user, .. } => {
                self.add_user(user);
                self.rotating.insert(user.clone());
            }
            Intent::HandOverPassword { user } | Intent::IssuePassword { user } => {
                self.passwords = true;
                self.users.insert(user.clone());
            }
            Intent::Subject { subject, wanted, .. } | Intent::DeclareSubject { subject, wanted, .. } => {
                self.schemas.insert(subject.clone(), wanted.clone());
            }
            Intent::MoveOffsets(order) => {
                self.add_group(&order.group);
                self.offsets = Some(order.clone());
            }
            Intent::DeleteGroup { group } => self.add_group(group),
            Intent::SendMessage { topic, .. } => self.add_log(topic),
            Intent::AllowReading(_) => self.acls = true,
            Intent::EndReading { .. } | Intent::CancelRecovery { .. } => self.messages = true,
            Intent::Park(order) => {
                self.add_group(&order.group);
                order.dead_letter.iter().chain([&order.topic]).for_each(|topic| self.add_log(topic));
                self.blockers.insert((order.topic.to_string(), order.group.clone(), order.partition));
            }
            Intent::Replay(order) => {
                self.add_log(&order.topic);
                order.to.iter().for_each(|topic| self.add_destination(topic));
                self.letters.entry(order.topic.to_string()).or_default().extend(order.messages.iter().take(MAX_REPLAY));
            }
            Intent::Claim { selection, .. } => {
                self.add_scan();
                self.all_settings |= selection.prefix.is_some();
                selection.topics.iter().for_each(|topic| self.add_settings(topic));
            }
            Intent::RegisterUser { .. } => self.add_scan(),
            Intent::Onboard { .. } => {
                self.add_scan();
                self.all_settings = true;
            }
            Intent::Connector(order) => self.add_connector(order),
            Intent::DeleteConnector { name } => {
                self.connectors = true;
                self.add_user(&connector::user_of(name));
                self.names.insert(Name::literal(Resource::Group, &connector::user_of(name)));
            }
            Intent::AdoptConnector { .. } => (self.connectors, self.everything) = (true, true),
            Intent::SetConnectorState { .. }
            | Intent::RestartConnector { .. }
            | Intent::Release { what: Managed::Connector(_) } => self.connectors = true,
            Intent::Gather { user, service } => {
                self.users.insert(user.clone());
                self.services.extend(service.iter().map(|service| service.name.clone()));
            }
            Intent::Service(order) => {
                self.add_new_user(&order.user);
                self.services.insert(order.membership.name.clone());
                self.of_users.insert(order.user.clone());
                order.grants().iter().for_each(|spec| self.add_grant(&order.user, spec));
                order.own_topics().iter().for_each(|topic| self.add_new(topic, &order.team));
                self.schemas
                    .extend(order.schemas.iter().map(|(topic, wanted)| (format!("{topic}-value"), wanted.clone())));
            }
            Intent::RestoreDrift { finding } => drop(self.findings.entry(*finding).or_default()),
            Intent::AcceptDrift { finding } => drop(self.findings.insert(*finding, true)),
            Intent::Rebuild => {
                (self.everything, self.topic_names, self.acls) = (true, true, true);
                (self.passwords, self.quotas) = (true, true);
            }
            Intent::CreateNamespace { .. } => {
                (self.everything, self.topic_names, self.groups, self.acls) = (true, true, true, true);
            }
            Intent::DeleteNamespace { .. } => self.everything = true,
            Intent::Release { what: Managed::Topic(name) } => self.add_topic(name),
            Intent::Release { what: Managed::User(name) } => self.users.extend([name.clone()]),
            Intent::Release { what: Managed::Grant(id) } => self.grants.extend([*id]),
            Intent::DeclareTopic { name, declared } => self.add_declared(name, declared),
            Intent::DeclareUser { name, declared } => {
                self.add_new_user(name);
                self.everything |= declared.managed_elsewhere;
                self.services.extend(declared.service.iter().map(|service| service.name.clone()));
                self.topic_names = true;
            }
            Intent::DeclareGrant { declared } => {
                self.add_grant(&declared.user, &declared.grant);
                declared.grant.topic().into_iter().for_each(|topic| self.add_settings(topic));
            }
            Intent::Several { actions, .. } => actions.iter().for_each(|part| self.add(part)),
            Intent::ConfirmReplacement { .. }
            | Intent::SetLimits { .. }
            | Intent::Withdraw { .. }
            | Intent::Bare(_) => {}
        }
    }

    pub fn add_finding(&mut self, row: &DriftRow) {
        if let Some(topic) = &row.topic {
            self.add_topic(topic);
            self.add_settings(topic);
            if row.finding == Drift::MissingTopic && self.findings.get(&row.id) == Some(&true) {
                self.add_doomed(topic);
                self.absent.insert(topic.to_string());
            }
        }
        if row.finding.connector().is_some() {
            (self.connectors, self.everything, self.topic_names, self.groups, self.acls) =
                (true, true, true, true, true);
        }
        if let Drift::MissingPassword { principal } = &row.finding {
            self.passwords = true;
            self.users.insert(names::user_name(principal).into());
        }
        for acl in row.finding.acls() {
            self.groups = true;
            self.add_user(names::user_name(&acl.principal));
            self.add_rule(&acl.rule);
        }
    }

    pub fn add_successors(&mut self, user: &KafkaUser) {
        let candidates: Vec<String> = successors(user).map(|(_, name)| name).collect();
        self.users.extend(candidates.clone());
        self.logins.extend(candidates);
    }

    /// A topic that may be deleted.
    pub fn add_doomed(&mut self, topic: &str) {
        self.acls = true;
        self.doomed.insert(topic.into());
        self.subjects_of.insert(topic.into());
    }

    pub fn add_settings(&mut self, topic: &str) {
        if names::check_topic(topic).is_ok() {
            self.settings.insert(topic.into());
        }
    }

    pub fn add_destination(&mut self, topic: &str) {
        self.add_log(topic);
        self.destinations.insert(topic.into());
    }

    /// A topic that is read or written.
    fn add_log(&mut self, topic: &str) {
        (self.acls, self.messages) = (true, true);
        self.add_topic(topic);
        self.add_settings(topic);
    }

    fn add_group(&mut self, group: &str) {
        self.names.insert(Name::literal(Resource::Group, group));
        self.group_facts.extend(names::check_id(group).ok().map(|()| group.to_string()));
    }

    /// A wildcard bears on every topic's organisation.
    pub fn add_rule(&mut self, rule: &Rule) {
        let all_topics = (rule.resource == Resource::Topic).then(|| Name::prefix(Resource::Topic, ""));
        self.names.extend(Name::of(rule).or(all_topics));
    }

    fn add_topic(&mut self, topic: &str) {
        if !self.everything {
            self.names.insert(Name::literal(Resource::Topic, topic));
        }
    }

    fn add_new(&mut self, topic: &str, team: &str) {
        self.add_topic(topic);
        self.topic_names = true;
        self.teams.insert(team.into());
        self.acls_on.extend(names::check_topic(topic).ok().map(|()| topic.to_string()));
        self.subjects_of.insert(topic.into());
    }

    fn add_declared(&mut self, name: &str, declared: &DeclaredTopic) {
        self.add_new(name, declared.team.as_deref().unwrap_or_default());
        self.add_settings(name);
    }

    fn add_user(&mut self, name: &str) {
        self.acls = true;
        self.users.insert(name.into());
    }

    fn add_new_user(&mut self, name: &str) {
        self.add_user(name);
        self.groups = true;
        self.names.insert(Name::literal(Resource::Group, name));
        self.logins.extend(names::check_label(name).ok().map(|()| name.to_string()));
    }

    fn add_grant(&mut self, user: &str, spec: &GrantSpec) {
        (self.topic_names, self.groups, self.acls) = (true, true, true);
        if !self.everything {
            self.add_user(user);
            // For the retry and dead-letter topics of a service.
            self.of_users.extend((spec.role() == Some(model::grant::Role::Consumer)).then(|| user.into()));
            spec.rules().iter().for_each(|rule| self.add_rule(rule));
        }
    }

    /// Its transactional ids take the cluster's rules to tell.
    fn add_connector(&mut self, order: &ConnectorOrder) {
        let (user, needs) = (connector::user_of(&order.name), order.needs());
        (self.connectors, self.topic_names) = (true, true);
        self.teams.insert(order.team.clone());
        self.add_new_user(&user);
        order.topics().iter().chain([&format!("{user}-offsets")]).for_each(|topic| self.add_new(topic, &order.team));
        self.names.extend(
            needs
                .reads
                .into_keys()
                .chain(needs.writes.into_keys())
                .chain([Name::literal(Resource::Group, &needs.group)]),
        );
        self.of_users.insert(user);
    }

    fn add_scan(&mut self) {
        (self.everything, self.as_scanned, self.passwords) = (true, true, true);
        (self.topic_names, self.groups, self.acls) = (true, true, true);
    }
}
