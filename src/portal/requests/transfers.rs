//! Has the open requests for access to a topic follow it to its new team.

use engine::{Notice, Writes};
use store::requests;

use crate::portal::Result;
use crate::portal::road::Desk;

impl Desk<'_> {
    pub(in crate::portal) async fn follow_transfers(&mut self, writes: &Writes<'_>) -> Result<()> {
        let both = writes.topics.values().filter_map(|change| change.before.zip(change.after));
        for topic in Vec::from_iter(both.filter(|(before, after)| before.team != after.team).map(|(_, after)| after)) {
            for id in requests::relying_on(&mut self.tx, topic.id.0).await? {
                let Some((request, filed)) = self.request(id).await?.following(topic.id.0, &topic.team) else {
                    continue;
                };
                requests::redirect(&mut self.tx, &request, &filed).await?;
                let text = format!("{} asks: {}. It came with {}.", request.requester, request.title, topic.name);
                self.tell(&[Notice::new("request.opened", vec![topic.team.clone()], text, request.path())]).await?;
            }
        }
        Ok(())
    }
}
