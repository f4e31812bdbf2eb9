//! One transaction on one cluster, in which a change, its audit row and its work commit together.

use std::collections::BTreeSet;
use std::time::Duration;

use engine::{Line, Step};
use model::actor::Party;
use model::audit::Entry;
use model::record::TopicRecord;
use sqlx::{Postgres, Transaction};
use store::audit;
use store::changes::{self, Work};
use store::clusters::{self, ClusterState};
use store::outbox::{self, Event};
use store::topics;
use store::{Db, teams, users};
use tokio::time::Instant;
use uuid::Uuid;

use super::outside::Outside;
use super::{Actor, App, Cluster, Error, Result, Standing};

/// It holds the cluster's write lock, so what it checks stays true until it commits.
pub(super) struct Desk<'a> {
    pub cluster: &'a Cluster,
    pub actor: &'a Actor,
    pub state: ClusterState,
    pub outside: &'a Outside,
    /// The actor is asking others, so a permission that it lacks becomes an approval to get.
    pub asking: bool,
    /// The files that are being applied. What this desk makes is marked as theirs.
    pub source: Option<Uuid>,
    pub tx: Transaction<'static, Postgres>,
    pub effects: Effects,
}

/// What a desk has done so far.
#[derive(Debug, Default)]
pub(super) struct Effects {
    pub changes: Vec<i64>,
    /// Those that Kafka can be asked about beforehand.
    pub steps: Vec<Step>,
    pub plan: Vec<Line>,
    /// Who has yet to agree.
    pub needs: BTreeSet<Party>,
    /// The policy rules and limits that the change goes beyond.
    pub exceptions: Vec<String>,
    /// The very topics and users involved, as opposed to later ones of the same names.
    pub pins: BTreeSet<Uuid>,
    /// On whose behalf it is done.
    pub team: Option<String>,
}

static NOTHING: std::sync::LazyLock<Outside> = std::sync::LazyLock::new(Outside::default);

impl<'a> Desk<'a> {
    pub async fn open(app: &App, actor: &'a Actor, cluster: &'a Cluster) -> Result<Self> {
        let mut tx = app.pool.begin().await?;
        clusters::lock(&mut tx, &cluster.name).await?;
        let state = clusters::state(&mut tx, &cluster.name).await?;
        Ok(Self {
            cluster,
            actor,
            state,
            outside: &NOTHING,
            asking: false,
            source: None,
            tx,
            effects: Effects::default(),
        })
    }

    pub fn seeing(self, outside: &'a Outside) -> Self {
        Self { outside, ..self }
    }

    /// The connection and the cluster's name, which nearly every query takes.
    pub fn db(&mut self) -> (&mut Db, &'a str) {
        (&mut self.tx, &self.cluster.name)
    }

    /// Passes if `allowed`. Otherwise it fails, or for an actor who is asking, waits for `party`.
    pub fn allowed_or_ask(&mut self, allowed: Result<()>, party: Party) -> Result<()> {
        match allowed {
            Err(_) if self.asking => drop(self.effects.needs.insert(party)),
            other => other?,
        }
        Ok(())
    }

    /// Requires an owner of a team to be the actor, or to agree.
    pub fn consent_of(&mut self, team: &str) -> Result<()> {
        self.allowed_or_ask(self.actor.require(Standing::Owner, team), Party::Owners(team.into()))
    }

    pub fn review_by(&mut self, teams: &[String]) {
        self.effects.needs.extend(teams.iter().cloned().map(Party::Reviewers));
    }

    pub async fn admitted(&mut self, field: &str, team: &str) -> Result<()> {
        if teams::is_admitted(&mut self.tx, team).await? {
            return Ok(());
        }
        Err(Error::invalid(field, format!("There is no admitted team named {team}.")))
    }

    /// An owned topic, for an actor with this standing in its team. Writes take nothing else.
    pub async fn topic(&mut self, name: &str, standing: Standing) -> Result<TopicRecord> {
        let (db, cluster) = self.db();
        let Some(topic) = topics::by_name(db, cluster, name).await? else {
            if store::observed::topic(db, cluster, name).await?.is_none() {
                return Err(Error::not_found(format!("There is no topic {name} on {cluster}.")));
            }
            self.actor.require(standing, None)?;
            return Err(Error::conflict(format!(
                "No team owns {name}, so Topicdesk leaves it alone. Assign it to a team first."
            )));
        };
        self.actor.require(standing, topic.team.as_str())?;
        self.effects.pins.insert(topic.id);
        self.effects.team.get_or_insert_with(|| topic.team.clone());
        Ok(topic)
    }

