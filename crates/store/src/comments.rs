//! The discussion of a request.

use serde::Serialize;
use time::OffsetDateTime;
use utoipa::ToSchema;

use super::{Db, Result};

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Comment {
    pub author: String,
    pub text: String,
    #[serde(with = "time::serde::rfc3339")]
    pub at: OffsetDateTime,
}

/// Oldest first.
pub async fn of(db: &mut Db, request: i64) -> Result<Vec<Comment>> {
    let query = sqlx::query_as!(
        Comment,
        "SELECT author, text, at FROM request_comments WHERE request_id = $1 ORDER BY id",
        request
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn add(db: &mut Db, request: i64, author: &str, text: &str) -> Result<Comment> {
    let query = sqlx::query_as!(
        Comment,
        "INSERT INTO request_comments (request_id, author, text) VALUES ($1, $2, $3) RETURNING author, text, at",
        request,
        author,
        text
    );
    Ok(query.fetch_one(db).await?)
}
