//! Accepting another Kafka cluster in the place of the one that the records are about.

use model::audit::Entry;
use model::error::{Error, Result};
use serde_json::json;

use crate::diff::Draft;
use crate::item::Touch;
use crate::record::Record;
use crate::step::Sign;

pub(crate) fn confirm(d: &mut Draft<'_>, id: &str) -> Result<()> {
    let cluster = d.s.rules.cluster.clone();
    d.label(Sign::Change, format!("cluster {cluster}"), format!("Replace the cluster {cluster}"));
    d.touch(Touch::Platform);
    let (from, to) = match d.s.replacement.clone() {
        Some((from, to)) if to == id.trim() => (from, to),
        Some((_, found)) => {
            return Err(Error::conflict(format!("The cluster that answers for {cluster} has the id {found}.")).at("id"));
        }
        None => return Err(Error::conflict(format!("No other cluster answers at the address of {cluster}."))),
    };
    d.say(Sign::Change, format!("Kafka's id of {cluster}: {from} → {to}"));
    d.record(Entry::new("cluster.replace", &cluster).before(json!({ "id": from })).after(json!({ "id": to })));
    d.put(Record::Cluster { from, to });
    Ok(())
}
