//! A plan: each intent's item, judged, in the order in which later ones saw earlier ones.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::discriminant;

use model::error::Kind;
use model::record::ManagedBy;
use model::typed::GrantId;

use crate::diff::{diff, take_back};
use crate::judge::judge;
use crate::report::{self, ItemStatus, Report};
use crate::{Asker, Fate, Intent, Item, Notice, Sign, Snapshot, Stance, Step, Writes, digest, notice};

#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Plan {
    pub items: Vec<Item>,
    /// Things that are no change, such as what `--prune` would delete.
    pub warnings: Vec<String>,
    /// How many of the warnings say that the cluster will still differ from the files.
    pub differences: usize,
    pub notices: Vec<Notice>,
    /// The files that it applies.
    pub source: Option<ManagedBy>,
    /// The grants that those files account for, changed or not.
    pub declared_grants: BTreeSet<GrantId>,
}

/// One item for each intent, but for those that change nothing and for removals that are held back.
pub fn decide<'a>(snapshot: &mut Snapshot, intents: impl IntoIterator<Item = &'a Intent>, asker: Asker<'_>) -> Plan {
    let mut planner = Planner::new(snapshot, asker);
    for (ordinal, intent) in intents.into_iter().enumerate() {
        let item = planner.try_out(intent);
        planner.keep(Item { ordinal, ..item });
    }
    planner.finish()
}

impl Snapshot {
    /// What an intent would do by itself. The snapshot stays as it is.
    pub fn try_out(&mut self, intent: &Intent, asker: Asker<'_>) -> Item {
        let item = Planner::new(self, asker).try_out(intent);
        take_back(self, &item);
        item
    }
}

pub(crate) struct Planner<'a> {
    pub s: &'a mut Snapshot,
    pub plan: Plan,
    asker: Asker<'a>,
    /// The additions that fail or wait for approval, each with its item's subject.
    unsettled: BTreeMap<String, String>,
}

impl<'a> Planner<'a> {
    pub fn new(s: &'a mut Snapshot, asker: Asker<'a>) -> Self {
        Self { s, plan: Plan::default(), asker, unsettled: BTreeMap::new() }
    }

    /// Diffs and judges. The item must then be kept, or taken back.
    pub fn try_out(&mut self, intent: &Intent) -> Item {
        let is_earlier = self.s.made_so_far();
        let mut item = diff(self.s, intent);
        match (judge(self.s, &item, self.asker), item.failure()) {
            // Whoever may not touch something learns no more about it.
            (Err(error), failure) if failure.is_none() || error.kind == Kind::Forbidden => {
                item.fate = Fate::Failed(error);
                item.lines.clear();
            }
            (Ok(verdict), None) if !item.is_empty() => {
                (item.needs, item.breaches) = (&verdict.needs | &self.s.also_needs, verdict.breaches);
                item.effect = digest::effect(self.s, &item);
                if !item.needs.is_empty() && self.asker.stance != Stance::Approved {
                    item.fate = Fate::Ask(Box::new(intent.clone()));
                    item.unborn.retain(|id, _| is_earlier(id));
                    if !item.unborn.is_empty() {
                        let mut filed = item.clone();
                        filed.pins.append(&mut filed.unborn);
                        filed.effect = digest::effect(self.s, &filed);
                        item.filed = Some(filed.into());
                    }
                }
            }
            _ => {}
        }
        item
    }

    /// Adds an item to the plan. A removal is left out while an addition that it waits for won't happen.
    pub fn keep(&mut self, mut item: Item) {
        self.plan.differences += item.differences.len();
        self.plan.warnings.append(&mut item.differences);
        if item.is_empty() {
            return;
        }
        let awaited = crate::awaited(&item.turn.awaits, &self.unsettled).filter(|_| item.failure().is_none());
        let is_held = awaited.is_some();
        if !item.goes() || is_held {
            take_back(self.s, &item);
        } else {
            let deleted =
                |step: &Step| if let Step::DeleteSubject { subject, .. } = step { Some(subject.clone()) } else { None };
            self.s.deleting.extend(item.steps.iter().filter_map(deleted));
        }
        match awaited {
            Some((_, awaited)) if item.turn.adds.is_none() => {
                let warning = format!("Removing the {} waits until the {awaited} is in place.", item.subject);
                return self.plan.warnings.push(warning);
            }
            Some((_, awaited)) => {
                item.fate =
                    Fate::Failed(model::error::Error::conflict(format!("It needs the {awaited}, which fails.")));
            }
            None => {}
        }
        if !item.goes()
            && let Some(what) = &item.turn.adds
        {
            self.unsettled.entry(what.clone()).or_insert_with(|| item.subject.clone());
        }
        self.plan.items.push(item);
    }

