//! Taking something from the files that manage it. Nothing changes on the broker.

use model::actor::Standing;
use model::audit::Entry;
use model::connector::ConnectorRecord;
use model::error::{Error, Result};
use model::record::{Grant, KafkaUser, TopicRecord};
use model::typed::GrantId;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Sign;
use crate::diff::Draft;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Managed {
    /// With the grants on it that the same files manage.
    Topic(String),
    User(String),
    Connector(String),
    #[schema(value_type = String, format = Uuid)]
    Grant(GrantId),
}

/// Files that still declare it take it over again when next applied.
pub(crate) fn release(d: &mut Draft<'_>, what: &Managed) -> Result<()> {
    let (by, entry) = match what {
        Managed::Topic(name) => {
            let topic = d.topic(name, Standing::Owner)?;
            let mut along: Vec<Grant> = d.s.records.grants_on(name).into_iter().cloned().collect();
            along.retain(|grant| grant.topic_id == Some(topic.id) && grant.source == topic.source);
            along.into_iter().for_each(|grant| d.put_grant(Grant { source: None, ..grant }));
            d.put_topic(TopicRecord { source: None, ..topic.clone() });
            (topic.source.clone(), topic.entry("source.release"))
        }
        Managed::User(name) => {
            let user = d.user(name)?;
            d.put_user(KafkaUser { source: None, ..user.clone() });
            (user.source.clone(), user.entry("source.release"))
        }
        Managed::Connector(name) => {
            let record = d.connector(name, Standing::Owner)?;
            d.put_connector(ConnectorRecord { source: None, ..record.clone() });
            (record.source.clone(), record.entry("source.release"))
        }
        Managed::Grant(id) => {
            let grant = d.s.records.grant(*id).cloned().ok_or_else(|| Error::not_found("There is no such grant."))?;
            let team = grant.source.as_ref().map_or(grant.team.as_deref(), |by| by.team.as_deref());
            d.act_for(Standing::Owner, team);
            let entry = Entry::new("source.release", format!("{}: {}", grant.user, grant.spec.summary()));
            d.put_grant(Grant { source: None, ..grant.clone() });
            (grant.source.clone(), entry.team(team).topic(grant.topic_id))
        }
    };
    let by = by.ok_or_else(|| Error::conflict("No files manage this."))?;
    d.label(Sign::Change, entry.object.clone(), format!("Release {}", entry.object));
    d.say(Sign::Change, format!("no longer managed by {}", by.name));
    d.record(entry.detail(format!("From {}.", by.name)));
    Ok(())
}
