//! The wishes that launch, change, gather and disband a service, and its first passwords.

use std::collections::BTreeMap;

use engine::{Intent, ServiceOrder, TopicOrder};
use model::audit::Entry;
use model::names;
use model::schema::{DeclaredSubject, Schema};
use model::service::{self, Membership, Style};
use model::typed::TeamName;
use serde::Deserialize;
use utoipa::ToSchema;

use super::{Instance, Service};
use crate::config::Exposure;
use crate::portal::road::{Part, Terms};
use crate::portal::stages::{MAX_STAGES, Stage, require_distinct};
use crate::portal::topics::NewTopic;
use crate::portal::users::Issued;
use crate::portal::{
    Actor, App, Cluster, Error, JointOutcome, JointWish, Kind, Outcome, Problems, Result, Standing, Wish,
};

/// In a change, what is left out stays as each environment has it.
#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ServiceInput {
    /// Its Kafka users and groups are named after it, with each environment's suffix.
    #[serde(default)]
    pub name: String,
    /// Needed only when the caller has several teams, or is an admin.
    pub team: Option<String>,
    /// Such as `dev`, or `test-int/dev` where several clusters serve it. In a change, the default is all that it is in.
    pub environments: Option<Vec<String>>,
    /// `internal` by default.
    pub exposure: Option<Exposure>,
    pub description: Option<String>,
    pub style: Option<Style>,
    /// Topics, without their suffix. Those that don't exist are made.
    pub produces: Option<Vec<String>>,
    /// Topics, without their suffix.
    pub consumes: Option<Vec<String>>,
    /// The settings of new topics among `produces`.
    #[serde(default)]
    pub topics: Vec<NewTopic>,
    /// The value's schema, by the name of a topic among `produces`.
    #[serde(default)]
    pub schemas: BTreeMap<String, Schema>,
    /// For the approvers.
    #[serde(default)]
    pub reason: String,
}

/// An existing Kafka user, as a service's in one environment.
#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = ServiceMember)]
pub struct Member {
    pub cluster: String,
    pub environment: String,
    pub name: String,
}

pub struct Launched {
    pub name: String,
    pub outcome: JointOutcome,
    /// The users that are new, with their passwords.
    pub issued: Vec<(Stage, Issued)>,
}

fn makes_user(intent: &Intent) -> bool {
    match intent {
        Intent::Several { actions, .. } => actions.iter().any(makes_user),
        other => matches!(other, Intent::Service(order) if order.is_new),
    }
}

fn check_name(name: &str) -> std::result::Result<(), String> {
    // These are pages under `/services`.
    if ["new", "gather"].iter().any(|word| name.eq_ignore_ascii_case(word)) {
        Err("That name is reserved.".into())
    } else {
        names::check_label(name)
    }
}

impl App {
    /// A typed name without its suffix.
    fn bare(&self, cluster: &Cluster, typed: &str, chosen: &[String]) -> std::result::Result<String, String> {
        cluster.suffix.base(typed, chosen, &self.group_environments(cluster)).map(String::from)
    }

