//! `topicdesk init`: writes a first config from what Kafka's own tools are given, and checks it.

use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use anyhow::{Context, bail};
use clap::Args;
use clients::java::Settings;
use serde_json::{Value, json};

use super::{ConfigFile, client, disk, doctor};
use crate::config::Config;

#[derive(Args)]
pub struct Init {
    #[command(flatten)]
    file: ConfigFile,
    /// Client properties with the cluster's address and the portal's own login
    #[arg(long, value_name = "FILE")]
    command_config: PathBuf,
    /// The identity provider, exactly as its tokens name it
    #[arg(long, value_name = "URL")]
    issuer: String,
    #[arg(long, default_value = "topicdesk")]
    client_id: String,
    /// Left out for a public client
    #[arg(long, env = "OIDC_CLIENT_SECRET", hide_env_values = true)]
    client_secret: Option<String>,
    /// A Postgres database of the portal's own
    #[arg(long, value_name = "URL", env = "DATABASE_URL", hide_env_values = true)]
    database_url: String,
    /// The address that browsers use
    #[arg(long, value_name = "URL", default_value = "http://127.0.0.1:8080")]
    public_url: String,
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080")]
    listen: String,
    /// The provider's group whose members are admins; may be repeated
    #[arg(long, value_name = "GROUP")]
    admin_group: Vec<String>,
    /// How the provider's groups name teams, such as /teams/{team}
    #[arg(long, value_name = "PATTERN", default_value = "{team}")]
    team_pattern: String,
    /// A team to admit; may be repeated
    #[arg(long, value_name = "NAME")]
    team: Vec<String>,
    /// What to call the cluster
    #[arg(long, value_name = "NAME", default_value = "kafka")]
    cluster: String,
    /// In production only admins delete, and a delete is a quarantine first
    #[arg(long, default_value = "production", value_parser = ["test", "production"])]
    tier: String,
    /// The suffix of its topics; may be repeated. By default prod, or dev on a test cluster
    #[arg(long, value_name = "NAME")]
    environment: Vec<String>,
}

/// Without what is null or empty, and with no text that would read as a variable.
fn as_toml(value: Value) -> Option<toml::Value> {
    match value {
        Value::String(text) => Some(text.replace("${", "$${").into()),
        Value::Array(items) if !items.is_empty() => Some(Vec::from_iter(items.into_iter().filter_map(as_toml)).into()),
        Value::Object(keys) => Some(
            toml::Table::from_iter(keys.into_iter().filter_map(|(key, value)| Some((key, as_toml(value)?)))).into(),
        ),
        _ => None,
    }
}

impl Init {
    fn text(&self) -> anyhow::Result<String> {
        let mut properties = disk::client_properties(Some(&self.command_config))?;
        client::add_jvm_options(&mut properties);
        client::kafka(&properties, "the properties need bootstrap.servers")?;
        let mut cluster = Settings(&properties).cluster_keys()?;
        let usual = [if self.tier.eq_ignore_ascii_case("test") { "dev" } else { "prod" }];
        cluster["environments"] = if self.environment.is_empty() { json!(usual) } else { json!(self.environment) };
        (cluster["name"], cluster["tier"]) = (json!(self.cluster), json!(self.tier));
        let key = crate::auth::secret::random();
        let sections = [
            json!({"server": {"listen": self.listen, "public_url": self.public_url, "secret_key": key}}),
            json!({"database": {"url": self.database_url}}),
            json!({"oidc": {
                "issuer": self.issuer,
                "client_id": self.client_id,
                "client_secret": self.client_secret,
                "admin_groups": self.admin_group,
                "team_pattern": self.team_pattern,
            }}),
            json!({"teams": Vec::from_iter(self.team.iter().map(|name| json!({"name": name})))}),
            json!({"clusters": [cluster]}),
        ];
        let mut parts = vec!["# It holds secrets. Keep server.secret_key with the database's backups.\n".to_string()];
        for section in sections.into_iter().filter_map(as_toml) {
            parts.push(toml::to_string(&section)?);
        }
        parts.retain(|part| !part.is_empty());
        Ok(parts.join("\n"))
    }

    pub async fn run(self) -> anyhow::Result<()> {
        let (text, path) = (self.text()?, self.file.config.display());
        Config::parse(&text).context("nothing was written")?;
        let file = std::fs::File::options().write(true).create_new(true).mode(0o600).open(&self.file.config);
        match file.and_then(|mut file| file.write_all(text.as_bytes())) {
            Err(why) if why.kind() == ErrorKind::AlreadyExists => {
                bail!(
                    "{path} exists, and is left as it is. Edit it and run `topicdesk doctor`, or name another with --config"
                )
            }
            written => written.with_context(|| format!("can't write {path}"))?,
        }
        println!("Wrote {path}.");
        doctor::run(&self.file)
            .await
            .with_context(|| format!("mend what is named above or in {path}, and run `topicdesk doctor`"))?;
        println!("Start the portal with: topicdesk serve --config {path}");
        Ok(())
    }
}
