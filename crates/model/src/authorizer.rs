//! A cluster's ACLs, indexed so that each question costs a few lookups.

use std::collections::BTreeMap;

use super::acl::{self, Acl, Answer, Operation, Pattern, Resource};
use super::names::EVERYONE;
use super::ownership::Name;

/// As the host of a question, one that no ACL names.
pub const ANY_HOST: &str = "*";

type ByPrincipal = BTreeMap<String, Vec<Acl>>;

/// By resource type and pattern, then by name. A wildcard is kept as the empty prefix.
#[derive(Debug, Clone, Default)]
pub struct Authorizer(BTreeMap<(Resource, Pattern), BTreeMap<String, ByPrincipal>>);

impl FromIterator<Acl> for Authorizer {
    fn from_iter<I: IntoIterator<Item = Acl>>(acls: I) -> Self {
        let mut all = Self::default();
        acls.into_iter().for_each(|acl| all.slot(&acl).push(acl));
        all
    }
}

impl Authorizer {
    fn slot(&mut self, acl: &Acl) -> &mut Vec<Acl> {
        let Name { resource, pattern, name } = acl.rule.area();
        let named = self.0.entry((resource, pattern)).or_default().entry(name).or_default();
        named.entry(acl.principal.clone()).or_default()
    }

    /// Adds or removes an ACL, and returns whether it was there.
    pub fn set(&mut self, acl: &Acl, present: bool) -> bool {
        let slot = self.slot(acl);
        let was_present = slot.contains(acl);
        if !present {
            slot.retain(|other| other != acl);
        } else if !was_present {
            slot.push(acl.clone());
        }
        was_present
    }

    pub fn contains(&self, acl: &Acl) -> bool {
        self.bearing_on(&acl.principal, &acl.rule.area()).any(|other| other == acl)
    }

    /// The places of the ACLs that cover all of a name or prefix.
    fn above<'a>(&'a self, on: &Name) -> Vec<&'a ByPrincipal> {
        let literal = self.0.get(&(on.resource, Pattern::Literal)).filter(|_| !on.is_prefix());
        let mut places = Vec::from_iter(literal.and_then(|names| names.get(&on.name)));
        if let Some(prefixes) = self.0.get(&(on.resource, Pattern::Prefixed)) {
            let ends = (0..=on.name.len()).filter_map(|end| on.name.get(..end));
            places.extend(ends.filter_map(|prefix| prefixes.get(prefix)));
        }
        places
    }

    /// The ACLs that decide for a principal on all of a name or prefix.
    pub fn bearing_on<'a>(&'a self, principal: &'a str, on: &Name) -> impl Iterator<Item = &'a Acl> + use<'a> {
        let own = move |place: &'a ByPrincipal| place.get(principal).filter(|_| principal != EVERYONE);
        self.above(on).into_iter().flat_map(move |place| own(place).into_iter().chain(place.get(EVERYONE))).flatten()
    }

    /// Anyone's ACLs on any part of a name or prefix.
    pub fn overlapping<'a>(&'a self, on: &Name) -> impl Iterator<Item = &'a Acl> + use<'a> {
        let mut places = self.above(on);
        for pattern in [Pattern::Literal, Pattern::Prefixed].into_iter().filter(|_| on.is_prefix()) {
            let from = self.0.get(&(on.resource, pattern)).into_iter().flat_map(|names| names.range(on.name.clone()..));
            let under = from.take_while(|(name, _)| name.starts_with(&on.name));
            places.extend(under.filter(|(name, _)| pattern == Pattern::Literal || **name != on.name).map(|(_, at)| at));
        }
        places.into_iter().flat_map(BTreeMap::values).flatten()
    }

    pub fn of_principal<'a>(&'a self, principal: &'a str) -> impl Iterator<Item = &'a Acl> {
        self.0.values().flat_map(BTreeMap::values).filter_map(move |place| place.get(principal)).flatten()
    }

    /// For a prefix, the answer is that for a name under it which no narrower ACL covers.
    pub fn allows(&self, principal: &str, host: &str, on: &Name, operation: Operation) -> bool {
        acl::weigh(self.bearing_on(principal, on), Some(host), operation).answer == Answer::Allowed
    }
}
