//! Where notifications go. The portal will call whatever a target names, so teams may name only hosts that admins allow.

use anyhow::anyhow;
use model::audit::Entry;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use store::outbox::Delivery;
use store::targets::{self, Audience, Channel, Destination, Target};
use store::{Db, audit};
use time::OffsetDateTime;
use url::Url;
use utoipa::ToSchema;
use uuid::Uuid;

use super::delivery::{mail, webhook};
use super::{Actor, App, Error, Result, Standing};

const MAX_ADDRESS: usize = 2000;

/// The domains of the URLs that Teams gives out.
const TEAMS_DOMAINS: [&str; 3] = [".logic.azure.com", ".powerplatform.com", ".webhook.office.com"];

model::word_enum! { WebhookFormat { Slack, Teams } }

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewTarget {
    /// A webhook's URL, or an e-mail address.
    #[schema(value_type = String)]
    pub address: SecretString,
    /// What a webhook is sent. By default it goes by the URL's host.
    pub format: Option<WebhookFormat>,
    pub audience: Audience,
    /// Needed for the audience `team`.
    pub team: Option<String>,
}

impl App {
    pub async fn notification_targets(&self, actor: &Actor) -> Result<Vec<Target>> {
        actor.require_reader()?;
        let mut all = targets::list(&mut *self.db().await?, None).await?;
        all.retain(|target| actor.sees_all() || target.team.as_deref().is_some_and(|team| actor.sees_team(team)));
        Ok(all)
    }

    /// Passes if admins allow teams to name this target's host.
    fn require_allowed_host(&self, target: &Target) -> Result<()> {
        let (allowed, label) = (&self.config.notifications.allowed_hosts, target.label.to_lowercase());
        let host = label.rsplit('@').next().unwrap_or_default();
        let covers = |pattern: &String| match pattern.to_lowercase().strip_prefix('*') {
            Some(domain) => domain.starts_with('.') && host.ends_with(domain),
            None => host.eq_ignore_ascii_case(pattern),
        };
        let which = if allowed.is_empty() { "none".into() } else { allowed.join(", ") };
        let refusal = format!(
            "Teams may name only the hosts in notifications.allowed_hosts: {which}. Ask {}.",
            self.config.server.contact
        );
        if allowed.iter().any(covers) { Ok(()) } else { Err(Error::forbidden(refusal).at("address")) }
    }

    /// Returns the target and, for a webhook, its signing secret, which is never shown again.
    pub async fn add_notification_target(
        &self,
        actor: &Actor,
        new: NewTarget,
    ) -> Result<(Target, Option<SecretString>)> {
        self.attempt(actor, Entry::new("notification.add", "a target"), async {
            actor.require(Standing::Owner, new.team.as_deref().filter(|_| new.audience == Audience::Team))?;
            let address = new.address.expose_secret().trim();
            let (channel, label) = self.read_address(address, new.format)?;
            let (audience, team) = (new.audience, new.team);
            if team.is_some() != (audience == Audience::Team) {
                return Err(Error::invalid("team", "Name a team when the target is for one team, and only then."));
            }
            let target = Target {
                id: Uuid::now_v7(),
                channel,
                label,
                audience,
                team,
                by_team: !actor.admin,
                tried_at: None,
                error: None,
                waiting: 0,
            };
            if target.by_team {
                self.require_allowed_host(&target)?;
            }
            let signing_secret = (channel != Channel::Email).then(|| hex::encode(rand::random::<[u8; 32]>()).into());
            let destination = Destination { channel, address: address.into(), signing_secret };
            let mut db = self.pool.begin().await?;
            if !targets::add(&mut db, &target, &self.sealed(target.id, &destination)?).await? {
                return Err(Error::invalid("team", "There is no team of that name."));
            }
            audit::record(&mut db, &actor.author, &entry("notification.add", &target)).await?;
            db.commit().await?;
            Ok((target, destination.signing_secret))
        })
        .await
    }

    pub async fn remove_notification_target(&self, actor: &Actor, id: Uuid) -> Result<()> {
        self.attempt(actor, Entry::new("notification.remove", id), async {
            let mut db = self.pool.begin().await?;
            let target = own(&mut db, actor, id).await?;
            targets::remove(&mut db, id).await?;
            audit::record(&mut db, &actor.author, &entry("notification.remove", &target)).await?;
            Ok(db.commit().await?)
        })
        .await
    }

