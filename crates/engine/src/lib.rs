//! Turns intents into plans: `diff` works out all that would follow, and `judge` who must agree.
//! It does no I/O and reads no clock.

mod access;
mod concern;
mod diff;
mod digest;
pub mod drift;
mod intent;
mod item;
mod judge;
mod kinds;
pub mod legacy;
mod loss;
mod notice;
mod openness;
mod plan;
mod platform;
mod record;
pub mod report;
pub mod request;
mod snapshot;
mod step;
#[cfg(test)]
mod tests;
mod work;

pub use access::Access;
pub use concern::Concern;
pub use intent::Intent;
pub use item::{Fate, Item};
pub use judge::{Asker, Breach, Stance, flaws};
pub use kinds::adoption::{Selection, Unowned};
pub use kinds::bare::{Bare, steps};
pub use kinds::connector::{ConnectorOrder, Expects, Restart, subject as connector_subject};
pub use kinds::files::{Run, decide_files};
pub use kinds::grant::{GrantOrder, split as split_grant};
pub use kinds::group::{GroupFacts, OffsetMove, OffsetOrder};
pub use kinds::holdings::Holdings;
pub use kinds::onboarding::suggest as suggest_owners;
pub use kinds::reading::PassOrder;
pub use kinds::recovery::{ParkOrder, ReplayOrder};
pub use kinds::release::Managed;
pub use kinds::service::ServiceOrder;
pub use kinds::subject::{SubjectFacts, goes_with_topic};
pub use kinds::topic::{TopicEdit, TopicOrder};
pub use loss::{Effect, EffectKind, Loss};
pub use notice::Notice;
pub use plan::{Plan, decide};
pub use record::{Change, Writes};
pub use snapshot::{Approvals, Broker, Deployment, Login, Rules, Seen, Snapshot, Stored, footprint};
pub use step::{ConfigChange, Line, Phase, Sign, Step, Target, align};
pub use work::{Job, Labels, Relabel, Turn, Work, awaited};
