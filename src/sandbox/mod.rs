//! Runs parsers that we don't control in a child process, where a crash, a loop or an allocation costs only one answer.

mod job;
pub mod messages;

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Output, Stdio};
use std::time::Duration;

pub use job::{Job, work};
use model::schema::Schema;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::Semaphore;
use tokio::time::timeout;

/// The argument that makes this binary the child.
pub const COMMAND: &str = "__parse";
/// For a free slot. They are handed out in turn, one job at a time.
const WAIT: Duration = Duration::from_secs(20);
/// A child's own limit counts processor time, which a busy machine doesn't use up. It is killed after this many
/// times as long on the clock.
const STALL: u64 = 20;
static SLOTS: Semaphore = Semaphore::const_new(4);
/// Each kind of errand has slots of its own, so that searches hold up neither a plain read nor the watch on lag.
static READS: Semaphore = Semaphore::const_new(6);
static SEARCHES: Semaphore = Semaphore::const_new(4);
static GLIMPSES: Semaphore = Semaphore::const_new(4);

#[derive(Debug, Clone)]
pub enum Failure {
    /// The parser's own verdict.
    Refused(String),
    /// The parser went beyond a limit. This ends a sentence such as "Reading it …".
    Exceeded(String),
    /// Nothing is known about the input.
    Unavailable(String),
}

fn own_binary() -> io::Result<PathBuf> {
    // That link holds even after an upgrade has replaced the file.
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

/// Dropping the future kills the child.
async fn in_child(job: &Job) -> io::Result<Output> {
    let mut command = Command::new(own_binary()?);
    if matches!(job, Job::Schema(..)) {
        // The portal's variables hold its secrets.
        command.env_clear().envs(std::env::vars_os().filter(|(name, _)| name == "LD_LIBRARY_PATH"));
    }
    command.arg(COMMAND).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.env_remove("RUST_BACKTRACE").kill_on_drop(true).spawn()?;
    if let Some(mut input) = child.stdin.take() {
        input.write_all(&serde_json::to_vec(job)?).await?;
    }
    child.wait_with_output().await
}

pub async fn run(job: Job) -> Result<String, Failure> {
    let busy = |_| Failure::Unavailable("too many are being read just now".into());
    let slots = match &job {
        Job::Messages(errand) if errand.is_search() => &SEARCHES,
        Job::Messages(errand) if matches!(errand.task, messages::Task::Glimpse { .. }) => &GLIMPSES,
        Job::Messages(_) => &READS,
        _ => &SLOTS,
    };
    let _slot = timeout(WAIT, slots.acquire()).await.map_err(busy)?;
    let (seconds, bytes) = job.limits();
    let ended = timeout(
        Duration::from_secs(if matches!(job, Job::Messages(_)) { 2 * seconds } else { STALL * seconds }),
        in_child(&job),
    )
    .await
    .unwrap_or_else(|late| Err(late.into()));
    let output = ended.map_err(|why| Failure::Unavailable(format!("the parser's process failed ({why})")))?;
    if let Ok::<Result<String, String>, _>(verdict) = serde_json::from_slice(&output.stdout) {
        return verdict.map_err(Failure::Refused);
    }
    let said = String::from_utf8_lossy(&output.stderr);
    Err(match output.status.signal() {
        Some(libc::SIGXCPU) => Failure::Exceeded(format!("takes longer than the limit of {seconds} seconds")),
        Some(libc::SIGTERM | libc::SIGINT | libc::SIGKILL) => Failure::Unavailable("the parser was stopped".into()),
        _ if said.contains("overflowed its stack") => Failure::Exceeded("goes deeper than the parser's limit".into()),
        _ if said.contains("memory allocation") => {
            Failure::Exceeded(format!("takes more memory than the limit of {} MiB", bytes >> 20))
        }
        _ => Failure::Exceeded("crashes the parser".into()),
    })
}

type Imports = Vec<(String, String)>;

/// Checks the schemas of one request or command, each only once.
#[derive(Default)]
pub struct Schemas {
    verdicts: std::collections::HashMap<(Schema, Imports), Result<(), Failure>>,
    /// Set once one has met a limit, so that a thousand such schemas cost no more than one.
    gave_up: Option<Failure>,
}

impl Schemas {
    /// Each failure holds a whole sentence.
    pub async fn check(&mut self, schema: &Schema) -> Result<(), Failure> {
        self.check_with(schema, Vec::new()).await
    }

    /// With the texts of its imports, by name.
    pub async fn check_with(&mut self, schema: &Schema, imports: Imports) -> Result<(), Failure> {
        let key = (schema.clone(), imports.clone());
        formats::schema::check_size(schema).map_err(Failure::Refused)?;
        if let Some(known) = self.verdicts.get(&key).cloned().or(self.gave_up.clone().map(Err)) {
            return known;
        }
        let verdict = run(Job::Schema(schema.clone(), imports)).await.map(drop).map_err(|failure| match failure {
            Failure::Refused(_) => failure,
            Failure::Exceeded(why) => {
                self.gave_up =
                    Some(Failure::Exceeded("This schema is not checked, since another one met a limit.".into()));
                Failure::Exceeded(format!("Reading this schema {why}. Make it simpler."))
            }
            Failure::Unavailable(why) => self
                .gave_up
                .insert(Failure::Unavailable(format!("The schema can't be checked: {why}. Try again.")))
                .clone(),
        });
        self.verdicts.insert(key, verdict.clone());
        verdict
    }
}
