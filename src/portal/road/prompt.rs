//! Runs the steps that carry a secret or can't wait, within the request. Their audit rows get their outcome.

use std::time::Instant;

use clients::kafka::{self, KafkaError, Yield};
use engine::{Job, Step};
use store::changes::{self, PROMPT_LEASE};
use uuid::Uuid;

use crate::portal::{App, Cluster, Error, Kind, Result};

pub(super) enum Ended {
    Done,
    Refused(KafkaError),
    /// It may have gone through.
    Unanswered(KafkaError),
    /// It is being sent again, and stays pending.
    Continued,
}

impl Ended {
    pub fn of(answer: kafka::Result<()>) -> Self {
        match answer {
            Ok(()) => Self::Done,
            Err(why) if why.is_transient() || why.is_unexplained() => Self::Unanswered(why),
            Err(why) => Self::Refused(why),
        }
    }
}

impl App {
    /// Each job has its change's id. Returns whether all went through, and what they made. A password that the cluster
    /// has yet to take is no error. Otherwise the first failure is.
    pub(super) async fn run_prompts(
        &self,
        cluster: &Cluster,
        run: Uuid,
        jobs: &[(i64, &Job)],
        may_reveal: bool,
    ) -> Result<(bool, Yield)> {
        let (mut made, mut first, mut all_sent, mut renewed) = (Yield::default(), None, true, Instant::now());
        for (id, job) in jobs {
            if renewed.elapsed() > PROMPT_LEASE / 4 {
                changes::renew_prompts(&mut *self.db().await?, run).await?;
                renewed = Instant::now();
            }
            let unsettled = changes::additions(&mut *self.db().await?, &[run]).await?.remove(&run).unwrap_or_default();
            let ended = match (unsettled.obstacle(&job.turn.awaits), &job.steps[..]) {
                (Some(why), _) => Ended::Refused(why),
                (None, [Step::SetPassword { .. }]) if !may_reveal => Ended::Refused(KafkaError::unanswered(
                    "An approver is not shown a password. Its team sets one with a reset.",
                )),
                (None, [Step::SetPassword { user }]) => {
                    let (ended, sign_in) = self.set_password(cluster, *id, run, user).await?;
                    made.passwords.extend(sign_in);
                    ended
                }
                (None, steps) => {
                    changes::mark_sent(&mut *self.db().await?, &[*id]).await?;
                    let (results, more) = cluster.executor(kafka::TIMEOUT).execute_revealing(steps).await;
                    made.landed.extend(more.landed);
                    Ended::of(results.into_iter().collect())
                }
            };
            match self.record_end(*id, &ended).await {
                // Or the old password would be gone, and nobody would have the new one.
                Err(_) if !made.passwords.is_empty() => {}
                other => other?,
            }
            all_sent &= matches!(ended, Ended::Done);
            first = first.or(explain(&job.steps, ended));
        }
        first.map_or(Ok((all_sent, made)), Err)
    }

    pub(super) async fn record_end(&self, change: i64, ended: &Ended) -> Result<()> {
        let db = &mut *self.db().await?;
        match ended {
            Ended::Done => changes::finish(db, &[change]).await?,
            Ended::Refused(why) => changes::refuse(db, change, why).await?,
            Ended::Unanswered(why) => changes::give_up(db, change, why).await?,
            Ended::Continued => {}
        }
        Ok(())
    }
}

fn explain(steps: &[Step], ended: Ended) -> Option<Error> {
    match (ended, steps) {
        (Ended::Done | Ended::Continued, _) | (Ended::Unanswered(_), [Step::SetPassword { .. }]) => None,
        (Ended::Refused(why), [Step::SetPassword { user }]) => {
            let refusal = format!("Kafka refused the password of {user}: {why} Reset it once that is mended.");
            (!why.is_transient()).then(|| Error::new(Kind::Invalid, refusal))
        }
        (Ended::Unanswered(why), _) => {
            let advice = "No answer came, so this may or may not have been done. Look before you try again.";
            Some(Error::new(Kind::Unavailable, format!("{advice} {}", Error::from(why).message)))
        }
        (Ended::Refused(why), [Step::RegisterSchema { .. }, ..]) if !why.is_transient() => {
            Some(Error::from(why).at("schema"))
        }
        (Ended::Refused(why), _) => Some(why.into()),
    }
}
