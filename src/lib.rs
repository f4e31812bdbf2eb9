//! Topicdesk: a self-service portal for Apache Kafka. docs/architecture.md maps the modules.

pub mod auth;
pub mod cli;
pub mod config;
pub mod direct;
pub mod http;
pub mod memory;
pub mod portal;
pub mod sandbox;
pub mod worker;

use std::process::ExitCode;
use std::time::Duration;

/// The whole program. A future is compiled in the crate that runs it, so in the binary much would be compiled twice.
pub fn main() -> std::io::Result<ExitCode> {
    if std::env::args_os().nth(1).is_some_and(|word| word == sandbox::COMMAND) {
        return sandbox::work().map(|()| ExitCode::SUCCESS);
    }
    memory::tune();
    // An unoptimised build needs nearly all of the default stack for a change. Only what is used takes memory.
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(8 << 20).build()?;
    let code = runtime.block_on(cli::run());
    // Dropping it would wait for ever on a blocking call that was cut off.
    runtime.shutdown_timeout(Duration::from_secs(2));
    Ok(code)
}
