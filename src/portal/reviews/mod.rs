//! Access reviews: starting and closing them, by hand or on their schedule.

mod export;
mod items;

use engine::Notice;
use model::audit::{Author, Entry};
use model::review::ReviewTerms;
use model::{choice, count, names, units};
use serde::{Deserialize, Serialize};
use store::reviews::{self, Review};
use store::{Db, audit, outbox};
use utoipa::ToSchema;

use super::{Actor, App, Error, Problems, Result};
pub use items::ItemListing;

pub const DEFAULT_IDLENESS: &str = "90 days";

pub fn review_path(id: i64) -> String {
    format!("/reviews/{id}")
}

#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewReview {
    #[schema(required)]
    pub title: String,
    /// The default is all of them.
    pub cluster: Option<String>,
    /// Only the grants that reach a topic with this classification.
    pub classification: Option<String>,
    /// A consumer with no commit for this long is proposed for removal. The default is `90 days`.
    pub idle_after: Option<String>,
    /// Such as `90 days`. The default is once.
    pub every: Option<String>,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct ReviewView {
    #[serde(flatten)]
    pub review: Review,
    /// How many of the grants that the caller sees wait for a decision.
    pub waiting: i64,
}

#[derive(Clone, Copy)]
enum Ending {
    Close,
    Stop,
}

fn entry(action: &'static str, review: &Review) -> Entry {
    Entry::new(action, format!("#{} {}", review.id, review.terms.title))
}

async fn find(db: &mut Db, id: i64) -> Result<Review> {
    reviews::list(db, Some(id)).await?.pop().ok_or_else(|| Error::not_found(format!("There is no review {id}.")))
}

/// What the open reviews wait for, as far as the actor sees it.
pub(super) async fn waiting_for(db: &mut Db, actor: &Actor) -> Result<Vec<reviews::Waiting>> {
    let mut shares = reviews::waiting(db).await?;
    shares.retain(|share| actor.sees_team(share.team.as_deref().unwrap_or_default()));
    Ok(shares)
}

fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

impl App {
    fn review_terms(&self, new: &NewReview) -> Result<ReviewTerms> {
        let (mut problems, title) = (Problems::default(), new.title.trim());
        problems.check(
            "title",
            if title.is_empty() { Err("Enter a title.".into()) } else { names::check_line(title, 200) },
        );
        let cluster = given(&new.cluster)
            .and_then(|name| problems.check("cluster", self.cluster(name).map_err(|error| error.message)));
        let daily =
            |ms: i64| if ms < 86_400_000 { Err("A review comes at most once a day.".to_string()) } else { Ok(ms) };
        let terms = ReviewTerms {
            title: title.into(),
            cluster: cluster.map(|cluster| cluster.name.to_string()),
            classification: given(&new.classification)
                .and_then(|word| problems.check("classification", choice::read(word))),
            idle_after: problems
                .check("idle_after", units::span(given(&new.idle_after).unwrap_or(DEFAULT_IDLENESS)))
                .unwrap_or_default(),
            every: given(&new.every).and_then(|text| problems.check("every", units::span(text).and_then(daily))),
        };
        problems.finish().map(|()| terms)
    }

    /// Tells each team that has something to decide.
    async fn open_review(&self, db: &mut Db, terms: &ReviewTerms, author: &Author) -> Result<i64> {
        let mut clusters = self.cluster_names();
        clusters.retain(|name| terms.cluster.as_deref().is_none_or(|only| name == only));
        let id = reviews::start(db, terms, &clusters, &author.label).await?;
        for share in reviews::waiting(db).await?.into_iter().filter(|share| share.review == id) {
            let text = format!(
                "The access review “{}” asks you to keep or revoke {} on {}.",
                terms.title,
                count(share.count, "grant"),
                share.cluster
            );
            let notice = Notice::new(
                "review.started",
                share.team.iter().map(|team| team.as_str().into()).collect(),
                text,
                review_path(id),
            );
            outbox::notify(db, &share.cluster.into(), &[notice.to_admins(share.team.is_none())]).await?;
        }
        let started = entry("review.start", &find(db, id).await?);
        Ok(audit::record(db, author, &started).await.map(|()| id)?)
    }

    pub async fn start_review(&self, actor: &Actor, new: &NewReview) -> Result<ReviewView> {
        let started = self.attempt(actor, Entry::new("review.start", &new.title), async {
            actor.require_admin()?;
            let (terms, mut tx) = (self.review_terms(new)?, self.pool.begin().await?);
            let id = self.open_review(&mut tx, &terms, &actor.author).await?;
            Ok(tx.commit().await.map(|()| id)?)
        });
        self.access_review(actor, started.await?).await
    }

    /// Each closes the one before it. Any replica may call this.
    pub async fn start_due_reviews(&self) -> Result<()> {
        let due = reviews::due(&mut *self.db().await?).await?;
        for id in due {
            let mut tx = self.pool.begin().await?;
            if reviews::stop_repeating(&mut tx, id).await? {
                let last = find(&mut tx, id).await?;
                if reviews::close(&mut tx, id).await? {
                    audit::record(&mut tx, &Author::portal(), &entry("review.close", &last)).await?;
                }
                self.open_review(&mut tx, &last.terms, &Author::portal()).await?;
            }
            tx.commit().await?;
        }
        Ok(())
    }

    /// The newest first, or just one.
    async fn review_views(&self, actor: &Actor, id: Option<i64>) -> Result<Vec<ReviewView>> {
        actor.require_reader()?;
        let db = &mut *self.db().await?;
        let shares = waiting_for(db, actor).await?;
        let view = |review: Review| ReviewView {
            waiting: shares.iter().filter(|share| share.review == review.id).map(|share| share.count).sum(),
            review,
        };
        Ok(reviews::list(db, id).await?.into_iter().map(view).collect())
    }

    pub async fn access_reviews(&self, actor: &Actor) -> Result<Vec<ReviewView>> {
        self.review_views(actor, None).await
    }

    pub async fn access_review(&self, actor: &Actor, id: i64) -> Result<ReviewView> {
        self.review_views(actor, Some(id))
            .await?
            .pop()
            .ok_or_else(|| Error::not_found(format!("There is no review {id}.")))
    }

    /// Fixes its result. A grant that nobody has decided on stays.
    pub async fn close_review(&self, actor: &Actor, id: i64) -> Result<ReviewView> {
        self.end_review(actor, id, Ending::Close).await
    }

    /// No other follows it.
    pub async fn stop_reviews(&self, actor: &Actor, id: i64) -> Result<ReviewView> {
        self.end_review(actor, id, Ending::Stop).await
    }

    async fn end_review(&self, actor: &Actor, id: i64, ending: Ending) -> Result<ReviewView> {
        let action = match ending {
            Ending::Close => "review.close",
            Ending::Stop => "review.stop",
        };
        self.attempt(actor, Entry::new(action, format!("#{id}")), async {
            actor.require_admin()?;
            let mut tx = self.pool.begin().await?;
            let ended = entry(action, &find(&mut tx, id).await?);
            let (is_done, why) = match ending {
                Ending::Close => (reviews::close(&mut tx, id).await?, "This review is closed already."),
                Ending::Stop => {
                    (reviews::stop_repeating(&mut tx, id).await?, "No review is scheduled to follow this one.")
                }
            };
            if !is_done {
                return Err(Error::conflict(why));
            }
            audit::record(&mut tx, &actor.author, &ended).await?;
            Ok(tx.commit().await?)
        })
        .await?;
        self.access_review(actor, id).await
    }
}
