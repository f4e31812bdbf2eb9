//! The matters that come with time: retirements, reviews and passwords to rotate.

use model::count;
use model::names::{retirement_path, user_path};
use model::units::rough_duration;
use store::passwords::{self, LivePassword};
use store::{Db, grants, retirements};
use time::OffsetDateTime;

use super::{Gathering, MatterKind};
use crate::portal::reviews::review_path;
use crate::portal::{Cluster, Result};

impl Gathering<'_> {
    /// For its clients' teams from the start, for admins while it lacks their approval, and for its owner once it is overdue.
    pub(super) async fn retirements(&mut self, db: &mut Db, cluster: &Cluster) -> Result<()> {
        let (all, now) = (retirements::all(db, &cluster.name).await?, OffsetDateTime::now_utc());
        if all.is_empty() {
            return Ok(());
        }
        let mut own = grants::touching(db, &cluster.name, &Vec::from_iter(all.iter().map(|topic| &topic.name))).await?;
        own.retain(|grant| grant.team.as_ref().is_some_and(|team| self.actor.teams.contains_key(team)));
        for topic in all {
            let (name, outlook) = (&topic.name, topic.deprecation.terms.outlook());
            let (text, remedy) =
                if cluster.is_production() && !topic.deprecation.approved && self.actor.may_administer() {
                    (format!("It {outlook}. That needs an admin's approval."), "Look and approve")
                } else if topic.deprecation.is_due(now) && self.actor.sees_team(&topic.team) {
                    ("Its date has passed, and its retirement waits.".into(), "See why")
                } else if let Some(grant) = own.iter().find(|grant| grant.touches(name)) {
                    (format!("It {outlook}. {} still has access.", grant.user), "Move off it")
                } else {
                    continue;
                };
            self.add(MatterKind::Retiring, (&cluster.name, name), text, (remedy, retirement_path(&cluster.name, name)));
        }
        Ok(())
    }

    pub(super) async fn reviews(&mut self, db: &mut Db) -> Result<()> {
        let shares = crate::portal::reviews::waiting_for(db, self.actor).await?;
        for some in shares.chunk_by(|a, b| (a.review, &a.cluster) == (b.review, &b.cluster)) {
            let (first, waiting) = (&some[0], some.iter().map(|share| share.count).sum::<i64>());
            let text = format!("{} to keep or revoke.", count(waiting, "grant"));
            self.add(MatterKind::Review, (&first.cluster, &first.title), text, ("Review", review_path(first.review)));
        }
        Ok(())
    }

    fn password(&mut self, LivePassword { cluster, user, principal, .. }: &LivePassword, text: String) {
        self.add(
            MatterKind::Password,
            (cluster, model::names::user_name(principal)),
            text,
            ("Rotate", user_path(cluster, user)),
        );
    }

    pub(super) async fn known_to_leavers(&mut self, db: &mut Db) -> Result<()> {
        for one in passwords::shown_to(db, None).await? {
            if self.actor.sees_team(one.team.as_deref().unwrap_or_default()) {
                self.password(&one, "Someone who has left was shown its password.".into());
            }
        }
        Ok(())
    }

    pub(super) async fn aged_passwords(&mut self, db: &mut Db, cluster: &Cluster) -> Result<()> {
        let Some((life, room)) = cluster.rules().policy.password_life().zip(self.room(MatterKind::Password)) else {
            return Ok(());
        };
        for one in passwords::aged(db, &cluster.name, life, self.teams.as_deref(), room).await? {
            self.password(&one, format!("Its password is older than {}.", rough_duration(life)));
        }
        Ok(())
    }
}
