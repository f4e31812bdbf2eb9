//! Access reviews: the list, and the page on which owners keep or revoke each grant.

use askama::Template;
use axum::extract::{Path, Query};
use model::acl::Pattern;
use model::grant::Role;
use model::names::user_path;
use model::review::Ruling;
use model::units::rough_duration;
use store::reviews::{Review, ReviewItem};

use super::confirm::Confirmed;
use super::topics::CLASSIFICATIONS;
use super::{Form, Page, Posted, Reader, Result, Routes, Visitor, ui};
use crate::portal::export::Export;
use crate::portal::reviews::{DEFAULT_IDLENESS, ItemListing, NewReview, ReviewView, review_path};
use crate::portal::{App, Standing, Terms};

pub fn routes() -> Routes {
    Routes::default()
        .get("/reviews", list)
        .post("/reviews", start)
        .get("/reviews/{id}", open)
        .get("/reviews/{id}/export", export)
        .post("/reviews/{id}/keep", keep)
        .post("/reviews/{id}/revoke", revoke)
        .post("/reviews/{id}/close", close)
        .post("/reviews/{id}/stop", stop)
}

fn scope(review: &Review) -> String {
    let class = review.terms.classification.map(|class| format!("{class} ")).unwrap_or_default();
    format!("The grants on {class}topics, on {}", review.terms.cluster.as_deref().unwrap_or("every cluster"))
}

#[derive(Template)]
#[template(path = "reviews/list.html")]
struct List<'a> {
    page: Page,
    app: &'a App,
    reviews: Vec<ReviewView>,
    form: &'a Form,
}

async fn list(visitor: Reader) -> Result {
    show_list(&visitor, Form::default().with("idle_after", DEFAULT_IDLENESS)).await
}

async fn show_list(visitor: &Visitor, form: Form) -> Result {
    let reviews = visitor.app.access_reviews(&visitor.actor).await?;
    form.render(&List { page: visitor.page("Access reviews").await?, app: &visitor.app, reviews, form: &form })
}

async fn start(Posted(visitor, form): Posted) -> Result {
    let [cluster, classification, idle_after, every] =
        ["cluster", "classification", "idle_after", "every"].map(|name| form.optional(name));
    match visitor
        .app
        .start_review(
            &visitor.actor,
            &NewReview { title: form.get("title").into(), cluster, classification, idle_after, every },
        )
        .await
    {
        Ok(view) => {
            visitor.done("The review has started, and the owners are told.", &review_path(view.review.id)).await
        }
        Err(error) => show_list(&visitor, form.refused(error)?).await,
    }
}

#[derive(Template)]
#[template(path = "reviews/show.html")]
struct Show<'a> {
    page: Page,
    app: &'a App,
    review: Review,
    waiting: i64,
    items: Vec<ReviewItem>,
    next: Option<String>,
    form: &'a Form,
    base: String,
}

impl Show<'_> {
    fn may_decide(&self, item: &ReviewItem) -> bool {
        self.review.closed_at.is_none()
            && item.is_in_force
            && self.page.actor.may(Standing::Owner, item.team.as_deref())
    }

    /// Those on this page that wait for the visitor, and are not proposed for removal.
    fn plain_cases(&self) -> Vec<i64> {
        self.items
            .iter()
            .filter(|item| self.may_decide(item) && item.decision.is_none() && !item.facts.is_idle)
            .map(|item| item.id)
            .collect()
    }
}

fn state(item: &ReviewItem) -> ui::Badge {
    match (item.decision, item.is_in_force) {
        (Some(Ruling::Revoke), false) => ui::badge("plain", "revoked"),
        (Some(Ruling::Revoke), true) => ui::badge("bad", "revoked, but still in force"),
        (_, false) => ui::badge("plain", "ended elsewhere"),
        (Some(Ruling::Keep), true) => ui::badge("good", "kept"),
        (None, true) if item.facts.is_idle => ui::badge("warn", "removal proposed"),
        (None, true) => ui::badge("info", "undecided"),
    }
}

async fn open(visitor: Reader, Path(id): Path<i64>) -> Result {
    show(&visitor, id, visitor.query()).await
}

async fn show(visitor: &Visitor, id: i64, form: Form) -> Result {
    let Visitor { app, actor, .. } = visitor;
    let ReviewView { review, waiting } = app.access_review(actor, id).await?;
    let found = app
        .review_items(
            actor,
            id,
            &ItemListing { undecided: form.has("undecided"), cursor: form.get("cursor").into(), limit: Some(100) },
        )
        .await?;
    let page = visitor.page(&review.terms.title).await?.crumb("Access reviews", "/reviews");
    form.render(&Show {
        page,
        app,
        review,
        waiting,
        items: found.items,
        next: found.next_cursor,
        form: &form,
        base: review_path(id),
    })
}

/// The part of the list that a form was sent from.
fn place(form: &Form) -> Form {
    ["undecided", "cursor"].into_iter().fold(Form::default(), |place, name| place.with(name, form.get(name)))
}

fn back(id: i64, form: &Form) -> String {
    place(form).link(&review_path(id), &[("cursor", form.get("cursor"))])
}

async fn keep(Path(id): Path<i64>, Posted(visitor, form): Posted) -> Result {
    let items = Vec::from_iter(form.all("item").iter().filter_map(|item| item.parse().ok()));
    match visitor.app.keep_reviewed(&visitor.actor, id, &items).await {
        Ok(()) => visitor.done(format!("Kept {}.", ui::count(items.len(), "grant")), &back(id, &form)).await,
        Err(error) => show(&visitor, id, place(&form).refused(error)?).await,
    }
}

async fn revoke(Path(id): Path<i64>, Posted(visitor, form): Posted) -> Result {
    let (app, actor, item, back) =
        (&visitor.app, &visitor.actor, form.get("item").parse().unwrap_or_default(), back(id, &form));
    let (preview, commit) = (
        app.preview_reviewed_revoke(actor, id, item),
        app.revoke_reviewed(actor, id, item, Terms { expect: form.seen(), ..form.terms() }),
    );
    match visitor.planned(&form, "Revoke the grant", ("The review", &back), preview, commit).await? {
        Confirmed::Asked(page) => Ok(page),
        Confirmed::Ended(Ok(outcome)) => visitor.concluded(outcome, "The grant is revoked.", &back).await,
        Confirmed::Ended(Err(error)) => show(&visitor, id, place(&form).refused(error)?).await,
    }
}

async fn close(Path(id): Path<i64>, Posted(visitor, _): Posted) -> Result {
    visitor.app.close_review(&visitor.actor, id).await?;
    visitor.done("The review is closed, and its result is fixed.", &review_path(id)).await
}

async fn stop(Path(id): Path<i64>, Posted(visitor, _): Posted) -> Result {
    visitor.app.stop_reviews(&visitor.actor, id).await?;
    visitor.done("No further review follows this one.", &review_path(id)).await
}

async fn export(visitor: Reader, Path(id): Path<i64>, Query(Export { format }): Query<Export>) -> Result {
    Ok(visitor.app.export_review(&visitor.actor, id, format).await?.for_spreadsheet())
}
