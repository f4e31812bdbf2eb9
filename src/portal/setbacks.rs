//! Tells whoever asked for a change that it failed after they had left.

use store::setbacks::{self, Setback};

use super::{Actor, App, Result};

pub fn in_words(Setback { cluster, action, object, why, is_unknown, .. }: &Setback) -> String {
    match action.as_str() {
        _ if *is_unknown => format!("{action} of {object} on {cluster} may or may not have gone through. {why}"),
        "topic.create" => format!("{object} was not created on {cluster}. {why}"),
        _ => format!("{action} of {object} on {cluster} failed. {why}"),
    }
}

impl App {
    /// Newest first.
    pub async fn setbacks(&self, actor: &Actor, limit: i64) -> Result<Vec<Setback>> {
        actor.require_reader()?;
        Ok(setbacks::of(&mut *self.db().await?, actor, limit).await?)
    }

    pub async fn dismiss_setbacks(&self, actor: &Actor, newest: i64) -> Result<()> {
        actor.require_writer()?;
        Ok(setbacks::dismiss(&mut *self.db().await?, actor, newest).await?)
    }
}
