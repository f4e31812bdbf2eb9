//! The further pages of a topic: asking for access, explaining it, offsets, companions and transfer.

mod companions;
mod offsets;
mod request_access;
mod transfer;
mod why;

use axum::extract::Path;

use super::{Page, Result, Routes, Visitor};

type TopicPath = Path<(String, String)>;

pub fn routes() -> Routes {
    Routes::default()
        .get("/topics/{cluster}/{topic}/why", why::open)
        .get("/topics/{cluster}/{topic}/offsets", offsets::open)
        .post("/topics/{cluster}/{topic}/offsets", offsets::submit)
        .get("/topics/{cluster}/{topic}/request-access", request_access::open)
        .post("/topics/{cluster}/{topic}/request-access", request_access::submit)
        .get("/topics/{cluster}/{topic}/transfer", transfer::open)
        .post("/topics/{cluster}/{topic}/transfer", transfer::submit)
        .get("/topics/{cluster}/{topic}/companions", companions::open)
        .post("/topics/{cluster}/{topic}/companions", companions::submit)
}

async fn page(visitor: &Visitor, title: &str, cluster: &str, topic: &str) -> Result<Page> {
    let cluster = visitor.app.cluster(cluster)?;
    Ok(visitor.page(title).await?.on(cluster).crumb(topic, cluster.topic_path(topic)))
}
