//! Checks on what a new topic and an edit have in common.

use crate::about::{About, AboutEdit};
use crate::configs::{self, MAX_CONFIGS, THROTTLES};
use crate::error::Problems;
use crate::names;
use crate::topic::MAX_PARTITIONS;

pub const MAX_DESCRIPTION: usize = 2000;

impl Problems {
    pub fn counts(&mut self, partitions: Option<i64>, replication: Option<i64>) -> (Option<i32>, Option<i32>) {
        let mut within = |field: &str, value: Option<i64>, most: i32| {
            let checked = i32::try_from(value?).ok().filter(|n| (1..=most).contains(n));
            self.check(field, checked.ok_or_else(|| format!("Enter a whole number from 1 to {most}.")))
        };
        (within("partitions", partitions, MAX_PARTITIONS), within("replication_factor", replication, i16::MAX.into()))
    }

    /// A config as Kafka spells it. `None` both asks for a removal and answers a problem.
    pub fn config(&mut self, key: &str, value: Option<&str>) -> Option<String> {
        let field = format!("configs.{key}");
        if key.is_empty() || key.len() > 200 || !key.bytes().all(|b| b.is_ascii_alphanumeric() || b"._-".contains(&b)) {
            self.add("configs", format!("{:?} is not the name of a config.", key.chars().take(60).collect::<String>()));
        } else if THROTTLES.contains(&key) {
            self.add(&field, "Topicdesk sets this itself while replicas move.");
        }
        self.check(&field, configs::normalise(key, value?))
    }

    /// Refuses the configs that someone has typed as a small number with no unit.
    pub fn units<'a>(&mut self, typed: impl IntoIterator<Item = (&'a String, &'a String)>) {
        for (key, value) in typed {
            self.check(&format!("configs.{key}"), configs::require_unit(key, value));
        }
    }

    pub fn config_count(&mut self, count: usize) {
        if count > MAX_CONFIGS {
            self.add("configs", format!("Set at most {MAX_CONFIGS} configs."));
        }
    }

    pub fn description(&mut self, text: &str) -> String {
        // A browser sends every line break as CRLF.
        let text = text.trim().replace("\r\n", "\n");
        self.check("description", names::check_text(&text, MAX_DESCRIPTION));
        text
    }

    pub fn about(&mut self, edit: &AboutEdit<'_>) -> About {
        About::default().with(edit, self)
    }

    /// An organisation's name. An empty one is none.
    pub fn organisation(&mut self, name: Option<&str>, cluster: &str, is_external: bool) -> Option<String> {
        let name = name.map(str::trim).filter(|name| !name.is_empty())?;
        if !is_external {
            self.add(
                "organisation",
                format!("{} is an internal cluster. External organisations are for external clusters only.", cluster),
            );
        }
        self.check("organisation", names::check_line(name, 100)).map(|()| name.into())
    }
}
