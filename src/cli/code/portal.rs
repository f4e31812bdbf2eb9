//! The portal's API, as the commands use it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::Context;
use engine::report::{Item, ItemStatus, Report};
use formats::native::{self, Selection};
use model::configs::Configs;
use model::declaration::{Declaration, DeclaredTopic, DeclaredUser};
use model::names::{self, SuffixPattern};
use model::topic::TopicSpec;
use reqwest::{Method, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use url::Url;

use super::target::Identity;
use super::{AccessReport, terminal};
use crate::cli::credentials::{self, origin, request, send};
use crate::direct::Run;

/// A large apply waits its turn behind others on the same cluster.
const PATIENCE: Duration = Duration::from_secs(900);
const POLL: Duration = Duration::from_millis(500);

pub struct Portal {
    url: Url,
    token: SecretString,
    cluster: String,
}

#[derive(Deserialize)]
struct Cluster {
    name: String,
    group: String,
    exposure: String,
    environments: Vec<String>,
    suffix: SuffixPattern,
    preset_settings: BTreeMap<String, Preset>,
}

#[derive(Deserialize)]
struct Preset {
    partitions: Option<i32>,
    replication_factor: Option<i32>,
    configs: Configs,
}

#[derive(Deserialize)]
struct Page<T> {
    #[serde(alias = "topics", alias = "users", alias = "clusters")]
    items: Vec<T>,
    next_cursor: Option<String>,
}

#[derive(Deserialize)]
struct User {
    name: String,
}

#[derive(Deserialize)]
struct Topic {
    name: String,
    #[serde(flatten)]
    spec: TopicSpec,
}

#[derive(Deserialize)]
struct ChangeStatus {
    pending: BTreeSet<i64>,
    refused: BTreeMap<String, String>,
}

async fn answer<T: DeserializeOwned>(request: RequestBuilder) -> anyhow::Result<T> {
    send(request).await?.json().await.context("the portal's answer can't be read")
}

impl Portal {
    pub async fn connect(url: Option<&str>, cluster: String) -> anyhow::Result<Self> {
        names::check_label(&cluster).map_err(anyhow::Error::msg).context("--cluster")?;
        let (url, token) = credentials::resolve(url).await?;
        Ok(Self { url, token, cluster })
    }

    fn request(&self, method: Method, path: &str) -> anyhow::Result<RequestBuilder> {
        let path = format!("/clusters/{}{path}", self.cluster);
        Ok(request(&self.url, method, &path)?.bearer_auth(self.token.expose_secret()))
    }

    pub fn identity(&self) -> Identity {
        Identity::Portal { url: origin(&self.url), cluster: self.cluster.clone() }
    }

    pub async fn context(&self) -> anyhow::Result<native::Context> {
        let Cluster { name, environments, suffix, preset_settings, .. } =
            answer(self.request(Method::GET, "")?).await?;
        let as_topic = |(name, Preset { partitions, replication_factor, configs })| {
            (name, DeclaredTopic { partitions, replication_factor, configs, ..DeclaredTopic::default() })
        };
        let presets = Some(preset_settings.into_iter().map(as_topic).collect());
        Ok(native::Context {
            selection: Selection::Served(environments),
            cluster: Some(name),
            suffix: Some(suffix),
            presets,
            strict: false,
        })
    }

    async fn declaration(&self, team: Option<&str>) -> anyhow::Result<Declaration> {
        let request = self.request(Method::GET, "/export")?.query(&[("team", team)]);
        answer(request.timeout(PATIENCE)).await.with_context(|| format!("can't export {}", self.cluster))
    }

    /// A file with exact names, which says that it is for this cluster alone.
    pub async fn export(&self, team: Option<&str>) -> anyhow::Result<String> {
        Ok(native::write_for(&self.cluster, &self.declaration(team).await?))
    }

    /// One file for all of a portal's clusters.
    pub async fn export_all(url: Option<&str>, team: Option<&str>) -> anyhow::Result<String> {
        let (url, token) = credentials::resolve(url).await?;
        let all: Page<Cluster> =
            answer(request(&url, Method::GET, "/clusters")?.bearer_auth(token.expose_secret())).await?;
        let mut parts = Vec::new();
        for Cluster { name, group, exposure, environments, suffix, .. } in all.items {
            let declaration =
                Self { url: url.clone(), token: token.clone(), cluster: name.clone() }.declaration(team).await?;
            parts.push(native::Part {
                cluster: name,
                family: format!("{group} {exposure}"),
                environments,
                suffix,
                declaration,
            });
        }
        Ok(native::fold(&parts))
    }

    /// Every item of a list that comes in pages.
    async fn list<T: DeserializeOwned>(&self, path: &str) -> anyhow::Result<Vec<T>> {
        let (mut all, mut next) = (Vec::new(), Some(String::new()));
        while let Some(cursor) = next {
            let request = self.request(Method::GET, path)?.query(&[("limit", "1000"), ("cursor", &cursor)]);
            let page: Page<T> = answer(request).await?;
            all.extend(page.items);
            next = page.next_cursor;
        }
        Ok(all)
    }

    /// Every topic that the portal knows of.
    pub async fn topics(&self) -> anyhow::Result<BTreeMap<String, TopicSpec>> {
        Ok(self.list::<Topic>("/topics").await?.into_iter().map(|topic| (topic.name, topic.spec)).collect())
    }

    /// Declares the principals that grants name and no team has yet, so that the files' team claims them.
    pub async fn declare_strangers(&self, declaration: &mut Declaration) -> anyhow::Result<()> {
        if declaration.grants.is_empty() {
            return Ok(());
        }
        let known: BTreeSet<String> = self.list::<User>("/users").await?.into_iter().map(|user| user.name).collect();
        for declared in declaration.grants.iter().filter(|declared| declared.grant.role().is_some()) {
            if !known.contains(&declared.user) {
                let stranger = DeclaredUser { managed_elsewhere: true, ..DeclaredUser::default() };
                declaration.users.entry(declared.user.clone()).or_insert(stranger);
            }
        }
        Ok(())
    }

    async fn submit(&self, path: &str, run: &Run, fingerprint: Option<&str>) -> anyhow::Result<Report> {
        let mut body =
            json!({"declaration": run.declaration, "prune": run.prune, "only": run.only, "fingerprint": fingerprint});
        if !run.declaration.connectors.is_empty() {
            body["secrets"] = json!(crate::direct::connectors::variables(&run.declaration));
        }
        answer(self.request(Method::POST, path)?.json(&body).timeout(PATIENCE)).await
    }

    pub async fn plan(&self, run: &Run) -> anyhow::Result<Report> {
        self.submit("/plan", run, None).await
    }

    pub async fn apply(&self, run: &Run, fingerprint: Option<&str>, wait: Duration) -> anyhow::Result<Report> {
        let bar = terminal::progress(run.declaration.topics.len() + run.declaration.grants.len());
        let mut report = self.submit("/apply", run, fingerprint).await?;
        bar.set_length(report.items.len() as u64);
        let deadline = Instant::now() + wait;
        loop {
            let mut pending: Vec<&mut Item> =
                report.items.iter_mut().filter(|item| item.status == ItemStatus::Pending).collect();
            bar.set_position(bar.length().unwrap_or(0) - pending.len() as u64);
            if pending.is_empty() || Instant::now() >= deadline {
                return Ok(report);
            }
            tokio::time::sleep(POLL).await;
            let changes: Vec<i64> = pending.iter().flat_map(|item| item.changes.clone()).collect();
            // The changes are committed, so a portal that restarts meanwhile is only asked again.
            if let Ok::<ChangeStatus, _>(status) =
                answer(self.request(Method::POST, "/change-status")?.json(&json!({"changes": changes}))).await
            {
                pending.iter_mut().for_each(|item| item.follow(&status.pending, &status.refused));
            }
        }
    }
}

pub async fn access_report(wanted: &AccessReport) -> anyhow::Result<String> {
    let (url, token) = credentials::resolve(wanted.url.as_deref()).await?;
    let query = [
        ("format", Some(&wanted.format)),
        ("cluster", wanted.cluster.as_ref()),
        ("team", wanted.team.as_ref()),
        ("classification", wanted.classification.as_ref()),
        ("role", wanted.role.as_ref()),
        ("at", wanted.at.as_ref()),
        ("from", wanted.from.as_ref()),
        ("to", wanted.to.as_ref()),
    ];
    let request = request(&url, Method::GET, "/report/export")?.bearer_auth(token.expose_secret());
    let text = send(request.query(&query).timeout(PATIENCE)).await?.text().await.context("the report broke off")?;
    Ok(super::render::escape_unsafe(&text))
}
