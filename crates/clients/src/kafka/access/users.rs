//! Makes and deletes what a client signs in with: a SCRAM password, an API key or a service user's password.

use std::collections::BTreeSet;

use futures_util::{StreamExt, TryStreamExt, stream};
use model::platform::Feature;
use rand::distributions::{Alphanumeric, DistString};
use secrecy::{ExposeSecret, SecretString};

use super::Access;
use crate::hosted::cloud::{self, Cloud};
use crate::kafka::error::NOT_FOUND;
use crate::kafka::{Kafka, KafkaError, Mechanism, Result};
use crate::rest::{self, RestError};

pub struct SignIn {
    /// The user's own, or the id of its API key.
    pub name: String,
    pub password: SecretString,
}

/// What a platform says of how its clients connect.
#[derive(Debug, Default)]
pub struct Welcome {
    /// Where passwords are taken, if that is a port of its own.
    pub sasl_address: Option<String>,
    /// PEM text.
    pub ca: Option<String>,
}

/// Deletes an account's keys for this cluster, and the account too if it was made for nothing else.
async fn delete_keys(cloud: &Cloud, name: &str) -> rest::Result<()> {
    let Some(account) = cloud.accounts().await?.by_name.remove(name) else { return Ok(()) };
    for key in cloud.keys(&account, false).await? {
        cloud.delete_key(&key).await?;
    }
    if account.description == Some(cloud.mark()) && cloud.keys(&account, true).await?.is_empty() {
        cloud.delete_account(&account).await?;
    }
    Ok(())
}

/// The old keys are given their end only once the new secret is in hand, so a create that goes unanswered costs nothing.
async fn replace_key(cloud: &Cloud, name: &str) -> rest::Result<SignIn> {
    let unseen = || RestError { status: None, message: "Confluent Cloud doesn't list the account yet.".into() };
    let account = cloud.accounts().await?.by_name.remove(name).ok_or_else(unseen)?;
    let old = cloud.keys(&account, false).await?;
    let (name, password) = cloud.create_key(&account).await?;
    for key in old {
        cloud.end_soon(&key).await?;
    }
    Ok(SignIn { name, password })
}

pub fn new_password() -> SecretString {
    Alphanumeric.sample_string(&mut rand::rngs::OsRng, 32).into()
}

impl Kafka {
    /// What the passwords that are issued here are for.
    pub fn mechanism(&self) -> Mechanism {
        if matches!(self.provider(), Access::Cloud(_)) { Mechanism::Plain } else { Mechanism::Scram512 }
    }

    /// The users that exist, among those named or among all.
    pub async fn scram_users(&self, among: Option<Vec<String>>) -> Result<BTreeSet<String>> {
        let mut all = match self.accounts().await? {
            Some(all) => all,
            None if self.platform().has_iam => self.secret_users(among.clone()).await?,
            None => return self.describe_scram(among).await,
        };
        if let Some(among) = among.map(BTreeSet::from_iter) {
            all.retain(|name| among.contains(name));
        }
        Ok(all)
    }

    /// MSK's brokers hear of a secret minutes late, and need not list users at all, so the secrets count too.
    async fn secret_users(&self, among: Option<Vec<String>>) -> Result<BTreeSet<String>> {
        let mut all = match self.provider() {
            _ if self.platform().lacks.contains_key(&Feature::Acls) => return Ok(BTreeSet::new()),
            Access::Msk(msk) if msk.kms_key.is_some() => self.ask(msk.users()).await?.into_keys().collect(),
            _ => BTreeSet::new(),
        };
        match self.describe_scram(among).await {
            Err(error) if error.is_transient() => return Err(error),
            listed => all.extend(listed.unwrap_or_default()),
        }
        Ok(all)
    }

    pub async fn welcome(&self) -> Result<Welcome> {
        let Access::Aiven(aiven) = self.provider() else { return Ok(Welcome::default()) };
        self.ask(aiven.welcome(self.shared.bootstrap.split(':').next().unwrap_or_default())).await
    }

    /// Finishes the resets whose old keys have outlived their overlap with the new one.
    pub async fn end_replaced_keys(&self) -> Result<()> {
        let Access::Cloud(cloud) = self.provider() else { return Ok(()) };
        self.ask(cloud.delete_ended_keys()).await
    }

    /// A vendor's accounts. `None` where a user needs none, being just a name in ACLs.
    pub async fn accounts(&self) -> Result<Option<BTreeSet<String>>> {
        Ok(match self.provider() {
            Access::Cloud(cloud) => Some(self.ask(cloud.accounts()).await?.by_name.into_keys().collect()),
            Access::Aiven(aiven) => Some(self.ask(aiven.users()).await?),
            Access::Brokers | Access::Mds(_) | Access::Msk(_) => None,
        })
    }

