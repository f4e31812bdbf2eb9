//! Topics as code through the portal. Each thing that the files declare, or no longer declare, is one intent.

mod declared;
mod prune;
mod retirement;

use std::collections::BTreeSet;

use crate::Broker;
use crate::ConnectorOrder;
pub(crate) use declared::{grant, take_over, topic, user};
use model::actor::{Actor, Standing};
use model::declaration::{Declaration, Only};
use model::error::{Error, Kind, Problems, Result};
use model::names;
use model::typed::{GrantId, TeamName};
pub(crate) use prune::{prune_user, withdraw};

use crate::diff::take_back;
use crate::plan::Planner;
use crate::{Asker, Concern, Fate, Intent, Item, Plan, Sign, Snapshot, Stance};

const MAX_ITEMS: usize = 50_000;
const MAX_SUBJECTS: usize = 2000;
const MAX_CONNECTORS: usize = 200;

#[derive(Debug, Clone, Default)]
pub struct Run {
    pub declaration: Declaration,
    /// Deletes what the source made or took over, and no longer declares.
    pub prune: bool,
    pub only: Option<Only>,
    /// The declaration's connectors, with their secrets sealed.
    pub connectors: Vec<ConnectorOrder>,
}

impl Run {
    fn includes(&self, part: Only) -> bool {
        self.only.is_none_or(|only| only == part)
    }

    pub fn check(&self) -> Result<()> {
        let (declared, mut problems) = (&self.declaration, Problems::default());
        let too_many = |what: String| Err(Error::new(Kind::TooLarge, format!("Declare at most {what} in one run.")));
        if declared.topics.len() + declared.users.len() + declared.grants.len() > MAX_ITEMS {
            return too_many(format!("{MAX_ITEMS} topics, users and grants"));
        }
        if self.includes(Only::Topics) && declared.subjects().len() > MAX_SUBJECTS {
            return too_many(format!("{MAX_SUBJECTS} subjects"));
        }
        if declared.connectors.len() > MAX_CONNECTORS {
            return too_many(format!("{MAX_CONNECTORS} connectors"));
        }
        if let Some(source) = &declared.source {
            let name = if source.name.trim().is_empty() { Err("Enter a name.".into()) } else { Ok(()) };
            problems.check("source.name", name.and_then(|()| names::check_line(&source.name, 200)));
            if source.link.as_ref().is_some_and(|link| !model::about::is_web_address(link)) {
                problems.add("source.link", "Give an http or https address, with no user name or password in it.");
            }
        } else if self.prune {
            let why = "Pruning deletes only what a named source made or took over. Give the files a source name.";
            problems.add("source", why);
        }
        if self.prune && declared.is_empty() {
            let why = "Nothing is declared for this cluster, and an empty file never means “delete everything”.";
            problems.add("prune", why);
        }
        problems.finish()
    }

    /// The owner of whatever names none. An admin's files, and files with no source, need not have one.
    pub fn team(&self, actor: &Actor) -> Result<Option<TeamName>> {
        match actor.acting_team(self.declaration.team.as_deref(), Standing::Member) {
            Err(error) if error.kind == Kind::Invalid && (actor.admin || self.declaration.source.is_none()) => Ok(None),
            other => other.map(Some),
        }
    }

    /// What it declares, with every addition after what it needs.
    fn intents<'a>(&'a self, team: Option<&'a TeamName>, broker: &Broker) -> impl Iterator<Item = Intent> + use<'a> {
        let (all, owner) = (&self.declaration, move |named: &Option<String>| named.clone().or(team.map(String::from)));
        let topics = all.topics.iter().filter(|(name, _)| self.includes(Only::Topics) && !all.leaves_alone(name));
        let topics = topics.map(move |(name, topic)| {
            let mut declared = topic.clone();
            (declared.team, declared.schemas) = (owner(&topic.team), Default::default());
            Intent::DeclareTopic { name: name.as_str().into(), declared }
        });
        let users =
            all.users.iter().filter(|_| self.includes(Only::Acls)).map(move |(name, user)| Intent::DeclareUser {
                name: name.clone(),
                declared: model::declaration::DeclaredUser { team: owner(&user.team), ..user.clone() },
            });
        let grants = all.grants.iter().filter(|one| !one.grant.topic().is_some_and(|topic| all.leaves_alone(topic)));
        let grants =
            grants.filter(|_| self.includes(Only::Acls)).map(|one| Intent::DeclareGrant { declared: one.clone() });
        let mut subjects = if self.includes(Only::Topics) { all.subjects() } else { Vec::new() };
        broker.order_subjects(&mut subjects);
        let subjects = subjects.into_iter().map(|(topic, subject, wanted)| Intent::DeclareSubject {
            topic: topic.into(),
            subject: subject.into(),
            wanted: wanted.clone(),
        });
        let connectors =
            self.connectors.iter().filter(|_| self.only.is_none()).map(|order| Intent::Connector(order.clone().into()));
        topics.chain(users).chain(connectors).chain(grants).chain(subjects)
    }

    /// `managed` are the topics that its source has now.
    pub fn concern(&self, managed: &[String]) -> Concern {
        let mut concern =
            Concern { everything: true, topic_names: true, acls: self.prune, connectors: true, ..Concern::default() };
        self.intents(None, &Broker::default()).for_each(|intent| concern.add(&intent));
        for topic in managed.iter().filter(|topic| self.prune && !self.declaration.topics.contains_key(*topic)) {
            concern.add_settings(topic);
            concern.add_doomed(topic);
        }
        concern
    }
}

