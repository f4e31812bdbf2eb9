//! The page where API tokens are made and revoked.

use askama::Template;
use axum::extract::Path;
use store::tokens::Token;
use time::OffsetDateTime;
use uuid::Uuid;

use super::{Form, Page, Posted, Reader, Result, Routes, Visitor, ui};
use crate::portal::Standing;
use crate::portal::tokens::{DEFAULT_LIFE, NewToken};

/// The choice of team that means an admin token. No team can have this name.
const ADMIN: &str = "*";

pub fn routes() -> Routes {
    Routes::default()
        .get("/tokens", list)
        .post("/tokens", create)
        .post("/tokens/{id}/revoke", revoke)
        .post("/tokens/{id}/take-over", take_over)
}

#[derive(Template)]
#[template(path = "tokens.html")]
struct Tokens<'a> {
    page: Page,
    /// Each with whether its maker has left.
    tokens: Vec<(Token, bool)>,
    holders: Vec<(String, String)>,
    form: &'a Form,
    /// Shown this once.
    secret: Option<String>,
    url: String,
    now: OffsetDateTime,
}

fn blank_form() -> Form {
    Form::default().with("expires_in", DEFAULT_LIFE)
}

async fn list(visitor: Reader) -> Result {
    show(&visitor, blank_form(), None).await
}

async fn show(visitor: &Visitor, form: Form, secret: Option<String>) -> Result {
    let Visitor { app, actor, .. } = visitor;
    let teams = app.teams_to_act_for(actor, Standing::Owner).await?;
    let mut holders: Vec<_> = teams.into_iter().map(|team| (team.clone(), format!("An owner of {team}"))).collect();
    if actor.may_administer() {
        holders.push((ADMIN.into(), "An admin".into()));
    }
    form.render(&Tokens {
        page: visitor.page("Tokens").await?,
        tokens: app.tokens(actor).await?,
        holders,
        form: &form,
        secret,
        url: app.config.server.url(""),
        now: OffsetDateTime::now_utc(),
    })
}

async fn create(Posted(visitor, form): Posted) -> Result {
    let new = NewToken {
        name: form.get("name").into(),
        team: Some(form.get("team").to_string()).filter(|team| team != ADMIN),
        read_only: form.has("read_only"),
        expires_in: form.optional("expires_in").unwrap_or_else(|| DEFAULT_LIFE.into()),
    };
    match visitor.app.create_token(&visitor.actor, &new).await {
        Ok(secret) => show(&visitor, blank_form(), Some(secret)).await,
        Err(error) => show(&visitor, form.refused(error)?, None).await,
    }
}

async fn revoke(Path(id): Path<Uuid>, Posted(visitor, _): Posted) -> Result {
    let token = visitor.app.revoke_token(&visitor.actor, id).await?;
    visitor.done(format!("The token {} no longer works.", token.name), "/tokens").await
}

async fn take_over(Path(id): Path<Uuid>, Posted(visitor, _): Posted) -> Result {
    let token = visitor.app.take_over_token(&visitor.actor, id).await?;
    let advice = format!("{} may still know it, so replace it soon.", token.created_by);
    visitor.done(format!("The token {} now rests on you. {advice}", token.name), "/tokens").await
}
