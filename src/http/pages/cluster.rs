//! A cluster's page.

use askama::Template;
use axum::extract::Path;
use engine::Intent;
use model::health::{BrokerLoad, Disk};
use store::clusters::ClusterState;
use store::sessions::Tone;

use super::catalog::{Table, cluster_in, listing};
use super::confirm::{Confirmed, Question};
use super::{Page, Posted, Reader, Result, Routes, render, ui};
use crate::portal::attention::FULL;
use crate::portal::topics::Listing;
use crate::portal::{Cluster, Outcome, Wish};

pub fn routes() -> Routes {
    Routes::default()
        .get("/clusters/{group}/{cluster}", cluster)
        .post("/scan/{cluster}", scan)
        .post("/replace/{cluster}", replace)
}

#[derive(Template)]
#[template(path = "catalog/cluster.html")]
struct ClusterPage<'a> {
    page: Page,
    cluster: &'a Cluster,
    state: ClusterState,
    drift: i64,
    table: Table<'a>,
    listing: Listing,
}

impl ClusterPage<'_> {
    fn logs(&self) -> i64 {
        self.state.disks.values().map(|disk| disk.logs).sum()
    }

    fn disk(&self, broker: &BrokerLoad) -> Option<&Disk> {
        self.state.disks.get(&broker.id)
    }

    fn is_ailing(&self) -> bool {
        !self.state.health.troubles().is_empty() || self.state.disks.values().any(|disk| disk.fullness() >= Some(FULL))
    }
}

async fn cluster(visitor: Reader, Path((group, name)): Path<(String, String)>) -> Result {
    let (app, actor, listing) = (&visitor.app, &visitor.actor, listing(&visitor.query()));
    let cluster = cluster_in(app, &group, &name)?;
    render(&ClusterPage {
        state: app.cluster_state(actor, &name).await?,
        drift: app.drift_count(actor, &name).await?,
        table: Table::load(&visitor, visitor.query().set("cluster", &name)).await?,
        page: visitor.page(&name).await?.on(cluster),
        cluster,
        listing,
    })
}

async fn scan(Path(name): Path<String>, Posted(visitor, _): Posted) -> Result {
    let (outcome, path) = (visitor.app.scan(&visitor.actor, &name).await?, visitor.app.cluster(&name)?.path());
    match outcome {
        Outcome::Done(()) => visitor.done("The list is up to date.", &path).await,
        _ => visitor.redirect(Tone::Warn, "The cluster didn't answer in time, so this is the last scan.", &path).await,
    }
}

async fn replace(Path(name): Path<String>, Posted(visitor, form): Posted) -> Result {
    let path = visitor.app.cluster(&name)?.path();
    let question = Question { cluster: &name, title: "Confirm the replacement", back: ("Topics", &path) };
    let wish = || Wish::new(&name, Intent::ConfirmReplacement { id: form.get("id").into() });
    match visitor.confirmed(&form, question, wish).await? {
        Confirmed::Asked(page) => Ok(page),
        Confirmed::Ended(ended) => {
            let done = format!("{name} is now the cluster that answers. Rebuild it to make what it lacks.");
            visitor.concluded(ended?, done, &path).await
        }
    }
}
