//! The records as the API shows them. A field that a record gains or loses changes no answer until it is written here.

mod access;
mod groups;
mod people;
mod requests;
mod targets;
mod topics;
mod trusts;

pub use access::{Grant, KafkaUser, UserView};
pub use groups::{Group, GroupPage, Recovery};
pub use people::{Person, Profile};
pub use requests::{Request, RequestView};
pub use targets::Target;
pub use topics::{DriftRow, Impact, ManagedBy, TopicView};
pub use trusts::Trust;

/// Declares a view, and how it is made from its record. Each field is the record's of that name, through `into` or
/// through the function after `=`.
macro_rules! view {
    (
        $(#[$meta:meta])* $name:ident of $record:ty {
            $($(#[$field_meta:meta])* $field:ident: $kind:ty $(= $convert:path)?),+ $(,)?
        }
    ) => {
        $(#[$meta])*
        #[derive(serde::Serialize, utoipa::ToSchema)]
        pub struct $name {
            $($(#[$field_meta])* $field: $kind),+
        }

        impl From<$record> for $name {
            fn from(record: $record) -> Self {
                Self { $($field: $crate::http::api::views::view!(@field record.$field $(, $convert)?)),+ }
            }
        }
    };
    (@field $value:expr) => { $value.into() };
    (@field $value:expr, $convert:path) => { $convert($value) };
}
use view;

pub fn all<Record, View: From<Record>>(records: Vec<Record>) -> Vec<View> {
    records.into_iter().map(View::from).collect()
}

pub fn maybe<Record, View: From<Record>>(record: Option<Record>) -> Option<View> {
    record.map(View::from)
}
