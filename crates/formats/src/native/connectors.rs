//! Connectors, whose secrets a file names and never holds.

use model::connector::secrets;
use model::declaration::DeclaredConnector;
use model::{choice, names};

use super::block::Block;
use super::reader::{Reader, last};
use crate::problems::quoted;
use crate::yaml::{Entry, Node};

impl Reader<'_> {
    pub fn read_connectors(&mut self) {
        for entry in self.outline.connectors.values() {
            if self.applies(&entry.node) {
                self.read_connector(entry);
            }
        }
    }

    fn read_connector(&mut self, Entry { key, at, node }: &Entry) -> Option<()> {
        self.afford(0, at)?;
        let (name, layers) = (self.fill(key, at), self.layers(node));
        self.problems.check(at, names::check_id(&name))?;
        let state = last(&layers, "state").and_then(|word| self.problems.check(&word.at, choice::read(word.text()?)));
        let connect = last(&layers, "connect").and_then(|node| self.checked(node, names::check_label));
        let mut connector =
            DeclaredConnector { team: self.team(&layers), connect, state, ..DeclaredConnector::default() };
        for layer in layers {
            for Entry { key, at, node } in layer.entries_of("config") {
                self.afford(key.len(), at)?;
                let value = self.name(node).unwrap_or_default();
                if secrets::is_secret(key, &value, false) {
                    let advice = "Under “secrets”, name the variable that holds it.";
                    self.problems.error(at, format!("{} is a secret, which a file never holds. {advice}", quoted(key)));
                }
                connector.secrets.remove(&**key);
                connector.config.insert(key.to_string(), value);
            }
            for Entry { key, node, .. } in layer.entries_of("secrets") {
                let variable = self.variable(node)?;
                connector.config.remove(&**key);
                connector.secrets.insert(key.to_string(), variable);
            }
        }
        if let Some(first) = self.places.connectors.insert(name.clone(), at.clone()) {
            self.problems.error(at, format!("The connector {name} is also declared at {first}."));
        }
        self.declaration.connectors.insert(name, connector);
        Some(())
    }

    /// In one, `{env}` is the environment in capitals.
    fn variable(&mut self, node: &Node) -> Option<String> {
        self.afford(0, &node.at)?;
        let environment = self.environment.unwrap_or("{env}").to_uppercase().replace(['-', '.'], "_");
        let name = node.text()?.replace("{env}", &environment);
        self.problems.check(&node.at, secrets::check_variable(&name)).map(|()| name)
    }
}

/// `general` leaves the environment open in a name.
pub(super) fn block(connector: &DeclaredConnector, general: impl Fn(&str) -> String) -> Block {
    let config =
        connector.config.iter().fold(Block::default(), |all, (key, value)| all.text(key, Some(general(value))));
    let secrets = connector.secrets.iter().fold(Block::default(), |all, (key, variable)| all.text(key, Some(variable)));
    let head = Block::default().text("team", connector.team.as_ref()).text("connect", connector.connect.as_ref());
    head.raw("state", connector.state).nest("config", config).nest("secrets", secrets)
}
