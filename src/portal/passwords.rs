//! Asks teams to rotate the passwords that are older than the policy likes.

use engine::Notice;
use model::units::rough_duration;
use store::{outbox, passwords};

use super::users::user_path;
use super::{App, Cluster, Result};

impl App {
    /// Once for each password. Nothing stops working.
    pub async fn remind_of_passwords(&self, cluster: &Cluster) -> Result<()> {
        let Some(life) = cluster.rules().policy.password_life() else { return Ok(()) };
        let (mut tx, on) = (self.pool.begin().await?, &cluster.name);
        let mut aged = passwords::aged(&mut tx, on, life, None, i64::MAX).await?;
        let untold =
            passwords::mark_reminded(&mut tx, on, &Vec::from_iter(aged.iter().map(|one| one.principal.as_str())))
                .await?;
        let untold = std::collections::BTreeSet::from_iter(untold);
        aged.retain(|one| untold.contains(&one.principal));
        let notices = aged.into_iter().map(|one| {
            let text =
                format!("The password of {} on {on} is older than {}. Rotate it.", one.user, rough_duration(life));
            Notice::new(
                "user.password_aged",
                one.team.into_iter().map(Into::into).collect(),
                text,
                user_path(on, &one.user),
            )
        });
        outbox::notify(&mut tx, on, &Vec::from_iter(notices)).await?;
        Ok(tx.commit().await?)
    }
}
