//! Keeps a form from acting twice, as it would on a reload or a double click.

use axum::extract::{Request, State};
use axum::http::{Method, header};
use axum::middleware::Next;
use axum::response::Response;
use store::sessions::Tone;
use tracing::Instrument;

use super::Result;
use super::form::Form;
use super::visitor::{Visitor, form_body};
use crate::portal::once::{Answer, Key};
use crate::portal::{App, Error};

/// The hidden field that tells one showing of a form from the next.
pub const FIELD: &str = "once";

fn kept(response: &Response) -> (Answer, bool) {
    let location = response.headers().get(header::LOCATION).and_then(|to| to.to_str().ok()).map(String::from);
    (Answer { status: response.status().as_u16(), location, ..Answer::default() }, false)
}

pub async fn act_once(State(app): State<App>, request: Request, next: Next) -> Result {
    let visitor = request.extensions().get::<Visitor>().filter(|_| request.method() == Method::POST).cloned();
    let Some(visitor) = visitor else { return Ok(next.run(request).await) };
    let (head, body) = request.into_parts();
    let body = form_body(Request::from_parts(head.clone(), body)).await?;
    let is_marked = Form::decode(&body).has(FIELD);
    // With the values, since someone who goes back and changes one means another thing.
    let asked: [&[u8]; 3] = [&visitor.session.row.id_hash, head.uri.path().as_bytes(), &body];
    let key = Key::new(&asked, &[], visitor.actor.author.request_id.clone().unwrap_or_default());
    let write = next.run(Request::from_parts(head, body.into()));
    if !is_marked {
        return Ok(write.await);
    }
    match app.answer_before(&key).await? {
        Some(Answer { location: Some(to), .. }) => {
            visitor.redirect(Tone::Info, "You had sent this already, so nothing was done again.", &to).await
        }
        Some(_) => Err(Error::conflict(
            "You had sent this form already, so nothing was done again. A password or a secret that it showed still \
             works, and can't be shown a second time.",
        )
        .into()),
        // By itself, so that it ends and is remembered even if the browser hangs up.
        None => Ok(tokio::spawn(async move { app.run_once(key, write, kept).await }.in_current_span())
            .await
            .map_err(Error::internal)?),
    }
}
