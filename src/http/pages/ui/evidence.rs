//! What is known of a way into a topic, in words.

use model::times::spelled;
use model::units::rough_duration;

use crate::http::pages::form::Form;
use crate::portal::report::{Access, TopicAccess};

/// Who is behind a grant, to follow other words.
pub fn origin(asked_by: &Option<String>, approved_by: &[String]) -> String {
    match (asked_by, approved_by) {
        (None, _) => String::new(),
        (Some(who), []) => format!(" · allowed by {who}"),
        (Some(who), all) => format!(" · asked by {who}, approved by {}", all.join(" and ")),
    }
}

/// Its times, who is behind it, and its last use.
pub fn evidence(access: &Access) -> String {
    let mut words = String::new();
    words.extend(access.from.map(|at| format!(" · from {}", spelled(at))));
    words.extend(access.until.map(|at| format!(" until {}", spelled(at))));
    words.extend(
        (access.margin_seconds > 1)
            .then(|| format!(", or up to {} earlier", rough_duration(access.margin_seconds * 1000))),
    );
    words += &origin(&access.asked_by, &access.approved_by);
    words.extend(access.last_used_at.map(|at| format!(" · last read {}", spelled(at.truncate_to_minute()))));
    words.trim_start_matches(" · ").into()
}

/// One row of each cluster whose ACLs are not known as they are now.
pub fn unsure(rows: &[TopicAccess]) -> Vec<&TopicAccess> {
    let firsts = rows.chunk_by(|a, b| a.cluster == b.cluster).map(|of_cluster| &of_cluster[0]);
    firsts.filter(|row| row.cluster_down || row.as_of.is_none()).collect()
}

/// The query that asks why a principal had its way in, at the same time.
pub fn question(form: &Form, access: &Access) -> String {
    Form::default().link(
        "",
        &[("principal", &access.principal), ("at", form.get("at")), ("from", form.get("from")), ("to", form.get("to"))],
    )
}
