//! All that can be wanted of a cluster. Routes, files, approvals and the portal's own duties only build these.

use model::connector::RunState;
use model::declaration::{DeclaredGrant, DeclaredTopic, DeclaredUser};
use model::grant::GrantSpec;
use model::limits::Limits;
use model::message::Body;
use model::onboarding::Assignment;
use model::quota::Quota;
use model::retirement::Retirement;
use model::schema::DeclaredSubject;
use model::service::Membership;
use model::typed::{GrantId, TeamName, TopicName};
use serde::{Deserialize, Serialize};
use time::OffsetDateTime;
use uuid::Uuid;

use crate::{
    Bare, ConnectorOrder, GrantOrder, Holdings, Managed, OffsetOrder, ParkOrder, PassOrder, ReplayOrder, Restart,
    Selection, ServiceOrder, TopicEdit, TopicOrder,
};

/// Requests store it, so a variant's spelling never changes.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Intent {
    CreateTopics {
        team: TeamName,
        topics: Vec<TopicOrder>,
    },
    EditTopic {
        topic: TopicName,
        edit: TopicEdit,
    },
    /// In production it quarantines, unless `immediately`.
    DeleteTopic {
        topic: TopicName,
        immediately: bool,
    },
    RestoreTopic {
        topic: TopicName,
    },
    /// Deletes a topic whose quarantine has run out.
    PurgeTopic {
        topic: TopicName,
    },
    /// Suspends a quarantined topic's retention, or gives it back once a restored topic's readers have had their time.
    TendRetention {
        topic: TopicName,
    },
    Transfer {
        topic: TopicName,
        to: TeamName,
    },
    /// Gives some or all of what a team has on the cluster to another.
    TransferHoldings {
        from: TeamName,
        to: TeamName,
        what: Holdings,
    },
    /// With `None`, the topic is no longer deprecated.
    Deprecate {
        topic: TopicName,
        terms: Option<Retirement>,
    },
    /// An admin's consent to the quarantine on the date.
    ApproveRetirement {
        topic: TopicName,
    },
    /// A team that uses a deprecated topic asks for a later date.
    PostponeRetirement {
        topic: TopicName,
        team: TeamName,
        until: OffsetDateTime,
    },
    /// From when and until when. With `None`, one is called off or ended early.
    ScheduleShutOut {
        topic: TopicName,
        times: Option<(OffsetDateTime, OffsetDateTime)>,
    },
    /// Begins or ends a shut-out whose time has come.
    TendShutOut {
        topic: TopicName,
    },
    /// Quarantines a deprecated topic whose date has come.
    Retire {
        topic: TopicName,
    },
    Grant(GrantOrder),
    /// With a topic, only what the grant gives on that topic by name.
    Revoke {
        grant: GrantId,
        topic: Option<TopicName>,
    },
    /// Gives a grant a later expiry, or none. `span` is as a [`GrantOrder`]'s.
    ExtendGrant {
        grant: GrantId,
        expires_at: Option<OffsetDateTime>,
        span: Option<i64>,
    },
    /// Revokes a grant whose time is up.
    Expire {
        grant: GrantId,
    },
    CreateUser {
        name: String,
        team: TeamName,
        organisation: Option<String>,
    },
    /// Gives a team a principal that signs in some other way.
    RegisterUser {
        name: String,
        team: TeamName,
        organisation: Option<String>,
    },
    DeleteUser {
        user: String,
    },
    SetQuota {
        user: String,
        quota: Quota,
    },
    ResetPassword {
        user: String,
    },
    RotatePassword {
        user: String,
    },
    Block {
        user: String,
        by_admin: bool,
    },
    LiftBlock {
        user: String,
    },
    /// Blocks a credential for good, and adds another. `None` is the user's only one.
    ReplaceLeaked {
        user: String,
        credential: Option<String>,
    },
    /// Gives a user that has no password its first.
    IssuePassword {
        user: String,
    },
    /// Brings one environment of a service in line.
    Service(Box<ServiceOrder>),
    /// Puts a Kafka user into a service, or with `None` takes it out. Nothing changes on the broker.
    Gather {
        user: String,
        service: Option<Membership>,
    },
    /// Admits teams, and gives them namespaces and what no team owns.
    Onboard {
        rows: Vec<Assignment>,
    },
    Connector(Box<ConnectorOrder>),
    SetConnectorState {
        name: String,
        state: RunState,
    },
    RestartConnector {
        name: String,
        what: Restart,
    },
    AdoptConnector {
        connect: Option<String>,
        name: String,
        team: TeamName,
    },
    DeleteConnector {
        name: String,
    },
    RetireCredential {
        user: String,
        credential: String,
    },
    HandOverPassword {
        user: String,
    },
    Subject {
        topic: TopicName,
        subject: String,
        wanted: DeclaredSubject,
    },
    MoveOffsets(OffsetOrder),
    DeleteGroup {
        group: String,
    },
    /// Never stored, since it holds contents.
    #[serde(skip)]
    SendMessage {
        topic: TopicName,
        partition: Option<i32>,
        body: Body,
    },
    AllowReading(PassOrder),
    EndReading {
        topic: TopicName,
        pass: Uuid,
    },
    Park(ParkOrder),
    Replay(ReplayOrder),
    /// Stops a park or a replay that has not ended.
    CancelRecovery {
        id: Uuid,
    },
    Claim {
        team: TeamName,
        selection: Selection,
    },
    RestoreDrift {
        finding: i64,
    },
    AcceptDrift {
        finding: i64,
    },
    Rebuild,
    /// The cluster with this id, which answers at the address, takes the recorded one's place.
    ConfirmReplacement {
        id: String,
    },
    CreateNamespace {
        prefix: String,
        team: TeamName,
    },
    DeleteNamespace {
        prefix: String,
    },
    /// With `None`, the team returns to the cluster's default.
    SetLimits {
        team: TeamName,
        limits: Option<Limits>,
    },
    Release {
        what: Managed,
    },
    DeclareTopic {
        name: TopicName,
        declared: DeclaredTopic,
    },
    DeclareUser {
        name: String,
        declared: DeclaredUser,
    },
    DeclareGrant {
        declared: DeclaredGrant,
    },
    DeclareSubject {
        topic: TopicName,
        subject: String,
        wanted: DeclaredSubject,
    },
    /// Deletes a user that its files no longer declare.
    PruneUser {
        user: String,
    },
    /// A source no longer wants what it asked for.
    Withdraw {
        request: i64,
    },
    /// For a cluster with no portal, and so with no records.
    #[serde(skip)]
    Bare(Bare),
    /// All or nothing.
    Several {
        title: String,
        actions: Vec<Intent>,
    },
}

