//! Runs Java programs on the jars of the stack's Kafka.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::{PATIENCE, stack};

fn classpath(extra: &[PathBuf]) -> std::ffi::OsString {
    std::env::join_paths([stack::file("kafka-libs").join("*")].iter().chain(extra)).unwrap()
}

/// A JVM that starts quickly and logs little.
pub fn command(class: &str, extra_classpath: &[PathBuf]) -> Command {
    let mut command = Command::new("java");
    command.args(["-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]);
    let archive = stack::root().join(".stack/kafka-classes.jsa");
    if archive.exists() {
        command.arg(format!("-XX:SharedArchiveFile={}", archive.display())).arg("-Xlog:disable");
    }
    command.arg("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn");
    command.arg("-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info");
    command.arg("-cp").arg(classpath(extra_classpath)).arg(class);
    command
}

/// Runs a command to its end. Gives its output, or on failure all that it printed.
pub async fn run(command: Command) -> Result<String, String> {
    let output = tokio::process::Command::from(command).kill_on_drop(true).output();
    let output = tokio::time::timeout(PATIENCE, output).await.expect("the command ends").unwrap();
    let (out, err) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    if output.status.success() { Ok(out.into()) } else { Err(format!("{out}{err}")) }
}

/// Compiles a file of tests/java into a folder.
pub async fn compile(file: &str, into: &Path) {
    let mut command = Command::new("javac");
    command.args(["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-proc:none", "-cp"]).arg(classpath(&[]));
    command.arg("-d").arg(into).arg(stack::root().join("tests/java").join(file));
    run(command).await.unwrap_or_else(|printed| panic!("{file} doesn't compile: {printed}"));
}
