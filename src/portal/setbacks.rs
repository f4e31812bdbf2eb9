//! Tells whoever asked for a change that it failed after they had left.

use store::setbacks::{self, Setback};

use super::{Actor, App, Result};

pub fn in_words(Setback { cluster, action, object, why, is_unknown, .. }: &Setback) -> String {
    let change = match action.as_str() {
        "topic.create" if !is_unknown => return format!("{object} was not created on {cluster}. {why}"),
        "topic.edit" => format!("The edit of {object}"),
        "topic.delete" | "topic.quarantine" | "user.delete" => format!("Deleting {object}"),
        "grant.create" => format!("A grant for {object}"),
        "grant.revoke" => format!("Revoking a grant for {object}"),
        "connector.create" => format!("Creating the connector {object}"),
        "connector.edit" => format!("The edit of the connector {object}"),
        "connector.delete" => format!("Deleting the connector {object}"),
        "group.park" => format!("Park and skip for {object}"),
        "messages.replay" => format!("The replay from {object}"),
        "user.password" | "user.reset" => format!("The new password of {object}"),
        _ => format!("A change of {object} ({action})"),
    };
    let end = if *is_unknown { "may or may not have gone through" } else { "failed" };
    format!("{change} on {cluster} {end}. {why}")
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