impl Intent {
    /// Whether it is there to make or prolong grants.
    pub fn grants(&self) -> bool {
        match self {
            Self::Grant(order) => !matches!(order.spec, GrantSpec::Deny { .. }),
            Self::Several { actions, .. } => actions.iter().any(Self::grants),
            other => matches!(
                other,
                Self::ExtendGrant { .. } | Self::DeclareGrant { .. } | Self::Service(_) | Self::Connector(_)
            ),
        }
    }

    /// Whether its parts on several clusters happen all or none, as a service has one team.
    pub fn is_indivisible(&self) -> bool {
        matches!(self, Self::TransferHoldings { .. })
    }

    /// What an indivisible change asks of a cluster where it names nothing.
    pub fn elsewhere(&self) -> Option<Self> {
        let Self::TransferHoldings { from, to, what } = self else { return None };
        Some(Self::TransferHoldings { from: from.clone(), to: to.clone(), what: what.on_any_cluster()? })
    }

    /// The Kafka user that it gives a grant.
    pub fn grantee(&self) -> Option<&str> {
        match self {
            Self::Grant(order) => Some(&order.principal),
            Self::Several { actions, .. } => actions.first()?.grantee(),
            _ => None,
        }
    }

    /// The connector that it is about.
    pub fn connector(&self) -> Option<&str> {
        match self {
            Self::Connector(order) => Some(&order.name),
            Self::SetConnectorState { name, .. }
            | Self::RestartConnector { name, .. }
            | Self::AdoptConnector { name, .. }
            | Self::DeleteConnector { name } => Some(name),
            _ => None,
        }
    }

