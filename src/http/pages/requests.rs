//! The inbox, and the page on which a request is decided.

use std::collections::BTreeMap;

use askama::Template;
use axum::extract::Path;
use engine::request::{Request, RequestState};
use store::sessions::Tone;

use super::{Form, Page, Posted, Reader, Result, Routes, Visitor, render, ui};
use crate::portal::requests::{Decision, RequestView, bundled};
use crate::portal::services::service_path;
use crate::portal::{App, Outcome};

pub fn routes() -> Routes {
    Routes::default()
        .get("/requests", list)
        .get("/requests/{id}", open)
        .post("/requests/{id}/approve", approve)
        .post("/requests/{id}/decline", decline)
        .post("/requests/{id}/withdraw", withdraw)
        .post("/requests/{id}/comments", comment)
}

#[derive(Template)]
#[template(path = "requests/list.html")]
struct List<'a> {
    page: Page,
    app: &'a App,
    query: Form,
    inbox: Vec<Vec<Request>>,
    others: Vec<Vec<Request>>,
    next: Option<String>,
}

async fn list(visitor: Reader) -> Result {
    let (app, actor, query) = (&visitor.app, &visitor.actor, visitor.query());
    let mut found = app.requests(actor, false, query.get("cursor"), None).await?;

    let (page, inbox) = (visitor.page("Requests").await?, app.inbox(actor).await?);
    found.items.retain(|request| {
        !request.may_decide(actor)
            && inbox.iter().flatten().all(|open| open.bundle.is_none() || open.bundle != request.bundle)
    });
    render(&List { page, app, query, inbox, others: bundled(found.items), next: found.next_cursor })
}

#[derive(Template)]
#[template(path = "requests/show.html")]
struct Show<'a> {
    page: Page,
    form: &'a Form,
    request: &'a Request,
    view: &'a RequestView,
    topic_path: Option<String>,
    app: &'a App,
}

impl Show<'_> {
    /// Those of the bundle that the visitor can decide.
    fn decidable(&self) -> Vec<&Request> {
        self.view.bundle.iter().filter(|one| one.may_decide(&self.page.actor)).collect()
    }

    fn environments(&self) -> Vec<(i64, String)> {
        self.decidable()
            .into_iter()
            .map(|one| (one.id, format!("{}, on {}", one.environment.as_deref().unwrap_or_default(), one.cluster)))
            .collect()
    }

    fn may_withdraw(&self) -> bool {
        self.view.bundle.iter().any(|one| one.may_withdraw(&self.page.actor))
    }

    /// Once any of it is approved, for the team that asked.
    fn connect_path(&self) -> Option<String> {
        let is_live = self.view.bundle.iter().any(|one| one.state == RequestState::Approved);
        let is_ours = self.request.team.as_deref().is_some_and(|team| self.page.actor.sees_team(team));
        self.view.service.as_deref().filter(|_| is_live && is_ours).map(|name| service_path(name) + "/connect")
    }
}

/// That of the bundle's most alive request.
fn state_of(bundle: &[Request]) -> RequestState {
    let has = |state: &RequestState| bundle.iter().any(|one| one.state == *state);
    [RequestState::Open, RequestState::Failed, RequestState::Approved].into_iter().find(has).unwrap_or(bundle[0].state)
}

async fn open(Path(id): Path<i64>, visitor: Reader) -> Result {
    show(&visitor, id, Form::default()).await
}

async fn show(visitor: &Visitor, id: i64, form: Form) -> Result {
    let view = visitor.app.request(&visitor.actor, id).await?;
    let (request, cluster) = (&view.request, visitor.app.cluster(&view.request.cluster)?);
    let all = view.bundle.iter().filter_map(|one| visitor.app.cluster(&one.cluster).ok());
    let page = visitor
        .page(&request.title)
        .await?
        .on(all.max_by_key(|one| one.is_production()).unwrap_or(cluster))
        .crumb("Requests", "/requests");
    let is_sent = form.has("seen");
    let form = view.bundle.iter().filter(|_| !is_sent).fold(form, |form, one| form.with("environments", one.id));
    let mut topic_path = None;
    if let Some(topic) = &view.topic
        && visitor.app.topic(&visitor.actor, &cluster.name, topic).await.is_ok()
    {
        topic_path = Some(cluster.topic_path(topic));
    }
    form.render(&Show { page, form: &form, request, view: &view, topic_path, app: &visitor.app })
}

async fn approve(Path(id): Path<i64>, Posted(visitor, form): Posted) -> Result {
    let shown = form.pairs().filter(|(name, _)| *name == "seen").filter_map(|(_, value)| value.split_once(':'));
    let mut seen = BTreeMap::from_iter(shown.filter_map(|(id, digest)| Some((id.parse::<i64>().ok()?, digest))));
    let left_out = seen.keys().copied().filter(|id| !form.all("environments").contains(&id.to_string())).collect();
    seen.extend(form.terms().expect.map(|digest| (id, digest)));
    let is_whole = seen.len() < 2 || form.all("environments").len() == seen.len();
    let decision = Decision { seen, left_out, expires: form.get("expires") };
    let (tone, text) = match visitor.app.approve(&visitor.actor, id, &decision).await {
        Ok(Outcome::Done(true)) if !is_whole => {
            (Tone::Good, "Approved, and done, for the environments that you chose.")
        }
        Ok(Outcome::Done(true)) => (Tone::Good, "Approved, and done."),
        Ok(Outcome::Pending(_)) => (Tone::Info, "Approved. The change is made as soon as the cluster answers."),
        Ok(_) => (Tone::Good, "You have approved. Nothing changes until the others have too."),
        Err(error) => return show(&visitor, id, form.refused(error)?).await,
    };
    visitor.redirect(tone, text, &format!("/requests/{id}")).await
}

async fn decline(Path(id): Path<i64>, Posted(visitor, form): Posted) -> Result {
    match visitor.app.decline(&visitor.actor, id, form.get("note")).await {
        Ok(()) => visitor.done("Declined. Nothing was changed.", &format!("/requests/{id}")).await,
        Err(error) => show(&visitor, id, form.refused(error)?).await,
    }
}

async fn withdraw(Path(id): Path<i64>, Posted(visitor, form): Posted) -> Result {
    match visitor.app.withdraw(&visitor.actor, id).await {
        Ok(request) => visitor.done("Withdrawn. Nothing was changed.", &request.path()).await,
        Err(error) => show(&visitor, id, form.refused(error)?).await,
    }
}

async fn comment(Path(id): Path<i64>, Posted(visitor, form): Posted) -> Result {
    match visitor.app.comment(&visitor.actor, id, form.get("text")).await {
        Ok(_) => visitor.done("Your comment is added.", &format!("/requests/{id}")).await,
        Err(error) => show(&visitor, id, form.refused(error)?).await,
    }
}
