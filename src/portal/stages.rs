//! Environments, each on a cluster.

use std::collections::BTreeSet;

use model::choice;

use super::{App, Cluster, Error, Result};

pub const MAX_STAGES: usize = 20;

/// An environment on a cluster.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stage {
    pub cluster: String,
    pub environment: String,
}

impl Stage {
    /// As forms and the API may name it.
    pub fn key(&self) -> String {
        format!("{}/{}", self.cluster, self.environment)
    }
}

pub(super) fn require_distinct<'a>(stages: impl ExactSizeIterator<Item = &'a Stage>, field: &str) -> Result<()> {
    let why = match stages.len() {
        0 => "Choose at least one environment.".into(),
        n if n > MAX_STAGES => format!("Choose at most {MAX_STAGES} environments."),
        n if n > BTreeSet::from_iter(stages).len() => "An environment is there twice.".into(),
        _ => return Ok(()),
    };
    Err(Error::invalid(field, why))
}

impl Cluster {
    /// One of its environments, typed in any case.
    pub fn environment(&self, typed: &str) -> Result<&str> {
        let unknown =
            || Error::invalid("environment", format!("{} has only {}.", self.name, self.environments.join(", ")));
        choice::name(typed.trim(), self.environments.iter().map(String::as_str)).ok_or_else(unknown)
    }

    /// The environment that a name ends in, or else the cluster's only one, or else the cluster's own name.
    pub fn stage_name(&self, name: &str) -> String {
        let only = self.environments.first().filter(|_| self.environments.len() == 1).map(String::as_str);
        self.suffix.split(name, &self.environments).1.or(only).unwrap_or(&self.name).into()
    }
}

impl App {
    /// In the order of promotion: the internal ones first, and tests before production.
    pub fn stages(&self) -> Vec<(&Cluster, Stage)> {
        let mut clusters = Vec::from_iter(self.clusters.iter());
        clusters.sort_by_key(|cluster| (cluster.is_external(), cluster.tier));
        let stage =
            |cluster: &Cluster, name: &String| Stage { cluster: cluster.name.to_string(), environment: name.clone() };
        clusters
            .into_iter()
            .flat_map(|cluster| cluster.environments.iter().map(move |name| (cluster, stage(cluster, name))))
            .collect()
    }

    /// The one among some that is typed as `dev` or as `test-int/dev`.
    pub(super) fn find_stage(&self, typed: &str, among: impl Fn(&Cluster, &Stage) -> bool) -> Result<Stage> {
        let (all, typed) = (self.stages(), typed.trim());
        let offered =
            Vec::from_iter(all.iter().filter(|(cluster, stage)| among(cluster, stage)).map(|(_, stage)| stage));
        let exact = all.iter().map(|(_, stage)| stage).filter(|stage| stage.key().eq_ignore_ascii_case(typed));
        let found = exact.chain(offered.iter().copied().filter(|stage| stage.environment.eq_ignore_ascii_case(typed)));
        let why = match Vec::from_iter(found)[..] {
            [one] => return Ok(one.clone()),
            [] => {
                let names = Vec::from_iter(BTreeSet::from_iter(offered.iter().map(|stage| stage.environment.as_str())));
                format!("There is no environment “{typed:.100}” here. There are: {}.", names.join(", "))
            }
            [one, ..] => format!("Several clusters serve {typed}. Name one, as in {}.", one.key()),
        };
        Err(Error::invalid("environments", why))
    }
}
