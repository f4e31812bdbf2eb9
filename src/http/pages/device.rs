//! The pages where a person confirms the code that `topicdesk login` shows.

use askama::Template;
use model::units::rough_duration;
use store::device_logins::DeviceLogin;
use store::sessions::Tone;

use super::{Form, Page, Posted, Reader, Result, Routes, Visitor, render, ui};
use crate::portal::device_login::PAGE;

const TITLE: &str = "Sign in to the command line";

pub fn routes() -> Routes {
    Routes::default().get(PAGE, blank).post(PAGE, review)
}

#[derive(Template)]
#[template(path = "device/code.html")]
struct Code<'a> {
    page: Page,
    form: &'a Form,
}

#[derive(Template)]
#[template(path = "device/confirm.html")]
struct Confirm<'a> {
    page: Page,
    form: &'a Form,
    login: DeviceLogin,
    life: String,
}

async fn blank(visitor: Reader) -> Result {
    ask(&visitor, Form::default()).await
}

async fn ask(visitor: &Visitor, form: Form) -> Result {
    form.render(&Code { page: visitor.page(TITLE).await?, form: &form })
}

async fn review(Posted(visitor, form): Posted) -> Result {
    let allow = form.optional("decision").map(|decision| decision == "allow");
    match (visitor.app.review_login(&visitor.session, form.get("code"), allow).await, allow) {
        (Err(error), _) => ask(&visitor, form.refused(error)?).await,
        (Ok(login), None) => {
            let life = rough_duration(visitor.app.login_life().as_millis() as i64);
            render(&Confirm { page: visitor.page(TITLE).await?, form: &form, login, life })
        }
        (Ok(_), Some(true)) => visitor.done("The login is allowed. Go back to your terminal.", "/tokens").await,
        (Ok(_), Some(false)) => visitor.redirect(Tone::Info, "The login is denied, and its code is spent.", PAGE).await,
    }
}
