//! Sets a Kafka user's password. A write that goes unanswered may land all the same, so its password is shown, and is
//! sent again from memory until Kafka confirms it.

use std::time::{Duration, Instant};

use clients::kafka::{self, Executor, KafkaError, Mechanism, SignIn};
use engine::Step;
use secrecy::SecretString;
use store::passwords;
use store::{changes, users};
use uuid::Uuid;

use super::prompt::Ended;
use crate::portal::{App, Cluster, Result};

/// For how long a password is sent again.
const PERSISTENCE: Duration = Duration::from_secs(3600);

struct Setting {
    cluster: Cluster,
    change: i64,
    user: String,
    password: SecretString,
    /// The credential's count of resets at the first try. Once that has moved, a later password must stand.
    resets: Option<i32>,
}

impl App {
    pub(super) async fn set_password(
        &self,
        cluster: &Cluster,
        change: i64,
        run: Uuid,
        user: &str,
    ) -> Result<(Ended, Option<SignIn>)> {
        let mut setting = Setting {
            cluster: cluster.clone(),
            change,
            user: user.into(),
            password: kafka::new_password(),
            resets: None,
        };
        changes::mark_sent(&mut *self.db().await?, &[change]).await?;
        passwords::note_shown(&mut *self.db().await?, &cluster.name, &format!("User:{user}"), change).await?;
        let (ended, sign_in) = self.try_password(&mut setting).await?;
        // A vendor's API key is the vendor's to make up, so there is nothing to show or to send again.
        if !matches!(ended, Ended::Unanswered(_)) || cluster.kafka.mechanism() == Mechanism::Plain {
            return Ok((ended, sign_in));
        }
        let (app, sign_in) = (self.clone(), SignIn { name: user.into(), password: setting.password.clone() });
        tokio::spawn(async move {
            let ended = app.persist(setting, run).await;
            // If this fails, the leader ends the change once its lease has run out.
            let _ = app.record_end(change, &ended).await;
        });
        Ok((Ended::Continued, Some(sign_in)))
    }

    async fn persist(&self, mut setting: Setting, run: Uuid) -> Ended {
        let started = Instant::now();
        while started.elapsed() < PERSISTENCE {
            tokio::time::sleep(Duration::from_secs(1)).await;
            let again = async {
                changes::renew_prompts(&mut *self.db().await?, run).await?;
                match self.reachable(&setting.cluster).await? {
                    Some(_) => self.try_password(&mut setting).await.map(|(ended, _)| Some(ended)),
                    None => Ok(None),
                }
            };
            match again.await {
                Ok(Some(Ended::Done)) => return Ended::Done,
                // The first try may have landed, whatever becomes of this one.
                Ok(Some(Ended::Refused(why))) => return Ended::Unanswered(why),
                Ok(Some(Ended::Unanswered(_) | Ended::Continued) | None) | Err(_) => {}
            }
        }
        Ended::Unanswered(KafkaError::unanswered("The cluster has not confirmed the password. Reset it again."))
    }

    async fn try_password(&self, setting: &mut Setting) -> Result<(Ended, Option<SignIn>)> {
        let Setting { cluster, change, user, password, resets } = setting;
        // Held across the write, so that a delete can't slip in and leave a credential with no owner.
        let (mut tx, principal) = (self.pool.begin().await?, format!("User:{user}"));
        let why = match users::hold_credential(&mut tx, &cluster.name, &principal).await? {
            None => Some(format!("{user} is being deleted.")),
            Some(now) => {
                (*resets.get_or_insert(now) != now).then(|| "A later reset has replaced this password.".into())
            }
        };
        if let Some(why) = why {
            return Ok((Ended::Refused(KafkaError::invalid(why)), None));
        }
        let executor = Executor { password: Some(password.clone()), ..cluster.executor(kafka::TIMEOUT) };
        let steps = [Step::SetPassword { user: user.clone() }];
        let written = async {
            let (results, mut made) = tx.kept_open(executor.execute_revealing(&steps)).await?;
            let answer: kafka::Result<()> = results.into_iter().collect();
            if answer.is_ok() {
                passwords::note_set(&mut tx, &cluster.name, &principal, Some(*change)).await?;
            }
            tx.commit().await?;
            store::Result::Ok((Ended::of(answer.clone()), made.passwords.pop().filter(|_| answer.is_ok())))
        };
        // Kafka may have the password by now, so not even a database that fails may keep it from its owner.
        Ok(written
            .await
            .unwrap_or_else(|_| (Ended::Unanswered(KafkaError::unanswered("The database didn't answer.")), None)))
    }
}
