//! Reads a provider's claims, and maps groups to teams and roles.

use std::collections::BTreeMap;

use model::identity::Groups;
use model::{names, text};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::config::{OidcConfig, TeamConfig};

#[derive(Debug, Clone, Default, Deserialize)]
pub struct Claims(Map<String, Value>);

impl Claims {
    /// The exact name comes first, because Auth0's names are URLs and full of dots.
    pub fn get(&self, name: &str) -> Option<&Value> {
        fn find<'a>(map: &'a Map<String, Value>, name: &str) -> Option<&'a Value> {
            let nested = |(at, _)| find(map.get(name.get(..at)?)?.as_object()?, name.get(at + 1..)?);
            map.get(name).or_else(|| name.match_indices('.').find_map(nested))
        }
        find(&self.0, name).filter(|value| !value.is_null())
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_str().filter(|text| !text.is_empty())
    }

    /// A claim's values, whether it is a list or a lone one.
    pub fn values(&self, name: &str) -> Option<Vec<String>> {
        let scalar = |value: &Value| match value {
            Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty() && !text.contains('\0')),
            Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
            _ => None,
        };
        Some(match self.get(name)? {
            Value::Array(items) => items.iter().filter_map(scalar).collect(),
            lone => scalar(lone).into_iter().collect(),
        })
    }

    fn is_true(&self, name: &str) -> bool {
        self.values(name).is_some_and(|values| values == ["true"])
    }

    pub fn groups(&self, claim: &str) -> Groups {
        let elsewhere = self.get("_claim_names").is_some_and(|names| names.get(claim).is_some());
        match self.values(claim) {
            Some(values) => Groups::Listed(values),
            None if elsewhere || (claim == "groups" && self.is_true("hasgroups")) => Groups::Overage,
            None => Groups::Absent,
        }
    }

    /// What to call someone. It identifies nobody.
    pub fn name(&self) -> Option<String> {
        let name = ["preferred_username", "name", "nickname", "email"].iter().find_map(|claim| self.text(claim))?;
        Some(name.chars().filter(|c| !text::is_unsafe(*c)).take(200).collect())
    }

    pub fn verified_email(&self) -> Option<&str> {
        self.text("email").filter(|email| self.is_true("email_verified") && names::check_line(email, 320).is_ok())
    }

    /// Takes from another source the claims that this one lacks.
    pub fn fill_from(&mut self, mut other: Self) {
        // One source's `email_verified` must not vouch for the other's address.
        if self.text("email").is_some_and(|own| other.text("email") != Some(own)) {
            other.0.remove("email_verified");
        } else if self.text("email").is_none() {
            self.0.remove("email_verified");
        }
        self.0.retain(|_, value| !value.is_null());
        other.0.append(&mut self.0);
        *self = other;
    }
}

/// The team that a group stands for under a pattern such as `/teams/{team}`.
fn team_in<'a>(pattern: &str, group: &'a str) -> Option<&'a str> {
    let (before, after) = pattern.split_once("{team}")?;
    group.strip_prefix(before)?.strip_suffix(after).filter(|team| names::check_label(team).is_ok())
}

/// The teams that groups name, admitted or not, each with whether they name an owner of it.
pub fn teams(oidc: &OidcConfig, configured: &[TeamConfig], groups: &Groups) -> BTreeMap<String, bool> {
    let config = |name: &str| configured.iter().find(|team| team.name == name);
    let mut found = BTreeMap::new();
    for group in groups.values() {
        let owned = oidc.owner_pattern.as_deref().and_then(|pattern| team_in(pattern, group));
        if let Some(team) = owned {
            if config(team).is_none_or(|team| team.owner_groups.is_empty()) {
                found.insert(team.to_string(), true);
            }
        } else if let Some(team) = team_in(&oidc.team_pattern, group)
            && config(team).is_none_or(|team| team.groups.is_empty())
        {
            found.entry(team.to_string()).or_insert(false);
        }
    }
    for team in configured {
        if groups.has_any(&team.owner_groups) {
            found.insert(team.name.clone(), true);
        } else if groups.has_any(&team.groups) {
            found.entry(team.name.clone()).or_insert(false);
        }
    }
    found
}

/// Whether the config tells a team's owners from its other members.
pub fn names_owners(oidc: &OidcConfig, configured: &[TeamConfig], team: &str) -> bool {
    oidc.owner_pattern.is_some() || configured.iter().any(|t| t.name == team && !t.owner_groups.is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn claims(value: Value) -> Claims {
        serde_json::from_value(value).unwrap()
    }

    fn listed(groups: &[&str]) -> Groups {
        Groups::Listed(groups.iter().map(ToString::to_string).collect())
    }

    #[test]
    fn a_claim_is_found_by_its_exact_name_before_dots_nest() {
        let all = claims(json!({
            "https://example.com/teams": ["a"], "realm_access": {"roles": ["b"]},
            "x.y": "exact", "x": {"y": "nested"}, "https://example.com/app": {"teams": "c"},
        }));
        assert_eq!(all.groups("https://example.com/teams"), listed(&["a"]));
        assert_eq!(all.groups("realm_access.roles"), listed(&["b"]));
        assert_eq!(all.groups("x.y"), listed(&["exact"]));
        assert_eq!(all.groups("https://example.com/app.teams"), listed(&["c"]));
    }

    #[test]
    fn absent_empty_and_overage_differ() {
        assert_eq!(claims(json!({"groups": null})).groups("groups"), Groups::Absent);
        assert_eq!(claims(json!({"groups": []})).groups("groups"), listed(&[]));
        assert_eq!(claims(json!({"_claim_names": {"groups": "src1"}})).groups("groups"), Groups::Overage);
        assert_eq!(claims(json!({"hasgroups": true})).groups("groups"), Groups::Overage);
        assert_eq!(claims(json!({"hasgroups": true})).groups("roles"), Groups::Absent);
    }

    #[test]
    fn an_address_counts_only_where_its_own_source_verified_it() {
        assert_eq!(claims(json!({"email": "a@x", "email_verified": "true"})).verified_email(), Some("a@x"));
        let mut token = claims(json!({"email": "a@x"}));
        token.fill_from(claims(json!({"email": "b@x", "email_verified": true, "groups": "g"})));
        assert_eq!((token.verified_email(), token.groups("groups")), (None, listed(&["g"])));
    }

    #[test]
    fn patterns_name_members_and_owners() {
        let oidc = OidcConfig {
            team_pattern: "/teams/{team}".into(),
            owner_pattern: Some("/teams/{team}/owners".into()),
            ..OidcConfig::default()
        };
        let groups = listed(&["/teams/a/owners", "/teams/a", "/teams/b", "/teams/c/interns", "/other/d", "/teams/"]);
        assert_eq!(teams(&oidc, &[], &groups), [("a".into(), true), ("b".into(), false)].into());
    }

    #[test]
    fn a_teams_own_groups_replace_the_pattern() {
        let team = [TeamConfig { name: "a".into(), groups: vec!["3f2a".into()], owner_groups: vec!["9c1d".into()] }];
        let owner = |group| teams(&OidcConfig::default(), &team, &listed(&[group])).get("a").copied();
        assert_eq!([owner("a"), owner("3f2a"), owner("9c1d")], [None, Some(false), Some(true)]);
    }
}
