//! Runs the steps that carry a secret or can't wait, within the request. Their audit rows get their outcome.

use std::time::Instant;

use clients::kafka::{self, KafkaError, SignIn};
use engine::{Job, Step};
use store::changes::{self, PROMPT_LEASE};
use store::users;
use uuid::Uuid;

use crate::portal::{App, Cluster, Error, Kind, Result};

impl App {
    /// Each job has its change's id. Returns whether all went through, and the passwords. A password that the cluster
    /// didn't take just now is no error, since a reset finishes the job. Otherwise the first failure is.
    pub(super) async fn run_prompts(
        &self,
        cluster: &Cluster,
        run: Uuid,
        jobs: &[(i64, &Job)],
        may_reveal: bool,
    ) -> Result<(bool, Vec<SignIn>)> {
        let (mut passwords, mut first, mut all_sent, mut renewed) = (Vec::new(), None, true, Instant::now());
        for (id, job) in jobs {
            if renewed.elapsed() > PROMPT_LEASE / 4 {
                changes::renew_prompts(&mut *self.db().await?, run).await?;
                renewed = Instant::now();
            }
            let unsettled = changes::additions(&mut *self.db().await?, &[run]).await?.remove(&run).unwrap_or_default();
            let answer = match (unsettled.obstacle(&job.turn.awaits), &job.steps[..]) {
                (Some(why), _) => Err(why),
                (None, [Step::SetPassword { .. }]) if !may_reveal => {
                    Err(KafkaError::unanswered("An approver is not shown a password. Its team sets one with a reset."))
                }
                (None, [Step::SetPassword { user }]) => {
                    self.set_password(cluster, job, user).await?.map(|made| passwords.extend(made))
                }
                (None, steps) => cluster.executor(kafka::TIMEOUT).execute(steps).await.into_iter().collect(),
            };
            let db = &mut *self.db().await?;
            match answer {
                Ok(()) => changes::finish(db, &[*id]).await?,
                Err(why) => {
                    changes::refuse(db, *id, &why).await?;
                    (first, all_sent) = (first.or(explain(&job.steps, why)), false);
                }
            }
        }
        first.map_or(Ok((all_sent, passwords)), Err)
    }

    async fn set_password(&self, cluster: &Cluster, job: &Job, user: &str) -> Result<kafka::Result<Vec<SignIn>>> {
        // Held across the write, so that a delete can't slip in and leave a credential with no owner.
        let (mut tx, principal) = (self.pool.begin().await?, format!("User:{user}"));
        if !users::hold_credential(&mut tx, &cluster.name, &principal).await? {
            return Ok(Err(KafkaError::invalid(format!("{user} is being deleted."))));
        }
        let (results, passwords) = cluster.executor(kafka::TIMEOUT).execute_revealing(&job.steps).await;
        if !passwords.is_empty() {
            users::note_password(&mut tx, &cluster.name, &principal).await?;
        }
        tx.commit().await?;
        Ok(results.into_iter().collect::<kafka::Result<()>>().map(|()| passwords))
    }
}

fn explain(steps: &[Step], why: KafkaError) -> Option<Error> {
    if let [Step::SetPassword { user }] = steps {
        let refusal = format!("Kafka refused the password of {user}: {why} Reset it once that is mended.");
        return (!why.is_transient()).then(|| Error::new(Kind::Invalid, refusal));
    }
    let is_of_schema = matches!(steps.first(), Some(Step::RegisterSchema { .. })) && !why.is_transient();
    Some(if is_of_schema { Error::from(why).at("schema") } else { why.into() })
}
