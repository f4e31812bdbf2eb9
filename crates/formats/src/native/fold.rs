//! Writes what several clusters have as one file, which says once what their environments share.

use std::collections::{BTreeMap, BTreeSet};

use model::connector::secrets;
use model::declaration::{Declaration, DeclaredGrant, DeclaredUser};
use model::grant::GrantSpec;
use model::names::SuffixPattern;
use model::service::{self, Style, Wiring};
use serde_json::Value;

use super::block::{Block, document};
use super::reader::PLACEHOLDER;
use super::write::{grant_block, topic_block, user_block, with_clients};

/// The keys whose override adds to what they hold, where that of any other replaces it.
const ADDITIVE: [&str; 8] = ["producers", "consumers", "deny", "configs", "schemas", "quota", "config", "secrets"];

/// What one cluster has, with every name final.
pub struct Part {
    pub cluster: String,
    /// Clusters of one family share a document, if no two of them serve the same environment.
    pub family: String,
    pub environments: Vec<String>,
    pub suffix: SuffixPattern,
    pub declaration: Declaration,
}

/// By environment, in their order.
type Versions<'a> = Vec<(&'a str, Block)>;

/// One document in the making.
#[derive(Default)]
struct Lane<'a> {
    environments: Vec<&'a str>,
    /// Each by its key, and whether that is its exact name.
    topics: BTreeMap<(String, bool), Versions<'a>>,
    users: BTreeMap<String, Versions<'a>>,
    services: BTreeMap<String, Versions<'a>>,
    connectors: BTreeMap<String, Versions<'a>>,
    /// By user, and by their lines.
    grants: BTreeMap<String, BTreeMap<Vec<String>, Vec<&'a str>>>,
    /// The topics that are named as they are, which no shorter key may be taken for.
    exact: BTreeSet<String>,
}

/// One environment of a part.
struct Stage<'a> {
    part: &'a Part,
    environment: &'a str,
    suffix: String,
}

impl Stage<'_> {
    /// Whether a thing that goes by a name is this environment's. One with no suffix is each of the cluster's.
    fn has(&self, name: &str) -> bool {
        self.environment_of(name).is_none_or(|own| own == self.environment)
    }

    fn environment_of<'n>(&'n self, name: &'n str) -> Option<&'n str> {
        self.part.suffix.split(name, &self.part.environments).1
    }

    fn base<'n>(&self, name: &'n str) -> Option<&'n str> {
        name.strip_suffix(&self.suffix)
            .filter(|base| !base.is_empty() && self.environment_of(name) == Some(self.environment))
    }

    fn general(&self, name: &str) -> String {
        self.base(name).map_or(name.into(), |base| format!("{base}{}", self.part.suffix.suffix(PLACEHOLDER)))
    }

    fn generalise(&self, value: &mut Value) {
        match value {
            Value::String(name) => *name = self.general(name),
            Value::Array(all) => all.iter_mut().for_each(|one| self.generalise(one)),
            Value::Object(all) => all.values_mut().for_each(|one| self.generalise(one)),
            _ => {}
        }
    }

    /// With the environment left open in every name, and no group where that is the default.
    fn general_grant(&self, declared: &DeclaredGrant) -> DeclaredGrant {
        let mut json = serde_json::json!(plain(declared));
        self.generalise(&mut json);
        serde_json::from_value(json).unwrap_or_else(|_| declared.clone())
    }
}

fn plain(declared: &DeclaredGrant) -> DeclaredGrant {
    let mut plain = declared.clone();
    if let GrantSpec::Topic { group, .. } | GrantSpec::Prefix { group, .. } = &mut plain.grant {
        group.take_if(|group| *group == declared.user);
    }
    plain
}

/// What a service can say for a user, so that reading it gives just grants that the user has.
fn wiring(stage: &Stage<'_>, name: &str, user: &str, held: &[GrantSpec]) -> Wiring {
    let gives = |wiring: &Wiring| wiring.grants(name, &stage.suffix, user).iter().all(|grant| held.contains(grant));
    let is_unsuffixed = |base: &String| stage.environment_of(base).is_none();
    let fits = |grant: &&GrantSpec| {
        let alone = Wiring::of(name, &stage.suffix, [*grant]);
        gives(&alone) && alone.produces.iter().chain(&alone.consumes).all(is_unsuffixed)
    };
    let mut wiring = Wiring::of(name, &stage.suffix, held.iter().filter(fits));
    let own = service::companions(name);
    // Reading would declare them, and they may be another team's.
    if wiring.style == Style::Retrying
        && !own.iter().all(|base| stage.part.declaration.topics.contains_key(&format!("{base}{}", stage.suffix)))
    {
        wiring.style = Style::Plain;
    }
    if wiring.problems().is_empty() { wiring } else { Wiring::default() }
}

