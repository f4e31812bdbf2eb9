//! Asks teams to rotate the passwords that are older than the policy likes.

use engine::Notice;
use model::units::rough_duration;
use store::{outbox, passwords};

use super::{App, Cluster, Result};
use model::names::user_path;

impl App {
    /// Once for each password. Nothing stops working.
    pub async fn remind_of_passwords(&self, cluster: &Cluster) -> Result<()> {
        let Some(life) = cluster.rules().policy.password_life() else { return Ok(()) };
        let (mut tx, on) = (self.pool.begin().await?, &cluster.name);
        let aged = passwords::mark_reminded(&mut tx, on, life).await?;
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
