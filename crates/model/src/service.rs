//! A service: a team's program, with a Kafka user in each environment. What it produces and consumes is its users' grants.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::grant::{GrantSpec, Role};

/// Of each of the two lists.
pub const MAX_TOPICS: usize = 100;

crate::word_enum! {
    /// `retrying` adds the topics `NAME-retry` and `NAME-dlq`, which the service writes and reads.
    #[derive(Default)]
    Style { #[default] Plain, Streams, Retrying }
}

/// A Kafka user's place in a service.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Membership {
    pub name: String,
    pub environment: String,
    #[serde(default)]
    pub description: String,
}

/// What a service produces and consumes, by the topics' names without their suffix.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wiring {
    pub style: Style,
    pub produces: BTreeSet<String>,
    pub consumes: BTreeSet<String>,
}

/// The retry and the dead-letter topic, without their suffix.
pub fn companions(service: &str) -> [String; 2] {
    ["retry", "dlq"].map(|part| format!("{service}-{part}"))
}

impl Wiring {
    /// What some grants of one user amount to. Those on other environments' topics are no part of it.
    pub fn of<'a>(service: &str, suffix: &str, grants: impl IntoIterator<Item = &'a GrantSpec>) -> Self {
        let base = |topic: &String| topic.strip_suffix(suffix).map(String::from);
        let mut wiring = Self::default();
        for grant in grants {
            match grant {
                GrantSpec::Streams { inputs, outputs, .. }
                    if inputs.iter().chain(outputs).all(|t| t.ends_with(suffix)) =>
                {
                    let [consumes, produces] = [inputs, outputs].map(|all| all.iter().filter_map(base).collect());
                    return Self { style: Style::Streams, produces, consumes };
                }
                GrantSpec::Topic { topic, role: Role::Producer, .. } => wiring.produces.extend(base(topic)),
                GrantSpec::Topic { topic, role: Role::Consumer, .. } => wiring.consumes.extend(base(topic)),
                _ => {}
            }
        }
        let own = companions(service);
        if own.iter().all(|topic| wiring.produces.contains(topic) && wiring.consumes.contains(topic)) {
            wiring.style = Style::Retrying;
            [&mut wiring.produces, &mut wiring.consumes].into_iter().for_each(|all| all.retain(|t| !own.contains(t)));
        }
        wiring
    }

    /// The grants that give it to one environment's user. Its group is the user's name, and so is a Streams application's id.
    pub fn grants(&self, service: &str, suffix: &str, user: &str) -> Vec<GrantSpec> {
        let own = if self.style == Style::Retrying { companions(service).into() } else { BTreeSet::new() };
        let [outputs, inputs] = [&self.produces, &self.consumes]
            .map(|all| Vec::from_iter(all.union(&own).map(|base| format!("{base}{suffix}"))));
        if self.style == Style::Streams {
            return vec![GrantSpec::Streams { application_id: user.into(), inputs, outputs, exactly_once: true }];
        }
        let grant = |role| move |topic| GrantSpec::Topic { topic, role, group: None, transactional_id: None };
        outputs.into_iter().map(grant(Role::Producer)).chain(inputs.into_iter().map(grant(Role::Consumer))).collect()
    }

    /// Every problem with it, by field.
    pub fn problems(&self) -> Vec<(&'static str, String)> {
        let lists = [("produces", &self.produces), ("consumes", &self.consumes)].into_iter();
        let long = lists.filter(|(_, all)| all.len() > MAX_TOPICS);
        let mut found = Vec::from_iter(long.map(|(field, _)| (field, format!("Name at most {MAX_TOPICS} topics."))));
        if self.style == Style::Streams && self.consumes.is_empty() {
            found.push(("consumes", "A Streams application consumes at least one topic.".into()));
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wiring_is_read_back_from_its_grants() {
        for (style, suffix) in [(Style::Plain, "-dev"), (Style::Streams, ".prod"), (Style::Retrying, "")] {
            let wiring = Wiring { style, produces: ["invoices".into()].into(), consumes: ["orders".into()].into() };
            assert_eq!(Wiring::of("billing", suffix, &wiring.grants("billing", suffix, "billing-x")), wiring);
        }
    }
}
