//! Says how a change ended: done, on its way, or waiting for approval.

use super::{Result, Visitor};
use crate::app::Outcome;
use crate::store::sessions::Tone;

impl Visitor {
    /// `landing` gives what to say once the change is done, and the page to say it on.
    pub async fn conclude<T>(&self, outcome: Outcome<T>, landing: impl FnOnce(T) -> (String, String)) -> Result {
        match outcome {
            Outcome::Done(value) => {
                let (text, to) = landing(value);
                self.done(text, &to).await
            }
            Outcome::Pending(value) => {
                let text = "Your change is saved, and on its way to Kafka. You needn't wait here.";
                self.redirect(Tone::Info, text, &landing(value).1).await
            }
            Outcome::Requested(request) => {
                let text = "This needs approval, so it became a request. Nothing has changed yet.";
                self.redirect(Tone::Info, text, &request.path()).await
            }
        }
    }
}
