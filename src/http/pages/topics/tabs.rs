//! A topic's tabs.

use model::record::Status;
use store::catalog::Topic;

use crate::http::pages::{Page, Result, Visitor};

impl Visitor {
    /// Gives a page the tabs of a topic.
    pub async fn with_tabs(&self, mut page: Page, topic: &Topic) -> Result<Page> {
        let (cluster, base) = (self.app.cluster(&topic.cluster)?, format!("/topics/{}/{}", topic.cluster, topic.name));
        let is_usable = !matches!(topic.status, Status::Quarantined | Status::Deleting);
        let has_messages = cluster.messages.read && is_usable;
        // Whoever may not read them yet is taken to where they can ask.
        let may_read =
            has_messages && self.app.reach(&self.actor, &topic.cluster, &topic.name).await?.refusal.is_none();
        let tabs = [
            ("Schemas", "schemas", cluster.registry.is_some()),
            ("Messages", if may_read { "messages" } else { "messages/access" }, has_messages),
            ("Data flow", "flow", true),
            ("Retirement", "deprecation", topic.deprecation.is_some() && is_usable),
            ("History", "history", topic.team.is_some()),
            ("YAML", "yaml", topic.team.is_some() && is_usable),
        ];
        page.tabs = vec![("Overview", cluster.topic_path(&topic.name))];
        page.tabs.extend(
            tabs.into_iter()
                .filter(|(.., is_shown)| *is_shown)
                .map(|(label, path, _)| (label, format!("{base}/{path}"))),
        );
        Ok(page)
    }

    /// The frame of a page that is one of a topic's tabs.
    pub async fn topic_tab(&self, title: &str, topic: &Topic) -> Result<Page> {
        self.with_tabs(self.topic_page(title, topic).await?, topic).await
    }
}
