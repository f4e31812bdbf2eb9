//! The child's side: it limits itself, reads one job and prints the verdict.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use formats::files::{self, File, Memory};
use formats::java::Properties;
use formats::julie::{self, Settings};
use model::schema::{Schema, SchemaFormat};
use rlimit::Resource;
use serde::{Deserialize, Serialize};

use super::messages::Errand;

#[derive(Serialize, Deserialize)]
pub enum Job {
    /// With the texts of its imports, by name, as far as they are known.
    Schema(Schema, Vec<(String, String)>),
    Messages(Box<Errand>),
    /// Answers with the properties as JSON. Substitutions can double a value on every line.
    Hocon {
        text: String,
        folder: PathBuf,
    },
    /// Only tries descriptors out, with the roles file that the properties name. The engine's fuel doesn't cover all that a template can do.
    Templates {
        descriptors: Vec<File>,
        roles: Option<File>,
        properties: BTreeMap<String, String>,
    },
}

impl Job {
    /// Seconds of processor time, and bytes of memory.
    pub(super) fn limits(&self) -> (u64, u64) {
        match self {
            Self::Schema(..) => (5, 256 << 20),
            // The client has a thread for each broker, whose stack counts.
            Self::Messages(errand) => (30, (512 + 16 * errand.brokers) << 20),
            Self::Hocon { .. } => (10, 256 << 20),
            Self::Templates { descriptors, .. } => {
                let mebibytes = descriptors.iter().map(|file| file.text.len() as u64).sum::<u64>() >> 20;
                (10 * (1 + mebibytes), 1 << 30)
            }
        }
    }

    /// Protobuf has no bound on its nesting but this, so a schema that would overflow a registry too stops here.
    fn stack(&self) -> usize {
        if matches!(self, Self::Schema(Schema { format: SchemaFormat::Protobuf, .. }, _)) { 1 << 20 } else { 32 << 20 }
    }

    fn run(self) -> Result<String, String> {
        match self {
            Self::Schema(schema, imports) => formats::schema::check(&schema, &imports).map(|()| String::new()),
            Self::Messages(errand) => serde_json::to_string(&errand.run()).map_err(|why| why.to_string()),
            Self::Hocon { text, folder } => {
                let options = hocon_rs::ConfigOptions::new(true, vec![folder.display().to_string()]);
                let tree = hocon_rs::Config::parse_str(&text, Some(options)).map_err(|why| why.to_string())?;
                let json = serde_json::to_string(&Settings::flatten(tree).0).map_err(|why| why.to_string())?;
                let large = format!("it expands to more than the limit of {} MiB", files::MAX_BYTES >> 20);
                if json.len() > files::MAX_BYTES { Err(large) } else { Ok(json) }
            }
            Self::Templates { descriptors, roles, properties } => {
                // What is wrong with them is found again when they are read in earnest.
                let tree = Memory(roles.as_slice());
                let _ = Settings::new(Properties(properties), None)
                    .and_then(|settings| julie::read(&tree, &descriptors, Path::new(""), &settings));
                Ok(String::new())
            }
        }
    }
}

/// Never above what the parent was given.
fn limit(resource: Resource, soft: u64) -> io::Result<()> {
    let (given, hard) = resource.get()?;
    resource.set(soft.min(given), hard)
}

pub fn work() -> io::Result<()> {
    let mut input = Vec::new();
    io::stdin().read_to_end(&mut input)?;
    let job: Job = serde_json::from_slice(&input)?;
    let (seconds, bytes) = job.limits();
    for (resource, most) in [(Resource::CORE, 0), (Resource::CPU, seconds), (Resource::DATA, bytes)] {
        limit(resource, most)?;
    }
    let parser = std::thread::Builder::new().stack_size(job.stack()).spawn(|| job.run())?;
    let verdict = parser.join().map_err(|_| io::Error::other("the parser panicked"))?;
    io::stdout().write_all(&serde_json::to_vec(&verdict)?)?;
    io::stdout().flush()
}
