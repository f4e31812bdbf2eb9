//! A plan on disk. It holds what was asked for and what was shown, and no secret.

use std::path::Path;

use anyhow::{Context, ensure};
use engine::report::Report;
use formats::files;
use serde::{Deserialize, Serialize};

use super::target::Identity;
use crate::cli::disk::Disk;
use crate::direct::Run;

/// In format 1 the report's fingerprint is not a digest. `engine::legacy` recognises it.
const VERSION: u32 = 2;
const MAX_BYTES: usize = 256 << 20;

#[derive(Serialize, Deserialize)]
pub struct SavedPlan {
    topicdesk_plan: u32,
    pub made_for: Identity,
    pub report: Report,
    pub run: Run,
}

impl SavedPlan {
    pub fn new(made_for: Identity, run: Run, report: Report) -> Self {
        Self { topicdesk_plan: VERSION, made_for, report, run }
    }

    pub fn write(&self, path: &Path) -> anyhow::Result<()> {
        std::fs::write(path, serde_json::to_vec(self)?).with_context(|| format!("can't write {}", path.display()))
    }

    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let saved: Self = serde_json::from_str(&encoding_rs::UTF_8.decode(&files::bytes(&Disk, path, MAX_BYTES)?).0)
            .with_context(|| format!("{} is not a plan that `topicdesk plan -o` saved", path.display()))?;
        ensure!(
            (1..=VERSION).contains(&saved.topicdesk_plan),
            "another version of topicdesk saved {}. Plan again.",
            path.display()
        );
        Ok(saved)
    }
}
