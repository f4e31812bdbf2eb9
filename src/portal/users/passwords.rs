//! Passwords: made here, written straight to Kafka, shown once, and never stored.

use clients::kafka::until_visible;
use model::audit::Entry;
use model::names::user_name;
use model::record::{Credential, KafkaUser, Password};
use secrecy::{ExposeSecret, SecretString};
use serde::{Serialize, Serializer};
use serde_json::json;
use store::audit;
use store::changes::Work;
use store::users;
use utoipa::ToSchema;

use crate::portal::desk::Desk;
use crate::portal::{Actor, App, Cluster, Error, Kind, Outcome, Result};

/// A credential with its new password.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Issued {
    /// The name to sign in with. On Confluent Cloud, that is the id of an API key.
    pub name: String,
    pub principal: String,
    /// Null if it couldn't be written to Kafka. A reset then makes another.
    #[serde(serialize_with = "reveal")]
    #[schema(value_type = Option<String>)]
    pub password: Option<SecretString>,
    pub mechanism: String,
}

fn reveal<S: Serializer>(password: &Option<SecretString>, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    password.as_ref().map(ExposeSecret::expose_secret).serialize(serializer)
}

/// The newest credential, if its password is the portal's to change.
fn own_credential(user: &KafkaUser) -> Result<&Credential> {
    let newest = user.credentials.iter().find(|credential| credential.principal == user.principal);
    newest.filter(|credential| credential.password != Password::Elsewhere).ok_or_else(|| {
        Error::conflict(format!("{} signs in with a credential that is managed elsewhere. An admin can hand its password over to Topicdesk.", user.name))
    })
}

impl App {
    pub(super) async fn issue_password(
        &self,
        actor: &Actor,
        cluster: &Cluster,
        user: &KafkaUser,
        principal: &str,
    ) -> Result<Outcome<Issued>> {
        let name = user_name(principal);

        // Held across the write, so that a delete can't slip in and leave a credential with no owner.
        let mut tx = self.pool.begin().await?;
        if !users::hold_credential(&mut tx, user.id, principal).await? {
            return Err(Error::conflict(format!("{name} is being deleted.")));
        }
        let written = cluster.kafka.issue_password(name).await;
        match &written {
            Ok(_) => users::put_credential(&mut tx, &cluster.name, user.id, principal, Password::Set).await?,
            Err(error) => {
                audit::record_refusal(
                    &mut tx,
                    &actor.author,
                    &user.entry("user.password").on(&cluster.name).detail(&error.message),
                )
                .await?
            }
        }
        tx.commit().await?;
        let mechanism = cluster.kafka.mechanism().to_string();
        let issued = |name, password| Issued { name, principal: principal.into(), password, mechanism };
        match written {
            Ok(sign_in) => {
                let _ = until_visible(|| cluster.kafka.scram_users(Some(vec![name.into()])), |found| !found.is_empty())
                    .await;
                Ok(Outcome::Done(issued(sign_in.name, Some(sign_in.password))))
            }
            Err(error) if error.is_transient() => Ok(Outcome::Pending(issued(name.into(), None))),
            Err(error) => Err(Error::new(
                Kind::Invalid,
                format!("Kafka refused the password of {name}: {error} Reset it once that is mended."),
            )),
        }
    }

    /// The old password stops working for new connections at once. Rotation avoids that.
    pub async fn reset_password(&self, actor: &Actor, cluster: &str, name: &str) -> Result<Outcome<Issued>> {
        self.attempt(actor, Entry::new("user.reset", name).on(cluster), async {
            let cluster = self.cluster(cluster)?;
            let mut desk = Desk::open(self, actor, cluster).await?;
            let user = desk.user(name).await?;
            let principal = &own_credential(&user)?.principal;
            if desk.state.error.is_some() {
                return Err(Error::new(
                    Kind::Unavailable,
                    format!("{} is down, so the password can't be changed. The old one stays.", cluster.name),
                ));
            }
            desk.record(user.entry("user.reset").detail(principal)).await?;
            desk.commit().await?;
            self.issue_password(actor, cluster, &user, principal).await
        })
        .await
    }

