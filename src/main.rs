//! The `topicdesk` binary.

fn main() -> std::io::Result<std::process::ExitCode> {
    topicdesk::memory::tune();
    Ok(tokio::runtime::Runtime::new()?.block_on(topicdesk::cli::run()))
}
