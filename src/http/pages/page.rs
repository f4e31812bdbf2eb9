//! What the layout shows around every page.

use askama::filters::Safe;
use model::typed::TeamName;
use store::sessions::Flash;

use super::Visitor;
use crate::portal::{Actor, Cluster, Result};

pub struct ClusterLink {
    pub cluster: Cluster,
    /// Why it is down.
    pub down: Option<String>,
}

pub struct NavLink {
    pub href: &'static str,
    pub label: &'static str,
    pub icon: &'static str,
    pub current: bool,
    /// How many things wait there for the visitor.
    pub waiting: usize,
}

#[derive(Default)]
pub struct Page {
    pub title: String,
    pub actor: Actor,
    pub flash: Option<Flash>,
    /// The way here, as labels and links.
    pub crumbs: Vec<(String, String)>,
    /// The pages of the thing that it is about, as labels and links.
    pub tabs: Vec<(&'static str, String)>,
    /// What the search box holds.
    pub search: String,
    path: String,
    csrf: String,
    clusters: Vec<ClusterLink>,
    current: Option<usize>,
    /// How many requests the visitor can decide.
    pub inbox: usize,
}

impl Page {
    pub fn anonymous(title: &str) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    pub(super) async fn load(visitor: &Visitor, title: String) -> Result<Self> {
        let Visitor { app, actor, session, uri } = visitor;
        let flash = session.row.flash.clone();
        if flash.is_some() {
            app.set_flash(session, None).await?;
        }
        let mut clusters = Vec::new();
        if actor.may_read() {
            let mut down = app.down_clusters(actor).await?;
            let link =
                |cluster: &Cluster| ClusterLink { cluster: cluster.clone(), down: down.remove(cluster.name.as_str()) };
            clusters.extend(app.clusters.iter().map(link));
        }
        let inbox = if actor.may_write() { app.inbox(actor).await?.len() } else { 0 };
        let (path, csrf) = (uri.path().into(), session.row.csrf.clone());
        Ok(Self { title, actor: actor.clone(), flash, path, csrf, clusters, inbox, ..Self::default() })
    }

    /// Says that the page is about one cluster: production is marked, and so is an outage.
    pub fn on(mut self, cluster: &Cluster) -> Self {
        self.current = self.clusters.iter().position(|link| link.cluster.name == cluster.name);
        if self.path == cluster.path() { self } else { self.crumb(&cluster.name, cluster.path()) }
    }

    pub fn crumb(mut self, label: impl Into<String>, href: impl Into<String>) -> Self {
        self.crumbs.push((label.into(), href.into()));
        self
    }

    /// The hidden fields that every posted form needs: whose it is, and which showing of it.
    pub fn csrf(&self) -> Safe<String> {
        let (csrf, field, once) = (&self.csrf, super::once::FIELD, crate::auth::secret::random());
        Safe(format!(
            r#"<input type="hidden" name="csrf" value="{csrf}"><input type="hidden" name="{field}" value="{once}">"#
        ))
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    /// The last of the tabs that the page is at or under.
    pub fn is_tab(&self, href: &str) -> bool {
        let stem = |href: &str| href.trim_end_matches("/access").to_string();
        self.tabs
            .iter()
            .rfind(|(_, href)| self.path.starts_with(&stem(href)))
            .is_some_and(|(_, current)| current == href)
    }

    pub fn is_signed_in(&self) -> bool {
        !self.csrf.is_empty()
    }

    pub fn here(&self) -> Option<&ClusterLink> {
        self.clusters.get(self.current?)
    }

    pub fn is_on(&self, cluster: &Cluster) -> bool {
        self.here().is_some_and(|here| here.cluster.name == cluster.name)
    }

    pub fn is_production(&self) -> bool {
        self.here().is_some_and(|here| here.cluster.is_production())
    }

    /// The clusters by group, in the config file's order.
    pub fn groups(&self) -> Vec<(&str, Vec<&ClusterLink>)> {
        let mut groups: Vec<(&str, Vec<&ClusterLink>)> = Vec::new();
        for link in &self.clusters {
            match groups.iter_mut().find(|(group, _)| *group == link.cluster.group) {
                Some((_, links)) => links.push(link),
                None => groups.push((&link.cluster.group, vec![link])),
            }
        }
        groups
    }

    pub fn daily_links(&self) -> Vec<NavLink> {
        let mut all = self.links(&[
            ("/", "Home", "home"),
            ("/topics", "Topics", "topics"),
            ("/services", "Services", "service"),
            ("/connectors", "Connectors", "plug"),
            ("/users", "Kafka users", "user"),
            ("/groups", "Consumer groups", "pulse"),
            ("/requests", "Requests", "inbox"),
        ]);
        all.retain(|link| {
            link.href != "/connectors" || self.clusters.iter().any(|one| !one.cluster.workers.is_empty())
        });
        all
    }

    pub fn platform_links(&self) -> Vec<NavLink> {
        self.links(&[
            ("/teams", "Teams", "team"),
            ("/report", "Access report", "shield"),
            ("/reviews", "Access reviews", "check"),
            ("/usage", "Usage", "chart"),
            ("/audit", "Audit log", "clock"),
            ("/tokens", "Tokens", "key"),
            ("/pipelines", "Pipelines", "branch"),
            ("/notifications", "Notifications", "bell"),
        ])
    }

    fn links(&self, links: &[(&'static str, &'static str, &'static str)]) -> Vec<NavLink> {
        let within = |href| self.path.strip_prefix(href).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        let waiting = |href| if href == "/requests" { self.inbox } else { 0 };
        links
            .iter()
            .map(|&(href, label, icon)| NavLink { href, label, icon, current: within(href), waiting: waiting(href) })
            .collect()
    }

    pub fn role(&self) -> String {
        let roles = [(self.actor.admin, "admin"), (self.actor.auditor, "auditor")];
        let roles = roles.into_iter().filter_map(|(held, role)| held.then_some(role));
        Vec::from_iter(roles.chain(self.actor.teams.keys().map(TeamName::as_str))).join(", ")
    }
}
