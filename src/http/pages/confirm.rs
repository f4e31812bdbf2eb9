//! For a button that shows no plan: a look at the plan first, if it takes anything away or needs anyone to agree.

use askama::Template;
use axum::response::Response;

use super::{Form, Page, Visitor, ui};
use crate::portal::{self, EXPECT, Error, Kind, Made, Outcome, Preview, Terms, Wish};

impl Form {
    /// Its reason, and the digest of the plan that its page showed.
    pub fn terms(&self) -> Terms<'_> {
        let expect = self.pairs().find(|(name, _)| *name == EXPECT).map(|(_, digest)| digest);
        Terms { ask: false, reason: self.get("reason"), expect }
    }

    /// The digest of the plan that its page showed. If it showed none, no plan matches.
    pub fn seen(&self) -> Option<&str> {
        Some(self.get(EXPECT))
    }
}

pub fn is_stale(error: &Error) -> bool {
    error.fields.iter().any(|problem| problem.field == EXPECT)
}

#[derive(Template)]
#[template(path = "confirm.html")]
struct Confirm<'a> {
    page: Page,
    form: &'a Form,
    preview: Preview,
    back: &'a str,
}

pub struct Question<'a> {
    pub cluster: &'a str,
    pub title: &'a str,
    /// The page that the button is on: its name and its path.
    pub back: (&'a str, &'a str),
}

pub enum Confirmed<T = Outcome<Made>> {
    Ended(portal::Result<T>),
    /// The page that shows the plan. It posts to the same address.
    Asked(Response),
}

impl Visitor {
    pub async fn confirmed(
        &self,
        form: &Form,
        question: Question<'_>,
        wish: impl Fn() -> Wish,
    ) -> super::Result<Confirmed> {
        let (app, actor, mut form) = (&self.app, &self.actor, form.clone());
        if form.terms().expect.is_some() {
            match app.submit(actor, wish(), form.terms().asking()).await {
                Err(error) if is_stale(&error) || (error.kind == Kind::Invalid && form.has("asks")) => {
                    form = form.refused(error)?
                }
                ended => return Ok(Confirmed::Ended(ended)),
            }
        }
        let preview = match app.preview(actor, wish()).await {
            Ok(preview) if preview.wants_a_look() || form.error().is_some() => preview,
            // A refusal is met again, so that it is audited.
            other => {
                let digest = other.map(|preview| preview.digest).unwrap_or_default();
                return Ok(Confirmed::Ended(
                    app.submit(actor, wish(), Terms { expect: Some(&digest), ..Terms::default() }).await,
                ));
            }
        };
        let Question { cluster, title, back: (name, back) } = question;
        let page = self.page(title).await?.on(app.cluster(cluster)?).crumb(name, back);
        form.render_step(&Confirm { page, form: &form, preview, back }).map(Confirmed::Asked)
    }

    /// [`Self::confirmed`], for a change that is not one cluster's, and is always shown first. `commit` must insist on
    /// [`Form::seen`].
    pub async fn planned<T>(
        &self,
        form: &Form,
        title: &str,
        (name, back): (&str, &str),
        preview: impl Future<Output = portal::Result<Preview>>,
        commit: impl Future<Output = portal::Result<T>>,
    ) -> super::Result<Confirmed<T>> {
        let (preview, commit) = (Box::pin(preview), Box::pin(commit));
        let (form, preview) = if form.has(EXPECT) {
            match commit.await {
                Err(error) if is_stale(&error) || (error.kind == Kind::Invalid && form.has("asks")) => {
                    (form.clone().refused(error)?, preview.await?)
                }
                ended => return Ok(Confirmed::Ended(ended)),
            }
        } else {
            match preview.await {
                Ok(preview) => (form.clone(), preview),
                // A refusal is met again, so that it is audited.
                Err(_) => return Ok(Confirmed::Ended(commit.await)),
            }
        };
        let page = self.page(title).await?.crumb(name, back);
        form.render_step(&Confirm { page, form: &form, preview, back }).map(Confirmed::Asked)
    }
}
