//! Requests: filed when a change needs others to agree, checked again when they have, and run once.

use engine::request::{Approval, Request, RequestState};
use model::actor::Party;
use model::audit::Entry;
use model::names;
use serde::Serialize;
use store::Page;
use store::requests::{self, NewRequest};
use utoipa::ToSchema;

use super::action::{Action, Filed};
use super::desk::{Desk, Effects};
use super::paging::{MAX_PAGE, last_id, page_size};
use super::topics::Impact;
use super::{Actor, App, Cluster, Error, Kind, Outcome, Result};

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct RequestView {
    #[serde(flatten)]
    pub request: Request,
    /// The topic that it is about, if there is just one.
    pub topic: Option<String>,
    /// For an open request to edit or delete a topic.
    pub impact: Option<Impact>,
}

impl App {
    /// Newest first: those that the actor's teams made or must approve, or all for an admin or auditor.
    pub async fn requests(
        &self,
        actor: &Actor,
        open_only: bool,
        cursor: &str,
        limit: Option<i64>,
    ) -> Result<Page<Request>> {
        actor.require_reader()?;
        let teams = (!actor.sees_all()).then(|| actor.team_names());
        Ok(requests::list(
            &mut *self.db().await?,
            teams.as_deref(),
            open_only,
            last_id(cursor)?.unwrap_or(i64::MAX),
            page_size(limit)?,
        )
        .await?)
    }

    /// The requests that wait for this actor.
    pub async fn inbox(&self, actor: &Actor) -> Result<Vec<Request>> {
        let mut open = self.requests(actor, true, "", Some(MAX_PAGE)).await?.items;
        open.retain(|request| request.may_decide(actor));
        Ok(open)
    }

    async fn find_request(&self, actor: &Actor, id: i64) -> Result<(Request, &Cluster)> {
        actor.require_reader()?;
        let request = requests::by_id(&mut *self.db().await?, id)
            .await?
            .ok_or_else(|| Error::not_found(format!("There is no request {id}.")))?;
        if !actor.sees_all()
            && !request.is_by(actor)
            && !request.team.iter().chain(&request.approver_teams()).any(|team| actor.sees_team(team))
        {
            return Err(Error::forbidden("Only the teams in a request, admins and auditors may see it."));
        }
        let cluster = self.cluster(&request.cluster)?;
        Ok((request, cluster))
    }

    pub async fn request(&self, actor: &Actor, id: i64) -> Result<RequestView> {
        let (request, _) = self.find_request(actor, id).await?;
        let action = request.filed()?.action;
        let hurts = request.state == RequestState::Open
            && matches!(action, Action::EditTopic { .. } | Action::DeleteTopic { .. });
        let impact = match action.topic().filter(|_| hurts) {
            Some(topic) => self.impact(actor, &request.cluster, topic).await.ok(),
            None => None,
        };
        Ok(RequestView { topic: action.topic().map(String::from), request, impact })
    }

    /// The last approval runs the change, as its requester and with the standing that they have now.
    /// If it can no longer be done as asked, the request fails, and the error says why.
    pub async fn approve(&self, actor: &Actor, id: i64) -> Result<Outcome<Request>> {
        self.attempt(actor, Entry::new("request.approve", format!("#{id}")), async {
            let (request, cluster) = self.find_request(actor, id).await?;
            request.require_decider(actor)?;
            let filed = request.filed()?;
            let requester = self.actor_of(&mut *self.db().await?, request.person_id, request.token_id).await?;
            let mut requester = requester
                .filter(Actor::may_write)
                .ok_or_else(|| Error::conflict("Whoever asked for it no longer may."));
            if let Ok(requester) = &mut requester {
                requester.author.request_id.clone_from(&actor.author.request_id);
            }
            let trial = match &requester {
                Ok(requester) => self
                    .trial_from(filed.source, requester, cluster, &filed.action, true)
                    .await
                    .map(|(outside, _)| (requester, outside)),
                Err(error) => Err(error.clone()),
            };

            let mut desk = Desk::open(self, actor, cluster).await?;
            let mut request = desk.request(id).await?;
            request.require_decider(actor)?;
            for i in request.open_to(actor) {
                (request.approvals[i].by, request.approvals[i].person_id) =
                    (Some(actor.author.label.clone()), actor.author.person_id);
            }
            desk.record(request.entry("request.approve")).await?;
            let mut result = trial.as_ref().map(drop).map_err(Error::clone);
            if let Ok((requester, outside)) = &trial
                && request.approvals.iter().all(|approval| approval.by.is_some())
            {
                (desk.actor, desk.outside, desk.asking, desk.source) = (requester, outside, true, filed.source);
                let kept = desk.perform_if(&filed.action, |effects| request.still_holds(&filed, effects).is_ok()).await;
                result = kept.and_then(|_| request.still_holds(&filed, &desk.effects));
                (desk.actor, request.state) = (actor, RequestState::Approved);
            }
            match &result {
                Err(error) if matches!(error.kind, Kind::Internal | Kind::Unavailable) => return Err(error.clone()),
                Err(error) => (request.state, request.note) = (RequestState::Failed, error.message.clone()),
                Ok(()) => {}
            }
            desk.conclude(&request).await?;
            let changes = desk.commit().await?;
            result.map_err(|error| {
                Error::conflict(format!(
                    "This can no longer be done as asked, so nothing was changed. {}",
                    error.message
                ))
            })?;
            Ok(Outcome::settled(self.settle(cluster, &changes).await?, request))
        })
        .await
    }

