//! The command line: arguments in, terminal output and an exit code out.

pub mod credentials;
mod doctor;
mod login;
mod saved_logins;
mod serve;
mod token;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};

use crate::config::Config;

#[derive(Parser)]
#[command(name = "topicdesk", version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Migrate the database and run the portal
    Serve(serve::Serve),
    /// Check the database, the identity provider and every cluster
    Doctor(ConfigFile),
    /// Manage API tokens straight in the database
    #[command(subcommand)]
    Token(token::Token),
    /// Sign in to a portal, by confirming a code in your browser
    Login(login::Login),
    /// End your login to a portal
    Logout(login::Portal),
}

#[derive(Args)]
struct ConfigFile {
    /// The portal's config file
    #[arg(long, value_name = "FILE", env = "TOPICDESK_CONFIG", default_value = "topicdesk.toml")]
    config: PathBuf,
}

impl ConfigFile {
    fn load(&self) -> anyhow::Result<Config> {
        Config::load(&self.config)
    }
}

pub async fn run() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Serve(serve) => serve.run().await,
        Command::Doctor(file) => doctor::run(&file).await,
        Command::Token(token) => token.run().await,
        Command::Login(login) => login.run().await,
        Command::Logout(portal) => login::logout(portal).await,
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