impl<'a> Lane<'a> {
    /// Returns the grants that no service accounts for.
    fn add_users(&mut self, stage: &Stage<'a>) -> Vec<DeclaredGrant> {
        let declared = &stage.part.declaration;
        let mut by_user: BTreeMap<&str, Vec<GrantSpec>> = BTreeMap::new();
        declared.grants.iter().for_each(|one| by_user.entry(&one.user).or_default().push(plain(one).grant));
        for (name, user) in &declared.users {
            let mut block = user_block(user);
            if let Some(service) = &user.service {
                let own = Stage {
                    environment: &service.environment,
                    suffix: stage.part.suffix.suffix(&service.environment),
                    ..*stage
                };
                let held = by_user.entry(name).or_default();
                let wiring = wiring(&own, &service.name, name, held);
                let given = wiring.grants(&service.name, &own.suffix, name);
                held.retain(|grant| !given.contains(grant));
                if service.environment != stage.environment {
                    continue;
                }
                let listed = Block::default()
                    .text("description", Some(&service.description).filter(|text| !text.is_empty()))
                    .text("team", user.team.as_ref())
                    .text("user", (*name != format!("{}{}", service.name, stage.suffix)).then(|| stage.general(name)))
                    .raw("style", Some(wiring.style).filter(|style| *style != Style::Plain))
                    .list("produces", &Vec::from_iter(wiring.produces))
                    .list("consumes", &Vec::from_iter(wiring.consumes));
                self.services.entry(service.name.clone()).or_default().push((stage.environment, listed));
                block = user_block(&DeclaredUser { team: None, ..user.clone() });
                if block.0.is_empty() {
                    continue;
                }
            } else if !stage.has(name) {
                continue;
            }
            self.users.entry(stage.general(name)).or_default().push((stage.environment, block));
        }
        by_user
            .into_iter()
            .flat_map(|(user, all)| all.into_iter().map(|grant| DeclaredGrant { user: user.into(), grant }))
            .collect()
    }

    fn add(&mut self, stage: &Stage<'a>) {
        let (topics, mut by_topic) = (&stage.part.declaration.topics, BTreeMap::<String, Vec<_>>::new());
        for declared in self.add_users(stage) {
            let named = Vec::from_iter(declared.grant.rules().iter().filter_map(|rule| rule.topic().map(String::from)));
            self.exact.extend(named.iter().filter(|name| stage.environment_of(name).is_none()).cloned());
            let own = declared.grant.topic().filter(|topic| topics.contains_key(*topic));
            let telling = own.into_iter().chain(named.iter().map(String::as_str).filter(|_| own.is_none()));
            let environment = telling
                .chain(own.is_none().then_some(declared.user.as_str()))
                .find_map(|name| stage.environment_of(name));
            let grant = if environment.is_some() { stage.general_grant(&declared) } else { plain(&declared) };
            match own {
                _ if environment.is_some_and(|own| own != stage.environment) => {}
                Some(topic) => by_topic.entry(topic.into()).or_default().push(grant),
                None => {
                    let lines = grant_block(Block::default(), &grant.grant).0;
                    self.grants.entry(grant.user).or_default().entry(lines).or_default().push(stage.environment);
                }
            }
        }
        for (name, one) in stage.part.declaration.connectors.iter().filter(|(name, _)| stage.has(name)) {
            // One with no suffix is read for each environment, and must come out the same.
            let general = |value: &str| if stage.base(name).is_some() { stage.general(value) } else { value.into() };
            let (mut one, own) = (one.clone(), secrets::variable(name, ""));
            let open = secrets::variable(&stage.general(name).replace("{env}", "0env0"), "").replace("0ENV0", "{env}");
            one.secrets.values_mut().for_each(|variable| *variable = variable.replacen(&own, &open, 1));
            self.connectors
                .entry(stage.general(name))
                .or_default()
                .push((stage.environment, super::connectors::block(&one, general)));
        }
        for (name, topic) in topics.iter().filter(|(name, _)| stage.has(name)) {
            let mut topic = topic.clone();
            let references = topic
                .schemas
                .values_mut()
                .flat_map(|wanted| &mut wanted.version)
                .flat_map(|schema| &mut schema.references);
            for reference in references.filter(|_| stage.base(name).is_some()) {
                if let Some((topic, part)) = reference.subject.rsplit_once('-') {
                    reference.subject = format!("{}-{part}", stage.general(topic));
                }
            }
            let mut grants = by_topic.remove(name).unwrap_or_default();
            grants.sort_by_cached_key(|grant| format!("{grant:?}"));
            let block = with_clients(topic_block(name, &topic), &Vec::from_iter(&grants));
            let key = stage.base(name).map_or((name.clone(), true), |base| (base.into(), false));
            self.exact.extend(key.1.then(|| name.clone()));
            self.topics.entry(key).or_default().push((stage.environment, block));
        }
    }

    fn limited(&self, block: Block, to: &[&str], within: &[&str]) -> Block {
        let own =
            Vec::from_iter(self.environments.iter().filter(|name| to.contains(name)).map(|name| name.to_string()));
        block.list("environments", if own.len() == within.len() { &[] } else { &own })
    }

