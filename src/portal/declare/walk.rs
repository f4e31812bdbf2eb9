//! What every item of a walk shares: its savepoint, its place in the report, the fingerprint and the source.

use std::collections::{BTreeMap, BTreeSet};

use engine::report::{Item, ItemStatus, Report};
use engine::{Line, Sign, Step};
use model::audit::Entry;
use model::record::ManagedBy;
use sha2::{Digest, Sha256};
use sqlx::Executor;
use store::audit;
use store::changes;
use store::sources;
use uuid::Uuid;

use super::{Run, subjects};
use crate::portal::action::Action;
use crate::portal::desk::Desk;
use crate::portal::{Error, Kind, Result};

/// One walk through a declaration, in one transaction. A plan is a walk that is rolled back.
pub(super) struct Walk<'a> {
    pub desk: Desk<'a>,
    pub run: &'a Run,
    /// The owner of whatever names none.
    pub team: Option<String>,
    /// Among the declared users, those that have a password on the broker. `None` if that is unknown.
    pub with_password: Option<BTreeSet<String>>,
    pub report: Report,
    pub fingerprint: Sha256,
    /// What Kafka can be asked about beforehand.
    pub steps: Vec<Step>,
    /// The topic that each destructive item is about, by the item's position.
    pub destructive: BTreeMap<usize, String>,
    /// Topics and users that exist only once a request is approved.
    pub awaited: BTreeSet<String>,
    /// The grants that the declaration accounts for.
    pub matched: BTreeSet<uuid::Uuid>,
    pub due: Vec<subjects::Due<'a>>,
    /// How many items have been begun.
    pub begun: usize,
}

impl<'a> Walk<'a> {
    pub async fn begin(&mut self) -> Result<()> {
        self.desk.effects = Default::default();
        self.begun += 1;
        if self.begun >= 256 && self.begun.is_power_of_two() {
            store::refresh_statistics(&mut self.desk.tx).await?;
        }
        Ok(self.desk.tx.execute("SAVEPOINT item").await.map(drop)?)
    }

    /// Closes an item. It is kept, or taken back as failed, or taken back and filed as a request.
    pub async fn end(
        &mut self,
        subject: String,
        sign: Sign,
        outcome: Result<Option<Action>>,
    ) -> Result<Option<ItemStatus>> {
        let effects = &self.desk.effects;
        let (lines, needs) = (effects.plan.clone(), effects.needs.iter().map(ToString::to_string).collect::<Vec<_>>());
        let kept = outcome.is_ok() && needs.is_empty();
        self.desk.tx.execute(if kept { "RELEASE item" } else { "ROLLBACK TO item; RELEASE item" }).await?;
        if kept && lines.is_empty() && self.desk.effects.changes.is_empty() {
            return Ok(None);
        }
        let mut item = Item { lines, ..Item::new(subject, sign, ItemStatus::Done) };
        self.sign(&item, &needs, outcome.is_ok());
        match outcome {
            Err(error) if matches!(error.kind, Kind::Internal) => return Err(error),
            Ok(_) if kept => {
                self.steps.append(&mut self.desk.effects.steps);
                item.changes = std::mem::take(&mut self.desk.effects.changes);
            }
            Ok(Some(action)) => {
                let reason = format!(
                    "Declared in {}.",
                    self.run.declaration.source.as_ref().map_or("a file", |source| &source.name)
                );
                let request = self.desk.file_request(action, &reason).await?;
                (item.status, item.changes) = (ItemStatus::Requested, vec![request.id]);
                item.note = Some(format!("It needs the approval of {}.", needs.join(" and ")));
            }
            failed => {
                let why = failed
                    .err()
                    .map_or("It needs an approval that a file can't ask for.".into(), |error| error.to_string());
                let entry = Entry::new("file.apply", &item.subject)
                    .on(&self.desk.cluster.name)
                    .team(self.team.as_deref())
                    .detail(&why);
                audit::record_refusal(&mut self.desk.tx, &self.desk.actor.author, &entry).await?;
                (item.status, item.lines, item.note) = (ItemStatus::Failed, Vec::new(), Some(why));
            }
        }
        let status = item.status;
        self.report.items.push(item);
        Ok(Some(status))
    }

    pub fn sign(&mut self, item: &Item, needs: &[String], is_possible: bool) {
        self.fingerprint.update(serde_json::json!([item.subject, item.lines, needs, is_possible]).to_string());
    }

    /// Ties the fingerprint to a topic as the broker has it, and notes it if the last item can hurt its users.
    pub fn touches(&mut self, topic: &str, destructive: bool) {
        let live = self.desk.outside.topics.get(topic).map(|live| (&live.id, live.spec()));
        self.fingerprint.update(serde_json::json!(live).to_string());
        if destructive {
            self.destructive.insert(self.report.items.len() - 1, topic.into());
        }
    }

    /// Lists an item as waiting, if something that it needs exists only once a request is approved.
    pub fn waits(&mut self, subject: &str, needed: impl IntoIterator<Item = String>) -> bool {
        let Some(awaited) = needed.into_iter().find(|name| self.awaited.contains(name)) else { return false };
        let note = Some(format!("It waits for the {awaited}. Apply again once that is approved."));
        self.report.items.push(Item { note, ..Item::new(subject, Sign::Add, ItemStatus::Requested) });
        true
    }

    /// Makes something this source's, unless it is another's or the files name no source.
    pub async fn take_over(&mut self, id: Uuid, current: Option<&ManagedBy>, entry: Entry) -> Result<()> {
        let Some(source) = self.run.declaration.source.as_ref() else { return Ok(()) };
        self.desk.require_unmanaged(current, &entry.object)?;
        if current.is_none() {
            sources::mark(&mut self.desk.tx, id, self.desk.source).await?;
            self.desk.effects.plan.push(Line::new(Sign::Change, format!("managed by {} from now on", source.name)));
            self.desk.record(entry.detail(format!("By {}.", source.name))).await?;
        }
        Ok(())
    }

    pub async fn perform(&mut self, action: Action) -> Result<Option<Action>> {
        self.desk.perform(&action).await.map(|()| Some(action))
    }

    /// Something that the worker finished after the broker was read only looks missing.
    pub async fn read_is_current(&mut self, topic: Option<Uuid>) -> Result<bool> {
        let age = self.desk.outside.read_at.map(|at| at.elapsed()).unwrap_or_default();
        let (db, cluster) = self.desk.db();
        Ok(!changes::settled_since(db, cluster, topic, age).await?)
    }

    pub fn owner(&self, named: Option<&String>) -> Result<String> {
        let team = named.or(self.team.as_ref()).cloned();
        team.ok_or_else(|| Error::invalid("team", "Say which team owns it, on the item or at the top of the file."))
    }
}
