//! "Why can they?": what a principal may do to a topic, and by which ACL.

use askama::Template;
use axum::extract::Path;
use model::verdict::{Answer, Verdict};

use super::TopicPath;
use crate::http::pages::{Form, Page, Reader, Result, ui};
use crate::portal::explain::Explanation;

#[derive(Template)]
#[template(path = "topic_tools/why.html")]
struct Why<'a> {
    page: Page,
    topic: &'a str,
    form: &'a Form,
    explanation: Option<Explanation>,
}

/// The tone and words of the answer, and its reason.
fn answer(verdict: &Verdict) -> (&'static str, &'static str, &'static str) {
    match verdict.answer {
        Answer::Allowed => ("good", "allowed", ""),
        Answer::Denied if verdict.denied_by.is_empty() => ("plain", "refused", "No ACL allows it."),
        Answer::Denied => ("bad", "refused", "A DENY wins over any ALLOW."),
        Answer::DependsOnHost => ("warn", "depends on the host", "Enter the client's IP address for a certain answer."),
        Answer::Unknown => ("plain", "unknown", "The history of access begins later."),
        Answer::DependsOnPolicy => ("warn", "depends on its policy", model::iam::UNBOUND),
        Answer::DependsOnBroker => (
            "warn",
            "depends on the broker",
            "No ACL names this topic, so allow.everyone.if.no.acl.found decides. Kafka hides its value.",
        ),
    }
}

pub async fn open(Path((cluster, topic)): TopicPath, visitor: Reader) -> Result {
    let (mut form, mut explanation) = (visitor.query(), None);
    if !form.all("principal").is_empty() {
        match visitor
            .app
            .explain(&visitor.actor, &cluster, &topic, form.get("principal"), Some(form.get("host")), &form.timing())
            .await
        {
            Ok(found) => explanation = Some(found),
            Err(error) => form = form.refused(error)?,
        }
    }
    let page = super::page(&visitor, "Why can they?", &cluster, &topic).await?;
    form.render(&Why { page, topic: &topic, form: &form, explanation })
}
