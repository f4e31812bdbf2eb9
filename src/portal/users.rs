//! Reading Kafka users, and the wish for a new one.

use engine::Intent;
use model::audit::Entry;
use model::names::{self, Principal};
use model::quota::Quota;
use model::record::{Block, Grant, KafkaUser};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize, Serializer};
use store::{Page, acls, grants, limits, users};
use utoipa::ToSchema;

use super::topics::Listing;
use super::{Actor, App, Error, Made, Problems, Result, Standing, Wish};

#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewUser {
    #[schema(required)]
    pub name: String,
    /// Needed only when the caller has several teams, or is an admin.
    pub team: Option<String>,
    /// Marks the user as an external organisation's.
    pub organisation: Option<String>,
}

/// Only an admin lifts an admin's.
pub fn block(actor: &Actor, cluster: &str, user: &str) -> Wish {
    Wish::new(cluster, Intent::Block { user: user.into(), by_admin: actor.admin })
}

#[derive(Debug, Clone)]
pub struct UserView {
    pub user: KafkaUser,
    pub grants: Vec<Grant>,
    /// The most that the user's quota may be.
    pub quota_ceiling: Quota,
    /// It is blocked, and the broker was last seen to have that block.
    pub blocked: bool,
}

impl App {
    /// On one cluster, or on all.
    pub async fn users(&self, actor: &Actor, cluster: Option<&str>, listing: &Listing) -> Result<Page<KafkaUser>> {
        let search = self.search(actor, cluster, listing)?;
        Ok(users::search(&mut *self.db().await?, &search).await?)
    }

    pub async fn user(&self, actor: &Actor, cluster: &str, name: &str) -> Result<UserView> {
        actor.require_reader()?;
        let (cluster, db) = (self.cluster(cluster)?, &mut *self.db().await?);
        let user = users::by_name(db, &cluster.name, name).await?;
        let user =
            user.ok_or_else(|| Error::not_found(format!("There is no Kafka user {name} on {}.", cluster.name)))?;
        let limits = limits::all(db, &cluster.name).await?;
        let quota_ceiling =
            user.team.as_ref().and_then(|team| limits.get(team)).unwrap_or(&cluster.rules().limits).quota;
        let mut grants = grants::of_users(db, &cluster.name, &[user.id]).await?;
        super::grants::note_obstacles(db, &cluster.name, &mut grants).await?;
        let denies = Vec::from_iter(user.blocks.iter().filter(|block| !block.for_good).flat_map(Block::acls));
        let names = Vec::from_iter(denies.iter().map(|acl| acl.rule.name.as_str()));
        let seen =
            if names.is_empty() { Default::default() } else { acls::observed_on(db, &cluster.name, &names).await? };
        let blocked = user.block().is_some() && denies.iter().all(|acl| seen.contains(acl));
        Ok(UserView { grants, user, quota_ceiling, blocked })
    }

    /// A user with a password, or with `signs_in_elsewhere` a principal that is registered as it is.
    pub fn wish_user(&self, actor: &Actor, cluster: &str, input: &NewUser, signs_in_elsewhere: bool) -> Wish {
        let intent = self.cluster(cluster).and_then(|on| {
            let (team, mut problems) =
                (actor.acting_team(input.team.as_deref(), Standing::Owner)?, Problems::default());
            let name = match signs_in_elsewhere {
                true => Principal::parse(&input.name).map(|principal| principal.name().to_string()),
                false => names::check_label(input.name.trim()).map(|()| input.name.trim().into()),
            };
            let name = problems.check("name", name).unwrap_or_default();
            let organisation = problems.organisation(input.organisation.as_deref(), &on.name, on.is_external());
            problems.finish().map(|()| match signs_in_elsewhere {
                true => Intent::RegisterUser { name, team, organisation },
                false => Intent::CreateUser { name, team, organisation },
            })
        });
        Wish::checked(
            cluster,
            Entry::new(if signs_in_elsewhere { "user.register" } else { "user.create" }, &input.name),
            intent,
        )
    }

    /// The credential that a change has given a password.
    pub fn issued(&self, made: Made) -> Issued {
        let (principal, sign_in) = made.password.unwrap_or_default();
        let mechanism = self.cluster(&made.cluster).map(|on| on.kafka.mechanism().to_string()).unwrap_or_default();
        let name = sign_in.as_ref().map_or(names::user_name(&principal), |sign_in| &sign_in.name).to_string();
        Issued { name, principal, password: sign_in.map(|sign_in| sign_in.password), mechanism }
    }
}

/// A credential with its new password, which is shown once and never stored.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Issued {
    /// The name to sign in with. On Confluent Cloud, that is the id of an API key.
    pub name: String,
    pub principal: String,
    /// With 202, Kafka has yet to confirm it. Null if it couldn't be sent, and in a replay. A reset then makes another.
    #[serde(serialize_with = "reveal")]
    #[schema(value_type = Option<String>)]
    pub password: Option<SecretString>,
    pub mechanism: String,
}

fn reveal<S: Serializer>(password: &Option<SecretString>, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    password.as_ref().map(ExposeSecret::expose_secret).serialize(serializer)
}
