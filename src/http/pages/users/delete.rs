//! Deleting a Kafka user, after a look at its plan.

use askama::Template;
use axum::extract::Path;
use engine::Intent;
use model::names::user_path;

use crate::http::pages::{Form, Page, Posted, Reader, Result, Routes, Visitor, ui};
use crate::portal::users::UserView;
use crate::portal::{Error, Preview, Standing, Wish};

pub fn routes() -> Routes {
    Routes::default()
        .get("/users/{cluster}/{user}/delete", review_delete)
        .post("/users/{cluster}/{user}/delete", delete)
}

#[derive(Template)]
#[template(path = "users/delete.html")]
struct Delete<'a> {
    page: Page,
    view: UserView,
    preview: Option<Preview>,
    form: &'a Form,
    base: String,
}

fn deletion(cluster: &str, name: &str) -> Wish {
    Wish::new(cluster, Intent::DeleteUser { user: name.into() })
}

async fn review_delete(visitor: Reader, Path((cluster, name)): Path<(String, String)>) -> Result {
    show_delete(&visitor, &cluster, &name, Form::default()).await
}

async fn show_delete(visitor: &Visitor, cluster: &str, name: &str, form: Form) -> Result {
    let (view, base) = (visitor.app.user(&visitor.actor, cluster, name).await?, user_path(cluster, name));
    visitor.actor.require(Standing::Owner, view.user.team.as_deref())?;
    let page = visitor.page("Delete the Kafka user").await?.on(visitor.app.cluster(cluster)?).crumb(name, &base);
    let (form, preview) = match visitor.app.preview_briefly(&visitor.actor, deletion(cluster, name)).await {
        Ok(preview) => (form, Some(preview)),
        Err(error) => (form.refused(error)?, None),
    };
    form.render(&Delete { page, view, preview, form: &form, base })
}

async fn delete(Path((cluster, name)): Path<(String, String)>, Posted(visitor, form): Posted) -> Result {
    let result = if form.get("confirm") == name {
        visitor.app.submit(&visitor.actor, deletion(&cluster, &name), form.terms()).await
    } else {
        Err(Error::invalid("confirm", format!("Type the name exactly: {name}")))
    };
    let landing = (format!("{name} is deleted."), format!("/users?cluster={cluster}"));
    match result {
        Ok(outcome) => visitor.conclude(outcome, |_| landing).await,
        Err(error) => show_delete(&visitor, &cluster, &name, form.refused(error)?).await,
    }
}
