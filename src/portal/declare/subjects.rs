//! Declared schemas: planned before the walk, checked and audited in it, and registered once their topics exist.

use clients::registry::SubjectChange;
use engine::Sign;
use engine::report::{Item, ItemStatus};
use model::audit::Entry;
use model::declaration::Only;
use model::record::Status;
use model::schema::DeclaredSubject;
use store::audit;
use store::topics;

use super::{Run, Walk};
use crate::portal::{Actor, App, Cluster, Error, Result};

const MAX_SUBJECTS: usize = 2000;

/// A subject that is not as declared.
pub struct Planned<'a> {
    topic: &'a str,
    subject: &'a str,
    wanted: &'a DeclaredSubject,
    change: Result<SubjectChange>,
}

/// A change that is audited and committed, with the position of its item.
pub type Due<'a> = (usize, &'a str, SubjectChange, Entry);

pub async fn plan<'a>(cluster: &Cluster, run: &'a Run) -> Result<Vec<Planned<'a>>> {
    let declared = if run.includes(Only::Topics) { run.declaration.subjects() } else { Vec::new() };
    if declared.len() > MAX_SUBJECTS {
        return Err(Error::new(
            crate::portal::Kind::TooLarge,
            format!("Declare at most {MAX_SUBJECTS} subjects in one run."),
        ));
    }
    let (mut all, mut outage) = (Vec::new(), None);
    for (topic, subject, wanted) in declared {
        let asked = async {
            crate::portal::schemas::check(wanted, subject)?;
            outage.clone().map_or(Ok(()), Err)?;
            Result::Ok(cluster.registry()?.plan(subject, wanted, false).await?)
        };
        let Some(change) = asked.await.transpose() else { continue };
        outage = outage.or(change.clone().err().filter(|error| error.kind == crate::portal::Kind::Unavailable));
        all.push(Planned { topic, subject, wanted, change });
    }
    Ok(all)
}

impl<'a> Walk<'a> {
    pub(super) async fn subjects(&mut self, planned: &[Planned<'a>]) -> Result<()> {
        for Planned { topic, subject, wanted, change } in planned {
            let (name, sign) =
                (format!("subject {subject}"), change.as_ref().map_or(Sign::Change, |change| change.sign));
            if wanted.delete && !self.run.prune {
                self.report.warnings.push(format!("The {name} is marked for deletion. --prune would delete it."));
                continue;
            }
            if self.waits(&name, [format!("topic {topic}")]) {
                continue;
            }
            self.begin().await?;
            let audited = async {
                let record = self.desk.schema_topic(topic, subject, wanted.delete).await?;
                let change = change.clone()?;
                change.refusal.clone().map_or(Ok(()), |why| Err(Error::conflict(why)))?;
                let entry = crate::portal::schemas::schema_entry(&record, wanted, &change);
                self.desk.record(entry.clone()).await?;
                self.desk.effects.plan.extend(change.lines.clone());
                self.due.push((self.report.items.len(), topic, change, entry));
                Ok(None)
            };
            let outcome = audited.await;
            self.end(name, sign, outcome).await?;
        }
        Ok(())
    }
}

impl App {
    /// Until a create is through, the name may yet turn out to be someone else's topic.
    pub(super) async fn send_subjects(
        &self,
        actor: &Actor,
        cluster: &Cluster,
        due: Vec<Due<'_>>,
        items: &mut [Item],
    ) -> Result<()> {
        for (position, topic, change, entry) in due {
            let record = topics::by_name(&mut *self.db().await?, &cluster.name, topic).await?;
            let sent =
                match record.filter(|record| Some(record.id) == entry.topic_id && record.status == Status::Active) {
                    Some(_) => cluster.registry()?.apply(&change).await.map_err(|error| error.message),
                    None => Err(format!("{topic} is not on the broker yet. Apply again once it is.")),
                };
            if let Err(why) = sent {
                audit::record_refusal(&mut *self.db().await?, &actor.author, &entry.on(&cluster.name).detail(&why))
                    .await?;
                (items[position].status, items[position].note) = (ItemStatus::Failed, Some(why));
            }
        }
        Ok(())
    }
}
