//! Settles an outside change to a connector.

use model::actor::Standing;
use model::audit::Entry;
use model::connector::secrets::MASK;
use model::connector::{ConnectorRecord, Settings};
use model::error::{Error, Result};

use super::{found, send, settings};
use crate::Sign;
use crate::diff::Draft;
use crate::drift::{Drift, of_connector};
use crate::item::Touch;

pub(crate) fn restore(d: &mut Draft<'_>, name: &str, finding: &Drift, entry: Entry) -> Result<()> {
    let record = d.connector(name, Standing::Member)?;
    let put = !matches!(finding, Drift::ConnectorState { .. });
    let Settings { config, secrets, .. } = &record.settings;
    if let Some((key, _)) = config.iter().find(|(key, text)| put && *text == MASK && !secrets.contains_key(*key)) {
        return Err(Error::conflict(format!(
            "Connect never showed the secret {key}, so this can't be undone. Edit the connector, and enter it."
        )));
    }
    d.say(Sign::Change, format!("connector {name} is {} again, with its recorded settings", record.state));
    send(d, &record, put, None, entry);
    Ok(())
}

pub(crate) fn accept(d: &mut Draft<'_>, name: &str, finding: &Drift, entry: Entry) -> Result<()> {
    let record = d.connector(name, Standing::Member)?;
    let seen = found(d, &record.connect, name);
    if !of_connector(&record, seen.as_ref()).contains(finding) {
        return Err(Error::not_found("This difference is gone or has changed. Look at the list again."));
    }
    d.record(entry);
    match (finding, seen) {
        (_, None) => super::delete(d, name),
        (Drift::ConnectorState { actual, .. }, _) => {
            d.say(Sign::Change, format!("in the record, {name} is {actual}"));
            d.put_connector(ConnectorRecord { state: *actual, ..record });
            Ok(())
        }
        (_, Some(seen)) if record.settings.is_confined() => {
            let changed = record.settings.differences(&seen.settings);
            if let Some(key) = changed.iter().find(|key| record.settings.added.contains_key(*key)) {
                return Err(Error::conflict(format!(
                    "Topicdesk sets {key} to confine the connector, so this can only be restored."
                )));
            }
            let mut given = seen.settings;
            given.config.retain(|key, _| !record.settings.added.contains_key(key));
            settings::configure(d, record, &given, true)
        }
        // Nothing confines it, so whatever it is to do next is an admin's to agree to.
        (_, Some(seen)) => {
            d.touch(Touch::Unowned);
            settings::show(d, &record.settings, &seen.settings);
            super::say_what_it_reaches(d, &ConnectorRecord { settings: seen.settings.clone(), ..record.clone() });
            send(d, &record, true, None, record.entry("connector.edit").detail("As another tool had changed it."));
            d.put_connector(ConnectorRecord { settings: seen.settings, version: record.version + 1, ..record });
            Ok(())
        }
    }
}
