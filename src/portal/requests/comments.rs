//! The discussion of a request, among those who may see it.

use std::collections::BTreeSet;

use engine::Notice;
use engine::request::Request;
use model::actor::Party;
use model::audit::Entry;
use model::names;
use store::comments::Comment;
use store::outbox;

use crate::portal::{Actor, App, Error, Result};

const MAX_COMMENTS: usize = 200;

impl App {
    /// Every team in the request is told, but for the writer's own.
    pub async fn comment(&self, actor: &Actor, id: i64, text: &str) -> Result<Comment> {
        self.attempt(actor, Entry::new("request.comment", format!("#{id}")), async {
            let (request, cluster) = self.find_request(actor, id).await?;
            let (bundle, text) = (self.bundle_of(&request).await?, text.trim());
            let checked = if text.is_empty() { Err("Write something.".into()) } else { names::check_text(text, 2000) };
            checked.map_err(|why| Error::invalid("text", why))?;
            let mut tx = self.pool.begin().await?;
            if store::comments::of(&mut tx, bundle[0].id).await?.len() >= MAX_COMMENTS {
                return Err(Error::invalid("text", format!("A request has at most {MAX_COMMENTS} comments.")));
            }
            let comment = store::comments::add(&mut tx, bundle[0].id, &actor.author.label, text).await?;
            store::audit::record(&mut tx, &actor.author, &request.entry("request.comment").on(&cluster.name)).await?;
            let mut teams =
                BTreeSet::from_iter(bundle.iter().flat_map(Request::approver_teams).chain(request.team.clone()));
            teams.retain(|team| !actor.teams.contains_key(team));
            let asks_admins = bundle.iter().flat_map(|one| &one.approvals).any(|one| one.party == Party::Admin);
            let text = format!("{} on “{}”: {text}", actor.author.label, request.title);
            let notice = Notice::new("request.comment", teams.into_iter().collect(), text, request.path());
            outbox::notify(&mut tx, &cluster.name, &[notice.to_admins(asks_admins && !actor.admin)]).await?;
            tx.commit().await?;
            Ok(comment)
        })
        .await
    }
}
