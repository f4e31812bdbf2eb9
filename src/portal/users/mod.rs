//! Kafka users: reading, creating, registering and deleting them.

mod passwords;
mod quotas;

use engine::{Line, Sign};
use model::acl::Resource;
use model::audit::Entry;
use model::names::{self, Principal};
use model::ownership::Name;
use model::quota::Quota;
use model::record::Grant;
use model::record::{KafkaUser, Password};
pub use passwords::Issued;
use serde::{Deserialize, Serialize};
use serde_json::json;
use store::Page;
use store::changes::Work;
use store::grants;
use store::users;
use utoipa::ToSchema;

use super::adoption::Selection;
use super::desk::Desk;
use super::topics::Listing;
use super::{Actor, App, Cluster, Error, Kind, Outcome, Problems, Result, Standing};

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

    /// Asks the broker, since the last scan is not good enough for this.
    async fn require_unused(&self, cluster: &Cluster, name: &str) -> Result<()> {
        let known = users::by_name(&mut *self.db().await?, &cluster.name, name).await?;
        if let Some(team) = known.and_then(|user| user.team) {
            return Err(Error::conflict(format!("{name} is taken: it belongs to the team {team}.")).at("name"));
        }
        if self.reachable(cluster).await?.is_none() || cluster.is_reserved(name) {
            return cluster.require_unused(name, None, false);
        }
        let (kafka, principal) = (&cluster.kafka, format!("User:{name}"));
        let (acls, taken) = tokio::try_join!(kafka.acls(Some(&principal)), kafka.taken_names(vec![name.into()]))?;
        cluster.require_unused(name, Some(!taken.is_empty()), !acls.is_empty())
    }

    /// Pending means that the user exists but its password couldn't be set. A reset finishes the job.
    pub async fn create_user(&self, actor: &Actor, cluster: &str, input: &NewUser) -> Result<Outcome<Issued>> {
        self.attempt(actor, Entry::new("user.create", &input.name).on(cluster), async {
            let cluster = self.cluster(cluster)?;
            let team = actor.acting_team(input.team.as_deref(), Standing::Owner)?;
            let mut problems = Problems::default();
            let name = input.name.trim();
            problems.check("name", names::check_label(name));
            let organisation =
                problems.organisation(input.organisation.as_deref(), &cluster.name, cluster.is_external());
            problems.finish()?;
            self.require_unused(cluster, name).await?;

            let outside = self.look(cluster, &super::outside::Wants { access: true, ..Default::default() }).await?;
            let mut desk = Desk::open(self, actor, cluster).await?.seeing(&outside);
            let user = desk.create_user(name, &team, organisation).await?;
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
            let organisation = problems.organisation(input.organisation.as_deref(), &on.name, on.is_external());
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
            desk.delete_user(name).await?;
            Ok(Outcome::settled(self.settle(cluster, &desk.commit().await?).await?, ()))
        })
        .await
    }
}

impl Cluster {
    /// Passes only for a name that would inherit nothing. `has_password` is `None` where the broker didn't say.
    pub(super) fn require_unused(&self, name: &str, has_password: Option<bool>, has_acls: bool) -> Result<()> {
        let why = match has_password {
            _ if self.is_reserved(name) => "it is reserved on this cluster",
            Some(true) => "the cluster has a password or an account for it. An admin can assign it to a team",
            _ if has_acls => {
                "ACLs on the broker name it, and a new user would inherit them. An admin can assign it to a team"
            }
            Some(false) => return Ok(()),
            None => {
                let message = format!(
                    "{} doesn't answer, so a new name can't be checked or given a password. Try again once it is back.",
                    self.name
                );
                return Err(Error::new(Kind::Unavailable, message));
            }
        };
        Err(Error::conflict(format!("{name} is taken: {why}.")).at("name"))
    }
}

impl Desk<'_> {
    /// Records a user with no password yet. The caller has made sure that the broker doesn't know the name.
    pub(super) async fn create_user(
        &mut self,
        name: &str,
        team: &str,
        organisation: Option<String>,
    ) -> Result<KafkaUser> {
        self.actor.require(Standing::Owner, team)?;
        self.admitted("team", team).await?;
        if users::by_name(&mut self.tx, &self.cluster.name, name).await?.is_some() {
            return Err(Error::conflict(format!("{name} is taken.")).at("name"));
        }
        let user = KafkaUser {
            team: Some(team.into()),
            organisation,
            ..users::ensure(&mut self.tx, &self.cluster.name, name).await?
        };
        users::save(&mut self.tx, &user).await?;
        users::put_credential(&mut self.tx, &self.cluster.name, user.id, &user.principal, Password::Unset).await?;
        let default_group = self.holders(Name::literal(Resource::Group, name), team).await?;
        if default_group.open_to(team).is_ok() {
            self.reserve(&default_group, team).await?;
        }
        self.record(
            user.entry("user.create").after(json!({ "principal": user.principal, "organisation": user.organisation })),
        )
        .await?;
        self.fit_under_ceiling(&user).await?;
        self.mark_new(user.id).await?;
        self.effects.plan.insert(0, Line::new(Sign::Add, format!("Kafka user {name}, of the team {team}")));
        Ok(user)
    }

    pub(super) async fn delete_user(&mut self, name: &str) -> Result<()> {
        let user = self.user(name).await?;
        self.require_unmanaged(user.source.as_ref(), name)?;
        let held = grants::of_user(&mut self.tx, &self.cluster.name, user.id).await?;
        let denied =
            held.iter().any(|grant| grant.acls.iter().any(|rule| rule.permission == model::acl::Permission::Deny));
        if denied
            && !self.actor.admin
            && user.credentials.iter().any(|credential| credential.password == Password::Elsewhere)
        {
            return Err(Error::forbidden(format!(
                "{name} could still sign in, and deleting it would lift a DENY. Only an admin may do that."
            )));
        }
        users::set_deleting(&mut self.tx, user.id, true).await?;
        let summaries: Vec<String> = held.iter().map(|grant| grant.spec.summary()).collect();
        self.queue(
            Work::DeleteUser { user: user.id },
            user.entry("user.delete").before(json!({ "grants": summaries })),
        )
        .await?;
        Ok(())
    }
}
