//! A cluster's ACLs, indexed so that each question costs a few lookups.

use std::collections::BTreeMap;

use super::acl::{Acl, Operation, Pattern, Resource};
use super::names::EVERYONE;
use super::ownership::Name;
use super::verdict::{self, Answer};
use crate::acl::{Permission, Rule};
use crate::verdict::Verdict;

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
    pub fn bearing_on<'a, 'n>(
        &'a self,
        principal: &'a str,
        on: &'n Name,
    ) -> impl Iterator<Item = &'a Acl> + use<'a, 'n> {
        let own = move |place: &'a ByPrincipal| place.get(principal).filter(|_| principal != EVERYONE);
        let above = self.above(on).into_iter().flat_map(move |place| own(place).into_iter().chain(place.get(EVERYONE)));
        above.flatten().filter(move |acl| acl.rule.fills(on))
    }

    /// Anyone's ACLs on any part of a name or prefix.
    pub fn overlapping<'a, 'n>(&'a self, on: &'n Name) -> impl Iterator<Item = &'a Acl> + use<'a, 'n> {
        let mut places = self.above(on);
        for pattern in [Pattern::Literal, Pattern::Prefixed].into_iter().filter(|_| on.is_prefix()) {
            let from = self.0.get(&(on.resource, pattern)).into_iter().flat_map(|names| names.range(on.name.clone()..));
            let under = from.take_while(|(name, _)| name.starts_with(&on.name));
            places.extend(under.filter(|(name, _)| pattern == Pattern::Literal || **name != on.name).map(|(_, at)| at));
        }
        let all = places.into_iter().flat_map(BTreeMap::values).flatten();
        all.filter(move |acl| on.is_prefix() || acl.rule.fills(on))
    }

    pub fn of_principal<'a>(&'a self, principal: &'a str) -> impl Iterator<Item = &'a Acl> {
        self.0.values().flat_map(BTreeMap::values).filter_map(move |place| place.get(principal)).flatten()
    }

    /// Whether any ACL covers all of a name or prefix. What none does is open, where the brokers say so.
    pub fn guards(&self, on: &Name) -> bool {
        self.above(on).into_iter().flat_map(BTreeMap::values).any(|acls| !acls.is_empty())
    }

    /// The answer that a client gets. It looks a name up before it uses it, so a DENY of that stops it too.
    pub fn verdict(&self, principal: &str, host: Option<&str>, on: &Name, operation: Operation) -> Verdict {
        let ask = |operation| verdict::weigh(self.bearing_on(principal, on), host, operation);
        let verdict = ask(operation);
        let is_use = matches!(operation, Operation::Read | Operation::Write) && verdict.answer != Answer::Denied;
        match is_use.then(|| ask(Operation::Describe)).filter(|lookup| lookup.answer == Answer::Denied) {
            Some(lookup) => Verdict { answer: Answer::Denied, denied_by: lookup.denied_by, ..verdict },
            None => verdict,
        }
    }

    /// In words, why a grant's rules don't do for a principal what they say.
    pub fn obstacle<'a>(&self, principal: &str, rules: impl IntoIterator<Item = &'a Rule>) -> Option<String> {
        let lacking = |rule: &Rule| format!("The broker lacks its ACL “{rule}”.");
        rules.into_iter().find_map(|rule| {
            if rule.permission == Permission::Deny {
                return (!self.contains(&rule.of(principal))).then(|| lacking(rule));
            }
            let host = Some(rule.host.as_str()).filter(|host| *host != ANY_HOST);
            let parts = [rule.operation, Operation::Read, Operation::Write];
            let operations = parts.into_iter().take(if rule.operation == Operation::All { 3 } else { 1 });
            let mut verdicts = operations.map(|operation| self.verdict(principal, host, &rule.area(), operation));
            let refusal = verdicts.find(|verdict| verdict.answer == Answer::Denied)?;
            Some(refusal.denied_by.first().map_or_else(|| lacking(rule), |acl| format!("It is blocked by “{acl}”.")))
        })
    }

    /// For a prefix, the answer is that for a name under it which no narrower ACL covers.
    pub fn allows(&self, principal: &str, host: &str, on: &Name, operation: Operation) -> bool {
        verdict::weigh(self.bearing_on(principal, on), Some(host), operation).answer == Answer::Allowed
    }
}
