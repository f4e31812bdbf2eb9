//! What a group's owners choose to be alerted of.

use model::alert::{Alert, AlertSettings};
use model::audit::Entry;
use model::scalar::{self, Scalar};
use model::units::Quantity;
use model::{names, number};
use serde::{Deserialize, Serialize};
use store::{audit, group_alerts};
use utoipa::ToSchema;

use crate::portal::{Actor, App, Cluster, Error, Problems, Result, Standing};

/// What is left out has its default.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Alerts {
    /// By default it is on in production.
    #[serde(deserialize_with = "scalar::optional")]
    pub stuck: Option<bool>,
    /// For messages that expire unread. By default it is on in production.
    #[serde(deserialize_with = "scalar::optional")]
    pub expired: Option<bool>,
    /// Such as `10 minutes`. The default is the cluster's.
    #[schema(value_type = Option<String>)]
    pub stuck_after: Option<Scalar>,
    /// In messages.
    #[schema(value_type = Option<String>)]
    pub max_lag: Option<Scalar>,
    /// How long a message may wait, such as `15 minutes`.
    #[schema(value_type = Option<String>)]
    pub max_delay: Option<Scalar>,
}

impl Alerts {
    /// As they hold, with the defaults filled in.
    pub fn of(settings: &AlertSettings, cluster: &Cluster) -> Self {
        let (is_on, span) =
            (|alert| Some(settings.is_on(alert, cluster.is_production())), |ms| Scalar(Quantity::Duration.show(ms)));
        Self {
            stuck: is_on(Alert::Stuck),
            expired: is_on(Alert::Expired),
            stuck_after: Some(span(cluster.stuck_after(settings))),
            max_lag: settings.max_lag.map(|count| Scalar(count.to_string())),
            max_delay: settings.max_delay.map(span),
        }
    }

    fn parse(&self) -> Result<AlertSettings> {
        let mut problems = Problems::default();
        let given = |value: &Option<Scalar>| value.clone().map(|value| value.0).filter(|text| !text.trim().is_empty());
        let span = |text: String| {
            Quantity::Duration.require_unit(&text, 0..i64::MAX)?;
            Some(Quantity::Duration.parse(&text)?).filter(|ms| *ms >= 1000).ok_or("Enter a second or more.".to_string())
        };
        let count = |text: String| number::whole::<u32>(&text, "Enter a number of messages.").map(i64::from);
        let settings = AlertSettings {
            stuck: self.stuck,
            expired: self.expired,
            stuck_after: given(&self.stuck_after).and_then(|text| problems.check("stuck_after", span(text))),
            max_lag: given(&self.max_lag).and_then(|text| problems.check("max_lag", count(text))),
            max_delay: given(&self.max_delay).and_then(|text| problems.check("max_delay", span(text))),
        };
        problems.finish().map(|()| settings)
    }
}

impl App {
    /// Returns them as they now hold.
    pub async fn set_alerts(&self, actor: &Actor, cluster: &str, group: &str, wanted: &Alerts) -> Result<Alerts> {
        let entry = Entry::new("group.alerts", group).on(cluster);
        self.attempt(actor, entry.clone(), async {
            names::check_id(group).map_err(|why| Error::invalid("group", why))?;
            let (team, cluster) = (self.group_owner(actor, cluster, group).await?, self.cluster(cluster)?);
            actor.require(Standing::Owner, team.as_deref())?;
            let (settings, mut tx) = (wanted.parse()?, self.pool.begin().await?);
            let before = group_alerts::settings(&mut tx, &cluster.name, Some(group))
                .await?
                .remove(&(group.into(), team.clone()));
            group_alerts::set(&mut tx, &cluster.name, group, team.as_deref(), &settings).await?;
            let after = Alerts::of(&settings, cluster);
            let entry =
                entry.team(team.as_deref()).before(Alerts::of(&before.unwrap_or_default(), cluster)).after(&after);
            audit::record(&mut tx, &actor.author, &entry).await?;
            tx.commit().await?;
            Ok(after)
        })
        .await
    }
}
