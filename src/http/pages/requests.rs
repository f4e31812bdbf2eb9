//! The inbox, and the page on which a request is decided.

use askama::Template;
use axum::extract::Path;
use engine::request::{Request, RequestState};
use store::sessions::Tone;

use super::{Form, Page, Posted, Reader, Result, Routes, Visitor, render, ui};
use crate::portal::requests::RequestView;
use crate::portal::{App, Outcome};

pub fn routes() -> Routes {
    Routes::default()
        .get("/requests", list)
        .get("/requests/{id}", open)
        .post("/requests/{id}/approve", approve)
        .post("/requests/{id}/decline", decline)
        .post("/requests/{id}/withdraw", withdraw)
}

#[derive(Template)]
#[template(path = "requests/list.html")]
struct List<'a> {
    page: Page,
    app: &'a App,
    query: Form,
    inbox: Vec<Request>,
    others: Vec<Request>,
    next: Option<String>,
}

async fn list(visitor: Reader) -> Result {
    let (app, actor, query) = (&visitor.app, &visitor.actor, visitor.query());
    let mut found = app.requests(actor, false, query.get("cursor"), None).await?;
    found.items.retain(|request| !request.may_decide(actor));
    let (page, inbox) = (visitor.page("Requests").await?, app.inbox(actor).await?);
    render(&List { page, app, query, inbox, others: found.items, next: found.next_cursor })
}

#[derive(Template)]
#[template(path = "requests/show.html")]
struct Show<'a> {
    page: Page,
    form: &'a Form,
    request: &'a Request,
    view: &'a RequestView,
    topic_path: Option<String>,
}

async fn open(Path(id): Path<i64>, visitor: Reader) -> Result {
    show(&visitor, id, Form::default()).await
}

async fn show(visitor: &Visitor, id: i64, form: Form) -> Result {
    let view = visitor.app.request(&visitor.actor, id).await?;
    let (request, cluster) = (&view.request, visitor.app.cluster(&view.request.cluster)?);
    let page = visitor.page(&request.title).await?.on(cluster).crumb("Requests", "/requests");
    let mut topic_path = None;
    if let Some(topic) = &view.topic
        && visitor.app.topic(&visitor.actor, &cluster.name, topic).await.is_ok()
    {
        topic_path = Some(cluster.topic_path(topic));
    }
    form.render(&Show { page, form: &form, request, view: &view, topic_path })
}

async fn approve(Path(id): Path<i64>, Posted(visitor, form): Posted) -> Result {
    let (tone, text) = match visitor.app.approve(&visitor.actor, id, form.terms().expect).await {
        Ok(Outcome::Done(request)) if request.state == RequestState::Approved => (Tone::Good, "Approved, and done."),
        Ok(Outcome::Pending(_)) => (Tone::Info, "Approved. The change is made as soon as the cluster answers."),
        Ok(_) => (Tone::Good, "You have approved. Nothing changes until the others have too."),
        Err(error) => return show(&visitor, id, form.refused(error)?).await,
    };
    visitor.redirect(tone, text, &format!("/requests/{id}")).await
}

async fn decline(Path(id): Path<i64>, Posted(visitor, form): Posted) -> Result {
    match visitor.app.decline(&visitor.actor, id, form.get("note")).await {
        Ok(request) => visitor.done("Declined. Nothing was changed.", &request.path()).await,
        Err(error) => show(&visitor, id, form.refused(error)?).await,
    }
}

async fn withdraw(Path(id): Path<i64>, Posted(visitor, form): Posted) -> Result {
    match visitor.app.withdraw(&visitor.actor, id).await {
        Ok(request) => visitor.done("Withdrawn. Nothing was changed.", &request.path()).await,
        Err(error) => show(&visitor, id, form.refused(error)?).await,
    }
}
