//! What files manage is changed only through them, until it is released.

use model::audit::Entry;
use model::record::ManagedBy;
use serde::Deserialize;
use store::grants;
use store::sources;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::portal::desk::Desk;
use crate::portal::{Actor, App, Error, Result, Standing};

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Managed {
    /// With the grants on it that the same files manage.
    Topic(String),
    User(String),
    Grant(Uuid),
}

impl Desk<'_> {
    /// Passes unless files other than this desk's own manage `name`.
    pub fn require_unmanaged(&self, by: Option<&ManagedBy>, name: &str) -> Result<()> {
        match by.filter(|by| Some(by.id) != self.source) {
            None => Ok(()),
            Some(by) => {
                Err(Error::conflict(format!("{name} is managed by {}. Change it there, or release it first.", by.name)))
            }
        }
    }
}

impl App {
    /// Nothing changes on the broker. Files that still declare it take it over again when next applied.
    pub async fn release(&self, actor: &Actor, cluster: &str, what: &Managed) -> Result<()> {
        let object = match what {
            Managed::Topic(name) | Managed::User(name) => name.clone(),
            Managed::Grant(id) => id.to_string(),
        };
        self.attempt(actor, Entry::new("source.release", object).on(cluster), async {
            let mut desk = Desk::open(self, actor, self.cluster(cluster)?).await?;
            let (ids, by, entry) = match what {
                Managed::Topic(name) => {
                    let topic = desk.topic(name, Standing::Owner).await?;
                    let on_it = grants::touching(&mut desk.tx, cluster, std::slice::from_ref(name)).await?.into_iter();
                    let along = on_it.filter(|grant| grant.topic_id == Some(topic.id) && grant.source == topic.source);
                    (
                        along.map(|grant| grant.id).chain([topic.id]).collect(),
                        topic.source.clone(),
                        topic.entry("source.release"),
                    )
                }
                Managed::User(name) => {
                    let user = desk.user(name).await?;
                    (vec![user.id], user.source.clone(), user.entry("source.release"))
                }
                Managed::Grant(id) => {
                    let grant = grants::by_id(&mut desk.tx, cluster, *id)
                        .await?
                        .ok_or_else(|| Error::not_found("There is no such grant."))?;
                    let team = grant.source.as_ref().map_or(grant.team.as_deref(), |by| by.team.as_deref());
                    let entry = Entry::new("source.release", format!("{}: {}", grant.user, grant.spec.summary()))
                        .team(team)
                        .topic(grant.topic_id);
                    actor.require(Standing::Owner, team)?;
                    (vec![grant.id], grant.source, entry)
                }
            };
            let by = by.ok_or_else(|| Error::conflict("No files manage this."))?;
            actor.require(Standing::Owner, by.team.as_deref())?;
            for id in ids {
                sources::mark(&mut desk.tx, id, None).await?;
            }
            desk.record(entry.detail(format!("From {}.", by.name))).await?;
            desk.commit().await.map(drop)
        })
        .await
    }
}
