//! "Why can they?": a principal's rights on a topic, worked out from the broker's own ACLs.

mod past;

use model::acl::{Acl, Operation};
use model::cluster::{ClusterFacts, Openness};
use model::names::{self, Principal};
use model::verdict::{self, Answer, Question, Verdict};
use serde::Serialize;
use store::users;
use utoipa::ToSchema;

use super::report::{Access, Lens, Timing};
use super::{Actor, App, Cluster, Error, Problems, Result};

const OPERATIONS: [Operation; 3] = [Operation::Read, Operation::Write, Operation::Describe];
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
    /// Its ways to write and to read, each with who asked, who approved and its last use. In the past, also with its times.
    pub as_producer: Vec<Access>,
    pub as_consumer: Vec<Access>,
}

fn verdict(acls: &[Acl], question: Question<'_>, operation: Operation, open: Option<Openness>) -> Verdict {
    let by_acls = verdict::decide(acls, question, operation, open.is_some());
    Verdict { answer: if open == Some(Openness::NoAuthorizer) { Answer::Allowed } else { by_acls.answer }, ..by_acls }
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
        timing: &Timing,
    ) -> Result<Explanation> {
        let facts = self.cluster_state(actor, cluster).await?.facts;
        let cluster = self.cluster(cluster)?;
        let mut problems = Problems::default();
        problems.check("topic", names::check_topic(topic));
        // A Kafka user's name stands for whatever it signs in as, and a principal for itself.
        let is_user = !principal.contains(':');
        let principal = problems.check("principal", Principal::parse(principal));
        let host = host.map(str::trim).filter(|host| !host.is_empty());
        if host.is_some_and(|host| host.parse::<std::net::IpAddr>().is_err()) {
            problems.add("host", "Enter the client's IP address, or leave it empty.");
        }
        let period = problems.absorb(timing.period()).flatten();
        problems.finish()?;
        let question = Question { principal: principal.as_ref().map_or("", Principal::as_str), host, topic };
        let mut found = match period {
            Some(period) => self.explain_past(cluster, question, is_user, period).await?,
            None => self.explain_present(cluster, &facts, question, is_user).await?,
        };
        let (rows, caveats) = match self.topic_flow(actor, &cluster.name, topic, Lens::of(period)).await {
            Err(error) if error.kind == super::Kind::NotFound => Default::default(),
            flow => flow.map(|flow| (flow.topics, flow.notes))?,
        };
        found.notes.extend(caveats);
        found.qualify(cluster, &facts);
        for row in rows {
            let is_own =
                |access: &Access| [found.principal.as_str(), names::EVERYONE].contains(&access.principal.as_str());
            found.as_producer.extend(row.producers.into_iter().filter(is_own));
            found.as_consumer.extend(row.consumers.into_iter().filter(is_own));
        }
        Ok(found)
    }

    async fn explain_present(
        &self,
        cluster: &Cluster,
        facts: &ClusterFacts,
        question: Question<'_>,
        is_user: bool,
    ) -> Result<Explanation> {
        let (asked, mut notes) = (question.principal, Vec::new());
        // After a rotation, a user's name is no longer the one that it signs in with.
        let user = users::by_name(&mut *self.db().await?, &cluster.name, names::user_name(asked)).await?;
        let rotated =
            user.filter(|user| is_user && !user.logins().any(|login| login == asked) && user.principal != asked);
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
        let decide = |operation| verdict(&acls, Question { principal, ..question }, operation, facts.openness());
        let verdicts = OPERATIONS.map(decide);
        if facts.openness() == Some(Openness::NoAuthorizer) {
            notes.push("This cluster has no authorizer, so every client may do everything.".into());
        }
        let roles = cluster.kafka.within(super::road::PATIENCE).roles_of(principal).await;
        match roles.as_deref() {
            Ok([]) => {}
            Ok(roles) => notes.push(format!("Its roles are {}. {OWN_ROLES_ONLY}", roles.join(", "))),
            Err(_) => notes.push("Its roles can't be read, and may allow more.".into()),
        }
        Ok(Explanation {
            fresh: outside.fresh,
            ..Explanation::new(Question { principal, ..question }, verdicts, notes)
        })
    }
}

impl Explanation {
    fn new(Question { principal, topic, .. }: Question<'_>, verdicts: [Verdict; 3], notes: Vec<String>) -> Self {
        Self {
            principal: principal.into(),
            topic: topic.into(),
            verdicts: verdicts.into(),
            fresh: true,
            notes,
            as_producer: Vec::new(),
            as_consumer: Vec::new(),
        }
    }

    /// Takes in what decides beside the ACLs.
    fn qualify(&mut self, cluster: &Cluster, facts: &ClusterFacts) {
        let Self { principal, verdicts, notes, .. } = self;
        if facts.platform.is_iam(principal) {
            let unknown = |verdict: &Verdict| Verdict {
                operation: verdict.operation,
                answer: Answer::DependsOnPolicy,
                allowed_by: Vec::new(),
                denied_by: Vec::new(),
            };
            *verdicts = verdicts.iter().map(unknown).collect();
        } else if cluster.rules().is_reserved(principal) && !cluster.rules().is_own(principal) {
            notes.push("This name is reserved on the cluster. If it is a super user, it may do everything, whatever the ACLs say.".into());
        }
        let allowed = |verdict: &Verdict| verdict.answer == Answer::Allowed;
        if verdicts.iter().any(allowed) && verdicts[2].answer == Answer::Denied {
            notes.push("Describe is denied. Clients look a topic up before they use it, so ordinary ones are refused all the same.".into());
        }
    }
}
