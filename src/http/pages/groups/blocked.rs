//! The message that a group has yet to read in a partition, and “Park and skip”.

use askama::Template;
use axum::extract::Path;
use model::message::{Message, Position};
use model::recovery::Recovery;

use super::GroupPath;
use crate::http::pages::messages::{self, gate};
use crate::http::pages::{Form, Page, Posted, Reader, Result, Visitor, ui};
use crate::portal::groups::group_path;
use crate::portal::messages::Reach;
use crate::portal::recovery::NewPark;
use crate::portal::{self, Cluster, Error, Outcome, Preview, Standing};

#[derive(Template)]
#[template(path = "groups/blocked.html")]
struct Blocked<'a> {
    page: Page,
    cluster: &'a Cluster,
    group: &'a str,
    form: &'a Form,
    base: String,
    reach: Reach,
    at: Option<Position>,
    message: Option<Message>,
    parks: Vec<Recovery>,
    /// `None` for someone who may not park.
    preview: Option<portal::Result<Preview>>,
    /// The topics that may be its dead-letter topic.
    likely: Vec<String>,
}

impl Blocked<'_> {
    fn here(&self) -> String {
        let partition = self.at.unwrap_or_default().partition;
        format!("{}/blocked?topic={}&partition={partition}", self.base, self.reach.topic.name)
    }
}

fn order(form: &Form) -> portal::Result<NewPark> {
    let partition = form.get("partition").parse().map_err(|_| Error::invalid("partition", "Name a partition."))?;
    let (topic, offset, dead_letter) =
        (form.get("topic").into(), form.get("offset").parse().ok(), form.optional("dead_letter"));
    Ok(NewPark { topic, partition, offset, dead_letter, reason: String::new() })
}

async fn show(visitor: &Visitor, cluster: &str, group: &str, mut form: Form) -> Result {
    let (Visitor { app, actor, .. }, NewPark { topic, partition, .. }) = (visitor, order(&form)?);
    let (reach, cluster) = (app.reach(actor, cluster, &topic).await?, app.cluster(cluster)?);
    let at = app
        .first_unread(actor, &cluster.name, group, &topic, partition)
        .await?
        .map(|offset| Position { partition, offset });
    let mut parks = app.recoveries(actor, &cluster.name).await?;
    parks.retain(|park| {
        park.topic == topic
            && park.picks[0].at.partition == partition
            && park.skip.as_ref().is_some_and(|skip| skip.group == group)
    });
    let (mut message, mut preview, mut likely) = (None, None, Vec::new());
    // While a park waits the page reloads itself, and each reading is audited.
    if let Some(at) = at.filter(|_| parks.is_empty()) {
        if reach.refusal.is_none() {
            message = Some(app.message(actor, &cluster.name, &topic, at).await?);
        }
        if actor.may(Standing::Owner, app.group_owner(actor, &cluster.name, group).await?.as_deref()) {
            likely = app.dead_letter_topics(actor, &cluster.name, group, &topic).await?;
            if let ([only], false) = (&likely[..], form.has("dead_letter")) {
                form = form.set("dead_letter", only);
            }
            form = form.set("offset", at.offset);
            preview = Some(
                app.preview_briefly(actor, app.wish_park(actor, &cluster.name, group, &order(&form)?).await).await,
            );
        }
    }
    let base = group_path(&cluster.name, group);
    let page = visitor.page("The next message").await?.on(cluster).crumb(group, &base);
    form.render(&Blocked { page, cluster, group, form: &form, base, reach, at, message, parks, preview, likely })
}

pub async fn open(Path((cluster, group)): GroupPath, visitor: Reader) -> Result {
    show(&visitor, &cluster, &group, visitor.query()).await
}

pub async fn park(Path((cluster, group)): GroupPath, Posted(visitor, form): Posted) -> Result {
    let (Visitor { app, actor, .. }, back) = (&visitor, group_path(&cluster, &group));
    match app.submit(actor, app.wish_park(actor, &cluster, &group, &order(&form)?).await, form.terms().asking()).await {
        Ok(Outcome::Pending(_)) => {
            visitor.done("It is parked and skipped as soon as the group has no members.", &back).await
        }
        Ok(outcome) => {
            visitor
                .concluded(
                    outcome,
                    format!("The message is parked in {}, and {group} goes on after it.", form.get("dead_letter")),
                    &back,
                )
                .await
        }
        Err(error) => show(&visitor, &cluster, &group, form.refused(error)?).await,
    }
}
