//! A topic's messages: reading them, sending one, who may read them, and its dead letters.

mod access;
mod browse;
mod dead_letters;
mod send;

pub use access::gate;
use axum::extract::Path;

use super::{Page, Result, Routes, Visitor};
use crate::portal::messages::Reach;

type TopicPath = Path<(String, String)>;

pub fn routes() -> Routes {
    Routes::default()
        .get("/topics/{cluster}/{topic}/messages", browse::list)
        .get("/topics/{cluster}/{topic}/messages/{partition}/{offset}", browse::one)
        .get("/topics/{cluster}/{topic}/messages/{partition}/{offset}/download", browse::download)
        .get("/topics/{cluster}/{topic}/messages/send", send::open)
        .post("/topics/{cluster}/{topic}/messages/send", send::submit)
        .get("/topics/{cluster}/{topic}/messages/access", access::open)
        .post("/topics/{cluster}/{topic}/messages/access", access::ask)
        .post("/topics/{cluster}/{topic}/messages/access/{id}/end", access::end)
        .post("/topics/{cluster}/{topic}/messages/masks", access::change_masks)
        .get("/topics/{cluster}/{topic}/messages/dead-letters", dead_letters::list)
        .post("/topics/{cluster}/{topic}/messages/dead-letters", dead_letters::replay)
        .post("/recoveries/{cluster}/{id}/cancel", dead_letters::cancel)
}

pub fn base(cluster: &str, topic: &str) -> String {
    format!("/topics/{cluster}/{topic}/messages")
}

/// What all these pages have around them.
struct Frame {
    reach: Reach,
    base: String,
}

impl Frame {
    async fn load(visitor: &Visitor, cluster: &str, topic: &str) -> Result<Self> {
        Ok(Self { reach: visitor.app.reach(&visitor.actor, cluster, topic).await?, base: base(cluster, topic) })
    }

    async fn page(&self, visitor: &Visitor, title: &str) -> Result<Page> {
        visitor.topic_tab(title, &self.reach.topic).await
    }

    fn is_unmasked(&self) -> bool {
        self.reach.pass.as_ref().is_some_and(|pass| pass.unmasked)
    }

    /// Each with its path.
    fn tabs(&self) -> Vec<(&str, String)> {
        let all = [
            ("Browse", "", self.reach.refusal.is_none()),
            ("Dead letters", "/dead-letters", self.reach.refusal.is_none()),
            ("Send", "/send", self.reach.may_send),
            ("Access", "/access", true),
        ];
        all.into_iter()
            .filter(|(.., is_shown)| *is_shown)
            .map(|(label, path, _)| (label, format!("{}{path}", self.base)))
            .collect()
    }
}