    /// The service that it launches or changes.
    pub fn service(&self) -> Option<&str> {
        match self {
            Self::Service(order) => Some(&order.membership.name),
            Self::Gather { service, .. } => service.as_ref().map(|own| own.name.as_str()),
            Self::Several { actions, .. } => actions.iter().find_map(Self::service),
            _ => None,
        }
    }

    /// The one topic that it is about, if there is one.
    pub fn topic(&self) -> Option<&str> {
        match self {
            Self::EditTopic { topic, .. }
            | Self::DeleteTopic { topic, .. }
            | Self::RestoreTopic { topic }
            | Self::PurgeTopic { topic }
            | Self::TendRetention { topic }
            | Self::Transfer { topic, .. }
            | Self::Deprecate { topic, .. }
            | Self::ApproveRetirement { topic }
            | Self::PostponeRetirement { topic, .. }
            | Self::ScheduleShutOut { topic, .. }
            | Self::TendShutOut { topic }
            | Self::Retire { topic }
            | Self::Subject { topic, .. }
            | Self::DeclareSubject { topic, .. }
            | Self::MoveOffsets(OffsetOrder { topic, .. })
            | Self::SendMessage { topic, .. }
            | Self::AllowReading(PassOrder { topic, .. })
            | Self::EndReading { topic, .. }
            | Self::Park(ParkOrder { topic, .. })
            | Self::Replay(ReplayOrder { topic, .. })
            | Self::DeclareTopic { name: topic, .. } => Some(topic),
            Self::Grant(order) => order.spec.topic(),
            Self::DeclareGrant { declared } => declared.grant.topic(),
            Self::Revoke { topic, .. } => topic.as_deref(),
            Self::Several { actions, .. } => actions.first()?.topic(),
            Self::CreateTopics { .. }
            | Self::Expire { .. }
            | Self::ExtendGrant { .. }
            | Self::IssuePassword { .. }
            | Self::Service(_)
            | Self::Gather { .. }
            | Self::Onboard { .. }
            | Self::Connector(_)
            | Self::SetConnectorState { .. }
            | Self::RestartConnector { .. }
            | Self::AdoptConnector { .. }
            | Self::DeleteConnector { .. }
            | Self::DeleteGroup { .. }
            | Self::CancelRecovery { .. }
            | Self::CreateUser { .. }
            | Self::RegisterUser { .. }
            | Self::DeleteUser { .. }
            | Self::SetQuota { .. }
            | Self::ResetPassword { .. }
            | Self::RotatePassword { .. }
            | Self::RetireCredential { .. }
            | Self::HandOverPassword { .. }
            | Self::Claim { .. }
            | Self::RestoreDrift { .. }
            | Self::AcceptDrift { .. }
            | Self::Rebuild
            | Self::TransferHoldings { .. }
            | Self::Block { .. }
            | Self::LiftBlock { .. }
            | Self::ReplaceLeaked { .. }
            | Self::ConfirmReplacement { .. }
            | Self::CreateNamespace { .. }
            | Self::DeleteNamespace { .. }
            | Self::SetLimits { .. }
            | Self::Release { .. }
            | Self::DeclareUser { .. }
            | Self::PruneUser { .. }
            | Self::Withdraw { .. }
            | Self::Bare(_) => None,
        }
    }
}
