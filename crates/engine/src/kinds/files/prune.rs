//! What a source made, took over or asked for, and no longer declares.

use std::collections::BTreeSet;

use model::audit::Entry;
use model::declaration::Only;
use model::error::{Error, Result};
use model::record::{Grant, GrantStatus, ManagedBy, Status};

use super::Walk;
use crate::diff::Draft;
use crate::kinds::user;
use crate::record::Record;
use crate::{Fate, Intent, Sign, Snapshot, Turn};

pub(super) fn is_ours(s: &Snapshot, by: &Option<ManagedBy>) -> bool {
    by.as_ref().zip(s.source.as_ref()).is_some_and(|(by, source)| by.id == source.id)
}

impl Walk<'_> {
    /// Deletes `subject` now, or says that it was kept. With `is_last`, it waits for every addition of the run.
    fn prune(&mut self, subject: &str, intent: &Intent, is_last: bool) {
        if !self.run.prune {
            return self.warn(format!("The {subject} is no longer declared. --prune would delete it."));
        }
        let mut item = self.planner.try_out(intent);
        if is_last {
            item.turn = Turn::last();
            item.jobs.iter_mut().for_each(|job| job.turn = Turn::last());
        }
        self.add(item);
    }

    pub(super) fn undeclared(&mut self) {
        let (run, declared, s) = (self.run, &self.run.declaration, &*self.planner.s);
        if s.source.is_none() {
            return;
        }
        let (mut doomed, mut kept, mut leaving) = (Vec::new(), Vec::new(), BTreeSet::new());
        let no_topics = declared.topics.is_empty() && declared.inactive.is_empty();
        for topic in s.records.topics().into_iter().filter(|topic| is_ours(s, &topic.source)) {
            match topic.status {
                _ if declared.topics.contains_key(topic.name.as_str()) || declared.leaves_alone(&topic.name) => {
                    continue;
                }
                Status::Quarantined | Status::Deleting => {}
                _ if no_topics || topic.by_application => {
                    kept.push(topic.name.clone());
                    continue;
                }
                _ => doomed.push(topic.name.clone()),
            }
            // A topic's grants go with it and not before, since its delete may wait for an admin or be undone.
            leaving.insert(Some(topic.id));
        }

        s.broker.order_for_deletion(&mut doomed);
        let named: BTreeSet<&String> =
            declared.users.keys().chain(declared.grants.iter().map(|one| &one.user)).collect();
        let users = s.records.users().into_iter().filter(|user| is_ours(s, &user.source) && !user.deleting);
        let users: BTreeSet<String> =
            users.filter(|user| !named.contains(&user.name)).map(|user| user.name.clone()).collect();
        let is_undeclared = |grant: &&Grant| {
            is_ours(s, &grant.source)
                && grant.status != GrantStatus::Revoking
                && !(self.matched.contains(&grant.id) || leaving.contains(&grant.topic_id))
                && !grant.spec.topic().is_some_and(|topic| declared.leaves_alone(topic))
        };
        let grants: Vec<Grant> = s.records.grants().into_iter().filter(is_undeclared).cloned().collect();
        let is_spared =
            |grant: &&Grant| is_ours(s, &grant.source) && grant.spec.topic().is_some_and(|t| declared.leaves_alone(t));
        let spared: BTreeSet<String> =
            s.records.grants().into_iter().filter(is_spared).map(|g| g.user.clone()).collect();

        let connectors =
            s.records.connectors.values().filter(|one| is_ours(s, &one.source) && !one.deleting && run.only.is_none());
        for name in Vec::from_iter(
            connectors.filter(|one| !declared.connectors.contains_key(&one.name)).map(|one| one.name.clone()),
        ) {
            self.prune(&format!("connector {name}"), &Intent::DeleteConnector { name }, true);
        }
        for grant in grants.iter().filter(|_| run.includes(Only::Acls)) {
            let (subject, intent) = (format!("grant {}: {}", grant.user, grant.spec.summary()), grant.id);
            // A user that goes altogether may have been renamed, so its access waits for all the rest.
            self.prune(&subject, &Intent::Revoke { grant: intent, topic: None }, users.contains(&grant.user));
        }
        for topic in kept.iter().filter(|_| run.includes(Only::Topics)) {
            let why = if no_topics { "no topic at all is declared for this cluster" } else { "an application made it" };
            self.differs(format!(
                "The topic {topic} is not pruned, because {why}. Release it, and delete it in the portal."
            ));
        }
        for topic in doomed.into_iter().filter(|_| run.includes(Only::Topics)) {
            self.prune(&format!("topic {topic}"), &Intent::DeleteTopic { topic, immediately: false }, true);
        }
        for user in users.iter().filter(|_| run.includes(Only::Acls)) {
            if spared.contains(user) {
                self.warn(format!(
                    "The user {user} is not pruned, because it has a grant on a topic that is left alone."
                ));
            } else {
                self.prune(&format!("user {user}"), &Intent::PruneUser { user: user.clone() }, true);
            }
        }
    }

    /// Withdraws the source's open requests that this run would not file.
    pub(super) fn unwanted_requests(&mut self) {
        let (run, declared) = (self.run, &self.run.declaration);
        let asked = self.planner.plan.items.iter().filter(|item| matches!(item.fate, Fate::Ask(_)));
        let asked: BTreeSet<String> = asked.map(|item| item.as_filed().digest()).collect();
        let is_in_run = |intent: &Intent| match intent {
            Intent::DeleteTopic { topic, .. } => {
                let is_wanted = declared.topics.contains_key(topic.as_str()) || declared.leaves_alone(topic);
                is_wanted || (run.prune && run.includes(Only::Topics))
            }
            _ if intent.topic().is_some_and(|topic| declared.leaves_alone(topic)) => false,
            Intent::Connector(_) => run.only.is_none(),
            Intent::DeleteConnector { name } => {
                declared.connectors.contains_key(name) || (run.prune && run.only.is_none())
            }
            Intent::Revoke { grant, .. } => self.matched.contains(grant) || (run.prune && run.includes(Only::Acls)),
            Intent::DeclareSubject { wanted, .. } => run.includes(Only::Topics) && (run.prune || !wanted.delete),
            Intent::DeclareTopic { .. } | Intent::CreateTopics { .. } | Intent::EditTopic { .. } => {
                run.includes(Only::Topics)
            }
            _ => run.includes(Only::Acls),
        };
        let requests = self.planner.s.records.requests.iter();
        let unwanted =
            requests.filter(|open| is_in_run(&open.intent) && !open.digest.as_ref().is_some_and(|d| asked.contains(d)));
        for request in unwanted.map(|open| open.id).collect::<Vec<_>>() {
            let item = self.planner.try_out(&Intent::Withdraw { request });
            self.add(item);
        }
    }
}

