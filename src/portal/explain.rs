//! "Why can they?": a principal's rights on a topic, worked out from the broker's own ACLs.

use model::acl::{self, Acl, Answer, Operation, Question, Verdict};
use model::names::{self, Principal};
use serde::Serialize;
use store::users;
use utoipa::ToSchema;

use super::{Actor, App, Error, Problems, Result};

const OWN_ROLES_ONLY: &str =
    "Only its own DeveloperRead and DeveloperWrite count here, so other roles and those of its groups may allow more.";

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Explanation {
    pub principal: String,
    pub topic: String,
    /// For Read, Write and Describe. A consumer also needs Read on its group.
    pub verdicts: Vec<Verdict>,
    /// False if the cluster didn't answer, and the last scan was used.
    pub fresh: bool,
    /// What else bears on the answer.
    pub notes: Vec<String>,
}

impl App {
    /// The topic need not exist: ACLs outlive topics, and precede them.
    pub async fn explain(
        &self,
        actor: &Actor,
        cluster: &str,
        topic: &str,
        principal: &str,
        host: Option<&str>,
    ) -> Result<Explanation> {
        let facts = self.cluster_state(actor, cluster).await?.facts;
        let cluster = self.cluster(cluster)?;
        let mut problems = Problems::default();
        problems.check("topic", names::check_topic(topic));
        let principal = problems.check("principal", Principal::parse(principal));
        let host = host.map(str::trim).filter(|host| !host.is_empty());
        if host.is_some_and(|host| host.parse::<std::net::IpAddr>().is_err()) {
            problems.add("host", "Enter the client's IP address, or leave it empty.");
        }
        problems.finish()?;
        let (asked, mut notes) = (principal.as_ref().map_or("", Principal::as_str), Vec::new());
        // After a rotation, a user's name is no longer the one that it signs in with.
        let user = users::by_name(&mut *self.db().await?, &cluster.name, names::user_name(asked)).await?;
        let rotated = user.filter(|user| !user.logins().any(|login| login == asked) && user.principal != asked);
        notes.extend(
            rotated
                .iter()
                .map(|user| format!("{} signs in as {} now, so this is about that.", user.name, user.principal)),
        );
        let principal = rotated.as_ref().map_or(asked, |user| &user.principal);
        let outside = self.look(cluster, engine::Concern { acls: true, ..Default::default() }).await?.broker;
        if !outside.fresh && !facts.acls_readable {
            return Err(Error::new(
                super::Kind::Unavailable,
                "The cluster's ACLs can't be read, so there is no telling.",
            ));
        }
        let acls: Vec<Acl> = outside.acls.iter().cloned().collect();
        let decide =
            |operation| acl::decide(&acls, Question { principal, host, topic }, operation, facts.allow_everyone_set);
        let mut verdicts = Vec::from([Operation::Read, Operation::Write, Operation::Describe].map(decide));
        let roles = cluster.kafka.within(super::road::PATIENCE).roles_of(principal).await;
        match roles.as_deref() {
            Ok([]) => {}
            Ok(roles) => notes.push(format!("Its roles are {}. {OWN_ROLES_ONLY}", roles.join(", "))),
            Err(_) => notes.push("Its roles can't be read, and may allow more.".into()),
        }
        if facts.platform.is_iam(principal) {
            let unknown = |verdict: &Verdict| Verdict {
                operation: verdict.operation,
                answer: Answer::DependsOnPolicy,
                allowed_by: Vec::new(),
                denied_by: Vec::new(),
            };
            verdicts = verdicts.iter().map(unknown).collect();
        } else if facts.authorizer == Some(false) {
            verdicts.iter_mut().for_each(|verdict| verdict.answer = Answer::Allowed);
            notes.push("This cluster has no authorizer, so every client may do everything.".into());
        } else if cluster.rules().is_reserved(principal) && !cluster.rules().is_own(principal) {
            notes.push("This name is reserved on the cluster. If it is a super user, it may do everything, whatever the ACLs say.".into());
        }
        let allowed = |verdict: &Verdict| verdict.answer == Answer::Allowed;
        if verdicts.iter().any(allowed) && verdicts[2].answer == Answer::Denied {
            notes.push("Describe is denied. Clients look a topic up before they use it, so ordinary ones are refused all the same.".into());
        }
        Ok(Explanation { principal: principal.into(), topic: topic.into(), verdicts, fresh: outside.fresh, notes })
    }
}
