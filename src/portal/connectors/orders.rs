//! Turns a config from a form, a call or a file into an order for the engine, and has Connect check what that passes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use engine::{ConnectorOrder, Expects, Intent, Plan};
use model::audit::Entry;
use model::connector::secrets::{self, MASK};
use model::connector::{CLASS, ConnectorRecord, Plugin, RunState, template, value};
use model::declaration::{ConnectorConfig, Declaration};
use model::scalar::Scalar;
use serde::Deserialize;
use store::connectors::{self, Wanted};
use utoipa::ToSchema;

use super::{GLANCE, Workers, sealing};
use crate::portal::{Actor, App, Cluster, Error, Kind, Problems, Result, Standing, Wish};

/// A plugin may sign in to its database to check a config. After this it goes unchecked, until Connect is sent it.
const VALIDATION: Duration = Duration::from_secs(15);

#[derive(Clone, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ConnectorInput {
    /// It is taken as it is, with no suffix added.
    pub name: String,
    /// Needed only when the caller has several teams, or is an admin.
    pub team: Option<String>,
    /// The Connect cluster, where there are several.
    pub connect: Option<String>,
    /// A template, which fills in what `config` leaves out.
    pub template: Option<String>,
    /// All of it. A secret that is sent back masked stays as it is.
    #[schema(value_type = BTreeMap<String, Option<String>>)]
    pub config: BTreeMap<String, Option<Scalar>>,
    pub state: Option<RunState>,
    /// The version that an edit was based on. If the connector has moved on, the edit is refused.
    pub version: Option<i64>,
    /// For the approvers.
    pub reason: String,
}

impl ConnectorInput {
    pub fn reason(&self) -> &str {
        if self.reason.trim().is_empty() { "The connector's config calls for it." } else { &self.reason }
    }
}

impl App {
    /// Those of the classes that Connect has described. It is asked now about an allowed one that it has not.
    pub async fn plugins(
        &self,
        cluster: &Cluster,
        workers: &Workers,
        classes: &[&str],
    ) -> Result<BTreeMap<String, Plugin>> {
        let mut known =
            store::connect::plugins(&mut *self.db().await?, &cluster.name, &workers.config.name, classes).await?;
        let lacking = Vec::from_iter(
            workers
                .config
                .classes
                .iter()
                .map(String::as_str)
                .filter(|class| classes.contains(class) && !known.contains_key(*class)),
        );
        if !lacking.is_empty()
            && let Ok(Ok(more)) = tokio::time::timeout(2 * GLANCE, self.describe(cluster, workers, &lacking)).await
        {
            known.extend(more);
        }
        Ok(known)
    }

    /// The keys that a config's plugins call passwords, and its own plugin.
    pub async fn passwords_in(
        &self,
        cluster: &Cluster,
        connect: Option<&str>,
        config: &ConnectorConfig,
    ) -> Result<(BTreeSet<String>, Option<Plugin>)> {
        let Some(workers) = cluster.workers_named(connect) else { return Ok(Default::default()) };
        let mut plugins = self
            .plugins(
                cluster,
                workers,
                &Vec::from_iter(sealing::classes(config).into_iter().take(50).map(|(_, class)| class)),
            )
            .await?;
        Ok((sealing::passwords(config, &plugins), value(config, CLASS).and_then(|class| plugins.remove(class))))
    }

    /// The keys that any allowed class calls a password.
    pub async fn every_password(&self, cluster: &Cluster, connect: Option<&str>) -> Result<BTreeSet<String>> {
        let Some(workers) = cluster.workers_named(connect) else { return Ok(BTreeSet::new()) };
        let all =
            self.plugins(cluster, workers, &Vec::from_iter(workers.config.classes.iter().map(String::as_str))).await?;
        Ok(all
            .into_values()
            .flat_map(|plugin| plugin.settings)
            .filter(|one| one.kind == "PASSWORD")
            .map(|one| one.name)
            .collect())
    }

