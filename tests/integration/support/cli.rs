//! The commands for topics as code, run in a folder of their own, in either mode.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use tempfile::TempDir;
use tokio::process::Command;

use super::{Client, PATIENCE, Portal, stack};

pub struct Cli {
    binary: PathBuf,
    dir: TempDir,
    /// The arguments that name the cluster.
    target: Vec<String>,
    env: Vec<(&'static str, String)>,
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Cli {
    pub fn offline() -> Self {
        Self { binary: stack::binary(), dir: TempDir::new().unwrap(), target: Vec::new(), env: Vec::new() }
    }

    pub fn with_properties(properties: &str) -> Self {
        let cli = Self { target: vec!["--command-config=client.properties".into()], ..Self::offline() };
        cli.write("client.properties", properties);
        cli
    }

    pub fn direct(client: &Client) -> Self {
        Self::with_properties(&client.java_properties())
    }

    pub fn through(portal: &Portal, team: &str, cluster: &str) -> Self {
        let env =
            vec![("TOPICDESK_URL", portal.origin.clone()), ("TOPICDESK_TOKEN", portal.as_team(team).token.unwrap())];
        Self { target: vec![format!("--cluster={cluster}")], env, ..Self::offline() }
    }

    pub fn env(mut self, name: &'static str, value: &str) -> Self {
        self.env.push((name, value.into()));
        self
    }

    /// Runs another build than the one under test.
    pub fn binary(self, binary: &Path) -> Self {
        Self { binary: binary.into(), ..self }
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    /// Writes `topics.yaml`, with `id` in place of each `$`.
    pub fn declare(&self, id: &str, text: &str) {
        self.write("topics.yaml", &text.replace('$', id));
    }

    /// The arguments are split at spaces. Nothing of the tester's own environment reaches the command.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(arguments.split_whitespace()).args(&self.target).current_dir(self.dir.path());
        command.env_clear().env("HOME", self.dir.path()).envs(self.env.iter().cloned());
        command.stdin(Stdio::null()).kill_on_drop(true);
        command
    }

    pub async fn run(&self, arguments: &str) -> Ran {
        let output = tokio::time::timeout(PATIENCE * 3, self.command(arguments).output()).await;
        let output = output.unwrap_or_else(|_| panic!("`{arguments}` didn't end")).unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { code: output.status.code(), out, err }
    }
}

impl Ran {
    /// Asserts the exit code, and returns the standard output.
    #[track_caller]
    pub fn exits(self, code: i32) -> String {
        assert_eq!(self.code, Some(code), "it printed:\n{}{}", self.out, self.err);
        self.out
    }

    /// Asserts exit code 1 with these words, and returns all that was printed.
    #[track_caller]
    pub fn fails_with(self, words: &str) -> String {
        let printed = self.out + &self.err;
        assert!(
            self.code == Some(1) && printed.contains(words),
            "no {words:?} with exit code {:?} in:\n{printed}",
            self.code
        );
        printed
    }
}
