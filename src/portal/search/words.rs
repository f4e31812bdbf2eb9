//! Turns typed words into a query for Postgres' text search.

use std::collections::BTreeSet;

pub const MAX: usize = 24;
/// A shorter word is a typo of too many.
const MENDED_FROM: usize = 4;

/// Letters and digits only, so none needs escaping.
pub fn of(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// Every word that is one letter more, less, other or swapped.
pub fn neighbours(word: &str) -> BTreeSet<String> {
    let (letters, mut all) = (Vec::from_iter(word.chars()), BTreeSet::new());
    for at in (0..=letters.len()).filter(|_| (MENDED_FROM..=40).contains(&letters.len())) {
        let (head, tail) = letters.split_at(at);
        let mut add = |middle: &[char], rest: &[char]| all.insert(String::from_iter([head, middle, rest].concat()));
        let after = tail.get(1..).unwrap_or_default();
        for letter in 'a'..='z' {
            add(&[letter], tail);
            add(&[letter], after);
        }
        add(&[], after);
        if let [a, b, rest @ ..] = tail {
            add(&[*b, *a], rest);
        }
    }
    all
}

/// Each word must be there: by its start, by its stem, or as one of the `known` words that it may be a typo of. Words
/// such as “the” have no stem, and count only if there are no others.
pub fn query(typed: &[String], stems: &[Option<String>], known: &[String]) -> String {
    let has_stems = stems.iter().any(Option::is_some);
    let term = |(word, stem): (&String, &Option<String>)| {
        let own = format!("'{word}'{}", if word.chars().count() > 2 { ":*" } else { "" });
        let near = if known.is_empty() { BTreeSet::new() } else { neighbours(word) };
        let others = stem.iter().filter(|stem| *stem != word).chain(known.iter().filter(|other| near.contains(*other)));
        format!("({own}{})", String::from_iter(others.map(|other| format!(" | '{other}'"))))
    };
    Vec::from_iter(typed.iter().zip(stems).filter(|(_, stem)| stem.is_some() || !has_stems).map(term)).join(" & ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_typo_is_one_step_away() {
        for typo in ["adress", "addresss", "addrses", "eddress", "addres"] {
            assert!(neighbours(typo).contains("address"), "{typo}");
        }
        assert!(!neighbours("adres").contains("address") && neighbours("abc").is_empty());
    }

    #[test]
    fn no_mark_reaches_the_query() {
        let typed = of("the O'Neil & !x:*");
        let stems = [None, Some("o".into()), Some("neil".into()), Some("x".into())];
        assert_eq!(query(&typed, &stems, &["neal".into()]), "('o') & ('neil':* | 'neal') & ('x')");
    }
}
