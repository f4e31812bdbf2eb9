//! Kafka users and their quotas.

use super::reader::last;
use model::declaration::DeclaredUser;
use model::quota::{self, Quota};
use model::units;

use super::reader::Reader;
use crate::problems::Severity;
use crate::yaml::Node;

impl Reader<'_> {
    pub fn read_users(&mut self) {
        for entry in self.outline.users.values() {
            let node = &entry.node;
            let Some(name) = self.user_name(&entry.key, &entry.at).filter(|_| self.applies(node)) else { continue };
            if self.afford(0, &entry.at).is_none() {
                return;
            }
            if let Some(first) = self.places.users.insert(name.clone(), entry.at.clone()) {
                self.problems.error(&entry.at, format!("The user {name} is also declared at {first}."));
            }
            let layers = self.layers(node);
            let quotas: Vec<&Node> = layers.iter().filter_map(|layer| layer.get("quota")).collect();
            let user = DeclaredUser {
                team: self.team(&layers),
                organisation: self.line(last(&layers, "organisation")),
                managed_elsewhere: last(&layers, "managed_elsewhere").and_then(Node::flag) == Some(true),
                service: None,
                quota: (!quotas.is_empty()).then(|| self.read_quota(&quotas)),
            };
            for grant in node.items_of("grants") {
                self.read_grant(&name, grant);
            }
            self.declaration.users.insert(name, user);
        }
    }

    fn read_quota(&mut self, layers: &[&Node]) -> Quota {
        let mut values = std::collections::BTreeMap::new();
        for entry in layers.iter().flat_map(|layer| layer.entries()) {
            let value = entry.node.text().and_then(|text| self.problems.check(&entry.node.at, rate(&entry.key, text)));
            if let Some(Err(why)) =
                entry.node.text().filter(|_| value.flatten().is_some()).map(|text| Quota::read(&entry.key, text))
            {
                self.problems.add(Severity::Warning, &entry.node.at, format!("{why} It is taken as Kafka takes it."));
            }
            values.insert(&*entry.key, value.flatten());
        }
        Quota::from_entries(|key| values.get(key).copied().flatten())
    }
}

fn rate(key: &str, text: &str) -> Result<Option<i64>, String> {
    let value = match key {
        _ if text.trim().eq_ignore_ascii_case("default") && key != quota::MUTATIONS => return Ok(None),
        "request_percentage" | quota::MUTATIONS => Quota::read(key, text)?.unwrap_or_default(),
        _ => units::rate(text)?,
    };
    if value == -1 {
        return Err("Kafka has no unlimited quota. Write “default” for the cluster's.".into());
    }
    let alone = Quota::from_entries(|other| (other == key).then_some(value));
    alone.problems().pop().map_or(Ok(Some(value)), |(_, message)| Err(message))
}