    /// `order` has all but its settings and its direction. `hidden` are secrets whatever they look like.
    async fn completed(
        &self,
        cluster: &Cluster,
        order: ConnectorOrder,
        config: ConnectorConfig,
        hidden: BTreeSet<String>,
    ) -> Result<ConnectorOrder> {
        let record = connectors::one(&mut *self.db().await?, &cluster.name, Wanted::Named(&order.name))
            .await?
            .filter(|one| one.team == order.team);
        let connect = record.as_ref().map(|one| one.connect.as_str()).or(order.connect.as_deref());
        let (passwords, plugin) = self.passwords_in(cluster, connect, &config).await?;
        let settings =
            self.seal_config(&order.name, config, &(&passwords | &hidden), record.as_ref().map(|one| &one.settings));
        Ok(ConnectorOrder {
            direction: record.map(|one| one.direction).or(plugin.and_then(|one| one.direction)),
            settings,
            ..order
        })
    }

    async fn with_template(
        &self,
        cluster: &Cluster,
        input: &ConnectorInput,
        name: &str,
        team: &str,
    ) -> Result<ConnectorConfig> {
        let given = input.config.iter().map(|(key, text)| (key.trim().to_string(), text.clone().map(|text| text.0)));
        let Some(chosen) = &input.template else {
            return Ok(given.filter_map(|(key, text)| Some((key, text?))).collect());
        };
        let mut offered =
            cluster.workers_named(input.connect.as_deref()).map(|one| one.config.templates()).unwrap_or_default();
        let found = offered
            .remove(chosen)
            .ok_or_else(|| Error::invalid("template", format!("There is no template {chosen:.100} here.")))?;
        let held = store::reservations::of_topics(&mut *self.db().await?, &cluster.name).await?.into_iter();
        let namespaces =
            Vec::from_iter(held.filter(|one| one.is_namespace && one.team == team).map(|one| one.name.name));
        let all = BTreeMap::from_iter(found.config.into_iter().map(|(key, text)| (key, Some(text))).chain(given));
        let filled = |key: &str, text: String| {
            if secrets::is_secret_key(key) { text } else { template::fill(&text, name, team, &namespaces) }
        };
        Ok(all.into_iter().filter_map(|(key, text)| Some((key.clone(), filled(&key, text?)))).collect())
    }

    pub(super) async fn connector_intent(
        &self,
        actor: &Actor,
        cluster: &str,
        existing: Option<&str>,
        input: &ConnectorInput,
    ) -> Result<Intent> {
        let in_config = input.config.get("name").and_then(Option::as_ref).map_or("", |name| &name.0);
        let typed = if input.name.trim().is_empty() { in_config.trim() } else { input.name.trim() };
        let (name, team, expects) = match existing {
            Some(name) => {
                let team = self.connector(actor, cluster, name).await?.team().map(String::from);
                actor.require(Standing::Owner, team.as_deref())?;
                let team =
                    team.ok_or_else(|| Error::conflict(format!("No team owns {name}. Assign it to one first.")))?;
                if !(typed.is_empty() || typed == name)
                    || input.team.as_ref().is_some_and(|other| !other.eq_ignore_ascii_case(&team))
                {
                    return Err(Error::invalid("name", "A connector keeps its name and its team."));
                }
                (name, team, Expects::Version(input.version))
            }
            None => (
                typed,
                self.team_spelling(&actor.acting_team(input.team.as_deref(), Standing::Owner)?).await?,
                Expects::Nothing,
            ),
        };
        let (on, connect) = (self.cluster(cluster)?, input.connect.clone());
        let config = self.with_template(on, input, name, &team).await?;
        let order = ConnectorOrder {
            name: name.into(),
            team: team.into(),
            connect,
            direction: None,
            settings: Default::default(),
            state: input.state,
            expects,
        };
        Ok(Intent::Connector(self.completed(on, order, config, BTreeSet::new()).await?.into()))
    }

    /// Makes a connector, or edits the `existing` one.
    pub async fn wish_connector(
        &self,
        actor: &Actor,
        cluster: &str,
        existing: Option<&str>,
        input: &ConnectorInput,
    ) -> Wish {
        let attempt = Entry::new(
            if existing.is_some() { "connector.edit" } else { "connector.create" },
            existing.unwrap_or(&input.name),
        );
        Wish::checked(cluster, attempt, self.connector_intent(actor, cluster, existing, input).await)
    }

