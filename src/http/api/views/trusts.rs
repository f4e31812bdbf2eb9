//! Trusted pipelines.

use model::pipeline::Platform;
use time::OffsetDateTime;
use uuid::Uuid;

use super::view;

view! {
    Trust of store::trusts::Trust {
        id: Uuid,
        team: String,
        platform: Platform,
        issuer: String,
        project_id: String,
        /// Null until the project's first job names it.
        owner_id: Option<String>,
        project: String,
        #[serde(rename = "ref")]
        git_ref: Option<String>,
        environment: Option<String>,
        created_by: String,
        #[serde(with = "time::serde::rfc3339::option")]
        used_at: Option<OffsetDateTime>,
    }
}