    fn service_order(
        &self,
        input: &ServiceInput,
        team: &TeamName,
        (stage, chosen): (&Stage, &[String]),
        known: Option<&Service>,
    ) -> Result<ServiceOrder> {
        let (cluster, mut problems) = (self.cluster(&stage.cluster)?, Problems::default());
        let (suffix, present) =
            (cluster.suffix.suffix(&stage.environment), known.and_then(|known| known.instance(stage)));
        let named = known.map_or_else(|| self.bare(cluster, &input.name, chosen), |known| Ok(known.name.clone()));
        let name = problems.check("name", named.and_then(|name| check_name(&name).map(|()| name))).unwrap_or_default();
        let like = present.or(known.and_then(|known| known.instances.first()));
        let mut wiring = like.map(|one| one.wiring.clone()).unwrap_or_default();
        wiring.style = input.style.unwrap_or(wiring.style);
        let base =
            |typed: &str| self.bare(cluster, typed, chosen).and_then(|base| names::check_topic(&base).map(|()| base));
        for (field, typed, own) in
            [("produces", &input.produces, &mut wiring.produces), ("consumes", &input.consumes, &mut wiring.consumes)]
        {
            let Some(typed) = typed else { continue };
            *own =
                typed.iter().take(service::MAX_TOPICS + 1).filter_map(|one| problems.check(field, base(one))).collect();
        }
        problems.extend(wiring.problems());
        let produced = |field: &str, typed: &str, problems: &mut Problems| {
            let found = base(typed).ok().filter(|base| wiring.produces.contains(base));
            problems.check(
                field,
                found
                    .map(|base| base + &suffix)
                    .ok_or_else(|| format!("“{typed:.250}” is not among what it produces.")),
            )
        };
        let (mut topics, mut schemas) = (Vec::new(), BTreeMap::new());
        for new in input.topics.iter().take(service::MAX_TOPICS) {
            if new.team.is_some() || new.environments.is_some() {
                problems.add("topics", "A topic has the service's team and environments. Leave them out here.");
            }
            let Some(topic) = produced("topics", &new.name, &mut problems) else { continue };
            let mut own = Problems::default();
            topics.push(TopicOrder { name: topic.into(), ..new.order(cluster, &mut own) });
            let fields = own.finish().err().into_iter().flat_map(|error| error.fields);
            problems.extend(fields.map(|one| (format!("topics.{}.{}", new.name, one.field), one.message)));
        }
        for (typed, schema) in input.schemas.iter().take(service::MAX_TOPICS) {
            let wanted = DeclaredSubject { version: Some(schema.clone()), ..Default::default() };
            schemas.extend(produced("schemas", typed, &mut problems).map(|topic| (topic, wanted)));
        }
        let earlier = like.and_then(|one| one.user.service.as_ref()).map(|own| own.description.as_str());
        let description = input.description.as_deref().or(earlier).unwrap_or_default().trim().to_string();
        problems.check("purpose", names::check_text(&description, 2000));
        problems.finish()?;
        Ok(ServiceOrder {
            team: team.clone(),
            user: present.map_or_else(|| format!("{name}{suffix}"), |one| one.user.name.clone()),
            membership: Membership { name, environment: stage.environment.clone(), description },
            is_new: present.is_none(),
            suffix,
            wiring,
            topics,
            schemas,
        })
    }

    async fn service_parts(&self, actor: &Actor, existing: Option<&str>, input: &ServiceInput) -> Result<Vec<Part>> {
        let (known, team) = match existing {
            Some(name) => {
                let known = self.service(actor, name).await?;
                actor.require(Standing::Owner, known.team.as_str())?;
                let is_other = |typed: &str, own: &str| !typed.is_empty() && !typed.eq_ignore_ascii_case(own);
                if is_other(&input.name, &known.name)
                    || is_other(input.team.as_deref().unwrap_or_default(), &known.team)
                {
                    return Err(Error::invalid("name", "A service keeps its name and its team."));
                }
                (Some(known.clone()), known.team)
            }
            None => {
                (None, self.team_spelling(&actor.acting_team(input.team.as_deref(), Standing::Owner)?).await?.into())
            }
        };
        let own = known.iter().flat_map(|known| &known.instances).map(|one| one.stage.clone());
        let first = own.clone().next().and_then(|stage| self.cluster(&stage.cluster).ok());
        let exposure = input.exposure.or(first.map(|cluster| cluster.exposure)).unwrap_or(Exposure::Internal);
        let find = |typed: &String| self.find_stage(typed, |cluster, _| cluster.exposure == exposure);
        let mut stages = match &input.environments {
            Some(typed) => typed.iter().take(MAX_STAGES + 1).map(find).collect::<Result<Vec<_>>>()?,
            None => own.collect(),
        };
        require_distinct(stages.iter(), "environments")?;
        stages.sort_by_cached_key(|stage| self.stages().iter().position(|(_, other)| other == stage));
        let chosen = Vec::from_iter(stages.iter().map(|stage| stage.environment.clone()));
        let part = |stage: Stage| {
            let order = self.service_order(input, &team, (&stage, &chosen), known.as_ref())?;
            Ok(Part { stage, intent: Intent::Service(order.into()) })
        };
        let parts = stages.into_iter().map(part).collect::<Result<Vec<_>>>()?;
        // A launch that is sent again is told that the service exists.
        if known.is_some() || self.service(actor, input.name.trim()).await.is_err() {
            self.require_new_topics(input, &parts).await?;
        }
        Ok(parts)
    }

    /// Settings for a topic that exists in every environment would be dropped.
    async fn require_new_topics(&self, input: &ServiceInput, parts: &[Part]) -> Result<()> {
        let mut idle = Vec::from_iter(0..input.topics.len());
        for Part { stage, intent } in parts {
            let Intent::Service(order) = intent else { continue };
            let there = self
                .existing_topics(&stage.cluster, &Vec::from_iter(order.topics.iter().map(|one| one.name.to_string())))
                .await?;
            idle.retain(|n| {
                order.topics.get(*n).is_some_and(|one| one.has_settings() && there.contains(&one.name.to_string()))
            });
        }
        idle.first().map_or(Ok(()), |n| {
            let name = &input.topics[*n].name;
            Err(Error::invalid(
                &format!("topics.{name}.name"),
                format!("{name} exists, and keeps its settings. Leave them out, and edit the topic itself."),
            ))
        })
    }

