//! Topics, their drift and who uses them.

use engine::drift::Drift;
use model::activity::Activity;
use model::record::Status;
use model::replicas::Progress;
use model::topic::TopicSpec;
use time::OffsetDateTime;
use uuid::Uuid;

use super::{Grant, all, maybe, view};
use crate::portal;

view! {
    /// The files that manage something. It is changed there, and nowhere else, until it is released.
    ManagedBy of model::record::ManagedBy {
        id: Uuid,
        name: String,
        link: Option<String>,
        /// Absent for an admin's files.
        team: Option<String> = maybe,
    }
}

view! {
    Topic of store::catalog::Topic {
        cluster: String,
        name: String,
        team: Option<String> = maybe,
        status: Status,
        description: String,
        /// The external organisation whose data the topic holds.
        organisation: Option<String>,
        /// As intended, pending edits included. An unowned topic's are the broker's.
        #[serde(flatten)]
        spec: TopicSpec,
        /// Send it with an edit to have the edit refused if the topic has changed since.
        version: i64,
        /// When a quarantined topic is deleted for good.
        #[serde(with = "time::serde::rfc3339::option")]
        purge_at: Option<OffsetDateTime>,
        /// Made by an application, whose changes to it are followed and are no drift.
        by_application: bool,
        source: Option<ManagedBy> = maybe,
        #[serde(flatten)]
        about: model::about::About,
        deprecation: Option<model::retirement::Deprecation>,
        /// The paths of the fields that readers of its messages don't see.
        masks: Vec<String>,
        /// Present while replicas are moving.
        replication_progress: Option<Progress>,
        activity: Option<Activity>,
        /// On disk, over all replicas.
        bytes: Option<i64>,
    }
}

view! {
    TopicView of portal::topics::TopicView {
        #[serde(flatten)]
        topic: Topic,
        /// By name, by prefix and by wildcard.
        grants: Vec<Grant> = all,
        drift: Vec<DriftRow> = all,
    }
}

view! {
    DriftRow of engine::drift::DriftRow {
        id: i64,
        team: Option<String> = maybe,
        /// Absent for ACLs that name no owned topic.
        topic: Option<String> = maybe,
        #[serde(flatten)]
        finding: Drift,
        /// It was put right within the day before, so another program keeps undoing it.
        has_returned: bool,
        #[serde(with = "time::serde::rfc3339")]
        since: OffsetDateTime,
    }
}

view! {
    Impact of portal::topics::Impact {
        grants: Vec<Grant> = all,
        /// The ACLs that let a client in and that no grant holds.
        outside: Vec<model::acl::Acl>,
        /// The connectors that read or write it, each in a sentence.
        connectors: Vec<String>,
        /// Absent if the cluster has never said.
        activity: Option<Activity>,
        /// When the activity was read. It is just now unless the cluster didn't answer.
        #[serde(with = "time::serde::rfc3339::option")]
        as_of: Option<OffsetDateTime>,
    }
}
