//! The `topicdesk` binary.

#[tokio::main]
async fn main() -> std::process::ExitCode {
    topicdesk::cli::run().await
}
