//! Notification targets.

use store::targets::{Audience, Channel};
use time::OffsetDateTime;
use uuid::Uuid;

use super::view;

view! {
    Target of store::targets::Target {
        id: Uuid,
        channel: Channel,
        /// The e-mail address, or the webhook's host.
        label: String,
        audience: Audience,
        team: Option<String>,
        #[serde(with = "time::serde::rfc3339::option")]
        tried_at: Option<OffsetDateTime>,
        /// Why the last attempt failed.
        error: Option<String>,
        /// Notifications that are still to be delivered.
        waiting: i64,
    }
}
