//! Makes damaged input from good samples, and runs a check on it that must neither panic nor hang.

use std::fmt::{self, Debug};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError};

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::support::{PATIENCE, setting};

/// What means something to one parser or another.
#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "\n", "\r\n", "\t", " ", "  ", "\0", "\u{feff}", "\u{2028}", "é", "😀", "\\", "\\u", "\\ud800", "\"", "'", ";", "=", ":",
    ": ", "- ", "? ", "#", ",", "[", "]", "{", "}", "[]", "{}", "&a ", "*a", "<<: ", "!!str ", "|", ">", "---\n", "~", "null",
    "true", "*", ".", "-1", "0", "1e9", "2147483648", "9223372036854775808", "0.0000000000001", "{env}", "{{", "}}", "${",
];

pub struct Samples(pub Vec<Vec<u8>>);

impl Samples {
    pub fn of(samples: &[impl AsRef<[u8]>]) -> Self {
        Self(samples.iter().map(|sample| sample.as_ref().into()).collect())
    }
}

#[derive(Clone)]
pub struct Input(pub Vec<u8>);

impl Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "b\"{}\"", self.0.escape_ascii())
    }
}

/// Does one kind of damage at one place.
fn damage(mut bytes: Vec<u8>, (kind, at, other, byte, fragment): (u8, Index, Index, u8, &str)) -> Vec<u8> {
    let (at, other) = (at.index(bytes.len() + 1), other.index(bytes.len() + 1));
    let around = |at: usize, ends: fn(&u8) -> bool| {
        let start = bytes[..at].iter().rposition(ends).map_or(0, |end| end + 1);
        start..bytes[at..].iter().position(ends).map_or(bytes.len(), |length| at + length)
    };
    let word = |at| around(at, |byte| byte.is_ascii_whitespace() || b":,[]{}=\"".contains(byte));
    let line = |at| around(at, |byte| *byte == b'\n');
    let (range, with): (_, Vec<u8>) = match kind {
        0 => (at..bytes.len().min(at + 1), vec![byte]),
        1 => (at..at, fragment.into()),
        2 => (at..at, fragment.repeat(byte.into()).into()),
        3 => (at..bytes.len().min(at + 1 + usize::from(byte % 8)), Vec::new()),
        4 => (at..bytes.len(), Vec::new()),
        5 => (word(at), fragment.into()),
        6 => (word(at), bytes[word(other)].into()),
        7 => (line(at), bytes[line(other)].into()),
        _ => (line(at), Vec::new()),
    };
    bytes.splice(range, with);
    bytes
}

pub fn damaged(samples: Samples) -> impl Strategy<Value = Input> + Send {
    let one = (0..9_u8, any::<Index>(), any::<Index>(), any::<u8>(), select(FRAGMENTS));
    let mutated = (select(samples.0), prop::collection::vec(one, 1..4));
    prop_oneof![
        8 => mutated.prop_map(|(sample, all)| Input(all.into_iter().fold(sample, damage))),
        1 => prop::collection::vec(select(FRAGMENTS), 0..30).prop_map(|parts| Input(parts.concat().into())),
        1 => prop::collection::vec(any::<u8>(), 0..100).prop_map(Input),
    ]
}

/// Fails with the smallest input on which `test` panics, or with the one on which it hangs.
pub fn check<S: Strategy<Value: Clone + Send + 'static>>(inputs: S, test: impl Fn(S::Value) + Send + 'static) {
    let ((ask, asked), (answer, answered)) = (mpsc::channel(), mpsc::channel());
    std::thread::spawn(move || {
        asked.iter().try_for_each(|input| answer.send(catch_unwind(AssertUnwindSafe(|| test(input))).is_ok()))
    });
    let config = Config {
        cases: setting("FUZZ_CASES", 300) as u32,
        rng_seed: RngSeed::Fixed(setting("FUZZ_SEED", 1) as u64),
        failure_persistence: None,
        ..Config::default()
    };
    let hung = std::cell::OnceCell::new();
    let outcome = TestRunner::new(config).run(&inputs, |input| {
        if hung.get().is_none() {
            ask.send(input.clone()).unwrap();
            match answered.recv_timeout(PATIENCE) {
                Err(RecvTimeoutError::Timeout) => drop(hung.set(input)),
                passed => prop_assert!(passed.unwrap(), "it panics"),
            }
        }
        Ok(())
    });
    assert!(hung.get().is_none(), "it hangs on {:?}", hung.get());
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}
