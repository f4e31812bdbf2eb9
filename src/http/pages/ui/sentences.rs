//! What an audit row says, as a sentence.

use store::audit::AuditRow;

/// A line for each action: its name, the verb, the verb's past, and the rest with `{}` for the object.
const ACTIONS: &str = include_str!("sentences.txt");

/// What goes between the actor and the object, and what follows the object.
pub(super) fn around(row: &AuditRow) -> (String, &'static str) {
    let is_block = row.after.iter().chain(&row.before).any(|spec| spec["kind"] == "deny");
    let line = match (row.action.as_str(), is_block) {
        ("grant.create", true) => Some("block|blocked|a Kafka user from {}"),
        ("grant.revoke", true) => Some("lift|lifted|a block on {}"),
        (action, _) => ACTIONS.lines().find_map(|line| line.strip_prefix(action)?.strip_prefix('|')),
    };
    let [verb, past, rest] =
        Vec::from_iter(line.unwrap_or_default().split('|')).try_into().unwrap_or(["change", "changed", "{}"]);
    let (before, after) = rest.split_once("{}").unwrap_or_default();
    match row.outcome.as_str() {
        "done" => (format!("{past} {before}"), after),
        "pending" => (format!("asked to {verb} {before}"), after),
        _ => (format!("tried to {verb} {before}"), after),
    }
}
