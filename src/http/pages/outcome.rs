//! Says how a change ended: done, on its way, or waiting for approval.

use crate::portal::JointOutcome;
use store::sessions::Tone;

use super::{Result, Visitor};
use crate::portal::Outcome;

impl Visitor {
    /// Goes on to `to`, or to the request if the change has become one.
    pub async fn concluded<T>(&self, outcome: Outcome<T>, done: impl Into<String>, to: &str) -> Result {
        self.conclude(outcome, |_| (done.into(), to.into())).await
    }

    pub async fn concluded_jointly(&self, outcome: JointOutcome, done: impl Into<String>, to: &str) -> Result {
        match outcome {
            JointOutcome { refusal: Some(why), .. } => {
                self.redirect(Tone::Bad, format!("Not all of it went through. {}", why.message), to).await
            }
            JointOutcome { request: Some(request), made, .. } if !made.is_empty() => {
                let made = Vec::from_iter(made.into_iter().map(|stage| stage.environment)).join(" and ");
                self.redirect(
                    Tone::Info,
                    format!("It is done in {made}. The rest waits for approval."),
                    &request.path(),
                )
                .await
            }
            JointOutcome { request: Some(request), .. } => {
                self.concluded(Outcome::<()>::Requested(request.into()), done, to).await
            }
            JointOutcome { is_done, .. } => self.concluded(Outcome::settled(is_done, ()), done, to).await,
        }
    }

    /// `landing` gives what to say once the change is done, and the page to say it on.
    pub async fn conclude<T>(&self, outcome: Outcome<T>, landing: impl FnOnce(T) -> (String, String)) -> Result {
        match outcome {
            Outcome::Done(value) => {
                let (text, to) = landing(value);
                self.done(text, &to).await
            }
            Outcome::Pending(value) => {
                let text = "This is saved, and is done as soon as the cluster answers.";
                self.redirect(Tone::Info, text, &landing(value).1).await
            }
            Outcome::Requested(request) => {
                let text = "Your request is filed. Nothing changes until it is approved.";
                self.redirect(Tone::Info, text, &request.path()).await
            }
        }
    }
}
