//! Tells the visitor how a change ended.

use super::{Result, Visitor};
use crate::app::Outcome;
use crate::store::sessions::Tone;

impl Visitor {
    /// Goes on to `to`, or to the request if the change has become one.
    pub async fn concluded<T>(&self, outcome: Outcome<T>, done: impl Into<String>, to: &str) -> Result {
        match outcome {
            Outcome::Done(_) => self.done(done, to).await,
            Outcome::Pending(_) => self.redirect(Tone::Info, "This is done as soon as the cluster answers.", to).await,
            Outcome::Requested(request) => {
                self.redirect(
                    Tone::Info,
                    "Your request is filed. Nothing changes until it is approved.",
                    &request.path(),
                )
                .await
            }
        }
    }
}
