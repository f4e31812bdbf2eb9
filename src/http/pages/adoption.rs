//! The pages on which an admin assigns what no team owns, and a team claims it.

use askama::Template;
use axum::extract::Path;
use engine::{Intent, Selection, Unowned};

use super::{Form, Page, Posted, Reader, Result, Routes, Visitor, ui};
use crate::portal::{Cluster, Error, Preview, Standing, Wish};

/// Of each kind. A filter or a prefix reaches the rest.
const MAX_SHOWN: usize = 200;

pub fn routes() -> Routes {
    Routes::default()
        .get("/adopt/{cluster}", list)
        .post("/adopt/{cluster}", submit)
        .get("/topics/{cluster}/{topic}/claim", claim)
}

#[derive(Template)]
#[template(path = "adoption/list.html")]
struct List<'a> {
    page: Page,
    cluster: &'a Cluster,
    form: &'a Form,
    teams: Vec<String>,
    unowned: Unowned,
}

impl List<'_> {
    /// Each kind's field, heading and names.
    fn kinds(&self) -> [(&str, &str, &[String]); 3] {
        let Unowned { topics, principals, groups, .. } = &self.unowned;
        [("topics", "Topics", topics), ("principals", "Principals", principals), ("groups", "Consumer groups", groups)]
    }

    fn is_empty(&self) -> bool {
        self.unowned.acls.is_empty() && self.kinds().iter().all(|(.., names)| names.is_empty())
    }

    fn is_ticked(&self, field: &str, name: &str) -> bool {
        self.form.pairs().any(|pair| pair == (field, name))
    }
}

async fn list(Path(cluster): Path<String>, visitor: Reader) -> Result {
    show(&visitor, visitor.app.cluster(&cluster)?, visitor.query()).await
}

/// The same page, narrowed to one topic.
async fn claim(Path((cluster, topic)): Path<(String, String)>, visitor: Reader) -> Result {
    if let Some(team) = visitor.app.topic(&visitor.actor, &cluster, &topic).await?.topic.team {
        return Err(
            Error::conflict(format!("{topic} belongs to the team {team}, whose owners can transfer it.")).into()
        );
    }
    show(&visitor, visitor.app.cluster(&cluster)?, Form::default().with("q", &topic).with("topics", &topic)).await
}

async fn show(visitor: &Visitor, cluster: &Cluster, form: Form) -> Result {
    let Visitor { app, actor, .. } = visitor;
    let mut unowned = app.unowned(actor, &cluster.name).await?;
    let part = form.get("q").to_lowercase();
    let matches = |name: &String| name.to_lowercase().contains(&part);
    [&mut unowned.topics, &mut unowned.principals, &mut unowned.groups]
        .into_iter()
        .for_each(|names| names.retain(matches));
    unowned.acls.retain(|acl| matches(&acl.principal) || matches(&acl.rule.name));
    let (page, teams) =
        (visitor.page("Unowned").await?.on(cluster), app.teams_to_act_for(actor, Standing::Owner).await?);
    let form = match teams.as_slice() {
        [only] => form.set("team", only),
        _ => form,
    };
    form.render_step(&List { page, cluster, form: &form, teams, unowned })
}

#[derive(Template)]
#[template(path = "adoption/review.html")]
struct Review<'a> {
    page: Page,
    cluster: &'a Cluster,
    form: &'a Form,
    preview: Preview,
}

async fn submit(Path(name): Path<String>, Posted(visitor, mut form): Posted) -> Result {
    let Visitor { app, actor, .. } = &visitor;
    let (cluster, team, path) = (app.cluster(&name)?, form.get("team").to_string(), format!("/adopt/{name}"));
    if form.has("back") {
        return show(&visitor, cluster, form).await;
    }
    if team.is_empty() {
        actor.require_writer()?;
        return show(&visitor, cluster, form.refused(Error::invalid("team", "Choose a team."))?).await;
    }
    let [topics, principals, groups] = ["topics", "principals", "groups"].map(|field| form.all(field));
    let selection = Selection { topics, principals, groups, prefix: form.optional("prefix"), ..Selection::default() };
    let wish = || Wish::new(&name, Intent::Claim { team: team.as_str().into(), selection: selection.clone() });
    if form.has("confirm") {
        match app.submit(actor, wish(), form.terms().asking()).await {
            Ok(outcome) => {
                return visitor
                    .concluded(outcome, format!("Assigned to {team}. Nothing changed on the broker."), &path)
                    .await;
            }
            Err(error) => form = form.refused(error)?,
        }
    }
    match app.preview(actor, wish()).await {
        Ok(preview) => {
            let title = format!("{} {team}", if preview.needs.is_empty() { "Assign to" } else { "Claim for" });
            let page = visitor.page(title).await?.on(cluster).crumb("Unowned", path);
            form.render_step(&Review { page, cluster, form: &form, preview })
        }
        Err(error) => show(&visitor, cluster, form.refused(error)?).await,
    }
}
