//! Kafka users: reading, creating, registering and deleting them.

mod passwords;
mod quotas;

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

pub use passwords::Issued;

use super::adoption::Selection;
use super::desk::Desk;
use super::topics::Listing;
use super::{Actor, App, Cluster, Error, Kind, Outcome, Problems, Result, Standing};
use crate::model::acl::Resource;
use crate::model::names::{self, Principal};
use crate::model::ownership::Name;
use crate::model::quota::Quota;
use crate::store::audit::Entry;
use crate::store::changes::Work;
use crate::store::grants::{self, Grant};
use crate::store::users::{self, KafkaUser, Password};
use crate::store::{Page, clusters};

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

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct UserView {
    #[serde(flatten)]
    pub user: KafkaUser,
    pub grants: Vec<Grant>,
    /// The most that the user's quota may be.
    pub quota_ceiling: Quota,
}

impl KafkaUser {
    pub(crate) fn entry(&self, action: &'static str) -> Entry {
        Entry::new(action, &self.name).team(self.team.as_deref())
    }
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
        let quota_ceiling = super::rules::limits(db, cluster, user.team.as_deref().unwrap_or_default()).await?.quota;
        Ok(UserView { grants: grants::of_user(db, &cluster.name, user.id).await?, user, quota_ceiling })
    }

    /// Passes only for a name that would inherit nothing. The last scan is not good enough for that.
    async fn require_unused(&self, cluster: &Cluster, name: &str) -> Result<()> {
        let taken = |why: &str| Err(Error::conflict(format!("{name} is taken: {why}.")).at("name"));
        if cluster.is_reserved(name) {
            return taken("it is reserved on this cluster");
        }
        let (known, state) = {
            let db = &mut *self.db().await?;
            (users::by_name(db, &cluster.name, name).await?, clusters::state(db, &cluster.name).await?)
        };
        if let Some(team) = known.and_then(|user| user.team) {
            return taken(&format!("it belongs to the team {team}"));
        }
        if state.error.is_some() {
            return Err(Error::new(
                Kind::Unavailable,
                format!(
                    "{} is down, so a new name can't be checked or given a password. Try again once it is back.",
                    cluster.name
                ),
            ));
        }
        let principal = format!("User:{name}");
        let (acls, credentials) =
            tokio::try_join!(cluster.kafka.acls(Some(&principal)), cluster.kafka.scram_users(Some(vec![name.into()])))?;
        match (credentials.is_empty(), acls.is_empty()) {
            (false, _) => taken("it has a password on the broker. An admin can assign it to a team"),
            (_, false) => {
                taken("ACLs on the broker name it, and a new user would inherit them. An admin can assign it to a team")
            }
            _ => Ok(()),
        }
    }

    /// Pending means that the user exists but its password couldn't be set. A reset finishes the job.
    pub async fn create_user(&self, actor: &Actor, cluster: &str, input: &NewUser) -> Result<Outcome<Issued>> {
        self.attempt(actor, Entry::new("user.create", &input.name).on(cluster), async {
            let cluster = self.cluster(cluster)?;
            let team = actor.acting_team(input.team.as_deref(), Standing::Owner)?;
            let mut problems = Problems::default();
            let name = input.name.trim();
            problems.check("name", names::check_label(name));
            let organisation = problems.organisation(input.organisation.as_deref(), cluster);
            problems.finish()?;
            self.require_unused(cluster, name).await?;

            let outside = self.look(cluster, &super::outside::Wants { access: true, ..Default::default() }).await?;
            let mut desk = Desk::open(self, actor, cluster).await?.seeing(&outside);
            desk.admitted("team", &team).await?;
            if users::by_name(&mut desk.tx, &cluster.name, name).await?.is_some() {
                return Err(Error::conflict(format!("{name} is taken.")).at("name"));
            }
            let user = KafkaUser {
                team: Some(team.clone()),
                organisation,
                ..users::ensure(&mut desk.tx, &cluster.name, name).await?
            };
            users::save(&mut desk.tx, &user).await?;
            users::put_credential(&mut desk.tx, &cluster.name, user.id, &user.principal, Password::Unset).await?;
            let default_group = desk.holders(Name::literal(Resource::Group, name), &team).await?;
            if default_group.open_to(&team).is_ok() {
                desk.reserve(&default_group, &team).await?;
            }
            desk.record(
                user.entry("user.create")
                    .after(json!({ "principal": user.principal, "organisation": user.organisation })),
            )
            .await?;
            desk.fit_under_ceiling(&user).await?;
            let changes = desk.commit().await?;
            self.settle(cluster, &changes).await?;
            self.issue_password(actor, cluster, &user, &user.principal).await
        })
        .await
    }

    /// Gives a team a principal that signs in some other way. Any ACLs that it has become grants.
    pub async fn register_user(&self, actor: &Actor, cluster: &str, input: &NewUser) -> Result<UserView> {
        self.attempt(actor, Entry::new("user.register", &input.name).on(cluster), async {
            actor.require_admin()?;
            let on = self.cluster(cluster)?;
            let team = actor.acting_team(input.team.as_deref(), Standing::Owner)?;
            let mut problems = Problems::default();
            let principal = problems.check("name", Principal::parse(&input.name));
            let organisation = problems.organisation(input.organisation.as_deref(), on);
            problems.finish()?;
            let name = principal.as_ref().map_or("", Principal::name);
            self.scan_now(on).await?;
            let mut desk = Desk::open(self, actor, on).await?;
            desk.adopt(&team, &Selection { principals: vec![name.into()], ..Selection::default() }).await.map_err(
                |error| {
                    if error.kind == Kind::Conflict { error.at("name") } else { error }
                },
            )?;
            let user = KafkaUser { organisation, ..desk.user(name).await? };
            users::save(&mut desk.tx, &user).await?;
            desk.commit().await?;
            self.user(actor, cluster, name).await
        })
        .await
    }

    /// Revokes all its grants, and deletes any password that is the portal's to delete.
    pub async fn delete_user(&self, actor: &Actor, cluster: &str, name: &str) -> Result<Outcome<()>> {
        self.attempt(actor, Entry::new("user.delete", name).on(cluster), async {
            let cluster = self.cluster(cluster)?;
            let mut desk = Desk::open(self, actor, cluster).await?;
            let user = desk.user(name).await?;
            let held = grants::of_user(&mut desk.tx, &cluster.name, user.id).await?;
            let denied = held
                .iter()
                .any(|grant| grant.acls.iter().any(|rule| rule.permission == crate::model::acl::Permission::Deny));
            if denied
                && !actor.admin
                && user.credentials.iter().any(|credential| credential.password == Password::Elsewhere)
            {
                return Err(Error::forbidden(format!(
                    "{name} could still sign in, and deleting it would lift a DENY. Only an admin may do that."
                )));
            }
            users::set_deleting(&mut desk.tx, user.id, true).await?;
            let summaries: Vec<String> = held.iter().map(|grant| grant.spec.summary()).collect();
            desk.queue(
                Work::DeleteUser { user: user.id },
                user.entry("user.delete").before(json!({ "grants": summaries })),
            )
            .await?;
            Ok(Outcome::settled(self.settle(cluster, &desk.commit().await?).await?, ()))
        })
        .await
    }
}