    /// Sends a test at once, and returns the target with the result.
    pub async fn test_notification_target(&self, actor: &Actor, id: Uuid) -> Result<Target> {
        self.attempt(actor, Entry::new("notification.test", id), async {
            let target = own(&mut *self.db().await?, actor, id).await?;
            audit::record(&mut *self.db().await?, &actor.author, &entry("notification.test", &target)).await?;
            let test = Delivery {
                id: Uuid::now_v7(),
                target_id: id,
                kind: "notification.test".into(),
                cluster: String::new(),
                teams: target.team.into_iter().collect(),
                text: format!("This is a test that {} sent.", actor.author.label),
                path: "/notifications".into(),
                attempts: 1,
                created_at: OffsetDateTime::now_utc(),
            };
            self.deliver(&test).await?;
            load(&mut *self.db().await?, id).await
        })
        .await
    }

    /// Makes one attempt and notes its result on the target. Returns false if it is worth trying again.
    pub(crate) async fn deliver(&self, delivery: &Delivery) -> Result<bool> {
        let Some(to) = targets::destination(&mut *self.db().await?, delivery.target_id).await? else { return Ok(true) };
        let link = self.config.server.url(&delivery.path);
        let by_team = targets::list(&mut *self.db().await?, Some(delivery.target_id))
            .await?
            .pop()
            .filter(|target| target.by_team);
        let sent = match (self.unsealed(delivery.target_id, &to), &self.config.smtp) {
            _ if by_team.is_some_and(|target| self.require_allowed_host(&target).is_err()) => {
                Err(anyhow!("Admins no longer allow its host."))
            }
            (None, _) => Err(anyhow!("No key in server.secret_key or server.old_secret_keys opens its URL.")),
            (Some(Destination { channel, address, signing_secret: Some(secret) }), _) => {
                webhook::post(channel, &address, &secret, delivery, &link).await
            }
            (Some(to), Some(smtp)) => mail::send(smtp, to.address.expose_secret(), delivery, &link).await,
            _ => Err(anyhow!(NO_SMTP)),
        };
        let error: Option<String> =
            sent.err().map(|e| e.to_string().chars().filter(|c| !c.is_control()).take(300).collect());
        targets::note_attempt(&mut *self.db().await?, delivery.target_id, error.as_deref()).await?;
        Ok(error.is_none())
    }

    /// The channel, and the part of the address that may be shown. No message repeats the address.
    fn read_address(&self, address: &str, format: Option<WebhookFormat>) -> Result<(Channel, String)> {
        let refuse = |why: &str| Err(Error::invalid("address", why));
        if address.len() > MAX_ADDRESS || address.contains(char::is_control) {
            return refuse("An address is one line of at most 2,000 characters.");
        }
        match Url::parse(address) {
            Ok(url) if ["http", "https"].contains(&url.scheme()) => {
                let is_microsofts =
                    TEAMS_DOMAINS.iter().any(|domain| url.host_str().is_some_and(|host| host.ends_with(domain)));
                let is_teams = format.map_or(is_microsofts, |format| format == WebhookFormat::Teams);
                Ok((
                    if is_teams { Channel::Teams } else { Channel::Webhook },
                    url[url::Position::BeforeHost..url::Position::AfterPort].into(),
                ))
            }
            _ if !mail::is_address(address) => {
                refuse("Enter a URL that starts with https:// or http://, or an e-mail address.")
            }
            _ if self.config.smtp.is_none() => refuse(NO_SMTP),
            _ => Ok((Channel::Email, address.into())),
        }
    }
}

const NO_SMTP: &str = "E-mail needs an [smtp] table in the portal's config file.";

async fn load(db: &mut Db, id: Uuid) -> Result<Target> {
    targets::list(db, Some(id)).await?.pop().ok_or_else(|| Error::not_found("There is no such notification target."))
}

/// A target that the actor manages. To anyone but an admin, one that doesn't exist is an admin's.
async fn own(db: &mut Db, actor: &Actor, id: Uuid) -> Result<Target> {
    let target = load(db, id).await;
    actor.require(Standing::Owner, target.as_ref().ok().and_then(|target| target.team.as_deref()))?;
    target
}

fn entry(action: &'static str, target: &Target) -> Entry {
    let audience = target.team.clone().unwrap_or_else(|| target.audience.to_string());
    Entry::new(action, &target.label).team(target.team.as_deref()).detail(format!("{} for {audience}", target.channel))
}
