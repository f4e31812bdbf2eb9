//! The grants of a review, and what their topics' owners decide.

use engine::Intent;
use model::acl::Pattern;
use model::audit::Entry;
use model::review::Ruling;
use serde::Deserialize;
use store::reviews::{self, Among, Review, ReviewItem};
use store::{Db, Page, audit};
use utoipa::IntoParams;

use super::find;
use crate::portal::paging::{MAX_PAGE, last_id, page_size};
use crate::portal::{Actor, App, Error, Outcome, Preview, Result, Standing, Terms, Wish};

#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct ItemListing {
    /// Only those that wait for a decision.
    pub undecided: bool,
    pub cursor: String,
    /// From 1 to 1,000. The default is 50.
    #[serde(deserialize_with = "model::scalar::optional")]
    pub limit: Option<i64>,
}

/// One that the actor may decide on now.
async fn open_item(db: &mut Db, actor: &Actor, review: &Review, id: i64) -> Result<ReviewItem> {
    let found = reviews::items(db, review.id, &Among { after: id.saturating_sub(1), limit: 1, ..Among::default() })
        .await?
        .items
        .pop();
    let item =
        found.filter(|item| item.id == id).ok_or_else(|| Error::not_found(format!("The review has no item {id}.")))?;
    actor.require(Standing::Owner, item.team.as_deref())?;
    if review.closed_at.is_some() {
        Err(Error::conflict("This review is closed."))
    } else if item.is_in_force {
        Ok(item)
    } else {
        Err(Error::conflict(format!("The grant of {} on {} has been revoked meanwhile.", item.facts.user, item.name)))
    }
}

/// Returns false if someone has closed the review or revoked the grant meanwhile.
async fn rule(db: &mut Db, actor: &Actor, review: &Review, item: &ReviewItem, ruling: Ruling) -> Result<bool> {
    let is_noted = reviews::decide(db, item, ruling, &actor.author.label).await?;
    if is_noted {
        let entry = if ruling == Ruling::Keep {
            Entry::new("review.keep", &item.name)
        } else {
            Entry::new("review.revoke", &item.name)
        };
        let detail = format!("For {}, in the review #{} {}.", item.facts.user, review.id, review.terms.title);
        audit::record(db, &actor.author, &entry.on(&item.cluster).team(item.team.as_deref()).detail(detail)).await?;
    }
    Ok(is_noted)
}

fn revocation(item: &ReviewItem) -> Wish {
    let topic = (item.pattern == Pattern::Literal && item.name != "*").then(|| item.name.as_str().into());
    Wish::new(&item.cluster, Intent::Revoke { grant: item.grant_id.into(), topic })
}

impl App {
    /// A team sees those on its own topics.
    pub async fn review_items(&self, actor: &Actor, id: i64, listing: &ItemListing) -> Result<Page<ReviewItem>> {
        actor.require_reader()?;
        let (db, teams) = (&mut *self.db().await?, (!actor.sees_all()).then(|| actor.team_names()));
        let among = Among {
            teams: teams.as_deref(),
            undecided: listing.undecided,
            after: last_id(&listing.cursor)?.unwrap_or(0),
            limit: page_size(listing.limit)?,
        };
        find(db, id).await?;
        Ok(reviews::items(db, id, &among).await?)
    }

    /// All of them, or none.
    pub async fn keep_reviewed(&self, actor: &Actor, id: i64, items: &[i64]) -> Result<()> {
        self.attempt(actor, Entry::new("review.keep", format!("#{id}")), async {
            if !(1..=MAX_PAGE as usize).contains(&items.len()) {
                return Err(Error::invalid("items", format!("Choose from 1 to {MAX_PAGE} grants.")));
            }
            let mut tx = self.pool.begin().await?;
            let review = find(&mut tx, id).await?;
            for item in std::collections::BTreeSet::from_iter(items) {
                let item = open_item(&mut tx, actor, &review, *item).await?;
                if !rule(&mut tx, actor, &review, &item, Ruling::Keep).await? {
                    return Err(Error::conflict("Someone else has just decided on this, or closed the review."));
                }
            }
            Ok(tx.commit().await?)
        })
        .await
    }

    async fn reviewed(&self, actor: &Actor, id: i64, item: i64) -> Result<(Review, ReviewItem)> {
        actor.require_writer()?;
        let db = &mut *self.db().await?;
        let review = find(db, id).await?;
        open_item(db, actor, &review, item).await.map(|item| (review, item))
    }

    pub async fn preview_reviewed_revoke(&self, actor: &Actor, id: i64, item: i64) -> Result<Preview> {
        self.preview(actor, revocation(&self.reviewed(actor, id, item).await?.1)).await
    }

    /// Revokes it as any other route would, and then notes the decision.
    pub async fn revoke_reviewed(&self, actor: &Actor, id: i64, item: i64, terms: Terms<'_>) -> Result<Outcome<()>> {
        let (review, item) =
            self.attempt(actor, Entry::new("review.revoke", format!("#{id}")), self.reviewed(actor, id, item)).await?;
        let outcome = self.submit(actor, revocation(&item), terms).await?;
        let mut tx = self.pool.begin().await?;
        rule(&mut tx, actor, &review, &item, Ruling::Revoke).await?;
        tx.commit().await?;
        Ok(outcome.map(drop))
    }
}
