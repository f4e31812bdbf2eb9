//! The schemas of a direct run, as tasks.

use std::collections::BTreeSet;

use clients::registry::SubjectChange;
use engine::Sign;
use model::schema;

use super::draft::{Beside, Task};
use super::{Direct, Plan, Run};

fn task(change: SubjectChange) -> Task {
    let mut task = Task::new(format!("subject {}", change.subject), change.sign, Vec::new());
    task.item.lines.clone_from(&change.lines);
    if let Some(why) = &change.refusal {
        task.fail(why);
    }
    Task { beside: vec![Beside::Subject(change)], ..task }
}

impl Direct {
    /// Adds the declared subjects, and gives each topic that is deleted its own subjects to take along.
    pub(super) async fn add_subjects(&self, run: &Run, plan: &mut Plan) -> anyhow::Result<()> {
        let mut tasks = Vec::new();
        for (_, subject, wanted) in run.declaration.subjects() {
            let Some(registry) = &self.registry else {
                anyhow::bail!("the files declare schemas, so the properties need schema.registry.url");
            };
            match registry.plan(subject, wanted, false).await? {
                Some(_) if wanted.delete && !run.prune => {
                    plan.warnings
                        .push(format!("The subject {subject} is marked for deletion. --prune would delete it."));
                }
                change => tasks.extend(change.map(task)),
            }
        }
        let first_removal = plan.tasks.iter().position(|task| task.deleted().is_some()).unwrap_or(plan.tasks.len());
        if let Some(registry) = self.registry.as_ref().filter(|_| first_removal < plan.tasks.len()) {
            let all: BTreeSet<String> = registry.subjects("").await?;
            for task in &mut plan.tasks[first_removal..] {
                let Some(topic) = task.deleted().cloned() else { continue };
                let under = all.range(format!("{topic}-")..format!("{topic}."));
                for subject in under.filter(|subject| schema::topic_of(subject) == Some(&topic)) {
                    let change = SubjectChange::deletion(subject);
                    task.item.lines.extend(change.lines.clone());
                    task.beside.push(Beside::Subject(change));
                }
            }
        }
        tasks.sort_by_key(|task| task.item.sign == Sign::Remove);
        plan.tasks.splice(first_removal..first_removal, tasks);
        Ok(())
    }
}
