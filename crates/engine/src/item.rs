//! All that would follow from one intent. It is done whole, or not at all.

use std::collections::{BTreeMap, BTreeSet};

use model::acl::Acl;
use model::actor::{Party, Standing};
use model::audit::Entry;
use model::connector::ConnectorRecord;
use model::error::Error;
use model::limits::Footprint;
use model::ownership::Name;
use model::record::{Grant, Status};
use model::typed::TeamName;
use model::verdict::Verdict;
use serde::Serialize;
use uuid::Uuid;

use crate::record::Record;
use crate::{Access, Breach, Intent, Job, Line, Loss, Notice, Seen, Sign, Step, Turn};

#[derive(Debug, Clone, Default)]
pub enum Fate {
    #[default]
    Go,
    /// It becomes a request to those in `needs`.
    Ask(Box<Intent>),
    /// Something that it needs exists only once a request is approved, as the text says.
    Waits(String),
    Failed(Error),
}

#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Item {
    /// Which of the intents it comes from, in a plan that [`crate::decide`] has made.
    pub ordinal: usize,
    /// `topic orders-dev`, `user billing`, or `grant billing: consumer of orders-dev`.
    pub subject: String,
    pub sign: Option<Sign>,
    /// What a request for it is called.
    pub title: String,
    /// On whose behalf it is done.
    pub team: Option<TeamName>,
    pub fate: Fate,
    pub lines: Vec<Line>,
    pub steps: Vec<Step>,
    /// The steps at the end of a quarantine.
    pub later: Vec<Step>,
    pub turn: Turn,
    pub jobs: Vec<Job>,
    /// For the audit log: what needs nothing from Kafka.
    pub entries: Vec<Entry>,
    pub gains: Vec<Access>,
    pub losses: Vec<Loss>,
    /// Who has yet to agree.
    pub needs: BTreeSet<Party>,
    pub breaches: Vec<Breach>,
    /// Covers what it does. [`Item::digest`] adds whose things it touches, and the rules that it breaches.
    pub effect: String,
    /// The topic that it acts on or gives access to, as the broker has it.
    pub watched: Option<(String, Option<Seen>)>,
    /// What is left for a person to do.
    pub note: Option<String>,
    /// For a revoke: the grant as it was, and what its user can still do by another route.
    pub revoked: Option<(Grant, Vec<Verdict>)>,
    /// For a rebuild: the users whose passwords need resetting.
    pub passwords: Vec<String>,
    /// A topic that it relies on has a change on its way, so the item may soon be another.
    pub is_in_flux: bool,

    /// For a grant: why it won't work all the same.
    pub obstacle: Option<String>,
    /// Who can read which messages by it, in a sentence.
    pub(crate) shown_to: Option<String>,
    /// Names that it leaves with no ACL, where that may open them to all.
    pub(crate) opened: Vec<Name>,
    /// Names that it takes, each with an ACL that lets a client in already.
    pub(crate) inherited: Vec<(Name, Acl)>,
    /// The new topics that it gives two replicas in sync, unasked.
    pub(crate) guarded: Vec<String>,
    pub(crate) touches: Vec<Touch>,
    pub(crate) pins: BTreeMap<Uuid, Pin>,
    /// Those that the plan itself makes, whose ids are others each time that it is worked out.
    pub(crate) unborn: BTreeMap<Uuid, Pin>,
    /// The item as it will be once the plan's earlier ones are done, if it asks and relies on any.
    pub(crate) filed: Option<Box<Item>>,
    /// Each with whether it only follows from another, so that no rule or digest looks at it.
    pub(crate) records: Vec<(Record, bool)>,
    /// Before the item, for each team whose topics it changes.
    pub(crate) footprints: BTreeMap<TeamName, Footprint>,
    /// ACLs that the records start or cease to promise, though the broker has moved already.
    pub(crate) promises: Vec<(Acl, bool)>,
    /// The snapshot's ACLs as they were, to take the item back.
    pub(crate) replaced: Vec<(Acl, bool)>,
    pub(crate) notices: Vec<Notice>,
    /// An expiry that was given as a span from now, in milliseconds.
    pub(crate) span: Option<i64>,
    /// What it leaves unchanged, and yet holds only with.
    pub(crate) relies_on: Vec<String>,
    /// Kafka can't be asked about its steps beforehand.
    pub(crate) unrehearsed: bool,
    /// Where the broker differs from the files in a way that the item leaves alone.
    pub(crate) differences: Vec<String>,
}

/// Something that an intent reaches for, and whose it is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Touch {
    /// To change it. What no team owns is the admins'.
    Own(Standing, Option<TeamName>),
    /// To use it, which its team may agree to.
    Lent(TeamName),
    /// To take what no team owns, which an admin may agree to.
    Unowned,
    /// The cluster's own settings.
    Platform,
}

/// The state of a topic or user that the item relies on.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Pin {
    pub team: Option<TeamName>,
    pub status: Status,
}

impl Item {
    pub fn goes(&self) -> bool {
        matches!(self.fate, Fate::Go)
    }

    /// What a request for it is checked against.
    pub fn as_filed(&self) -> &Self {
        self.filed.as_deref().unwrap_or(self)
    }

    pub fn failure(&self) -> Option<&Error> {
        if let Fate::Failed(error) = &self.fate { Some(error) } else { None }
    }

    pub fn is_empty(&self) -> bool {
        let does_nothing = self.steps.is_empty() && self.jobs.is_empty() && self.records.is_empty();
        self.goes() && does_nothing && self.lines.is_empty() && self.passwords.is_empty()
    }

    /// Whether Kafka may discard messages that it would have kept.
    pub fn discards_data(&self) -> bool {
        self.losses.iter().any(Loss::discards)
    }

    /// The topics whose messages or clients it puts at risk, by name.
    pub fn topics_at_risk(&self) -> BTreeSet<&str> {
        self.losses.iter().filter_map(Loss::topic).collect()
    }

    /// The connectors that it gives other settings, which Connect can check beforehand.
    pub fn connectors(&self) -> impl Iterator<Item = &ConnectorRecord> {
        self.changes().filter_map(|record| {
            let Record::Connector(change) = record else { return None };
            let version = change.before.as_ref().map(|one| one.version);
            change.after.as_ref().filter(|one| one.settings.is_confined() && Some(one.version) != version)
        })
    }

    /// The records that it changes in their own right.
    pub(crate) fn changes(&self) -> impl Iterator<Item = &Record> {
        self.records.iter().filter(|(_, follows)| !follows).map(|(record, _)| record)
    }
}