    /// `variables` has the values of those that are set. A secret that has none, and none stored, gets a blank in its place.
    pub(in crate::portal) async fn declared_connectors(
        &self,
        cluster: &Cluster,
        declaration: &Declaration,
        team: Option<&str>,
        variables: &BTreeMap<String, String>,
    ) -> Result<Vec<ConnectorOrder>> {
        let (servers, mut all) =
            (Vec::from_iter(cluster.workers.iter().map(|one| one.config.name.as_str())), Vec::new());
        for (name, declared) in &declaration.connectors {
            let given = declared
                .secrets
                .iter()
                .map(|(key, variable)| (key.clone(), variables.get(variable).map_or(MASK.into(), String::clone)));
            let order = ConnectorOrder {
                name: name.clone(),
                team: declared.team.as_deref().or(team).unwrap_or_default().into(),
                connect: declared.connect.clone(),
                direction: None,
                settings: Default::default(),
                state: declared.state,
                expects: Expects::Either,
            };
            let config = declared.config.clone().into_iter().chain(given).collect();
            let mut order = self.completed(cluster, order, config, declared.secrets.keys().cloned().collect()).await?;
            let known = connectors::one(&mut *self.db().await?, &cluster.name, Wanted::Named(name))
                .await?
                .map(|one| one.settings);
            let found = store::connect::found(&mut *self.db().await?, &cluster.name, &servers, Some(name))
                .await?
                .pop()
                .map(|one| one.settings);
            let held = known.or(found).unwrap_or_default().config;
            for key in declared.secrets.keys().filter(|key| held.get(*key).is_none_or(|text| text != MASK)) {
                order.settings.secrets.entry(key.clone()).or_default();
            }
            if let Some(key) = order.settings.secrets.keys().find(|key| !declared.secrets.contains_key(*key)) {
                let why =
                    "This is a secret, which a file never holds. Under “secrets”, name the variable that holds it.";
                return Err(Error::invalid(&format!("connectors.{name}.config.{key}"), why));
            }
            all.push(order);
        }
        Ok(all)
    }

    async fn validate(&self, workers: &Workers, record: &ConnectorRecord) -> Result<()> {
        let unknown = |key| {
            Error::invalid(
                &format!("config.{key}"),
                "This secret was sealed with a key that the portal no longer has. Enter it again.",
            )
        };
        let (config, mut problems) = (self.opened(record).map_err(unknown)?, Problems::default());
        match workers.api.within(VALIDATION).validate(record.settings.class(), &config).await {
            Ok(found) => problems.extend(
                found
                    .into_iter()
                    .map(|(key, why)| (format!("config.{key}"), format!("{:.1000}", self.scrubbed(record, &why)))),
            ),
            Err(error) if error.status == Some(400) => {
                return Err(Error::new(Kind::Invalid, self.scrubbed(record, &error.message)));
            }
            Err(_) => {}
        }
        problems.finish()
    }

    /// What Connect says that it would refuse, by the item's subject. It sees only what the engine has passed.
    pub(in crate::portal) async fn rehearse_connectors(
        &self,
        cluster: &Cluster,
        plan: &Plan,
    ) -> Result<BTreeMap<String, Error>> {
        let passed = Vec::from_iter(
            plan.items.iter().filter(|item| item.failure().is_none()).flat_map(|item| item.connectors()),
        );
        let (mut refusals, mut checks) = (BTreeMap::new(), Vec::new());
        let states = if passed.is_empty() {
            BTreeMap::new()
        } else {
            store::connect::states(&mut *self.db().await?, &cluster.name).await?
        };
        for record in
            passed.into_iter().filter(|one| states.get(&one.connect).is_none_or(|state| state.error.is_none()))
        {
            checks.extend(
                cluster
                    .workers_named(Some(&record.connect))
                    .filter(|_| record.settings.blanks().next().is_none())
                    .map(|workers| (workers, record)),
            );
        }
        for some in checks.chunks(8) {
            let answers = futures_util::future::join_all(Vec::from_iter(
                some.iter().map(|(workers, record)| self.validate(workers, record)),
            ))
            .await;
            refusals.extend(
                some.iter()
                    .zip(answers)
                    .filter_map(|((_, record), answer)| Some((engine::connector_subject(&record.name), answer.err()?))),
            );
        }
        Ok(refusals)
    }
}