    /// Launches a service, or changes the `existing` one.
    pub async fn wish_service(&self, actor: &Actor, existing: Option<&str>, input: &ServiceInput) -> JointWish {
        let attempt = Entry::new(
            if existing.is_some() { "service.change" } else { "service.launch" },
            existing.unwrap_or(&input.name),
        );
        JointWish { attempt, parts: self.service_parts(actor, existing, input).await }
    }

    /// Submits a wish for a service, and gives the users that it has made their passwords.
    pub async fn launch(&self, actor: &Actor, wish: JointWish, terms: Terms<'_>) -> Result<Launched> {
        let parts = wish.parts.clone().unwrap_or_default();
        let name = parts.iter().find_map(|part| part.intent.service()).unwrap_or_default().to_string();

        let outcome = self.submit_jointly(actor, wish, terms).await?;
        let is_new = |stage: &Stage| {
            outcome.made.contains(stage) && parts.iter().any(|part| part.stage == *stage && makes_user(&part.intent))
        };
        let mut instances = self.service(actor, &name).await.map(|service| service.instances).unwrap_or_default();
        instances.retain(|one| is_new(&one.stage));
        Ok(Launched { issued: self.first_passwords(actor, instances).await.0, name, outcome })
    }

    /// One that fails has no password, and takes no other with it. The first such failure is returned too.
    async fn first_passwords(&self, actor: &Actor, instances: Vec<Instance>) -> (Vec<(Stage, Issued)>, Option<Error>) {
        let (mut all, mut failure) = (Vec::new(), None);
        for Instance { stage, user, .. } in instances {
            let wish = Wish::new(&stage.cluster, Intent::IssuePassword { user: user.name.clone() });
            let none = Issued { name: user.name, principal: user.principal, password: None, mechanism: String::new() };
            all.push(match self.submit(actor, wish, Terms::default()).await {
                Ok(Outcome::Done(made) | Outcome::Pending(made)) => (stage, self.issued(made)),
                other => {
                    failure = failure.or(other.err());
                    (stage, none)
                }
            });
        }
        (all, failure)
    }

    /// For each environment that has none yet, as after an approval. It never replaces one.
    pub async fn issue_passwords(&self, actor: &Actor, name: &str) -> Result<Vec<(Stage, Issued)>> {
        let mut service = self.service(actor, name).await?;
        self.attempt(actor, Entry::new("user.password", name), async {
            actor.require(Standing::Owner, service.team.as_str())
        })
        .await?;
        service.instances.retain(Instance::lacks_password);
        match self.first_passwords(actor, service.instances).await {
            (all, _) if all.iter().any(|(_, issued)| issued.password.is_some()) => Ok(all),
            (_, Some(failure)) => Err(failure),
            (all, None) if all.is_empty() => Err(Error::conflict(
                "Each of its users has a password already. If one is lost, reset it on the user's page.",
            )),
            (_, None) => {
                Err(Error::new(Kind::Unavailable, "The cluster didn't answer, so there is no password yet. Try again."))
            }
        }
    }

    /// Nothing changes on the broker.
    pub async fn wish_gathering(&self, actor: &Actor, name: &str, members: &[Member]) -> JointWish {
        let known = self.service(actor, name.trim()).await.ok();
        let (name, description) =
            known.map_or((name.trim().into(), String::new()), |known| (known.name, known.description));
        let part = |member: &Member| {
            let environment = self.cluster(&member.cluster)?.environment(&member.environment)?.to_string();
            let service =
                Membership { name: name.clone(), environment: environment.clone(), description: description.clone() };
            let intent = Intent::Gather { user: names::user_name(member.name.trim()).into(), service: Some(service) };
            Ok(Part { stage: Stage { cluster: member.cluster.clone(), environment }, intent })
        };
        let parts = || {
            check_name(&name).map_err(|why| Error::invalid("name", why))?;
            let parts = members.iter().take(MAX_STAGES + 1).map(part).collect::<Result<Vec<_>>>()?;
            require_distinct(parts.iter().map(|part| &part.stage), "users").map(|()| parts)
        };
        JointWish { attempt: Entry::new("service.join", &name), parts: parts() }
    }

    /// Its users stay, with all their grants.
    pub async fn wish_disbanding(&self, actor: &Actor, name: &str) -> JointWish {
        let part =
            |one: Instance| Part { stage: one.stage, intent: Intent::Gather { user: one.user.name, service: None } };
        let parts = self.service(actor, name).await.map(|service| service.instances.into_iter().map(part).collect());
        JointWish { attempt: Entry::new("service.leave", name), parts }
    }
}
