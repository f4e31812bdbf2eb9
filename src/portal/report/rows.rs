//! The access report as the rows of a file.

use serde::Serialize;

use super::{Access, TopicAccess};
use crate::portal::export::{Record, stamp};

#[derive(Serialize)]
#[serde(untagged)]
pub enum Exported {
    Note { note: String },
    Topic(Box<TopicAccess>),
}

fn row(topic: &TopicAccess, role: &str, access: &Access) -> Vec<String> {
    let Access { principal, team, organisation, via, acl, asked_by, approved_by, groups, .. } = access.clone();
    vec![
        topic.cluster.clone(),
        topic.topic.clone(),
        topic.owner.clone().unwrap_or_default(),
        role.into(),
        principal,
        team.unwrap_or_default(),
        organisation.unwrap_or_default(),
        via,
        acl,
        stamp(access.expires_at),
        stamp(topic.as_of),
        topic.cluster_down.to_string(),
        topic.classification.map(|class| class.to_string()).unwrap_or_default(),
        asked_by.unwrap_or_default(),
        approved_by.join(", "),
        stamp(access.from),
        stamp(access.until),
        access.from.map(|_| access.margin_seconds.to_string()).unwrap_or_default(),
        groups.join(", "),
        stamp(access.last_used_at),
        stamp(topic.last_written_at),
        String::new(),
    ]
}

impl Record for Exported {
    const COLUMNS: &str = "cluster,topic,owner,role,principal,principal_team,organisation,via,acl,expires_at,as_of,cluster_down,\
        classification,asked_by,approved_by,from,until,margin_seconds,groups,last_used_at,last_written_at,note";

    /// One row for each way in, or one without a principal if there is none.
    fn rows(&self) -> Vec<Vec<String>> {
        match self {
            Self::Note { note } => vec![
                Self::COLUMNS
                    .split(',')
                    .map(|name| if name == "note" { note.clone() } else { String::new() })
                    .collect(),
            ],
            Self::Topic(topic) if topic.producers.is_empty() && topic.consumers.is_empty() => {
                vec![row(topic, "", &Access::default())]
            }
            Self::Topic(topic) => {
                let roles = [("producer", &topic.producers), ("consumer", &topic.consumers)];
                roles
                    .into_iter()
                    .flat_map(|(role, all)| all.iter().map(move |access| row(topic, role, access)))
                    .collect()
            }
        }
    }
}