    /// Among these names, those that exist, or that a vendor gives a meaning or rights of their own.
    pub async fn taken_names(&self, names: Vec<String>) -> Result<BTreeSet<String>> {
        let spoken_for = match self.provider() {
            Access::Cloud(_) => names.iter().filter(|name| cloud::is_id(name)).cloned().collect(),
            Access::Aiven(aiven) => self.ask(aiven.with_rights(&names)).await?,
            // A namesake in LDAP is the same principal.
            Access::Mds(_) => {
                let holder = |name: String| async move {
                    Ok::<_, KafkaError>((!self.roles_of(&format!("User:{name}")).await?.is_empty()).then_some(name))
                };
                let each: Vec<_> = stream::iter(names.clone()).map(holder).buffered(8).try_collect().await?;
                each.into_iter().flatten().collect()
            }
            Access::Brokers | Access::Msk(_) => BTreeSet::new(),
        };
        Ok(&self.scram_users(Some(names)).await? | &spoken_for)
    }

    /// Makes a vendor's account that nobody can sign in to yet. That it exists is no error.
    pub(in crate::kafka) async fn open_account(&self, name: &str, description: Option<&str>) -> Result<()> {
        match self.provider() {
            Access::Cloud(cloud) => self.ask(cloud.create_account(name, description.unwrap_or(&cloud.mark()))).await,
            Access::Aiven(aiven) => self.ask(aiven.create_user(name)).await,
            Access::Brokers | Access::Mds(_) | Access::Msk(_) => Ok(()),
        }
    }

    /// Deletes a vendor's account, with whatever keys it has.
    pub(in crate::kafka) async fn close_account(&self, name: &str) -> Result<()> {
        let Access::Cloud(cloud) = self.provider() else {
            return Err(KafkaError::invalid("This cluster has no service accounts."));
        };
        let account = self.ask(cloud.accounts()).await?.by_name.remove(name);
        let Some(account) = account else { return Ok(()) };
        self.ask(cloud.delete_account(&account)).await
    }

    /// Gives a user a new password in place of any other, and makes the user if need be.
    pub(in crate::kafka) async fn issue_password(&self, user: &str, password: SecretString) -> Result<SignIn> {
        if self.accounts().await?.is_some_and(|all| !all.contains(user)) {
            self.open_account(user, None).await?;
        }
        match self.provider() {
            Access::Cloud(cloud) => return self.ask(replace_key(cloud, user)).await,
            Access::Aiven(aiven) => self.ask(aiven.set_password(user, &password)).await?,
            Access::Msk(msk) => self.ask(msk.set_password(user, &password)).await?,
            Access::Brokers | Access::Mds(_) => {
                self.set_password(user, &password).await?;
                self.replace_second_password(user, &password).await?;
            }
        }
        Ok(SignIn { name: user.into(), password })
    }

    /// Kafka keeps a password for each mechanism, and another tool may have set that of SCRAM-SHA-256. Deleting it
    /// tells whether there is one, where a read may lag. Its clients then get the new password like any other.
    async fn replace_second_password(&self, user: &str, password: &SecretString) -> Result<()> {
        let (user, password) = (user.to_string(), password.clone());
        self.call(move |admin| match admin.alter_credential(&user, Mechanism::Scram256, None) {
            Ok(()) => admin.alter_credential(&user, Mechanism::Scram256, Some(password.expose_secret())),
            Err(error) if error.code == NOT_FOUND => Ok(()),
            Err(error) => Err(error),
        })
        .await
    }

    /// Sets a SCRAM password on the brokers.
    pub async fn set_password(&self, user: &str, password: &SecretString) -> Result<()> {
        let (user, password) = (user.to_string(), password.clone());
        self.call(move |admin| admin.alter_credential(&user, Mechanism::Scram512, Some(password.expose_secret()))).await
    }

    /// Deletes a user's credential for one mechanism. That there is none is no error.
    pub async fn delete_credential(&self, user: &str, mechanism: Mechanism) -> Result<()> {
        match self.provider() {
            Access::Cloud(cloud) => self.ask(delete_keys(cloud, user)).await,
            Access::Aiven(aiven) => self.ask(aiven.delete_user(user)).await,
            Access::Msk(msk) => self.ask(msk.delete_user(user)).await,
            Access::Brokers | Access::Mds(_) => {
                let user = user.to_string();
                let deleted = self.call(move |admin| admin.alter_credential(&user, mechanism, None)).await;
                deleted.or_else(|error: KafkaError| if error.code == NOT_FOUND { Ok(()) } else { Err(error) })
            }
        }
    }

    /// Whom a vendor takes this connection for, where that is not its user name.
    pub async fn own_principal(&self) -> Result<Option<String>> {
        match (self.provider(), &self.shared.connection.username) {
            (Access::Cloud(cloud), Some(key)) => self.ask(cloud.owner_of(key)).await,
            _ => Ok(None),
        }
    }
}
