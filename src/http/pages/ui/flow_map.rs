//! Lays out producers, topics and consumers in three columns, with a curve for each right.

use std::collections::{BTreeMap, BTreeSet};

use crate::portal::report::{Access, TopicAccess};

const COLUMN: usize = 345;
const ROW: usize = 58;
const HEADING: usize = 30;
/// As many characters as fit a node.
const MAX_LABEL: usize = 30;

/// The map of one cluster.
pub struct FlowMap {
    pub width: usize,
    pub height: usize,
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
}

pub struct Node {
    pub x: usize,
    pub y: usize,
    pub is_topic: bool,
    pub name: String,
    pub owner: String,
    /// Whether it belongs to another team than the map is about.
    pub foreign: bool,
    pub href: Option<String>,
}

pub struct Edge {
    pub path: String,
    pub label: String,
    /// No grant holds this right.
    pub outside: bool,
}

/// Keeps both ends, since names differ in their prefix and their environment.
pub fn shorten(name: &str) -> String {
    let chars: Vec<char> = name.chars().collect();
    if chars.len() <= MAX_LABEL {
        return name.into();
    }
    chars[..MAX_LABEL - 13].iter().chain(&['…']).chain(&chars[chars.len() - 12..]).collect()
}

impl FlowMap {
    pub const NODE_WIDTH: usize = 250;
    pub const NODE_HEIGHT: usize = 46;
    pub const HEADINGS: [(usize, &str); 3] = [(1, "Producers"), (1 + COLUMN, "Topics"), (1 + 2 * COLUMN, "Consumers")];

    pub fn new(
        topics: &[TopicAccess],
        team: Option<&str>,
        topic_href: impl Fn(&str) -> String,
        user_href: impl Fn(&str) -> String,
    ) -> Self {
        let sides = [clients(topics, |topic| &topic.producers), clients(topics, |topic| &topic.consumers)];
        let rows = sides.iter().map(Vec::len).fold(topics.len(), usize::max);
        let top = |row: usize, of: usize| HEADING + (rows - of) * ROW / 2 + row * ROW;
        let node = |column: usize, y, name: &str, owner: &Option<String>, href| Node {
            x: 1 + column * COLUMN,
            y,
            is_topic: column == 1,
            name: name.into(),
            owner: owner.clone().unwrap_or_else(|| "no team".into()),
            foreign: owner.as_deref() != team,
            href,
        };
        let mut map = Self {
            width: 2 * COLUMN + Self::NODE_WIDTH + 2,
            height: HEADING + rows * ROW,
            nodes: Vec::new(),
            edges: Vec::new(),
        };
        for (row, topic) in topics.iter().enumerate() {
            let mut one = node(1, top(row, topics.len()), &topic.topic, &topic.owner, Some(topic_href(&topic.topic)));
            one.owner.extend(topic.deprecated.then_some(", deprecated"));
            map.nodes.push(one);
        }
        for (side, clients) in sides.iter().enumerate() {
            for (row, Client { access, topics: reached, granted }) in clients.iter().enumerate() {
                let y = top(row, clients.len());
                let name = access.principal.strip_prefix("User:").unwrap_or(&access.principal);
                let mut client = node(2 * side, y, name, &access.team, access.user.as_deref().map(&user_href));
                client.owner.extend(access.organisation.iter().map(|name| format!(", for {name}")));
                if let Some(connector) = &access.connector {
                    (client.name, client.href) =
                        (connector.clone(), Some(model::connector::path(&topics[0].cluster, connector)));
                    client.owner = format!("connector of {}", client.owner);
                }
                map.nodes.push(client);
                for index in reached {
                    let topic_y = top(*index, topics.len());
                    let (from, to, verb) = if side == 0 { (y, topic_y, "write") } else { (topic_y, y, "read") };
                    let label = format!("{name} may {verb} {}", topics[*index].topic);
                    map.edges.push(Edge { path: curve(side, from, to), label, outside: !granted.contains(index) });
                }
            }
        }
        map
    }
}

/// A principal with the rows of the topics that it reaches, and of those that it has a grant on.
struct Client<'a> {
    access: &'a Access,
    topics: BTreeSet<usize>,
    granted: BTreeSet<usize>,
}

/// Each sits as near as it can to its topics, so that few curves cross.
fn clients(topics: &[TopicAccess], side: fn(&TopicAccess) -> &[Access]) -> Vec<Client<'_>> {
    let mut all = BTreeMap::new();
    for (row, access) in topics.iter().enumerate().flat_map(|(row, topic)| side(topic).iter().map(move |a| (row, a))) {
        let client = all.entry(&access.principal).or_insert(Client {
            access,
            topics: BTreeSet::new(),
            granted: BTreeSet::new(),
        });
        client.topics.insert(row);
        client.granted.extend((access.via != "outside").then_some(row));
    }
    let mut clients: Vec<Client> = all.into_values().collect();
    clients.sort_by_key(|client| 100 * client.topics.iter().sum::<usize>() / client.topics.len());
    clients
}

/// From a node in one column to a node in the next.
fn curve(column: usize, from_top: usize, to_top: usize) -> String {
    let (x1, x2) = (1 + column * COLUMN + FlowMap::NODE_WIDTH, (column + 1) * COLUMN);
    let (y1, y2, middle) =
        (from_top + FlowMap::NODE_HEIGHT / 2, to_top + FlowMap::NODE_HEIGHT / 2, x1.midpoint(x2) - 4);
    format!("M{x1} {y1}C{middle} {y1} {middle} {y2} {} {y2}H{x2}", x2 - 8)
}
