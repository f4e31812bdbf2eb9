//! Consumer groups: the list, one group's page, its alerts, and deleting it.

mod blocked;

use askama::Template;
use axum::extract::Path;
use engine::Intent;
use model::activity::GroupState;
use model::lag::{GroupStatus, PartitionLag};
use model::scalar::Scalar;
use store::groups::GroupRow;

use super::confirm::{Confirmed, Question};
use super::{Form, Page, Posted, Reader, Result, Routes, Visitor, ui};
use crate::portal::groups::{Alerts, GroupListing, GroupView, group_path};
use crate::portal::{App, Cluster, Standing, Wish};

type GroupPath = Path<(String, String)>;

pub fn routes() -> Routes {
    Routes::default()
        .get("/groups", list)
        .get("/groups/{cluster}/{group}", open)
        .post("/groups/{cluster}/{group}/alerts", set_alerts)
        .post("/groups/{cluster}/{group}/delete", delete)
        .get("/groups/{cluster}/{group}/blocked", blocked::open)
        .post("/groups/{cluster}/{group}/blocked", blocked::park)
}

#[derive(Template)]
#[template(path = "groups/list.html")]
struct List<'a> {
    page: Page,
    app: &'a App,
    form: Form,
    teams: Vec<String>,
    groups: Vec<GroupRow>,
    next: Option<String>,
}

fn statuses() -> [(GroupStatus, &'static str); 5] {
    use GroupStatus::*;
    [Stuck, Expired, FallingBehind, Stopped, KeepingUp].map(|status| (status, status.in_words()))
}

async fn list(visitor: Reader) -> Result {
    let (Visitor { app, actor, .. }, form) = (&*visitor, visitor.query());
    let [q, team, state, user, cursor] =
        ["q", "team", "state", "user", "cursor"].map(|name| form.get(name).to_string());
    let listing = GroupListing { q, team: app.team_spelling(&team).await?, state, user, cursor, limit: None };
    let found = app.groups(actor, form.optional("cluster").as_deref(), &listing).await?;
    let teams = app.teams(actor).await?.into_iter().map(|team| team.name.to_string()).collect();
    super::render(&List {
        page: visitor.page("Consumer groups").await?,
        app,
        form,
        teams,
        groups: found.items,
        next: found.next_cursor,
    })
}

#[derive(Template)]
#[template(path = "groups/show.html")]
struct Show<'a> {
    page: Page,
    cluster: &'a Cluster,
    group: GroupView,
    form: &'a Form,
    base: String,
}

impl Show<'_> {
    fn may_manage(&self) -> bool {
        self.page.actor.may(Standing::Owner, self.group.team.as_deref())
    }

    fn default_patience(&self) -> String {
        model::units::Quantity::Duration.show(self.cluster.stuck_after.as_millis() as i64)
    }

    fn is_empty(&self) -> bool {
        self.group.detail.state == GroupState::Empty
    }

    fn topics(&self) -> Vec<(&str, &[PartitionLag])> {
        let all = self.group.detail.partitions.chunk_by(|a, b| a.place.topic == b.place.topic);
        all.map(|own| (own[0].place.topic.as_str(), own)).collect()
    }

    fn blocked(&self) -> Vec<&PartitionLag> {
        self.group.detail.read().filter(|one| one.is_blocked || one.status == GroupStatus::Stuck).take(10).collect()
    }

    fn blocked_path(&self, one: &PartitionLag) -> String {
        format!("{}/blocked?topic={}&partition={}", self.base, one.place.topic, one.place.partition)
    }
}

async fn show(visitor: &Visitor, cluster: &str, name: &str, form: Option<Form>) -> Result {
    let (group, cluster) = (visitor.app.group(&visitor.actor, cluster, name).await?, visitor.app.cluster(cluster)?);
    let form = form.unwrap_or_else(|| {
        let Alerts { stuck, expired, stuck_after, max_lag, max_delay } = Alerts::of(&group.settings, cluster);
        let ticked = [("stuck", stuck), ("expired", expired)]
            .map(|(name, is_on)| (name, (is_on == Some(true)).then(|| Scalar("yes".into()))));
        let own = [
            ("stuck_after", stuck_after.filter(|_| group.settings.stuck_after.is_some())),
            ("max_lag", max_lag),
            ("max_delay", max_delay),
        ];
        ticked.into_iter().chain(own).fold(Form::default(), |form, (name, value)| {
            form.with(name, value.map(|value| value.0).unwrap_or_default())
        })
    });
    let page =
        visitor.page(name).await?.on(cluster).crumb("Consumer groups", format!("/groups?cluster={}", cluster.name));
    form.render(&Show { page, cluster, group, form: &form, base: group_path(&cluster.name, name) })
}

async fn open(Path((cluster, name)): GroupPath, visitor: Reader) -> Result {
    show(&visitor, &cluster, &name, None).await
}

async fn set_alerts(Path((cluster, name)): GroupPath, Posted(visitor, form): Posted) -> Result {
    let [stuck_after, max_lag, max_delay] =
        ["stuck_after", "max_lag", "max_delay"].map(|name| form.optional(name).map(Scalar));
    let wanted =
        Alerts { stuck: Some(form.has("stuck")), expired: Some(form.has("expired")), stuck_after, max_lag, max_delay };
    match visitor.app.set_alerts(&visitor.actor, &cluster, &name, &wanted).await {
        Ok(_) => visitor.done("The alerts are saved.", &group_path(&cluster, &name)).await,
        Err(error) => show(&visitor, &cluster, &name, Some(form.refused(error)?)).await,
    }
}

async fn delete(Path((cluster, name)): GroupPath, Posted(visitor, form): Posted) -> Result {
    let question = Question { cluster: &cluster, title: "Delete a group", back: (&name, &group_path(&cluster, &name)) };
    match visitor
        .confirmed(&form, question, || Wish::new(&cluster, Intent::DeleteGroup { group: name.clone() }))
        .await?
    {
        Confirmed::Asked(page) => Ok(page),
        Confirmed::Ended(outcome) => visitor.concluded(outcome?, format!("{name} is deleted."), "/groups").await,
    }
}
