//! Child processes that log to a file and end with the test, and ports for them.

use std::fs::File;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use super::{eventually, eventually_ok};

/// A port that is given out once. It is below the ephemeral range, so no outgoing connection takes it meanwhile.
pub fn free_port() -> u16 {
    static NEXT: LazyLock<AtomicU32> = LazyLock::new(|| AtomicU32::new(rand::random::<u16>().into()));
    let candidates = std::iter::repeat_with(|| 20_000 + (NEXT.fetch_add(1, Ordering::Relaxed) % 12_000) as u16);
    candidates.take(12_000).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).expect("a free port")
}

pub struct Process {
    child: Child,
    log: PathBuf,
    /// Where this run's part of the log begins.
    start: usize,
}

impl Process {
    /// Starts a command, and appends all that it prints to `log`.
    pub fn spawn(command: &mut Command, log: &Path) -> Self {
        let file = File::options().create(true).append(true).open(log).unwrap();
        let start = file.metadata().unwrap().len() as usize;
        let child = command.stdin(Stdio::null()).stdout(file.try_clone().unwrap()).stderr(file).spawn();
        let child = child.unwrap_or_else(|why| panic!("can't run {:?}: {why}", command.get_program()));
        Self { child, log: log.into(), start }
    }

    /// What this run has printed.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap_or_default()[self.start..]).into_owned()
    }

    pub fn assert_running(&mut self) {
        if let Some(status) = self.child.try_wait().unwrap() {
            panic!("the process that writes {} ended with {status}", self.log.display());
        }
    }

    pub async fn wait_for_line(&mut self, text: &str) {
        eventually(&format!("the log says {text:?}"), async || {
            self.assert_running();
            self.log().contains(text)
        })
        .await;
    }

    /// Sends a signal, such as `STOP`.
    pub fn signal(&mut self, name: &str) {
        self.assert_running();
        let sent = Command::new("sh").args(["-c", &format!("kill -{name} {}", self.child.id())]).status().unwrap();
        assert!(sent.success());
    }

    /// Sends SIGTERM and waits for the end.
    pub async fn terminate(mut self) -> ExitStatus {
        self.signal("TERM");
        eventually_ok("the process ends", async || self.child.try_wait().unwrap().ok_or("running")).await
    }
}

/// Sends SIGKILL. A failing test also gets the end of the log.
impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<&str> = log.lines().collect();
            eprintln!("--- the end of {}\n{}", self.log.display(), lines[lines.len().saturating_sub(30)..].join("\n"));
        }
    }
}