/// One walk through a run.
struct Walk<'a> {
    planner: Planner<'a>,
    run: &'a Run,
    /// The subjects of the topics and users that exist only once a request is approved.
    awaited: BTreeSet<String>,
    /// The grants that the declaration accounts for.
    matched: BTreeSet<GrantId>,
}

/// The plan for a run of the files in the snapshot's `source`.
pub fn decide_files(snapshot: &mut Snapshot, run: &Run, actor: &Actor) -> Result<Plan> {
    let team = run.team(actor)?;
    if let Some(team) = team.as_ref().filter(|team| !snapshot.records.admitted.contains(*team)) {
        return Err(Error::invalid("team", format!("There is no admitted team named {team}.")));
    }
    snapshot.speak_for(actor);
    let (run, retired) = retirement::without_retired(snapshot, run);
    let run = &*run;
    let mut planner = Planner::new(snapshot, Asker { actor, stance: Stance::Asking });
    if !planner.s.broker.fresh {
        let cluster = &planner.s.rules.cluster;
        planner.plan.warnings.push(format!("{cluster} doesn't answer, so this is worked out from its last scan."));
    }
    let mut walk = Walk { planner, run, awaited: BTreeSet::new(), matched: BTreeSet::new() };
    run.intents(team.as_ref(), &walk.planner.s.broker).for_each(|intent| walk.declared(&intent));
    retired.iter().for_each(|name| {
        walk.warn(format!("The topic {name} has retired, and is left alone. Take it out of the files."))
    });
    walk.deprecations();
    walk.undeclared();
    walk.unwanted_requests();
    Ok(Plan { declared_grants: walk.matched, ..walk.planner.finish() })
}

impl Snapshot {
    /// Says whose grants the files may take over and mend.
    pub fn speak_for(&mut self, actor: &Actor) {
        let owned = actor.teams.keys().filter(|team| actor.may(Standing::Owner, team.as_str()));
        self.speaks_for = (!actor.admin).then(|| owned.cloned().collect());
    }
}

impl Walk<'_> {
    fn declared(&mut self, intent: &Intent) {
        let mut item = self.planner.try_out(intent);
        if let Some(awaited) = self.needed_by(intent).into_iter().find(|subject| self.awaited.contains(subject)) {
            take_back(self.planner.s, &item);
            let fate = Fate::Waits(format!("It waits for the {awaited}. Apply again once that is approved."));
            let turn = crate::Turn { awaits: Vec::new(), ..item.turn };
            item = Item { subject: item.subject, sign: Some(Sign::Add), turn, fate, ..Item::default() };
        }
        match intent {
            Intent::DeclareGrant { declared } => {
                self.matched.extend(declared::held(self.planner.s, declared).map(|g| g.id))
            }
            Intent::DeclareSubject { wanted, .. } if wanted.delete && !self.run.prune && !item.is_empty() => {
                take_back(self.planner.s, &item);
                return self.warn(format!("The {} is marked for deletion. --prune would delete it.", item.subject));
            }
            _ => {}
        }
        if matches!(item.fate, Fate::Ask(_)) && item.sign == Some(Sign::Add) {
            self.awaited.insert(item.subject.clone());
        }
        self.add(item);
    }

    fn needed_by(&self, intent: &Intent) -> Vec<String> {
        match intent {
            _ if self.awaited.is_empty() => Vec::new(),
            Intent::DeclareGrant { declared } => {
                let topics =
                    declared.grant.rules().into_iter().filter_map(|rule| Some(format!("topic {}", rule.topic()?)));
                topics.chain([format!("user {}", declared.user)]).collect()
            }
            Intent::Deprecate { topic, terms } => terms
                .iter()
                .flat_map(|terms| terms.successor.as_deref())
                .chain([topic.as_str()])
                .map(|topic| format!("topic {topic}"))
                .collect(),
            Intent::Connector(order) => order.topics().iter().map(|topic| format!("topic {topic}")).collect(),
            Intent::DeclareSubject { topic, subject, wanted } => {
                let is_settled = |facts: &crate::SubjectFacts| facts.has_version && wanted.compatibility.is_none();
                let facts = self.planner.s.broker.schemas.get(subject).and_then(|facts| facts.as_ref().ok());
                Vec::from_iter((!facts.is_some_and(is_settled)).then(|| format!("topic {topic}")))
            }
            _ => Vec::new(),
        }
    }

    /// Keeps an item, unless all is as declared.
    fn add(&mut self, mut item: Item) {
        if item.failure().is_some()
            && !item.steps.iter().filter_map(|step| step.topic()).any(|topic| self.is_refused(topic))
        {
            item.lines.clear();
        }
        self.planner.keep(item);
    }

    fn is_refused(&self, topic: &str) -> bool {
        self.planner.s.refusals.contains_key(topic)
    }

    fn warn(&mut self, text: String) {
        self.planner.plan.warnings.push(text);
    }

    /// Warns that the cluster will differ from the files even after the run.
    fn differs(&mut self, text: String) {
        self.planner.plan.differences += 1;
        self.warn(text);
    }
}
