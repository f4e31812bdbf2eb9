//! Requests: filed when a change needs others to agree, checked again when they have, and run once.

mod bundle;
mod comments;
mod transfers;

pub use bundle::{Decision, bundled};
mod approve;
mod case;
mod review;
mod together;

use engine::request::{Request, RequestState};
use engine::{Intent, Notice};
use model::audit::Entry;
use model::names;
use store::comments::Comment;
use store::{Page, requests};

use super::paging::{MAX_PAGE, last_id, page_size};
use super::road::Desk;
use super::topics::Impact;
use super::{Actor, App, Cluster, Error, Result};

#[derive(Debug, Clone)]
pub struct RequestView {
    pub request: Request,
    /// The topic that it is about, if there is just one.
    pub topic: Option<String>,
    /// For an open request that edits a topic, deletes it or takes anything from it.
    pub impact: Option<Impact>,
    /// Every request that was asked for with it, and itself. The oldest is first.
    pub bundle: Vec<Request>,
    pub comments: Vec<Comment>,
    /// The service that it launches, changes or gives access to.
    pub service: Option<String>,
    /// Whether an approver may set an expiry.
    pub grants: bool,
}

fn no_request(id: i64) -> Error {
    Error::not_found(format!("There is no request {id}."))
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

    /// The requests that wait for this actor, in their bundles.
    pub async fn inbox(&self, actor: &Actor) -> Result<Vec<Vec<Request>>> {
        let mut open = self.requests(actor, true, "", Some(MAX_PAGE)).await?.items;
        open.retain(|request| request.may_decide(actor));
        Ok(bundled(open))
    }

    pub(super) async fn stored_request(&self, id: i64) -> Result<Request> {
        requests::by_id(&mut *self.db().await?, id).await?.ok_or_else(|| no_request(id))
    }

    async fn find_request(&self, actor: &Actor, id: i64) -> Result<(Request, &Cluster)> {
        actor.require_reader()?;
        let request = self.stored_request(id).await?;
        let is_party = |one: &Request| {
            one.is_by(actor) || one.team.iter().chain(&one.approver_teams()).any(|team| actor.sees_team(team))
        };
        if !actor.sees_all() && !is_party(&request) && !self.bundle_of(&request).await?.iter().any(is_party) {
            return Err(Error::forbidden("Only the teams in a request, admins and auditors may see it."));
        }
        let cluster = self.cluster(&request.cluster)?;
        Ok((request, cluster))
    }

    pub async fn request(&self, actor: &Actor, id: i64) -> Result<RequestView> {
        let (request, _) = self.find_request(actor, id).await?;
        let action = request.filed()?.action;
        let hurts = request.state == RequestState::Open
            && (!request.losses.is_empty() || matches!(action, Intent::EditTopic { .. } | Intent::DeleteTopic { .. }));
        let impact = match action.topic().filter(|_| hurts) {
            Some(topic) => self.impact(actor, &request.cluster, topic).await.ok(),
            None => None,
        };
        let bundle = self.bundle_of(&request).await?;
        let comments = store::comments::of(&mut *self.db().await?, bundle[0].id).await?;
        let (topic, mut service, grants) =
            (action.topic().map(String::from), action.service().map(String::from), action.grants());
        if let Some(name) = action.grantee().filter(|_| service.is_none()) {
            let user = store::users::by_name(&mut *self.db().await?, &request.cluster, name).await?;
            service = user.and_then(|user| user.service).map(|own| own.name);
        }
        Ok(RequestView { topic, request, impact, bundle, comments, service, grants })
    }

    async fn close_request(&self, actor: &Actor, id: i64, state: RequestState, note: &str) -> Result<Request> {
        let action = if state == RequestState::Declined { "request.decline" } else { "request.withdraw" };
        self.attempt(actor, Entry::new(action, format!("#{id}")), async {
            let (_, cluster) = self.find_request(actor, id).await?;
            let mut desk = self.lock(cluster).await?;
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
            desk.record(actor, [request.entry(action).detail(&request.note)]).await?;
            desk.conclude(&request, &[]).await?;
            desk.commit().await.map(|()| request)
        })
        .await
    }
}

impl Desk<'_> {
    /// Read under the cluster's lock, so that two approvers can't both find it open.
    async fn request(&mut self, id: i64) -> Result<Request> {
        requests::by_id(&mut self.tx, id).await?.ok_or_else(|| no_request(id))
    }

    /// Saves a request with the changes that it has made, and tells its team once its whole bundle is closed.
    async fn conclude(&mut self, request: &Request, changes: &[i64]) -> Result<()> {
        let mut awaits_others = match request.bundle {
            Some(bundle) => requests::others_are_open(&mut self.tx, bundle, request.id).await?,
            None => false,
        };
        requests::save(&mut self.tx, request, changes).await?;
        if request.is_indivisible() && ![RequestState::Open, RequestState::Approved].contains(&request.state) {
            requests::close_rest(&mut self.tx, &[request.id], request.state, &format!("As on {}.", request.cluster))
                .await?;
            awaits_others = false;
        }
        if request.state == RequestState::Open || awaits_others {
            return Ok(());
        }
        let (teams, mut text) = (
            request.team.iter().cloned().collect(),
            format!("Request {}: {}. {}", request.state, request.title, request.note),
        );
        if let Some(bundle) = request.bundle {
            text = format!("Request decided: {}.", request.title);
            for id in requests::ids_in(&mut self.tx, bundle).await? {
                let Request { environment, state, note, .. } = self.request(id).await?;
                text += format!(" For {}: {state}. {note}", environment.unwrap_or_default()).trim_end();
            }
        }
        self.tell(&[Notice::new("request.closed", teams, text.trim().into(), request.path())]).await
    }
}