pub(crate) fn prune_user(d: &mut Draft<'_>, name: &str) -> Result<()> {
    user::delete(d, name)?;
    let held = d.s.records.user(name).map(|user| d.s.records.grants_of(user.id)).unwrap_or_default();
    match held.iter().find(|grant| grant.status != GrantStatus::Revoking && !is_ours(d.s, &grant.source)) {
        None => Ok(()),
        Some(grant) => Err(Error::conflict(format!(
            "It has a grant that is not these files' to remove ({}). Revoke that first.",
            grant.spec.summary()
        ))),
    }
}

pub(crate) fn withdraw(d: &mut Draft<'_>, id: i64) -> Result<()> {
    let found = d.s.records.requests.iter().find(|open| open.id == id).cloned();
    let open = found.ok_or_else(|| Error::not_found(format!("There is no request {id}.")))?;
    d.label(Sign::Remove, format!("request {id}: {}", open.title), String::new());
    d.say(Sign::Remove, "withdrawn, since the files no longer ask for it");
    let entry = Entry::new("request.withdraw", format!("#{id} {}", open.title)).team(open.team.as_deref());
    d.record(entry.detail("The files no longer ask for it."));
    let (teams, path) = (open.team.into_iter().collect(), format!("/requests/{id}"));
    let text = format!("Request withdrawn: {}. The files no longer ask for it.", open.title);
    d.item.notices.push(crate::Notice { kind: "request.closed", teams, text, path, ..Default::default() });
    d.put(Record::Withdrawn(id));
    Ok(())
}
