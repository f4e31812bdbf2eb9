//! A review's result as a dated file.

use serde::Serialize;
use store::Page;
use store::reviews::{Review, ReviewItem};
use time::OffsetDateTime;

use super::ItemListing;
use crate::portal::export::{Download, Format, Record, stamp};
use crate::portal::paging::MAX_PAGE;
use crate::portal::{Actor, App, Result};

#[derive(Serialize)]
struct Row {
    review: Review,
    /// When the review was closed, or else now.
    #[serde(with = "time::serde::rfc3339")]
    as_of: OffsetDateTime,
    #[serde(flatten)]
    item: ReviewItem,
}

impl Record for Row {
    const COLUMNS: &str = "review,started_at,closed_at,as_of,cluster,topic,pattern,classification,owner,user,user_team,roles,groups,\
        asked_by,approved_by,last_read_at,proposed_for_removal,decision,decided_by,decided_at,in_force";

    fn rows(&self) -> Vec<Vec<String>> {
        let (review, item, facts) = (&self.review, self.item.clone(), self.item.facts.clone());
        vec![vec![
            review.terms.title.clone(),
            stamp(review.started_at),
            stamp(review.closed_at),
            stamp(self.as_of),
            item.cluster,
            item.name,
            item.pattern.to_string(),
            facts.classification.map(|class| class.to_string()).unwrap_or_default(),
            item.team.unwrap_or_default(),
            facts.user,
            facts.user_team.unwrap_or_default(),
            Vec::from_iter(facts.roles.iter().map(ToString::to_string)).join(", "),
            facts.groups.join(", "),
            facts.asked_by.unwrap_or_default(),
            facts.approved_by.join(", "),
            stamp(facts.last_read_at),
            facts.is_idle.to_string(),
            item.decision.map_or("undecided".into(), |ruling| ruling.to_string()),
            item.decided_by.unwrap_or_default(),
            stamp(item.decided_at),
            item.is_in_force.to_string(),
        ]]
    }
}

impl App {
    pub async fn export_review(&self, actor: &Actor, id: i64, format: Format) -> Result<Download> {
        let (review, app, actor) = (self.access_review(actor, id).await?.review, self.clone(), actor.clone());
        let as_of = review.closed_at.unwrap_or_else(OffsetDateTime::now_utc);
        let read = move |cursor| {
            let (app, actor, review) = (app.clone(), actor.clone(), review.clone());
            async move {
                let page = app
                    .review_items(&actor, id, &ItemListing { undecided: false, cursor, limit: Some(MAX_PAGE) })
                    .await?;
                let rows = page.items.into_iter().map(|item| Row { review: review.clone(), as_of, item });
                Ok(Page { items: rows.collect(), next_cursor: page.next_cursor })
            }
        };
        Ok(Download::paged(
            &format!("access-review-{id}-{}", as_of.to_utc().date()),
            format,
            read(String::new()).await?,
            read,
        ))
    }
}
