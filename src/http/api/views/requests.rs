//! Requests and their approvals.

use engine::request::{self, RequestState};
use engine::{Effect, Line};
use model::actor::Party;
use time::OffsetDateTime;
use uuid::Uuid;

use super::{Impact, all, maybe, view};
use crate::portal;

view! {
    Approval of request::Approval {
        #[serde(flatten)]
        party: Party,
        /// Who approved for this party, once someone has.
        by: Option<String>,
        person_id: Option<Uuid>,
        /// The expiry that this approver has set, such as `for 30 days`.
        expiry: Option<String> = in_words,
    }
}

view! {
    Request of request::Request {
        id: i64,
        cluster: String,
        team: Option<String> = maybe,
        title: String,
        reason: String,
        /// Exactly what approving does. If that has changed by then, the request fails.
        plan: Vec<Line>,
        gains: Vec<Effect>,
        losses: Vec<Effect>,
        /// As the preview of the same change has it.
        digest: Option<String>,
        /// The requests for several environments that were asked for as one share it.
        bundle: Option<Uuid>,
        environment: Option<String>,
        approvals: Vec<Approval> = all,
        requester: String,
        state: RequestState,
        /// Why it was declined, or failed.
        note: String,
        #[serde(with = "time::serde::rfc3339")]
        created_at: OffsetDateTime,
    }
}

view! {
    RequestView of portal::requests::RequestView {
        #[serde(flatten)]
        request: Request,
        /// The topic that it is about, if there is just one.
        topic: Option<String>,
        /// For an open request that edits a topic, deletes it or takes anything from it.
        impact: Option<Impact> = maybe,
        /// Its bundle's discussion, oldest first.
        comments: Vec<store::comments::Comment>,
    }
}

fn in_words(expiry: Option<request::Expiry>) -> Option<String> {
    expiry.map(|expiry| expiry.in_words())
}
