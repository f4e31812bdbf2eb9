//! What every preview answers, and the digest that every write takes.

use axum::Json;
use engine::{Effect, Line, OffsetMove};
use model::actor::Party;
use model::verdict::Verdict;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::problem::Result;
use super::views::{self, Grant, Impact};
use crate::portal::{self, Actor, App, Terms, Wish};

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct Expected {
    /// The `digest` of the preview. If the plan would now be another, nothing is done and the answer is 409.
    pub expect: Option<String>,
}

impl Expected {
    pub fn terms(&self) -> Terms<'_> {
        Terms { expect: self.expect.as_deref(), ..Terms::default() }
    }
}

/// What a change would do.
#[derive(Serialize, ToSchema)]
pub struct Preview {
    plan: Vec<Line>,
    /// Who would have to approve.
    needs: Vec<Party>,
    /// The policy rules and limits that it goes beyond.
    exceptions: Vec<String>,
    /// For the write's `expect`.
    digest: String,
    /// The access that it gives.
    gains: Vec<Effect>,
    /// The access and data that it takes, and what can't be undone.
    losses: Vec<Effect>,
    /// Kafka may discard messages that it would have kept.
    discards_data: bool,
    /// Who uses the topic, if the losses concern just one.
    impact: Option<Impact>,
    /// What else to know, or to do.
    note: Option<String>,
}

impl From<portal::Preview> for Preview {
    fn from(
        portal::Preview { plan, needs, exceptions, digest, gains, losses, discards_data, impact, note, .. }: portal::Preview,
    ) -> Self {
        Self { plan, needs, exceptions, digest, gains, losses, discards_data, impact: views::maybe(impact), note }
    }
}

#[derive(Serialize, ToSchema)]
pub struct RevokePreview {
    #[serde(flatten)]
    preview: Preview,
    grant: Option<Grant>,
    /// What the user can still read or write by another route. An explicit DENY ends that.
    remaining: Vec<Verdict>,
}

impl From<portal::Preview> for RevokePreview {
    fn from(mut preview: portal::Preview) -> Self {
        let (grant, remaining) = preview.revoked.take().unzip();
        Self { preview: preview.into(), grant: views::maybe(grant), remaining: remaining.unwrap_or_default() }
    }
}

#[derive(Serialize, ToSchema)]
pub struct OffsetMoves {
    #[serde(flatten)]
    preview: Preview,
    partitions: Vec<OffsetMove>,
}

impl From<portal::Preview> for OffsetMoves {
    fn from(mut preview: portal::Preview) -> Self {
        Self { partitions: std::mem::take(&mut preview.moves), preview: preview.into() }
    }
}

#[derive(Serialize, ToSchema)]
pub struct Rebuild {
    #[serde(flatten)]
    preview: Preview,
    /// The Kafka users whose passwords need resetting, since the portal never had them.
    passwords: Vec<String>,
}

impl From<portal::Preview> for Rebuild {
    fn from(mut preview: portal::Preview) -> Self {
        Self { passwords: std::mem::take(&mut preview.passwords), preview: preview.into() }
    }
}

pub async fn preview<T: From<portal::Preview>>(app: &App, actor: &Actor, wish: Wish) -> Result<Json<T>> {
    Ok(Json(app.preview(actor, wish).await?.into()))
}

pub async fn preview_jointly(app: &App, actor: &Actor, wish: portal::JointWish) -> Result<Json<Preview>> {
    Ok(Json(app.preview_jointly(actor, wish).await?.whole().into()))
}
