//! Reading a grant, and the wish for a new one.

mod companions;
mod obstacles;

pub use companions::Companions;
use engine::{GrantOrder, Intent};
use model::audit::Entry;
use model::grant::GrantSpec;
use model::record::Grant;
use model::times;
use model::typed::GrantId;
use model::units::Quantity;
pub(super) use obstacles::note_obstacles;
use serde::Deserialize;
use store::grants;
use time::OffsetDateTime;
use utoipa::ToSchema;

use super::{Actor, App, Error, Made, Problems, Result, Wish};

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewGrant {
    /// `User:name`, or the bare name.
    pub principal: String,
    pub grant: GrantSpec,
    /// When it is revoked: a time in RFC 3339, a date, or a span from now such as `30 days`.
    #[serde(default)]
    pub expires: Option<String>,
}

/// The time, and the span in milliseconds if it was given as one.
pub(super) fn parse_expiry(text: &str) -> std::result::Result<(Option<OffsetDateTime>, Option<i64>), String> {
    let unreadable = || "Enter a date such as 2027-03-31, or a span such as “30 days”.".to_string();
    if let Some(at) = times::parse(text) {
        return at.map(|at| (Some(at), None));
    }
    match Quantity::Duration.parse(text) {
        _ if text.eq_ignore_ascii_case("never") => Ok((None, None)),
        Ok(-1) => Ok((None, None)),
        Ok(ms) if text.contains(char::is_alphabetic) => {
            let at = OffsetDateTime::now_utc().checked_add(time::Duration::milliseconds(ms));
            Ok((Some(at.ok_or_else(unreadable)?), Some(ms)))
        }
        Err(why) if why != Quantity::Duration.unreadable() => Err(why),
        _ => Err(unreadable()),
    }
}

impl NewGrant {
    fn intent(&self) -> Result<Intent> {
        let mut problems = Problems::default();
        let order = GrantOrder::checked(&self.principal, &self.grant, &mut problems);
        let expires = self.expires.as_deref().map(str::trim).filter(|text| !text.is_empty());
        let (expires_at, span) =
            expires.and_then(|text| problems.check("expires", parse_expiry(text))).unwrap_or_default();
        problems.finish().map(|()| Intent::Grant(GrantOrder { expires_at, span, ..order }))
    }

    pub fn wish(&self, cluster: &str) -> Wish {
        Wish::checked(cluster, Entry::new("grant.create", self.grant.topic().unwrap_or(&self.principal)), self.intent())
    }
}

impl App {
    /// The grant that a change has made.
    pub async fn made_grant(&self, actor: &Actor, made: Made) -> Result<Grant> {
        let grant = self.grant_by_id(actor, &made.cluster, made.grant.unwrap_or_default()).await?;
        // Its plan has read the broker since the last scan.
        Ok(Grant { obstacle: made.preview.obstacle, ..grant })
    }

    pub async fn grant_by_id(&self, actor: &Actor, cluster: &str, id: GrantId) -> Result<Grant> {
        actor.require_reader()?;
        let (db, cluster) = (&mut *self.db().await?, &self.cluster(cluster)?.name);
        let mut found = grants::by_ids(db, cluster, &[id]).await?;
        note_obstacles(db, cluster, &mut found).await?;
        found.pop().ok_or_else(|| Error::not_found("There is no such grant. It may have been revoked."))
    }
}
