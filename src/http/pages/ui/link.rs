//! Links that carry a page's filters along.

use crate::http::pages::Form;

impl Form {
    /// A path with this query and some changes to it. Empty values and the cursor are left out.
    pub fn link(&self, path: &str, changes: &[(&str, &str)]) -> String {
        let kept =
            self.pairs().filter(|(name, _)| *name != "cursor" && changes.iter().all(|(changed, _)| changed != name));
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(kept.filter(|(_, value)| !value.is_empty()));
        query.extend_pairs(changes.iter().filter(|(_, value)| !value.is_empty()));
        format!("{path}?{}", query.finish()).trim_end_matches('?').into()
    }
}

/// The form that transfers one thing of a team. `kind` is its field there.
pub fn transfer_path(team: &str, cluster: &str, kind: &str, name: &str) -> String {
    Form::default().link(&format!("/teams/{team}/transfer"), &[("cluster", cluster), ("kind", kind), ("name", name)])
}
