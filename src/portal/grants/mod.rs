//! Reading a grant, and the wish for a new one.

mod access_requests;
mod companions;
mod expiry;
mod obstacles;

pub use access_requests::{AccessRequest, Grantee};
pub use companions::Companions;
use engine::{GrantOrder, Intent};
use model::audit::Entry;
use model::grant::GrantSpec;
use model::record::Grant;
use model::typed::GrantId;
use serde::Deserialize;
use store::grants;
use utoipa::ToSchema;

use super::{Actor, App, Error, Made, Problems, Result, Wish};

pub(super) use expiry::read_expiry;
pub use expiry::{extension, extension_path};
pub(super) use obstacles::note_obstacles;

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

impl NewGrant {
    fn intent(&self) -> Result<Intent> {
        let mut problems = Problems::default();
        let order = GrantOrder::checked(&self.principal, &self.grant, &mut problems);
        let (expires_at, span) = problems.absorb(read_expiry(self.expires.as_deref())).unwrap_or_default();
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
