//! Builds the names of topics and the prefixes of projects, by the default rule or from templates.

use anyhow::anyhow;
use minijinja::{Environment, Value};
use regex::Regex;

use super::Settings;

const TOPIC_FORMAT: &str = "topology.topic.prefix.format";
const PROJECT_FORMAT: &str = "topology.project.prefix.format";
const DLQ_FORMAT: &str = "topology.topic.dlq.prefix.format";
/// How many instructions one name may take.
const FUEL: u64 = 2000;

#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub context: &'a str,
    pub extras: &'a [(String, String)],
    pub project: &'a str,
}

pub struct Namer<'a> {
    templates: Environment<'a>,
    separator: &'a str,
    topic_format: &'a str,
    project_format: &'a str,
    dead_letters: Option<DeadLetters<'a>>,
}

struct DeadLetters<'a> {
    label: &'a str,
    allowed: Vec<Regex>,
    denied: Vec<Regex>,
}

pub fn templates<'a>() -> Environment<'a> {
    let mut templates = Environment::new();
    templates.set_fuel(Some(FUEL));
    templates
}

/// A regex that has to match the whole text, as Java's `matches` does.
pub fn whole(key: &str, pattern: &str) -> anyhow::Result<Regex> {
    Regex::new(pattern)
        .and_then(|_| Regex::new(&format!("^(?:{pattern})$")))
        .map_err(|why| anyhow!("{key}: {}", why.to_string().lines().last().unwrap_or_default()))
}

impl<'a> Namer<'a> {
    pub fn new(settings: &'a Settings) -> anyhow::Result<Self> {
        let mut templates = templates();
        for key in [TOPIC_FORMAT, PROJECT_FORMAT, DLQ_FORMAT] {
            match settings.text(key, "default") {
                "default" => {}
                "name" if key == TOPIC_FORMAT => templates.add_template(key, "{{topic}}")?,
                text => {
                    templates.add_template(key, text).map_err(|why| anyhow!("{key} is not a valid template: {why}"))?
                }
            }
        }
        let regexes = |key| settings.list(key).iter().map(|pattern| whole(key, pattern)).collect::<Result<_, _>>();
        let dead_letters = DeadLetters {
            label: settings.text("topology.topic.dlq.label", "dlq"),
            allowed: regexes("topology.dlq.topics.allow.list")?,
            denied: regexes("topology.dlq.topics.deny.list")?,
        };
        Ok(Self {
            templates,
            separator: settings.text("topology.topic.prefix.separator", "."),
            topic_format: settings.text(TOPIC_FORMAT, "default"),
            project_format: settings.text(PROJECT_FORMAT, "default"),
            dead_letters: settings.flag("topology.dlq.topics.generate", false)?.then_some(dead_letters),
        })
    }

    /// `None` where the property holds no template.
    fn render(&self, key: &str, place: &Place, more: &[(&str, Option<&str>)]) -> Option<Result<String, String>> {
        let template = self.templates.get_template(key).ok()?;
        let extras = place.extras.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        let given = more.iter().filter_map(|(key, value)| Some((*key, (*value)?)));
        let variables = extras.chain([("context", place.context), ("project", place.project)]).chain(given);
        Some(template.render(Value::from_pairs(variables)).map_err(|why| format!("{key} fails here: {why}.")))
    }

    fn usual_prefix(&self, place: &Place) -> String {
        let extras = place.extras.iter().map(|(_, value)| value.as_str());
        [place.context]
            .into_iter()
            .chain(extras)
            .chain([place.project])
            .flat_map(|part| [part, self.separator])
            .collect()
    }

    /// For a grant on all of a project's topics, so it must be what they start with, and not empty.
    pub fn prefix(&self, place: &Place) -> Result<String, String> {
        let agrees = match (self.topic_format, self.project_format) {
            ("default", "default") => true,
            (topic, project) => project != "default" && topic != "default" && topic.starts_with(project),
        };
        match self.render(PROJECT_FORMAT, place, &[]).unwrap_or_else(|| Ok(self.usual_prefix(place)))? {
            _ if !agrees => {
                Err(format!("This needs the project's prefix, so {TOPIC_FORMAT} must begin with {PROJECT_FORMAT}."))
            }
            prefix if prefix.is_empty() => {
                Err("This needs the project's prefix, which is empty and would cover every topic.".into())
            }
            prefix => Ok(prefix),
        }
    }

    pub fn topic(&self, place: &Place, name: &str, data_type: Option<&str>) -> Result<String, String> {
        self.render(TOPIC_FORMAT, place, &[("topic", Some(name)), ("dataType", data_type)]).unwrap_or_else(|| {
            let suffix = data_type.map(|kind| format!("{}{kind}", self.separator)).unwrap_or_default();
            Ok(format!("{}{name}{suffix}", self.usual_prefix(place)))
        })
    }

    /// The dead-letter topic of the topic `full`, if it gets one.
    pub fn dead_letter(
        &self,
        place: &Place,
        name: &str,
        data_type: Option<&str>,
        full: &str,
    ) -> Option<Result<String, String>> {
        let DeadLetters { label, allowed, denied } = self.dead_letters.as_ref()?;
        let listed = |regexes: &[Regex]| regexes.iter().any(|regex| regex.is_match(full));
        if listed(denied) || !(allowed.is_empty() || listed(allowed)) {
            return None;
        }
        let variables = [("topic", Some(name)), ("dataType", data_type), ("dlq", Some(*label))];
        self.render(DLQ_FORMAT, place, &variables).or_else(|| Some(Ok(format!("{full}{}{label}", self.separator))))
    }
}
