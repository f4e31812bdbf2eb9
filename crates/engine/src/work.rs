//! What a plan leaves to be done on the cluster, and what each piece waits for. All of it is stored.

use std::collections::BTreeMap;

use crate::Restart;
use model::about::About;
use model::acl::Acl;
use model::audit::Entry;
use model::quota::Quota;
use model::recovery::Recovery;
use model::replicas::Move;
use model::topic::Delta;
use model::typed::{GrantId, UserId};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::Step;

/// The worker derives the steps from the records when it runs. The work bounds what those may touch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Work {
    /// With `fit_replication`, nobody chose the factor, and the number of brokers was unknown.
    /// With `again`, the topic is being restored, so its record outlives a refusal.
    CreateTopic {
        fit_replication: bool,
        again: bool,
    },
    AlterTopic {
        delta: Delta,
    },
    Replicate {
        factor: i32,
        planned: Option<Move>,
    },
    /// With `expired`, no person asked just now, so the quarantine must still hold.
    DeleteTopic {
        expired: bool,
        /// Those that the plan showed. `None` if the registry couldn't be read.
        #[serde(default)]
        subjects: Option<Vec<String>>,
    },
    /// The topic is gone: remove its ACLs and subjects, and only then free its name.
    ClearTopic {
        #[serde(default)]
        subjects: Option<Vec<String>>,
    },
    /// Changes settings on the broker and not in the record. With `quarantines`, [`Self::Quarantine`] follows.
    Hold {
        delta: Delta,
        quarantines: bool,
    },
    Quarantine,
    Release,
    Grant {
        grant: GrantId,
    },
    Revoke {
        grant: GrantId,
    },
    AddCredential {
        principal: String,
    },
    RetireCredential {
        principal: String,
    },
    DeleteUser {
        user: UserId,
    },
    /// Makes the broker agree with the records about these ACLs.
    RepairAcls {
        acls: Vec<Acl>,
    },
    SetQuota {
        user: UserId,
        quota: Quota,
    },
    /// Brings Connect in line with the record: its state, and with `put` its settings. `grants` came with those.
    Connector {
        connector: Uuid,
        put: bool,
        restart: Option<Restart>,
        grants: Vec<GrantId>,
    },
    /// [`Self::DeleteUser`] follows. `group` is the one that Connect made for it.
    DeleteConnector {
        connector: Uuid,
        user: Option<UserId>,
        group: Option<String>,
    },
    /// A park or a replay.
    Recover(Box<Recovery>),
    /// Steps that carry a secret or can't wait. The request runs them, and only their outcome is stored.
    Prompt,
    Scan {
        /// A plan waits for it. Offsets and sizes are not read after it, since that would slow the plan down.
        #[serde(default)]
        for_plan: bool,
    },
    /// Queued by a later release during an upgrade. It waits for a leader that knows it.
    #[serde(other)]
    Unknown,
}

impl Work {
    /// The connector that it is about.
    pub fn connector(&self) -> Option<Uuid> {
        if let Self::Connector { connector, .. } | Self::DeleteConnector { connector, .. } = self {
            Some(*connector)
        } else {
            None
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Job {
    pub work: Work,
    /// Its intent, for the audit log.
    pub entry: Entry,
    pub turn: Turn,
    /// The steps of [`Work::Prompt`].
    pub steps: Vec<Step>,
    /// What the same edit did to the record, which is taken back if Kafka refuses.
    pub relabel: Option<Relabel>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Labels {
    pub description: String,
    pub organisation: Option<String>,
    #[serde(default)]
    pub about: About,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Relabel {
    pub from: Labels,
    pub to: Labels,
}

/// A change's place among the others of its run. It goes once all that it awaits is done, and never if one fails.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    /// What it adds to. Removals have none, since nothing waits for them.
    pub adds: Option<String>,
    pub awaits: Vec<String>,
}

const EVERYTHING: &str = "*";

impl Turn {
    pub(crate) fn adding(what: String) -> Self {
        Self { adds: Some(what), awaits: Vec::new() }
    }

    pub(crate) fn after(what: String) -> Self {
        Self { adds: None, awaits: vec![what] }
    }

    pub(crate) fn last() -> Self {
        Self::after(EVERYTHING.into())
    }

    pub(crate) fn topic(name: &str) -> String {
        format!("topic {name}")
    }

    pub(crate) fn edit(topic: &str) -> String {
        format!("edit of {topic}")
    }

    pub(crate) fn user(name: &str) -> String {
        format!("access of {name}")
    }
}

/// The first of these additions that a change with these `awaits` waits for.
pub fn awaited<'a, T>(awaits: &[String], additions: &'a BTreeMap<String, T>) -> Option<(&'a String, &'a T)> {
    awaits.iter().find_map(|what| match what.as_str() {
        EVERYTHING => additions.first_key_value(),
        what => additions.get_key_value(what),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_reads_back_as_it_was_stored() {
        let replicas = |list: &[i32]| [(0, list.to_vec())].into();
        let planned = Move {
            topic: "t".into(),
            from: replicas(&[1]),
            to: replicas(&[1, 2]),
            throttle: Some(5),
            throttled: [1].into(),
        };
        let delta = Delta { configs: [("a".into(), None)].into(), ..Delta::default() };
        for work in [
            Work::Replicate { factor: 2, planned: Some(planned) },
            Work::AlterTopic { delta },
            Work::RepairAcls { acls: model::acl::quarantine("t").into() },
            Work::SetQuota {
                user: UserId::default(),
                quota: Quota { producer_byte_rate: Some(1), ..Quota::default() },
            },
        ] {
            assert_eq!(serde_json::from_str::<Work>(&serde_json::to_string(&work).unwrap()).unwrap(), work);
        }
        assert_eq!(serde_json::from_str::<Work>(r#"{"kind": "later", "x": 1}"#).unwrap(), Work::Unknown);
    }
}