    /// Adds a second credential with the same grants and quota. Kafka keeps one password per name,
    /// so it signs in as `NAME.2`, then `NAME.3`, and so on.
    pub async fn rotate_password(&self, actor: &Actor, cluster: &str, name: &str) -> Result<Outcome<Issued>> {
        self.attempt(actor, Entry::new("user.rotate", name).on(cluster), async {
            let cluster = self.cluster(cluster)?;
            let mut user = Desk::open(self, actor, cluster).await?.user(name).await?;
            own_credential(&user)?;
            let first = user.generation;
            let successor = loop {
                user.generation += 1;
                let candidate = format!("{}.{}", user.name, user.generation);
                match self.require_unused(cluster, &candidate).await {
                    Err(error) if error.kind == Kind::Conflict && user.generation < first + 20 => {}
                    other => break other.map(|()| candidate)?,
                }
            };
            let principal = format!("User:{successor}");
            let mut desk = Desk::open(self, actor, cluster).await?;
            let current = desk.user(name).await?;
            if current.id != user.id
                || current.credentials.len() > 1
                || users::by_name(&mut desk.tx, &cluster.name, &successor).await?.is_some()
            {
                return Err(Error::conflict(format!("{name} has two credentials already. Retire one first.")));
            }
            users::save(&mut desk.tx, &KafkaUser { generation: user.generation, ..current }).await?;
            users::put_credential(&mut desk.tx, &cluster.name, user.id, &principal, Password::Unset).await?;
            desk.queue(
                Work::AddCredential { principal: principal.clone() },
                user.entry("user.rotate").after(json!({ "principal": principal })),
            )
            .await?;
            // The password comes last, so that nobody can sign in before the ACLs are there.
            if !self.settle(cluster, &desk.commit().await?).await? {
                return Ok(Outcome::Pending(Issued {
                    name: successor,
                    principal,
                    password: None,
                    mechanism: cluster.kafka.mechanism().to_string(),
                }));
            }
            self.issue_password(actor, cluster, &user, &principal).await
        })
        .await
    }

    /// Ends a rotation by removing one of the two credentials, with its ACLs.
    pub async fn retire_credential(
        &self,
        actor: &Actor,
        cluster: &str,
        name: &str,
        credential: &str,
    ) -> Result<Outcome<()>> {
        self.attempt(actor, Entry::new("user.retire", name).on(cluster), async {
            let cluster = self.cluster(cluster)?;
            let mut desk = Desk::open(self, actor, cluster).await?;
            let user = desk.user(name).await?;
            let principal = format!("User:{}", user_name(credential));
            let (leaving, staying): (Vec<_>, Vec<_>) =
                user.credentials.iter().filter(|c| !c.retiring).partition(|c| c.principal == principal);
            if leaving.is_empty() {
                return Err(Error::not_found(format!("{name} has no credential {credential}.")));
            }
            if !staying.iter().any(|credential| credential.password == Password::Set) {
                return Err(Error::conflict(format!(
                    "That would leave {name} with no working password. Rotate or reset first."
                )));
            }
            users::set_retiring(&mut desk.tx, &cluster.name, &principal, true).await?;
            let entry = user.entry("user.retire").before(json!({ "principal": principal }));
            desk.queue(Work::RetireCredential { principal }, entry).await?;
            Ok(Outcome::settled(self.settle(cluster, &desk.commit().await?).await?, ()))
        })
        .await
    }

    /// Lets a team reset and delete a password that another tool made.
    pub async fn hand_over_password(&self, actor: &Actor, cluster: &str, name: &str) -> Result<()> {
        self.attempt(actor, Entry::new("user.hand_over", name).on(cluster), async {
            actor.require_admin()?;
            let cluster = self.cluster(cluster)?;
            let has_password = !cluster.kafka.scram_users(Some(vec![name.into()])).await?.is_empty();
            let mut desk = Desk::open(self, actor, cluster).await?;
            let user = desk.user(name).await?;
            if user.team.is_none() || !has_password || own_credential(&user).is_ok() {
                return Err(Error::conflict(format!(
                    "{name} is not a team's user with a password that another tool made."
                )));
            }
            users::put_credential(&mut desk.tx, &cluster.name, user.id, &user.principal, Password::Set).await?;
            desk.record(user.entry("user.hand_over")).await?;
            desk.commit().await.map(drop)
        })
        .await
    }
}
