//! Declared connectors on a cluster with no portal. They are sent as they are written, and never pruned.

use std::collections::BTreeMap;

use anyhow::Context;
use engine::{Bare, Step};
use model::connector::secrets;
use model::declaration::Declaration;

use super::{Direct, Run};

/// Those that the connectors name for their secrets, as far as they are set. A saved plan's names are checked again.
pub fn variables(declaration: &Declaration) -> BTreeMap<String, String> {
    let named = declaration
        .connectors
        .values()
        .flat_map(|one| one.secrets.values())
        .filter(|name| secrets::check_variable(name).is_ok());
    named.filter_map(|name| Some((name.clone(), std::env::var(name).ok().filter(|text| !text.is_empty())?))).collect()
}

impl Direct {
    pub(super) async fn connectors(&self, run: &Run) -> anyhow::Result<Vec<Bare>> {
        let (values, mut all) = (variables(&run.declaration), Vec::new());
        for (name, declared) in run.declaration.connectors.iter().filter(|_| run.only.is_none()) {
            let is_it = |label: &String| declared.connect.as_ref().map_or(self.connect.len() == 1, |own| own == label);
            let (server, api) = self.connect.iter().find(|(label, _)| is_it(label)).with_context(|| {
                let label = declared.connect.as_deref().unwrap_or("LABEL");
                format!("the files declare the connector {name}, so the properties need platform.servers.connect={label}:URL")
            })?;
            let (live, mut config) = (api.config(name).await?, declared.config.clone());
            for (key, variable) in &declared.secrets {
                let held = live.as_ref().and_then(|live| live.get(key)).filter(|text| !secrets::is_mask(text));
                let text = values
                    .get(variable)
                    .or(held)
                    .with_context(|| format!("set {variable} to the {key} of the connector {name}"))?;
                config.insert(key.clone(), text.clone());
            }
            config.insert("name".into(), name.clone());
            let agrees = |live: &BTreeMap<String, String>| {
                live.keys().eq(config.keys())
                    && live.iter().all(|(key, text)| secrets::is_mask(text) || config[key] == *text)
            };
            if !live.as_ref().is_some_and(agrees) {
                let step =
                    Step::PutConnector { server: server.clone(), name: name.clone(), config, is_new: live.is_none() };
                all.push(Bare::Step { subject: engine::connector_subject(name), step });
            }
        }
        Ok(all)
    }
}
