//! `topicdesk token`: API tokens for operators who can reach the database.

use std::io::Write;

use clap::{ArgGroup, Args, Subcommand};
use model::audit::Author;

use super::ConfigFile;
use crate::portal::tokens::{DEFAULT_LIFE, NewToken};
use crate::portal::{Actor, App};

#[derive(Subcommand)]
pub enum Token {
    /// Print a new API token, and nothing else
    Create(Create),
}

#[derive(Args)]
#[command(group(ArgGroup::new("holder").required(true).args(["team", "admin"])))]
pub struct Create {
    #[command(flatten)]
    file: ConfigFile,
    /// Act as an owner of this team
    #[arg(long)]
    team: Option<String>,
    /// Act as an admin
    #[arg(long)]
    admin: bool,
    /// What the audit log calls the token
    #[arg(long)]
    name: String,
    /// Let it read, but change nothing
    #[arg(long)]
    read_only: bool,
    /// How long it works, at most 2 years
    #[arg(long, value_name = "TIME", default_value = DEFAULT_LIFE)]
    expires_in: String,
}

impl Token {
    pub async fn run(self) -> anyhow::Result<()> {
        let Self::Create(Create { file, mut team, name, read_only, expires_in, admin: _ }) = self;
        let app = App::open(file.load()?).await?;
        if let Some(team) = &mut team {
            *team = app.team_spelling(team).await?;
        }
        let author = Author { label: "an operator".into(), ..Author::default() };
        let operator = Actor { author, admin: true, ..Actor::default() };
        let secret = app.create_token(&operator, &NewToken { name, team, read_only, expires_in }).await?;
        Ok(writeln!(std::io::stdout(), "{secret}")?)
    }
}
