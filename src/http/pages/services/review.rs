//! The step between a service's form and its change, which shows the plan for each environment.

use askama::Template;
use axum::response::Response;

use crate::http::pages::{Form, Page, Result, Visitor, ui};
use crate::portal::services::{Launched, service_path};
use crate::portal::{self, App, JointPreview, JointWish};

#[derive(Template)]
#[template(path = "services/review.html")]
struct Review<'a> {
    page: Page,
    app: &'a App,
    form: &'a Form,
    preview: JointPreview,
    button: &'a str,
    /// Where “Cancel” leads. Without one, there is a form to go back to.
    back: Option<&'a str>,
}

pub struct Step<'a> {
    pub title: &'a str,
    pub button: &'a str,
    pub back: Option<&'a str>,
}

impl Visitor {
    /// Shows the plan, and carries it out once that is confirmed. The inner error is for the form before it.
    pub(super) async fn reviewed(
        &self,
        mut form: Form,
        step: Step<'_>,
        wish: JointWish,
    ) -> Result<portal::Result<Response>> {
        let Visitor { app, actor, .. } = self;
        if form.terms().expect.is_some() {
            match app.launch(actor, wish.clone(), form.terms()).await {
                Ok(launched) => return self.launched(launched).await.map(Ok),
                Err(error) => form = form.refused(error)?,
            }
        }
        let preview = match app.preview_jointly(actor, wish).await {
            Ok(preview) => preview,
            Err(error) => return Ok(Err(error)),
        };
        let mut page = self.page(step.title).await?;
        let clusters = preview.parts.iter().filter_map(|(stage, _)| app.cluster(&stage.cluster).ok());
        if let Some(production) = clusters.into_iter().find(|cluster| cluster.is_production()) {
            page = page.on(production);
            page.crumbs.clear();
        }
        let page = page.crumb("Services", "/services");
        form.render_step(&Review { page, app, form: &form, preview, button: step.button, back: step.back }).map(Ok)
    }

    async fn launched(&self, Launched { name, outcome, issued }: Launched) -> Result {
        if issued.is_empty() {
            let to = if name.is_empty() || outcome.made.is_empty() { "/services".into() } else { service_path(&name) };
            return self.concluded_jointly(outcome, "Done.", &to).await;
        }
        super::connect::show(self, &name, &issued, Some(outcome)).await
    }
}
