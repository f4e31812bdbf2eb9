//! What the leader does every second, whether or not the cluster answers.

use std::collections::BTreeMap;

use engine::Notice;
use store::setbacks::{self, Setback};
use store::{Tx, outbox};

use super::leader::Leader;
use crate::portal::setbacks::in_words;

/// How many failures one notice spells out.
const SPELLED_OUT: usize = 5;

impl Leader {
    pub async fn do_duties(&mut self) -> anyhow::Result<()> {
        if let Err(error) = self.app.run_deadlines(&self.cluster).await {
            tracing::warn!(cluster = %self.cluster.name, %error, "can't act on expiries and quarantines yet");
        }
        store::history::renew_origins(&mut self.db, &self.cluster.name).await?;
        self.tell_of_setbacks().await
    }

    /// Each team hears of its own in one notice.
    async fn tell_of_setbacks(&mut self) -> anyhow::Result<()> {
        let (mut tx, cluster) = (Tx::begin(&mut self.db).await?, &self.cluster.name);
        let mut by_team: BTreeMap<Option<String>, Vec<Setback>> = BTreeMap::new();
        for setback in setbacks::collect(&mut tx, cluster).await? {
            by_team.entry(setback.team.clone()).or_default().push(setback);
        }
        let notice = |(team, all): (Option<String>, Vec<Setback>)| {
            let mut sentences = Vec::from_iter(all.iter().take(SPELLED_OUT).map(in_words));
            sentences.extend((all.len() > SPELLED_OUT).then(|| format!("And {} more.", all.len() - SPELLED_OUT)));
            let (teams, path) =
                (team.iter().map(|team| team.as_str().into()).collect(), format!("/audit?cluster={cluster}"));
            Notice::new("change.failed", teams, sentences.join(" "), path).to_admins(team.is_none())
        };
        outbox::notify(&mut tx, cluster, &Vec::from_iter(by_team.into_iter().map(notice))).await?;
        Ok(tx.commit().await?)
    }
}
