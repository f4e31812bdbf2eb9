//! An intent on its way in from a route.

use engine::{Intent, Managed};
use model::audit::Entry;
use model::connector::RunState;

use crate::portal::Result;

#[derive(Clone)]
pub struct Wish {
    pub(super) cluster: String,
    /// What the audit log is told if it is refused.
    pub(super) attempt: Entry,
    pub(super) intent: Result<Intent>,
    /// What its preview says that it leaves out.
    pub(in crate::portal) notes: Vec<String>,
}

impl Wish {
    pub fn new(cluster: &str, intent: Intent) -> Self {
        Self::checked(cluster, attempt(&intent), Ok(intent))
    }

    /// For input that may not make an intent at all.
    pub fn checked(cluster: &str, attempt: Entry, intent: Result<Intent>) -> Self {
        Self { cluster: cluster.into(), attempt: attempt.on(cluster), intent, notes: Vec::new() }
    }

    /// The same attempt, for a change that lands on another cluster.
    pub(in crate::portal) fn onto(self, cluster: &str) -> Self {
        Self { cluster: cluster.into(), ..self }
    }
}

fn attempt(intent: &Intent) -> Entry {
    match intent {
        Intent::CreateTopics { topics, .. } => Entry::new("topic.create", topics.first().map_or("", |one| &one.name)),
        Intent::EditTopic { topic, .. } => Entry::new("topic.edit", topic),
        Intent::DeleteTopic { topic, .. } | Intent::PurgeTopic { topic } => Entry::new("topic.delete", topic),
        Intent::TendRetention { topic } => Entry::new("topic.hold", topic),
        Intent::ConfirmReplacement { id } => Entry::new("cluster.replace", id),
        Intent::RestoreTopic { topic } => Entry::new("topic.restore", topic),
        Intent::Transfer { topic, .. } => Entry::new("topic.transfer", topic),
        Intent::TransferHoldings { from, .. } => Entry::new("team.transfer", from).team(from.as_str()),
        Intent::Deprecate { topic, terms: Some(_) } => Entry::new("topic.deprecate", topic),
        Intent::Deprecate { topic, terms: None } => Entry::new("topic.keep", topic),
        Intent::ApproveRetirement { topic } => Entry::new("topic.approve_retirement", topic),
        Intent::PostponeRetirement { topic, .. } => Entry::new("topic.postpone", topic),
        Intent::ScheduleShutOut { topic, times: Some(_) } => Entry::new("topic.plan_shut_out", topic),
        Intent::ScheduleShutOut { topic, times: None } => Entry::new("topic.call_off", topic),
        Intent::TendShutOut { topic } => Entry::new("topic.shut_out", topic),
        Intent::Retire { topic } => Entry::new("topic.quarantine", topic),
        Intent::Block { user, .. } => Entry::new("user.block", user),
        Intent::LiftBlock { user } => Entry::new("user.lift", user),
        Intent::ReplaceLeaked { user, .. } => Entry::new("user.leak", user),
        Intent::Grant(order) => Entry::new("grant.create", order.spec.topic().unwrap_or(&order.principal)),
        Intent::Revoke { topic: Some(topic), .. } => Entry::new("grant.revoke", topic),
        Intent::Revoke { grant, .. } | Intent::Expire { grant } => Entry::new("grant.revoke", grant.to_string()),
        Intent::ExtendGrant { grant, .. } => Entry::new("grant.extend", grant.to_string()),
        Intent::IssuePassword { user } => Entry::new("user.password", user),
        Intent::Service(order) => Entry::new("service.change", &order.membership.name),
        Intent::Gather { user, .. } => Entry::new("service.join", user),
        Intent::Connector(order) => Entry::new("connector.edit", &order.name),
        Intent::SetConnectorState { name, state: RunState::Running } => Entry::new("connector.resume", name),
        Intent::SetConnectorState { name, state: RunState::Paused } => Entry::new("connector.pause", name),
        Intent::SetConnectorState { name, state: RunState::Stopped } => Entry::new("connector.stop", name),
        Intent::RestartConnector { name, .. } => Entry::new("connector.restart", name),
        Intent::AdoptConnector { name, .. } => Entry::new("connector.adopt", name),
        Intent::DeleteConnector { name } => Entry::new("connector.delete", name),
        Intent::Onboard { .. } => Entry::new("cluster.onboard", "teams"),
        Intent::CreateUser { name, .. } => Entry::new("user.create", name),
        Intent::RegisterUser { name, .. } => Entry::new("user.register", name),
        Intent::DeleteUser { user } | Intent::PruneUser { user } => Entry::new("user.delete", user),
        Intent::SetQuota { user, .. } => Entry::new("user.quota", user),
        Intent::ResetPassword { user } => Entry::new("user.reset", user),
        Intent::RotatePassword { user } => Entry::new("user.rotate", user),
        Intent::RetireCredential { user, .. } => Entry::new("user.retire", user),
        Intent::HandOverPassword { user } => Entry::new("user.hand_over", user),
        Intent::Subject { topic, wanted, .. } => Entry::new(wanted.action(), topic),
        Intent::MoveOffsets(order) => Entry::new("group.reset", &order.group),
        Intent::DeleteGroup { group } => Entry::new("group.delete", group),
        Intent::SendMessage { topic, .. } => Entry::new("message.send", topic),
        Intent::AllowReading(order) => Entry::new("messages.allow", &order.topic),
        Intent::EndReading { topic, .. } => Entry::new("messages.end", topic),
        Intent::Park(order) => Entry::new("group.park", &order.group),
        Intent::Replay(order) => Entry::new("messages.replay", &order.topic),
        Intent::CancelRecovery { id } => Entry::new("messages.cancel", id.to_string()),
        Intent::Claim { team, selection } => Entry::new("adopt", selection.summary()).team(team.as_str()),
        Intent::RestoreDrift { finding } => Entry::new("drift.restore", finding.to_string()),
        Intent::AcceptDrift { finding } => Entry::new("drift.accept", finding.to_string()),
        Intent::Rebuild => Entry::new("cluster.rebuild", "the cluster"),
        Intent::CreateNamespace { prefix, team } => Entry::new("namespace.create", prefix).team(team.as_str()),
        Intent::DeleteNamespace { prefix } => Entry::new("namespace.delete", prefix),
        Intent::SetLimits { team, .. } => Entry::new("limits.set", team).team(team.as_str()),
        Intent::Release { what: Managed::Topic(name) | Managed::User(name) | Managed::Connector(name) } => {
            Entry::new("source.release", name)
        }
        Intent::Release { what: Managed::Grant(id) } => Entry::new("source.release", id.to_string()),
        Intent::Several { title, .. } => Entry::new("change", title),
        Intent::DeclareTopic { .. }
        | Intent::DeclareUser { .. }
        | Intent::DeclareGrant { .. }
        | Intent::DeclareSubject { .. }
        | Intent::Withdraw { .. }
        | Intent::Bare(_) => Entry::new("file.apply", "a file"),
    }
}
