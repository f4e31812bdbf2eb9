//! The `topicdesk` binary.

fn main() -> std::io::Result<std::process::ExitCode> {
    if std::env::args_os().nth(1).is_some_and(|word| word == topicdesk::sandbox::COMMAND) {
        return topicdesk::sandbox::work().map(|()| std::process::ExitCode::SUCCESS);
    }
    topicdesk::memory::tune();
    let runtime = tokio::runtime::Runtime::new()?;
    let code = runtime.block_on(topicdesk::cli::run());
    // Dropping it would wait for ever on a blocking call that was cut off.
    runtime.shutdown_timeout(std::time::Duration::from_secs(2));
    Ok(code)
}