    /// A Kafka user, for an owner of its team.
    pub async fn user(&mut self, name: &str) -> Result<model::record::KafkaUser> {
        let (db, cluster) = self.db();
        let user = users::by_name(db, cluster, name)
            .await?
            .ok_or_else(|| Error::not_found(format!("There is no Kafka user {name} on {cluster}.")))?;
        self.actor.require(Standing::Owner, user.team.as_deref())?;
        if user.deleting {
            return Err(Error::conflict(format!("{name} is being deleted.")));
        }
        self.effects.pins.insert(user.id);
        self.effects.team = self.effects.team.take().or(user.team.clone());
        Ok(user)
    }

    pub fn show(&mut self, steps: &[Step]) {
        self.effects.plan.extend(Line::all(steps));
    }

    /// Marks something new as managed by the files that are being applied, if any are.
    pub async fn mark_new(&mut self, id: Uuid) -> Result<()> {
        if self.source.is_some() {
            store::sources::mark(&mut self.tx, id, self.source).await?;
        }
        Ok(())
    }

    /// Audits something that needs nothing from Kafka.
    pub async fn record(&mut self, entry: Entry) -> Result<()> {
        let entry = entry.on(&self.cluster.name);
        Ok(audit::record(&mut self.tx, &self.actor.author, &entry).await?)
    }

    /// Hands work to the cluster's worker, and audits the intent.
    pub async fn queue(&mut self, work: Work, entry: Entry) -> Result<()> {
        let entry = entry.on(&self.cluster.name);
        let id = changes::queue(&mut self.tx, &self.cluster.name, entry.topic_id, &work).await?;
        self.effects.changes.push(id);
        Ok(audit::record(&mut self.tx, &self.actor.author, &Entry { change_id: Some(id), ..entry }).await?)
    }

    /// [`Self::queue`], for thousands of changes at once.
    pub async fn queue_all(&mut self, all: Vec<(Work, Entry)>) -> Result<()> {
        let cluster = &self.cluster.name;
        let work: Vec<_> = all.iter().map(|(work, entry)| (entry.topic_id, work)).collect();
        let ids = changes::queue_all(&mut self.tx, cluster, &work).await?;
        let intent = |((_, entry), id): ((Work, Entry), &i64)| Entry { change_id: Some(*id), ..entry.on(cluster) };
        let entries: Vec<Entry> = all.into_iter().zip(&ids).map(intent).collect();
        self.effects.changes.extend(ids);
        Ok(audit::record_all(&mut self.tx, &self.actor.author, &entries).await?)
    }

    pub async fn tell(
        &mut self,
        kind: &'static str,
        teams: Vec<String>,
        for_admins: bool,
        text: String,
        path: String,
    ) -> Result<()> {
        let event = Event { kind, cluster: self.cluster.name.clone(), teams, for_admins, text, path };
        Ok(outbox::notify(&mut self.tx, &event).await?)
    }

    /// Commits, and returns the changes to wait for.
    pub async fn commit(self) -> Result<Vec<i64>> {
        self.tx.commit().await?;
        Ok(self.effects.changes)
    }
}

impl App {
    /// Waits a few seconds for the worker. True once every change is on the broker, false while
    /// one is pending, and an error in the broker's words if it refused one.
    pub(super) async fn settle(&self, cluster: &Cluster, ids: &[i64]) -> Result<bool> {
        let deadline = Instant::now() + self.config.server.wait;
        let mut settled = self.settled.subscribe();
        loop {
            let mut db = self.db().await?;
            let mut open = changes::unfinished(&mut db, ids).await?;
            let waiting = open.iter().any(|change| change.refusal.is_none());
            if !waiting || Instant::now() >= deadline || clusters::state(&mut db, &cluster.name).await?.error.is_some()
            {
                let is_partial = waiting || open.len() < ids.len();
                let Some(mut refusal) = open.iter_mut().find_map(|change| change.refusal.take()) else {
                    return Ok(!waiting);
                };
                if is_partial {
                    refusal.message.push_str(" The request's other changes were not held back.");
                }
                return Err(refusal.into());
            }
            drop(db);
            let _ = tokio::time::timeout(Duration::from_millis(250), settled.changed()).await;
        }
    }
}
