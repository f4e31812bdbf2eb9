//! Blocking a Kafka user, and lifting that.

use axum::extract::Path;
use engine::Intent;

use crate::http::pages::confirm::{Confirmed, Question};
use crate::http::pages::{Form, Posted, Result, Routes, Visitor};
use crate::portal::{Wish, users};
use model::names::user_path;

pub fn routes() -> Routes {
    Routes::default().post("/users/{cluster}/{user}/block", block).post("/users/{cluster}/{user}/lift", lift)
}

async fn change(
    visitor: &Visitor,
    form: &Form,
    (cluster, name): (&str, &str),
    (title, done): (&str, &str),
    wish: Wish,
) -> Result {
    let back = user_path(cluster, name);
    match visitor.confirmed(form, Question { cluster, title, back: (name, &back) }, || wish.clone()).await? {
        Confirmed::Asked(page) => Ok(page),
        Confirmed::Ended(result) => visitor.concluded(result?, done, &back).await,
    }
}

async fn block(Path((cluster, name)): Path<(String, String)>, Posted(visitor, form): Posted) -> Result {
    let words = ("Block the Kafka user", "It is blocked. Its open connections can neither read nor write.");
    change(&visitor, &form, (&cluster, &name), words, users::block(&visitor.actor, &cluster, &name)).await
}

async fn lift(Path((cluster, name)): Path<(String, String)>, Posted(visitor, form): Posted) -> Result {
    let wish = Wish::new(&cluster, Intent::LiftBlock { user: name.clone() });
    change(&visitor, &form, (&cluster, &name), ("Lift the block", "The block is lifted."), wish).await
}
