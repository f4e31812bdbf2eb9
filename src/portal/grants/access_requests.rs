//! Asking for access to a topic in several environments at once.

use engine::Intent;
use model::audit::Entry;
use model::grant::{GrantSpec, Role};
use serde::Deserialize;
use utoipa::ToSchema;

use super::NewGrant;
use crate::portal::road::Part;
use crate::portal::stages::{MAX_STAGES, Stage, require_distinct};
use crate::portal::{App, JointWish, Result};

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AccessRequest {
    /// With or without its suffix.
    pub topic: String,
    pub role: Role,
    /// One for each environment.
    pub users: Vec<Grantee>,
    /// A time, a date, or a span from the approval such as `30 days`.
    #[serde(default)]
    pub expires: Option<String>,
    #[serde(default)]
    pub reason: String,
}

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Grantee {
    pub cluster: String,
    /// Left out, the topic's name is taken as it is.
    #[serde(default)]
    pub environment: Option<String>,
    /// The Kafka user's.
    pub name: String,
    /// A consumer's. The default is the user's name.
    #[serde(default)]
    pub group: Option<String>,
    #[serde(default)]
    pub transactional_id: Option<String>,
}

impl App {
    fn access_part(&self, input: &AccessRequest, user: &Grantee) -> Result<Part> {
        let cluster = self.cluster(&user.cluster)?;
        let (topic, environment) = match &user.environment {
            Some(typed) => {
                let environment = cluster.environment(typed)?;
                (self.base_name(cluster, &input.topic) + &cluster.suffix.suffix(environment), environment.into())
            }
            None => (input.topic.trim().into(), cluster.stage_name(input.topic.trim())),
        };
        let (group, transactional_id) = (user.group.clone(), user.transactional_id.clone());
        let grant = GrantSpec::Topic { topic, role: input.role, group, transactional_id };
        let intent = NewGrant { principal: user.name.clone(), grant, expires: input.expires.clone() }.intent()?;
        Ok(Part { stage: Stage { cluster: user.cluster.clone(), environment }, intent })
    }

    pub fn wish_access(&self, input: &AccessRequest) -> JointWish {
        let parts = || {
            let mut parts = input
                .users
                .iter()
                .take(MAX_STAGES + 1)
                .map(|user| self.access_part(input, user))
                .collect::<Result<Vec<_>>>()?;
            require_distinct(parts.iter().map(|part| &part.stage), "users")?;
            if let [first, _, ..] = &parts[..] {
                let base = self.base_name(self.cluster(&first.stage.cluster)?, &input.topic);
                let title = format!("Access to {base} as a {}", input.role);
                for part in &mut parts {
                    part.intent = Intent::Several { title: title.clone(), actions: vec![part.intent.clone()] };
                }
            }
            Ok(parts)
        };
        JointWish { attempt: Entry::new("grant.create", &input.topic), parts: parts() }
    }
}
