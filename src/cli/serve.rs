//! `topicdesk serve`: sets up logging and runs the server.

use std::io::{self, Write};

use clap::{Args, ValueEnum};
use tracing_subscriber::EnvFilter;

use super::ConfigFile;

const DEFAULT_FILTER: &str = "warn,topicdesk=info,krafka::metadata=error";

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    file: ConfigFile,
    /// How to write the log to stderr; RUST_LOG sets its level
    #[arg(long, value_name = "FORMAT", env = "TOPICDESK_LOG_FORMAT", default_value = "text")]
    log_format: LogFormat,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

/// The standard error, with nothing that a terminal would obey. Each write is one whole event.
struct SafeLog;

impl Write for SafeLog {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        io::stderr().write_all(model::text::visible(&String::from_utf8_lossy(event)).as_bytes())?;
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}

impl Serve {
    pub async fn run(self) -> anyhow::Result<()> {
        let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| DEFAULT_FILTER.into());
        let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(|| SafeLog).with_ansi(false);
        match self.log_format {
            LogFormat::Text => log.init(),
            LogFormat::Json => log.json().flatten_event(true).with_span_list(false).init(),
        }
        crate::http::serve(&self.file.config).await
    }
}
