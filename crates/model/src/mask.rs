//! The paths by which owners mask fields.

use std::collections::BTreeSet;

use crate::names;

pub const MAX_MASKS: usize = 100;
const ANY: &str = "*";

/// A name without what spellings differ in, so that `first_name` is `firstName`.
pub fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// `customer.email`, `$.items[*].sku` or `accounts.*.iban`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mask(Vec<String>);

impl Mask {
    pub fn new(path: &str) -> Self {
        let step = |name: &str| match plain(name) {
            digits if name.trim() == ANY || digits.parse::<u32>().is_ok() => Some(ANY.into()),
            name => Some(name).filter(|name| !name.is_empty()),
        };
        let mut steps: Vec<String> = path.split(['.', '[', ']', '/']).filter_map(step).collect();
        steps.dedup_by(|a, b| a == ANY && b == ANY);
        steps.pop_if(|last| last == ANY);
        Self(steps)
    }

    /// The field's own name.
    pub fn last(&self) -> &str {
        self.0.last().map_or("", String::as_str)
    }

    /// Whether a path of [`plain`] names ends in this one. So a mask holds inside an envelope too.
    pub fn ends(&self, path: &[String]) -> bool {
        // A list's items add nothing to a path, so `*` stands for one name or for none.
        let mut lengths = vec![path.len()];
        for step in self.0.iter().rev() {
            let before = |length: &usize| length.checked_sub(1).filter(|at| step == ANY || path[*at] == *step);
            let kept = lengths.iter().copied().filter(|_| step == ANY);
            lengths = lengths.iter().filter_map(before).chain(kept).collect();
            lengths.sort_unstable();
            lengths.dedup();
        }
        // As a transform flattens it: `customer_email`.
        !lengths.is_empty()
            || self.0.len() > 1
                && path.last().is_some_and(|name| name.ends_with(self.last()))
                && path.concat().ends_with(&self.0.concat())
    }
}

/// The paths as they are recorded: trimmed, in order, and each once.
pub fn checked(paths: &[String]) -> Result<Vec<String>, String> {
    if paths.len() > MAX_MASKS {
        return Err(format!("A topic has at most {MAX_MASKS} masks."));
    }
    let mut all: Vec<String> = paths.iter().map(|path| path.trim().into()).collect();
    for path in &all {
        names::check_line(path, 200)?;
        if Mask::new(path).0.is_empty()
            || path.contains([',', ';', '?', '('])
            || path.split('.').any(|name| name.contains('*') && !name.contains("[*]") && name != ANY)
        {
            return Err(format!("“{path}” is no path of one field. Give each by itself, such as customer.email."));
        }
    }
    all.sort();
    all.dedup();
    Ok(all)
}

/// The paths whose field is named in none of these schemas, if there are any.
pub fn strays<'a>(paths: &[String], schemas: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let words =
        |text: &'a String| text.split(['"', '=', ';', '\n']).flat_map(|part| part.split_whitespace().chain([part]));
    let named = BTreeSet::from_iter(schemas.into_iter().flat_map(words).map(plain));
    paths.iter().filter(|path| !named.is_empty() && !named.contains(Mask::new(path).last())).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_that_no_schema_names_is_a_stray() {
        let paths = ["customer.emial", "customer.email", "firstName", "mail", "cardNo"].map(String::from);
        let schemas =
            [r#"{"properties":{"email":{},"Card No":{}}}"#, "message A { string first_name=1; }"].map(String::from);
        assert_eq!(strays(&paths, &schemas), ["customer.emial", "mail"]);
        assert_eq!(strays(&paths, []), [""; 0]);
    }

    #[test]
    fn a_path_is_read_as_people_write_it() {
        let ends = |mask, path: &str| Mask::new(mask).ends(&Vec::from_iter(path.split('.').map(plain)));
        for mask in
            ["items.sku_id", "$.items[*].skuId", "items[].sku-id", "items.0.SKU_ID", "value.*.sku_id", "/items/sku_id"]
        {
            assert!(ends(mask, "value.items.sku_id"), "{mask}");
        }
        assert!(ends("customer.email", "value.after.customer.email") && ends("customer.*", "value.customer"));
        assert!(!ends("customer.email", "value.email") && !ends("customer.email", "value.customer.emails"));
        for bad in ["", "*", "a, b", "card*", "$..[?(@.x)]"] {
            assert!(checked(&[bad.into()]).is_err(), "{bad}");
        }
    }
}
