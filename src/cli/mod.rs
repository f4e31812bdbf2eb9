//! The command line: arguments in, terminal output and an exit code out.

mod audit;
mod client;
mod code;
pub mod credentials;
pub mod disk;
mod doctor;
mod gitops;
mod init;
mod julie;
mod login;
mod on_call;
mod project;
mod saved_logins;
mod serve;
mod token;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::config::Config;

#[derive(Parser)]
#[command(name = "topicdesk", version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write a first config for the portal, and check it
    Init(Box<init::Init>),
    /// Migrate the database and run the portal
    Serve(serve::Serve),
    /// Check the database, the identity provider and every cluster
    Doctor(ConfigFile),
    /// Manage API tokens straight in the database
    #[command(subcommand)]
    Token(token::Token),
    /// Check the audit log straight in the database
    #[command(subcommand)]
    Audit(audit::Audit),
    /// Sign in to a portal, by confirming a code in your browser
    Login(login::Login),
    /// End your login to a portal
    Logout(login::Portal),
    #[command(flatten)]
    Code(Box<code::Command>),
    #[command(flatten)]
    OnCall(Box<on_call::Command>),
    /// Take the command line of kafka-gitops
    #[command(disable_help_flag = true)]
    Gitops {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<std::ffi::OsString>,
    },
    /// Take the command line of JulieOps
    Julie(julie::Julie),
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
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

impl Command {
    async fn run(self) -> anyhow::Result<ExitCode> {
        let result = match self {
            Command::Init(init) => init.run().await,
            Command::Serve(serve) => serve.run().await,
            Command::Doctor(file) => doctor::run(&file).await,
            Command::Token(token) => token.run().await,
            Command::Audit(audit) => audit.run().await,
            Command::Login(login) => login.run().await,
            Command::Logout(portal) => login::logout(portal).await,
            Command::Code(command) => return command.run().await,
            Command::OnCall(command) => command.run().await,
            Command::Gitops { arguments } => return Ok(gitops::run(arguments).await),
            Command::Julie(julie) => julie.run().await,
            Command::Completions { shell } => completions(shell),
        };
        result.map(|()| ExitCode::SUCCESS)
    }
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "topicdesk", &mut script);
    Ok(code::print(&String::from_utf8(script)?)?)
}

/// Has every flag take its choices in any case.
fn in_any_case(command: clap::Command) -> clap::Command {
    let relax = |arg: clap::Arg| if arg.get_action().takes_values() { arg.ignore_case(true) } else { arg };
    command.mut_args(relax).mut_subcommands(in_any_case)
}

pub async fn run() -> ExitCode {
    match in_any_case(Cli::command()).try_get_matches().and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => cli.command.run().await.unwrap_or_else(|error| {
            let lines: Vec<String> = format!("{error:#}").lines().map(code::clean).collect();
            eprintln!("error: {}", lines.join("\n"));
            ExitCode::FAILURE
        }),
        // Not clap's own 2, which --detailed-exitcode gives for changes.
        Err(usage) => {
            let _ = usage.print();
            ExitCode::from(u8::from(usage.use_stderr()))
        }
    }
}
