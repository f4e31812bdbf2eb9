//! Services, each of which stands for a Kafka user and its grants in every environment.

use std::collections::BTreeSet;

use model::declaration::{DeclaredGrant, DeclaredTopic};
use model::service::{self, Membership, Style, Wiring};
use model::{choice, names};

use super::reader::{Reader, last};
use crate::problems::quoted;
use crate::yaml::{Entry, Node, Value};

impl Reader<'_> {
    pub fn read_services(&mut self) {
        let (outline, environment) = (self.outline, self.environment);
        for entry in outline.services.values() {
            match environment {
                None => {
                    self.problems.error(&entry.at, "A service needs a list of “environments” at the top of the file.")
                }
                Some(environment) if self.applies(&entry.node) => drop(self.read_service(entry, environment)),
                Some(_) => {}
            }
        }
    }

    fn bases(&mut self, list: Option<&Node>, suffix: &str) -> BTreeSet<String> {
        let base = |node: &Node| {
            let name = node.text()?;
            self.afford(0, &node.at)?;
            let is_suffixed =
                self.outline.suffix.split(name, &Vec::from_iter(self.environment.map(String::from))).1.is_some();
            let checked =
                if is_suffixed { Err("Leave the environment's suffix off.".into()) } else { names::check_topic(name) };
            self.problems
                .check(&node.at, checked.and(names::check_topic(&format!("{name}{suffix}"))))
                .map(|()| name.to_string())
        };
        list.map_or(&[][..], Node::items).iter().filter_map(base).collect()
    }

    fn read_service(&mut self, Entry { key, at, node }: &Entry, environment: &str) -> Option<()> {
        self.afford(0, at)?;
        self.problems.check(at, names::check_label(key))?;
        let (layers, suffix) = (self.layers(node), self.outline.suffix.suffix(environment));
        let style = last(&layers, "style").and_then(|word| self.problems.check(&word.at, choice::read(word.text()?)));
        let [produces, consumes] = ["produces", "consumes"].map(|key| self.bases(last(&layers, key), &suffix));
        let wiring = Wiring { style: style.unwrap_or_default(), produces, consumes };
        wiring.problems().into_iter().for_each(|(_, why)| self.problems.error(at, why));
        let name = match last(&layers, "user") {
            Some(user) => self.grantee(user, false)?,
            None => format!("{key}{suffix}"),
        };
        let (team, description) = (self.team(&layers), self.description(&layers).unwrap_or_default());
        for base in service::companions(key).into_iter().filter(|_| wiring.style == Style::Retrying) {
            let topic = base + &suffix;
            if !self.places.topics.contains_key(&topic) {
                let defaults = self.read_topic(&Node { at: at.clone(), value: Value::Null });
                self.declaration.topics.insert(topic.clone(), DeclaredTopic { team: team.clone(), ..defaults });
                self.places.topics.insert(topic, at.clone());
            }
        }
        let grants = wiring.grants(key, &suffix, &name).into_iter();
        self.declaration.grants.extend(grants.map(|grant| DeclaredGrant { user: name.clone(), grant }));
        self.places.users.entry(name.clone()).or_insert_with(|| at.clone());
        let user = self.declaration.users.entry(name.clone()).or_default();
        user.team = user.team.take().or(team);
        if let Some(other) =
            user.service.replace(Membership { name: key.to_string(), environment: environment.into(), description })
        {
            self.problems.error(at, format!("The service {} has the user {} too.", other.name, quoted(&name)));
        }
        Some(())
    }
}
