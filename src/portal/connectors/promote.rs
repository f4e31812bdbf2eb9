//! Carrying a connector to a later environment. What it reaches outside Kafka is each environment's own, and stays behind.

use model::audit::Entry;
use model::connector::confinement::Reach;
use model::connector::secrets::MASK;
use model::connector::template;
use model::scalar::Scalar;

use super::ConnectorInput;
use crate::portal::stages::Stage;
use crate::portal::{Actor, App, Error, Problems, Result, Standing, Wish};

fn is_local(key: &str, text: &str) -> bool {
    text == MASK
        || ["database.", "connection."].iter().any(|start| key.starts_with(start))
        || !Reach::of(key, text).hosts.is_empty()
}

impl App {
    /// Where a connector can be promoted to, each with its name there.
    pub fn connector_stages(&self, cluster: &str, name: &str) -> Vec<(Stage, String)> {
        let mut all = self.cluster(cluster).map(|from| self.stages_after(from, name)).unwrap_or_default();
        all.retain(|(stage, _)| self.cluster(&stage.cluster).is_ok_and(|to| !to.workers.is_empty()));
        all
    }

    /// The connector as it would be there, and whether it is there already. What must be given anew has no value.
    pub async fn promoted_connector(
        &self,
        actor: &Actor,
        cluster: &str,
        name: &str,
        to: &str,
    ) -> Result<(Stage, ConnectorInput, bool)> {
        let (one, from) = (self.connector(actor, cluster, name).await?, self.cluster(cluster)?);
        actor.require(Standing::Owner, one.team())?;
        let is_it =
            |stage: &Stage| [&stage.key(), &stage.environment].iter().any(|own| own.eq_ignore_ascii_case(to.trim()));
        let found = self.connector_stages(cluster, name).into_iter().find(|(stage, _)| is_it(stage));
        let (stage, there) = found.ok_or_else(|| {
            Error::invalid("to", "Choose an environment that comes after this one, and has Kafka Connect.")
        })?;
        let target = self.cluster(&stage.cluster)?;
        let existing = self
            .connector(actor, &stage.cluster, &there)
            .await
            .ok()
            .and_then(|other| other.record)
            .filter(|other| Some(other.team.as_str()) == one.team());
        let suffixes = [from.suffix.suffix(&from.stage_name(name)), target.suffix.suffix(&stage.environment)];
        let ids = [name, &there].map(|own| template::fill("{id}", own, "", &[]));
        let renamed = |item: &str| match item.strip_suffix(&suffixes[0]).filter(|_| !suffixes[0].is_empty()) {
            Some(base) => format!("{base}{}", suffixes[1]),
            None if item == ids[0] => ids[1].clone(),
            None => item.replace(name, &there),
        };
        let mut input =
            ConnectorInput { name: there.clone(), team: one.team().map(String::from), ..ConnectorInput::default() };
        // On one cluster, a topic or a group with no environment in its name would be shared by the two.
        let needs = one.needs();
        let is_shared = |key: &String, text: &str| {
            let names_one = key == model::connector::needs::GROUP
                || needs.reads.values().chain(needs.writes.values()).any(|by| by == key);
            names_one
                && stage.cluster == cluster
                && !text.contains('$')
                && text.split(',').any(|item| renamed(item) == item)
        };
        for (key, text) in &one.settings.config {
            let carried = (!is_local(key, text) && !is_shared(key, text))
                .then(|| Vec::from_iter(text.split(',').map(renamed)).join(","));
            input.config.insert(key.clone(), carried.map(Scalar));
        }
        let left = Vec::from_iter(input.config.iter().filter(|(_, text)| text.is_none()).map(|(key, _)| key.clone()));
        let kept = existing
            .iter()
            .flat_map(|other| &other.settings.config)
            .filter(|(key, text)| is_local(key, text) || left.contains(key));
        input.config.extend(kept.map(|(key, text)| (key.clone(), Some(Scalar(text.clone())))));
        let workers = target.workers_named(Some(&one.connect)).or(target.workers.first());
        input.connect =
            existing.as_ref().map(|other| other.connect.clone()).or(workers.map(|own| own.config.name.clone()));
        input.version = existing.as_ref().map(|other| other.version);
        Ok((stage, input, existing.is_some()))
    }

    /// `given` has the settings that are the other environment's own. A null leaves one out.
    pub async fn wish_connector_promotion(
        &self,
        actor: &Actor,
        cluster: &str,
        name: &str,
        to: &str,
        given: &ConnectorInput,
    ) -> Wish {
        let mut target = cluster.to_string();
        let intent = async {
            let (stage, mut input, exists) = self.promoted_connector(actor, cluster, name, to).await?;
            let lacking =
                input.config.iter().filter(|(key, text)| text.is_none() && !exists && !given.config.contains_key(*key));
            let mut problems = Problems::default();
            problems.extend(lacking.map(|(key, _)| {
                (format!("config.{key}"), "Each environment has its own. Give it, or null to leave it out.".to_string())
            }));
            problems.finish()?;
            input.config.extend(given.config.clone());
            target.clone_from(&stage.cluster);
            self.connector_intent(actor, &stage.cluster, exists.then_some(&input.name), &input).await
        }
        .await;
        Wish::checked(cluster, Entry::new("connector.promote", name), intent).onto(&target)
    }
}
