//! Carrying a service to a later environment, with its topics, schemas and grants.

use std::collections::BTreeMap;

use engine::{GrantOrder, Intent, ServiceOrder};
use model::audit::Entry;
use model::grant::GrantSpec;
use model::service::{self, Membership, Style};

use super::{Instance, Service};
use crate::portal::road::Part;
use crate::portal::stages::Stage;
use crate::portal::topics::carry::Way;
use crate::portal::{Actor, App, Error, JointWish, Result, Standing};

impl App {
    /// Where one environment of a service can be promoted to. The natural next one is first.
    pub fn stages_beyond(&self, service: &Service, from: &Instance) -> Vec<Stage> {
        let name = format!("{}{}", service.name, from.suffix);
        let all = self.cluster(&from.stage.cluster).map(|cluster| self.stages_after(cluster, &name));
        all.unwrap_or_default().into_iter().map(|(stage, _)| stage).collect()
    }

    /// It only adds: what the service has there and not here stays.
    async fn service_promotion(&self, actor: &Actor, name: &str, from: &str, to: &str) -> Result<Part> {
        let service = self.service(actor, name).await?;
        actor.require(Standing::Owner, service.team.as_str())?;
        let from =
            self.find_stage(from, |_, stage| service.instance(stage).is_some()).map_err(|error| error.at("from"))?;
        let here = service
            .instance(&from)
            .ok_or_else(|| Error::invalid("from", format!("{name} is not in that environment.")))?;
        let (source, later) = (self.cluster(&from.cluster)?, self.stages_beyond(&service, here));
        let to =
            self.find_stage(to, |cluster, stage| later.contains(stage) && cluster.exposure == source.exposure).ok();
        let to = to
            .filter(|to| later.contains(to))
            .ok_or_else(|| Error::invalid("to", "Choose an environment that comes after this one."))?;
        let (way, there) = (Way::new(self, source, &from.environment, &to)?, service.instance(&to));
        let (mut wiring, mut actions, mut renamed) = (here.wiring.clone(), Vec::new(), Vec::new());
        let own = service::companions(&service.name).into_iter().filter(|_| wiring.style == Style::Retrying);
        let produced = Vec::from_iter(wiring.produces.iter().cloned().chain(own).map(|base| base + &here.suffix));
        for view in self.views_named(&source.name, &produced).await? {
            if view.topic.team.as_ref() == Some(&service.team) {
                let topic = view.topic.name.to_string();
                let (name, intent) = self.promotion(actor, view.topic, &to).await?;
                renamed.push((topic, name));
                actions.push(intent);
            }
        }
        if let Some(there) = there {
            wiring.produces.extend(there.wiring.produces.clone());
            wiring.consumes.extend(there.wiring.consumes.clone());
        }
        let suffix = way.to.suffix.suffix(&to.environment);
        let user = there.map_or_else(|| format!("{}{suffix}", service.name), |one| one.user.name.clone());
        // What the wiring doesn't say.
        let is_special =
            |spec: &GrantSpec| spec.role().is_none() || spec.topic().is_none() || spec.transactional_id().is_some();
        let is_held = |spec: &GrantSpec| {
            there.is_some_and(|one| one.grants.iter().any(|held| held.spec == spec.clone().with_default_group(&user)))
        };
        let further = here
            .grants
            .iter()
            .filter_map(|grant| way.spec(grant, None))
            .filter(|spec| is_special(spec) && !is_held(spec));
        let further = Vec::from_iter(
            further
                .map(|spec| Intent::Grant(GrantOrder { principal: user.clone(), spec, expires_at: None, span: None })),
        );
        let order = ServiceOrder {
            membership: Membership {
                name: service.name.clone(),
                environment: to.environment.clone(),
                description: service.description.clone(),
            },
            team: service.team.clone(),
            topics: Vec::new(),
            schemas: BTreeMap::new(),
            is_new: there.is_none(),
            user,
            suffix,
            wiring,
        };
        actions.extend(way.schemas(&renamed, &mut Vec::new()).await?);
        actions.extend([Intent::Service(order.into())].into_iter().chain(further));
        let title = format!("Promote the service {} to {}", service.name, to.environment);
        Ok(Part { stage: to, intent: Intent::Several { title, actions } })
    }

    pub async fn wish_service_promotion(&self, actor: &Actor, name: &str, from: &str, to: &str) -> JointWish {
        let parts = self.service_promotion(actor, name, from, to).await.map(|part| vec![part]);
        JointWish { attempt: Entry::new("service.promote", name), parts }
    }
}