    pub async fn decline(&self, actor: &Actor, id: i64, note: &str) -> Result<Request> {
        self.close_request(actor, id, RequestState::Declined, note).await
    }

    pub async fn withdraw(&self, actor: &Actor, id: i64) -> Result<Request> {
        self.close_request(actor, id, RequestState::Withdrawn, "").await
    }

    async fn close_request(&self, actor: &Actor, id: i64, state: RequestState, note: &str) -> Result<Request> {
        let action = if state == RequestState::Declined { "request.decline" } else { "request.withdraw" };
        self.attempt(actor, Entry::new(action, format!("#{id}")), async {
            let (_, cluster) = self.find_request(actor, id).await?;
            let mut desk = Desk::open(self, actor, cluster).await?;
            let request = desk.request(id).await?;
            match state {
                RequestState::Declined => request.require_decider(actor)?,
                _ if request.state != RequestState::Open => {
                    return Err(Error::conflict(format!("This request is {} already.", request.state)));
                }
                _ if request.may_withdraw(actor) => {}
                _ => {
                    return Err(Error::forbidden(
                        "Only whoever asked, or an owner of their team, may withdraw a request.",
                    ));
                }
            }
            names::check_text(note, 2000).map_err(|why| Error::invalid("note", why))?;
            let request = Request { state, note: note.trim().into(), ..request };
            desk.record(request.entry(action).detail(&request.note)).await?;
            desk.conclude(&request).await?;
            desk.commit().await.map(|_| request)
        })
        .await
    }
}

impl Desk<'_> {
    /// Read under the cluster's lock, so that two approvers can't both find it open.
    async fn request(&mut self, id: i64) -> Result<Request> {
        requests::by_id(&mut self.tx, id).await?.ok_or_else(|| Error::not_found(format!("There is no request {id}.")))
    }

    /// Files the action that this desk has tried and taken back.
    pub async fn file_request(&mut self, action: Action, reason: &str) -> Result<Request> {
        let effects = std::mem::take(&mut self.effects);
        let beyond = effects.exceptions.iter().map(|rule| format!("Beyond the rules: {rule}"));
        let reason = [reason.to_string()].into_iter().chain(beyond).collect::<Vec<_>>().join("\n");
        let new = NewRequest {
            cluster: &self.cluster.name,
            team: effects.team.as_deref(),
            title: &action.title(),
            reason: reason.trim(),
            action: serde_json::to_value(Filed { action, pins: effects.pins, source: self.source })
                .map_err(Error::internal)?,
            plan: &effects.plan,
            approvals: effects.needs.into_iter().map(|party| Approval { party, by: None, person_id: None }).collect(),
        };
        let (id, is_new) = requests::open(&mut self.tx, &self.actor.author, &new).await?;
        let request = self.request(id).await?;
        if is_new {
            self.record(request.entry("request.create").detail(&request.reason)).await?;
            let text = format!("{} asks: {}. {}", request.requester, request.title, request.reason);
            let for_admins = request.approvals.iter().any(|approval| approval.party == Party::Admin);
            self.tell("request.opened", request.approver_teams(), for_admins, text.trim().into(), request.path())
                .await?;
        }
        Ok(request)
    }

    async fn conclude(&mut self, request: &Request) -> Result<()> {
        requests::save(&mut self.tx, request, &self.effects.changes).await?;
        if request.state == RequestState::Open {
            return Ok(());
        }
        let text = format!("Request {}: {}. {}", request.state, request.title, request.note);
        self.tell("request.closed", request.team.iter().cloned().collect(), false, text.trim().into(), request.path())
            .await
    }
}

trait Stored {
    fn filed(&self) -> Result<Filed>;
    fn still_holds(&self, filed: &Filed, effects: &Effects) -> Result<()>;
}

impl Stored for Request {
    fn filed(&self) -> Result<Filed> {
        serde_json::from_value(self.action.clone()).map_err(Error::internal)
    }

    /// Passes if doing the change now is what the approvers saw and agreed to.
    fn still_holds(&self, filed: &Filed, effects: &Effects) -> Result<()> {
        let agreed = |party: &Party| self.approvals.iter().any(|approval| approval.party == *party);
        match effects.needs.iter().find(|party| !agreed(party)) {
            _ if effects.pins != filed.pins => {
                Err(Error::conflict("A topic or Kafka user in it was deleted, and another has its name now."))
            }
            Some(party) => Err(Error::conflict(format!("It now also needs {party}."))),
            None if effects.plan != self.plan => {
                Err(Error::conflict("What it would do has changed since it was asked for."))
            }
            None => Ok(()),
        }
    }
}
