//! The servers that JulieOps' properties name.

use std::collections::BTreeMap;

use anyhow::{Context, anyhow, ensure};
use clients::connect::Connect;
use clients::kafka::Executor;
use clients::rest::{Login, Rest};
use formats::julie::{Settings, Topology};
use formats::problems::quoted;

use crate::cli::client;

pub const SERVERS: &str = "platform.servers.connect";

pub fn executor(settings: &Settings, connect: BTreeMap<String, Connect>) -> anyhow::Result<Executor> {
    let kafka = client::kafka(&settings.properties, "give --brokers, or the property bootstrap.servers")?;
    Ok(Executor { connect, ..Executor::new(kafka, clients::java::Settings(&settings.properties).registry()?) })
}

/// By label.
pub fn servers(settings: &Settings) -> anyhow::Result<BTreeMap<String, Connect>> {
    let (logins, mut servers) = (settings.list("platform.servers.basic.auth"), BTreeMap::new());
    for server in settings.list(SERVERS) {
        let (label, url) = server.split_once(':').with_context(|| format!("{SERVERS} holds LABEL:URL"))?;
        let own = logins.iter().find_map(|login| login.strip_prefix(label)?.strip_prefix('@')?.split_once(':'));
        let login = own.map_or(Login::None, |(user, password)| Login::Basic(user.into(), password.into()));
        let url = url.trim().parse().with_context(|| format!("{SERVERS}: the URL of {label}"))?;
        let api = Rest::new("Kafka Connect", url, login, clients::java::Settings(&settings.properties).authorities()?);
        let mut api = api.map_err(|why| anyhow!("{SERVERS} holds LABEL:URL, and {why}"))?;
        api.retries = clients::java::Settings(&settings.properties).retries()?.unwrap_or(api.retries);
        servers.insert(label.trim().to_string(), Connect::new(api));
    }
    Ok(servers)
}

/// Fails if a connector names a server that there is not.
pub fn connect_servers(settings: &Settings, topology: &Topology) -> anyhow::Result<BTreeMap<String, Connect>> {
    let servers = servers(settings)?;
    for connector in &topology.connectors {
        let (at, label) = (&connector.at, quoted(&connector.server));
        ensure!(servers.contains_key(&connector.server), "{at}: {SERVERS} has no server {label}");
    }
    Ok(servers)
}