    /// What all versions share or most of them have, with the rest as overrides. `more` goes between the two.
    fn merged(&self, versions: &Versions<'_>, more: Block) -> Block {
        let each = Vec::from_iter(versions.iter().map(|(_, block)| block.entries()));
        let mut shared = Vec::new();
        for (key, _) in &each[0] {
            let values = Vec::from_iter(
                each.iter().filter_map(|entries| Some(&entries.iter().find(|(other, _)| other == key)?.1)),
            );
            let votes = |value: &Block| values.iter().filter(|other| **other == value).count();
            let commonest = values.iter().rev().copied().max_by_key(|value| votes(value));
            let is_shared =
                |value: &&Block| values.len() == each.len() && (votes(value) == each.len() || !ADDITIVE.contains(key));
            shared.extend(commonest.filter(is_shared));
        }
        let overrides = versions.iter().zip(&each).fold(Block::default(), |all, ((environment, _), entries)| {
            let own = entries.iter().filter(|(_, entry)| !shared.contains(&entry));
            all.nest(environment, Block(own.flat_map(|(_, entry)| entry.0.clone()).collect()))
        });
        let environments = Vec::from_iter(versions.iter().map(|(environment, _)| *environment));
        let head = self.limited(Block::default(), &environments, &self.environments);
        let lines = head.0.into_iter().chain(shared.into_iter().flat_map(|entry| entry.0.clone())).chain(more.0);
        Block(lines.collect()).nest("overrides", overrides)
    }

    fn write(&self, parts: &[&Part]) -> String {
        let (suffix, none) = (parts[0].suffix.suffix(PLACEHOLDER), Block::default);
        let topics = self.topics.iter().fold(none(), |all, ((key, is_exact), versions)| {
            let is_ambiguous = !is_exact
                && (self.exact.contains(key)
                    || self.environments.iter().any(|env| key.ends_with(&parts[0].suffix.suffix(env))));
            let block = self.merged(versions, none().raw("exact", (*is_exact && !suffix.is_empty()).then_some(true)));
            all.always(&if is_ambiguous { format!("{key}{suffix}") } else { key.clone() }, block)
        });
        let services =
            self.services.iter().fold(none(), |all, (name, versions)| all.always(name, self.merged(versions, none())));
        let (mut by_user, mut loose) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (user, (lines, within)) in
            self.grants.iter().flat_map(|(user, all)| all.iter().map(move |grant| (user, grant)))
        {
            let declared =
                Vec::from_iter(self.users.get(user).into_iter().flatten().map(|(environment, _)| *environment));
            if within.iter().all(|environment| declared.contains(environment)) {
                by_user.entry(user).or_default().push(self.limited(Block(lines.clone()), within, &declared));
            } else {
                let block = Block([none().text("user", Some(user)).0, lines.clone()].concat());
                loose.push(self.limited(block, within, &self.environments));
            }
        }
        let users = self.users.iter().fold(none(), |all, (name, versions)| {
            all.always(name, self.merged(versions, none().items("grants", by_user.remove(name).unwrap_or_default())))
        });
        let header = none()
            .text("team", parts[0].declaration.team.as_ref())
            .list("clusters", &Vec::from_iter(parts.iter().map(|part| part.cluster.clone())))
            .list("environments", &Vec::from_iter(self.environments.iter().map(|name| name.to_string())))
            .text("suffix", Some(&suffix).filter(|own| **own != SuffixPattern::default().suffix(PLACEHOLDER)));
        document(&[
            header,
            none().nest("topics", topics),
            none().nest("services", services),
            none().nest("users", users),
            none().nest(
                "connectors",
                self.connectors
                    .iter()
                    .fold(none(), |all, (name, versions)| all.always(name, self.merged(versions, none()))),
            ),
            none().items("grants", loose),
        ])
    }
}

/// YAML that reads back, for each cluster, as that cluster's declaration. It has a document for each family with anything in it.
pub fn fold(parts: &[Part]) -> String {
    let mut families: Vec<Vec<&Part>> = Vec::new();
    for part in parts {
        let goes_with = |other: &&Part| {
            (&other.family, other.suffix.suffix(PLACEHOLDER)) == (&part.family, part.suffix.suffix(PLACEHOLDER))
                && !other.environments.iter().any(|environment| part.environments.contains(environment))
        };
        match families.iter_mut().find(|family| family.iter().all(goes_with)) {
            Some(family) => family.push(part),
            None => families.push(vec![part]),
        }
    }
    let is_empty = parts.iter().all(|part| part.declaration.is_empty());
    families.retain(|family| is_empty || family.iter().any(|part| !part.declaration.is_empty()));
    let write = |family: &Vec<&Part>| {
        let mut lane = Lane::default();
        for (part, environment) in
            family.iter().flat_map(|part| part.environments.iter().map(move |name| (*part, name)))
        {
            lane.environments.push(environment);
            lane.add(&Stage { part, environment, suffix: part.suffix.suffix(environment) });
        }
        lane.write(family)
    };
    Vec::from_iter(families.iter().map(write)).join("---\n")
}
