//! `topicdesk audit verify`: checks the audit log against its hash chain, straight in the database.

use std::io::Write;

use clap::{Args, Subcommand};
use model::count;

use super::ConfigFile;
use crate::portal::audit_chain::Verification;

#[derive(Subcommand)]
pub enum Audit {
    /// Find rows that have been changed, removed or slipped in
    Verify(Verify),
}

#[derive(Args)]
pub struct Verify {
    #[command(flatten)]
    file: ConfigFile,
    /// A cursor from an earlier run or from the feed, which the chain must still pass through
    #[arg(long, value_name = "CURSOR")]
    through: Option<String>,
}

impl Audit {
    pub async fn run(self) -> anyhow::Result<()> {
        let Self::Verify(Verify { file, through }) = self;
        let pool = file.load()?.database.connect().await?;
        let (mut tx, mut out) = (pool.begin_reading().await?, std::io::stdout());
        let Verification { rows, cursor, faults } =
            Verification::of(&mut tx, through.as_deref().unwrap_or_default()).await?;
        faults.iter().try_for_each(|fault| writeln!(out, "{fault}"))?;
        anyhow::ensure!(faults.is_empty(), "the audit log has {}", count(faults.len(), "fault"));
        Ok(writeln!(
            out,
            "The audit log is whole, with {}. Keep this cursor elsewhere, for --through:\n{cursor}",
            count(rows, "row")
        )?)
    }
}
