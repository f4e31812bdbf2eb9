//! Handing a topic to another team.

use model::acl::Resource;
use model::actor::Standing;
use model::error::{Error, Result};
use model::ownership::Name;
use model::record::TopicRecord;
use serde_json::json;

use crate::Sign;
use crate::diff::Draft;

pub(crate) fn transfer(d: &mut Draft<'_>, name: &str, to: &str) -> Result<()> {
    d.label(Sign::Change, format!("topic {name}"), format!("Transfer {name} to {to}"));
    let topic = d.topic(name, Standing::Owner)?;
    topic.require_usable()?;
    d.admitted(to)?;
    if topic.team == to {
        return Err(Error::invalid("team", format!("{to} owns {name} already.")));
    }
    let held = d.s.records.reservations_at(&Name::literal(Resource::Topic, name));
    if let Some(held) = held.iter().find(|held| held.name.is_prefix()) {
        let under = format!("{name} lies under the {} of the team {}", held.name, held.team);
        return Err(Error::conflict(format!("{under}, so it can't belong to another team.")));
    }
    for name in held.into_iter().map(|held| held.name.clone()).collect::<Vec<_>>() {
        d.put_along(d.assignment(&name, to, false));
    }

    let (from, topic) = (topic.team.clone(), TopicRecord { team: to.into(), ..topic });
    d.say(Sign::Change, format!("owner of {name}: {from} → {to}. Its grants stay."));
    d.record(topic.entry("topic.transfer").before(json!({ "team": from })).after(json!({ "team": to })));
    d.save_topic(topic);
    Ok(())
}
