//! Onboarding many teams at once: the suggested owners, as a table or a spreadsheet, and the wish to apply them.

use engine::{Concern, Intent};
use model::audit::Entry;
use model::onboarding::Assignment;
use serde::Deserialize;
use utoipa::ToSchema;

use super::export::{Download, Record};
use super::{Actor, App, Error, Result, Wish};

/// Give one of the two.
#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Onboarding {
    pub rows: Vec<Assignment>,
    /// The text of a CSV file with the columns `kind`, `name` and `team`.
    pub sheet: Option<String>,
}

impl Onboarding {
    pub fn wish(&self, cluster: &str) -> Wish {
        let rows = match &self.sheet {
            Some(_) if !self.rows.is_empty() => Err("Give the rows or a sheet, and not both.".into()),
            Some(text) => formats::sheet::read(text),
            None => Ok(self.rows.clone()),
        };
        let intent = rows.map(|rows| Intent::Onboard { rows }).map_err(|why| Error::invalid("sheet", why));
        Wish::checked(cluster, Entry::new("cluster.onboard", "teams"), intent)
    }
}

impl Record for Vec<Assignment> {
    const COLUMNS: &str = "kind,name,team,why";

    fn rows(&self) -> Vec<Vec<String>> {
        self.iter().map(|row| vec![row.kind.to_string(), row.name.clone(), row.team.clone(), row.why.clone()]).collect()
    }
}

impl App {
    /// For what no team owns, as of the last scan.
    pub async fn suggest_owners(&self, actor: &Actor, cluster: &str) -> Result<Vec<Assignment>> {
        actor.require_sees_all()?;
        let cluster = self.cluster(cluster)?;
        let sight = self.look_anew(cluster, Concern::whole_scan()).await?;
        Ok(self.decide(cluster, &sight, |snapshot| Ok(engine::suggest_owners(snapshot))).await?.value)
    }

    pub async fn owners_sheet(&self, actor: &Actor, cluster: &str) -> Result<Download> {
        Ok(Download::csv(&format!("owners-{cluster}"), self.suggest_owners(actor, cluster).await?))
    }
}
