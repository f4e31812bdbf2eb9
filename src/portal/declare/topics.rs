//! Brings each declared topic in line.

use engine::report::{Item, ItemStatus};
use engine::{Line, Sign, Step};
use model::declaration::DeclaredTopic;
use model::names;
use model::record::{Status, TopicRecord};
use model::scalar::Scalar;
use store::changes::{self, Work};

use super::Walk;
use super::settled::Records;
use crate::portal::action::Action;
use crate::portal::desk::Effects;
use crate::portal::topics::{NewTopic, TopicEdit, TopicOrder};
use crate::portal::{Error, Kind, Problems, Result, Standing};

/// How many new topics are tried as one change.
const TOGETHER: usize = 500;

impl Walk<'_> {
    /// Creates many topics in a few queries. If any of them needs a word of its own, it does nothing and says so.
    async fn create_together(&mut self, topics: &[(&String, &DeclaredTopic)]) -> Result<bool> {
        let (Some((_, first)), true) = (topics.first(), topics.len() > 1) else { return Ok(false) };
        let orders = topics.iter().map(|(name, topic)| self.order(name, topic)).collect::<Result<Vec<_>>>();
        let (Ok(team), Ok(orders)) = (self.owner(first.team.as_ref()), orders) else { return Ok(false) };
        self.desk.effects = Default::default();
        let is_plain = |effects: &Effects| {
            effects.needs.is_empty() && effects.exceptions.is_empty() && effects.steps.len() == topics.len()
        };
        match self.desk.perform_if(&Action::CreateTopics { team, topics: orders }, is_plain).await {
            Ok(true) => {}
            Err(error) if error.kind == Kind::Internal => return Err(error),
            _ => return Ok(false),
        }
        let Effects { steps, changes, .. } = std::mem::take(&mut self.desk.effects);
        for (((name, _), step), change) in topics.iter().zip(steps).zip(changes) {
            let item = Item::new(format!("topic {name}"), Sign::Add, ItemStatus::Done);
            let item = Item { lines: Line::all(std::slice::from_ref(&step)), changes: vec![change], ..item };
            self.sign(&item, &[], true);
            self.report.items.push(item);
            self.steps.push(step);
            self.touches(name, false);
        }
        Ok(true)
    }

    pub(super) async fn declared_topics(&mut self, records: &Records) -> Result<()> {
        let declared = &self.run.declaration;
        let is_settled =
            |name: &String, topic| records.topics.get(name).is_some_and(|r| self.topic_is_settled(r, topic));
        let topics: Vec<_> = declared
            .topics
            .iter()
            .filter(|(name, topic)| !declared.leaves_alone(name) && !is_settled(name, topic))
            .collect();
        let is_new = |name: &String| !records.topics.contains_key(name);
        let alike = topics.chunk_by(|(a, first), (b, second)| is_new(a) && is_new(b) && first.team == second.team);
        for group in alike.flat_map(|run| run.chunks(TOGETHER)).collect::<Vec<_>>() {
            if Box::pin(self.create_together(group)).await? {
                continue;
            }
            for (name, topic) in group {
                self.begin().await?;
                let record = records.topics.get(*name).cloned();
                let sign = if record.is_some() { Sign::Change } else { Sign::Add };
                let outcome = Box::pin(self.topic(name, topic, record)).await;
                let defaults = &self.desk.state.facts.defaults;
                let discards = self.desk.effects.steps.iter().any(|step| step.discards_data(defaults));
                if let Some(status) = self.end(format!("topic {name}"), sign, outcome).await? {
                    let is_awaited = status == ItemStatus::Requested && sign == Sign::Add;
                    self.awaited.extend(is_awaited.then(|| format!("topic {name}")));
                    self.touches(name, discards);
                }
            }
        }
        Ok(())
    }

    fn order(&self, name: &str, declared: &DeclaredTopic) -> Result<TopicOrder> {
        let mut problems = Problems::default();
        problems.check("name", names::check_topic(name));
        let input = NewTopic {
            partitions: declared.partitions.map(i64::from),
            replication_factor: declared.replication_factor.map(i64::from),
            configs: declared.configs.clone(),
            description: declared.description.clone().unwrap_or_default(),
            organisation: declared.organisation.clone(),
            ..NewTopic::default()
        };
        let order = input.order(name, self.desk.cluster, &mut problems);
        problems.finish().map(|()| order)
    }

    async fn topic(
        &mut self,
        name: &str,
        declared: &DeclaredTopic,
        record: Option<TopicRecord>,
    ) -> Result<Option<Action>> {
        let team = self.owner(declared.team.as_ref())?;
        self.desk.actor.require(Standing::Member, team.as_str())?;
        let (partitions, replication_factor) =
            (declared.partitions.map(i64::from), declared.replication_factor.map(i64::from));
        let Some(mut record) = record else {
            return self.perform(Action::CreateTopics { team, topics: vec![self.order(name, declared)?] }).await;
        };
        if record.team != team {
            return Err(Error::conflict(format!("{name} belongs to the team {}.", record.team)));
        }
        if record.status == Status::Quarantined {
            self.desk.require_unmanaged(record.source.as_ref(), name)?;
            record = self.desk.restore_topic(name).await?;
        }
        self.recreate_if_missing(&record).await?;
        // A key that was recorded and is no longer declared returns to its default. One that only
        // another tool has set is drift, and not the file's to remove.
        let dropped = record.intended().configs.into_keys().map(|key| (key, None));
        let configs =
            dropped.chain(declared.configs.iter().map(|(key, value)| (key.clone(), Some(Scalar(value.clone())))));
        let (description, organisation) = (declared.description.clone(), declared.organisation.clone());
        let edit = TopicEdit {
            partitions,
            replication_factor,
            configs: configs.collect(),
            description,
            organisation,
            ..TopicEdit::default()
        };
        let shown = std::mem::take(&mut self.desk.effects.plan);
        let action = self.perform(Action::EditTopic { topic: name.into(), edit }).await?;
        // A request holds the edit alone, so the rest waits for the run after its approval.
        if self.desk.effects.needs.is_empty() {
            self.desk.effects.plan.splice(0..0, shown);
            self.take_over(record.id, record.source.as_ref(), record.entry("topic.take_over")).await?;
        }
        Ok(action)
    }

    async fn recreate_if_missing(&mut self, topic: &TopicRecord) -> Result<()> {
        let outside = self.desk.outside;
        let missing = outside.fresh && topic.status == Status::Active && !outside.topics.contains_key(&topic.name);
        if missing
            && self.read_is_current(Some(topic.id)).await?
            && !changes::is_creating(&mut self.desk.tx, topic.id).await?
        {
            self.desk.require_unmanaged(topic.source.as_ref(), &topic.name)?;
            self.desk.show(&[Step::CreateTopic { topic: topic.name.clone(), spec: topic.spec() }]);
            self.desk
                .queue(
                    Work::CreateTopic { fit_replication: false, again: true },
                    topic.entry("drift.restore").detail("The topic was gone from the broker."),
                )
                .await?;
        }
        Ok(())
    }
}
