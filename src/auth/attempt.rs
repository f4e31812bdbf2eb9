//! A sign-in that is under way. Anyone can begin one, so nothing is stored: all of it follows from its `state` and from
//! a secret in the browser's cookie.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hmac::{Hmac, Mac};
use sha2::Sha256;

use super::secret;

/// How many seconds someone may spend at the provider.
const LIFE: i64 = 30 * 60;
/// Providers limit the length of `state`, some to 1,024 characters.
const MAX_RETURN: usize = 600;

pub struct Attempt {
    pub state: String,
    pub nonce: String,
    pub verifier: String,
    pub return_to: String,
}

fn derive(browser: &str, purpose: &str, terms: &str) -> String {
    let mac = Hmac::<Sha256>::new_from_slice(browser.as_bytes()).expect("HMAC takes a key of any length");
    URL_SAFE_NO_PAD.encode(mac.chain_update(format!("{purpose} {terms}")).finalize().into_bytes())
}

impl Attempt {
    fn of(browser: &str, terms: &str, return_to: &str) -> Self {
        let [proof, nonce, verifier] = ["state", "nonce", "verifier"].map(|purpose| derive(browser, purpose, terms));
        Self { state: format!("{terms}.{proof}"), nonce, verifier, return_to: return_to.into() }
    }

    /// `now` is in seconds since 1970.
    pub fn begin(browser: &str, return_to: &str, now: i64) -> Self {
        let page = return_to.split('?').next().unwrap_or_default();
        let return_to = [return_to, page].into_iter().find(|path| path.len() <= MAX_RETURN).unwrap_or("/");
        Self::of(browser, &format!("{now}.{}.{}", URL_SAFE_NO_PAD.encode(return_to), secret::random()), return_to)
    }

    /// `None` unless this browser began it, and lately.
    pub fn resume(browser: &str, state: &str, now: i64) -> Option<Self> {
        let (terms, _) = state.rsplit_once('.')?;
        let mut parts = terms.split('.');
        let begun: i64 = parts.next()?.parse().ok()?;
        let return_to = String::from_utf8(URL_SAFE_NO_PAD.decode(parts.next()?).ok()?).ok()?;
        let attempt = Self::of(browser, terms, &return_to);
        (!browser.is_empty() && secret::same(&attempt.state, state) && now.saturating_sub(begun) <= LIFE)
            .then_some(attempt)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_browser_that_began_it_resumes_it_and_only_in_time() {
        let begun = Attempt::begin("mine", "/topics?q=a", 1000);
        let resumed = Attempt::resume("mine", &begun.state, 1000 + LIFE).unwrap();
        assert_eq!((&resumed.verifier, resumed.return_to.as_str()), (&begun.verifier, "/topics?q=a"));
        let later = begun.state.replacen("1000", "9000", 1);
        for (browser, state, now) in
            [("theirs", &begun.state, 1000), ("mine", &begun.state, 1001 + LIFE), ("mine", &later, 9000)]
        {
            assert!(Attempt::resume(browser, state, now).is_none());
        }
    }
}
