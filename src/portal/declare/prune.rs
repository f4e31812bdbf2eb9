//! What a source made or took over, and no longer declares.

use std::collections::BTreeSet;

use engine::{Line, Sign, plan_acls};
use model::declaration::Only;
use model::record::ManagedBy;
use model::record::Status;
use model::record::{Grant, GrantStatus};
use store::grants;
use store::users;

use super::Walk;
use crate::portal::action::Action;
use crate::portal::{Error, Result};

impl Walk<'_> {
    /// True if `subject` is to be deleted now. Otherwise the report says that it was kept.
    fn prunes(&mut self, subject: &str) -> bool {
        if !self.run.prune {
            self.report.warnings.push(format!("The {subject} is no longer declared. --prune would delete it."));
        }
        self.run.prune
    }

    pub(super) async fn undeclared(&mut self, records: super::settled::Records) -> Result<()> {
        let (run, declared) = (self.run, &self.run.declaration);
        let Some(source) = self.desk.source else { return Ok(()) };
        let ours = |by: &Option<ManagedBy>| by.as_ref().is_some_and(|by| by.id == source);
        let (db, cluster) = self.desk.db();
        // The walk has changed only declared topics.
        let mut topics: Vec<_> = records.topics.into_values().collect();
        topics.retain(|topic| {
            ours(&topic.source) && !declared.topics.contains_key(&topic.name) && !declared.leaves_alone(&topic.name)
        });
        let mut users = users::all(db, cluster).await?;
        let named: BTreeSet<&String> =
            declared.users.keys().chain(declared.grants.iter().map(|grant| &grant.user)).collect();
        users.retain(|user| ours(&user.source) && !user.deleting && !named.contains(&user.name));
        let grants: Vec<Grant> =
            grants::all(db, cluster).await?.into_iter().filter(|grant| grant.status != GrantStatus::Revoking).collect();
        // A topic's grants go with it and not before, since its delete may wait for an admin or be undone.
        let leaving: BTreeSet<_> = topics.iter().map(|topic| Some(topic.id)).collect();
        let stays = |grant: &Grant| {
            !ours(&grant.source) || grant.spec.topic().is_some_and(|topic| declared.leaves_alone(topic))
        };
        // Add before removing: a user whose new grant failed or waits for approval keeps its old ones.
        let unsettled: Vec<String> = self
            .report
            .items
            .iter()
            .filter(|item| item.status != engine::report::ItemStatus::Done)
            .map(|item| item.subject.clone())
            .collect();
        let is_held_up =
            |grant: &Grant| unsettled.iter().any(|subject| subject.starts_with(&format!("grant {}: ", grant.user)));

        for grant in grants
            .iter()
            .filter(|grant| run.includes(Only::Acls) && !stays(grant) && !leaving.contains(&grant.topic_id))
        {
            let subject = format!("grant {}: {}", grant.user, grant.spec.summary());
            if self.matched.contains(&grant.id) || !self.prunes(&subject) {
                continue;
            }
            if is_held_up(grant) {
                self.report.warnings.push(format!("The {subject} is kept until the user's new grants are in place."));
                continue;
            }
            self.begin().await?;
            let revoked =
                self.desk.revoke(None, grant.id).await.map(|(_, removed)| self.desk.show(&plan_acls([], removed)));
            if let (Some(_), Some(topic)) =
                (self.end(subject, Sign::Remove, revoked.map(|()| None)).await?, grant.spec.topic())
            {
                self.touches(topic, true);
            }
        }

        let no_topics = declared.topics.is_empty() && declared.inactive.is_empty();
        for topic in topics.iter().filter(|topic| {
            run.includes(Only::Topics) && !matches!(topic.status, Status::Quarantined | Status::Deleting)
        }) {
            let subject = format!("topic {}", topic.name);
            if topic.by_application || no_topics {
                let why =
                    if no_topics { "no topic at all is declared for this cluster" } else { "an application made it" };
                self.report.warnings.push(format!(
                    "The {subject} is not pruned, because {why}. Release it, and delete it in the portal."
                ));
            } else if self.prunes(&subject) {
                self.begin().await?;
                let action = Action::DeleteTopic { topic: topic.name.clone(), immediately: false };
                let deleted = self.desk.perform(&action).await;
                self.end(subject, Sign::Remove, deleted.map(|()| Some(action))).await?;
                self.touches(&topic.name, true);
            }
        }

        for user in users.iter().filter(|_| run.includes(Only::Acls)) {
            let subject = format!("user {}", user.name);
            if !self.prunes(&subject) {
                continue;
            }
            self.begin().await?;
            let deleted = match grants.iter().find(|grant| grant.user_id == user.id && stays(grant)) {
                Some(grant) => Err(Error::conflict(format!(
                    "It has a grant that is not these files' to remove ({}). Revoke that first.",
                    grant.spec.summary()
                ))),
                None => self.desk.delete_user(&user.name).await,
            };
            self.desk
                .effects
                .plan
                .push(Line::new(Sign::Remove, format!("Kafka user {}, with its password and grants", user.name)));
            self.end(subject, Sign::Remove, deleted.map(|()| None)).await?;
        }
        Ok(())
    }
}
