//! The stored secrets: webhooks' URLs and signing secrets, sessions' ID tokens, and connectors' secrets.

use secrecy::{ExposeSecret, SecretString};
use store::sessions;
use store::targets::{self, Channel, Destination};
use uuid::Uuid;

use super::{App, Error, Result};

const NO_KEY: &str = "A webhook's URL is a secret, and can be stored only once the portal's config file has a \
                      server.secret_key to seal it with.";

/// A webhook's secrets, each through `convert`. An e-mail address is none.
fn converted(to: &Destination, convert: impl Fn(&str) -> Option<SecretString>) -> Option<Destination> {
    let Some(secret) = to.signing_secret.as_ref().filter(|_| to.channel != Channel::Email) else {
        return Some(to.clone());
    };
    let (address, signing_secret) = (convert(to.address.expose_secret())?, Some(convert(secret.expose_secret())?));
    Some(Destination { channel: to.channel, address, signing_secret })
}

impl App {
    pub(super) fn sealed(&self, target: Uuid, to: &Destination) -> Result<Destination> {
        converted(to, |secret| self.seal.close(target.as_bytes(), secret).map(Into::into))
            .ok_or_else(|| Error::conflict(NO_KEY).at("address"))
    }

    pub(super) fn unsealed(&self, target: Uuid, to: &Destination) -> Option<Destination> {
        converted(to, |stored| self.seal.open(target.as_bytes(), stored))
    }

    /// Puts under the present key what was stored with an old one, or before there was any.
    pub async fn seal_stored_secrets(&self) -> Result<()> {
        let db = &mut *self.db().await?;
        for target in targets::list(db, None).await?.into_iter().filter(|target| target.channel != Channel::Email) {
            let renew = |stored: &str| self.seal.renew(target.id.as_bytes(), stored).map(Into::into);
            if let Some(renewed) = targets::destination(db, target.id).await?.and_then(|to| converted(&to, renew)) {
                targets::set_destination(db, target.id, &renewed).await?;
            }
        }
        self.reseal_connectors(db).await?;
        for (id, stored) in sessions::id_tokens(db).await? {
            if let Some(renewed) = self.seal.renew(&id, &stored) {
                sessions::set_id_token(db, &id, &renewed).await?;
            }
        }
        Ok(())
    }
}