    pub fn finish(self) -> Plan {
        let notices = notice::of(self.s, self.plan.going(), self.asker.actor);
        Plan { notices, source: self.s.source.clone(), ..self.plan }
    }
}

impl Plan {
    /// The items that go ahead now.
    pub fn going(&self) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(|item| item.goes())
    }

    pub fn writes(&self) -> Writes<'_> {
        let mut writes = Writes::default();
        self.going().flat_map(|item| &item.records).for_each(|(record, _)| writes.add(record));
        writes
    }

    /// Whether it writes just what another does, to the last field and id.
    pub fn writes_as(&self, other: &Self) -> bool {
        fn written(item: &Item) -> impl PartialEq {
            let Item { records, jobs, entries, effect, breaches, needs, team, fate, .. } = item;
            (discriminant(fate), records, jobs, entries, effect, breaches, needs, team)
        }
        (&self.source, &self.notices, self.items.len()) == (&other.source, &other.notices, other.items.len())
            && self.items.iter().zip(&other.items).all(|(ours, theirs)| written(ours) == written(theirs))
    }

    /// The steps that Kafka's controller can be asked about beforehand, in the executor's order.
    pub fn rehearsal(&self) -> Vec<Step> {
        let possible = self.items.iter().filter(|item| item.failure().is_none() && !item.unrehearsed);
        let on_topics = possible.flat_map(|item| &item.steps).filter(|step| step.topic().is_some() && !step.removes());
        let mut steps: Vec<Step> = on_topics.cloned().collect();
        steps.sort_by_key(Step::phase);
        steps
    }

    /// Whether anything in it waits for the rest.
    pub fn has_removals(&self) -> bool {
        self.items.iter().any(|item| item.turn.adds.is_none() && !item.turn.awaits.is_empty())
    }

    /// The digest of a run. It also covers what fails, what waits, and each touched topic as the broker has it.
    pub fn digest(&self) -> String {
        let part = |item: &'_ Item| match &item.fate {
            Fate::Go | Fate::Ask(_) => digest::of(&(item.digest(), &item.needs, &item.watched)),
            Fate::Waits(_) | Fate::Failed(_) => digest::of(&(&item.subject, item.failure().is_some())),
        };
        digest::of(&self.items.iter().map(part).collect::<Vec<_>>())
    }

    /// The plan as a command prints it, before any of it is done.
    pub fn report(&self) -> Report {
        let digest = self.digest();
        Report {
            items: self.items.iter().map(Item::report).collect(),
            warnings: self.warnings.clone(),
            differences: self.differences,
            fingerprint: digest.clone(),
            digest,
        }
    }
}

impl Item {
    fn report(&self) -> report::Item {
        let (status, note) = match &self.fate {
            Fate::Go => (ItemStatus::Planned, self.note.clone()),
            Fate::Ask(_) => {
                let parties: Vec<String> = self.needs.iter().map(ToString::to_string).collect();
                (ItemStatus::Planned, Some(format!("It needs the approval of {}.", parties.join(" and "))))
            }
            Fate::Waits(why) => (ItemStatus::Planned, Some(why.clone())),
            Fate::Failed(error) => (ItemStatus::Failed, Some(error.to_string())),
        };
        let item = report::Item::new(&self.subject, self.sign.unwrap_or(Sign::Change), status);
        let (gains, losses) = (self.gains_in_words(), self.losses_in_words());
        report::Item { lines: self.lines.clone(), note, gains, losses, ..item }
    }
}
