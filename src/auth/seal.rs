//! Seals the secrets that the database must hold, so that a dump or a backup gives none away.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, Mac};
use openssl::symm::{Cipher, decrypt_aead, encrypt_aead};
use rand::RngCore;
use rand::rngs::OsRng;
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};

const MARK: &str = "sealed:1:";
const NONCE: usize = 12;
const TAG: usize = 16;

/// AES-256-GCM. A value's `place` says where it is stored, so that it opens nowhere else.
#[derive(Clone, Default)]
pub struct Seal {
    key: Option<[u8; 32]>,
    old_keys: Vec<[u8; 32]>,
}

fn derive(key: &SecretString) -> [u8; 32] {
    Sha256::new_with_prefix("topicdesk seal ").chain_update(key.expose_secret().trim()).finalize().into()
}

fn open_with(key: &[u8; 32], place: &[u8], stored: &str) -> Option<SecretString> {
    let bytes = STANDARD.decode(stored.strip_prefix(MARK)?).ok()?;
    let (nonce, rest) = bytes.split_at_checked(NONCE)?;
    let (tag, sealed) = rest.split_at_checked(TAG)?;
    let plain = decrypt_aead(Cipher::aes_256_gcm(), key, Some(nonce), place, sealed, tag).ok()?;
    String::from_utf8(plain).ok().map(Into::into)
}

impl Seal {
    pub fn new(key: Option<&SecretString>, old_keys: &[SecretString]) -> Self {
        Self { key: key.map(derive), old_keys: old_keys.iter().map(derive).collect() }
    }

    /// `None` without a key.
    pub fn close(&self, place: &[u8], secret: &str) -> Option<String> {
        let (mut nonce, mut tag) = ([0; NONCE], [0; TAG]);
        OsRng.fill_bytes(&mut nonce);
        let sealed =
            encrypt_aead(Cipher::aes_256_gcm(), &self.key?, Some(&nonce), place, secret.as_bytes(), &mut tag).ok()?;
        Some(format!("{MARK}{}", STANDARD.encode([&nonce[..], &tag, &sealed].concat())))
    }

    /// A hash that only the present key can make. `None` without a key.
    pub fn mark(&self, place: &[u8], text: &[u8]) -> Option<String> {
        let mac = Hmac::<Sha256>::new_from_slice(
            &Sha256::new_with_prefix("topicdesk mark ").chain_update(self.key?).finalize(),
        )
        .ok()?;
        Some(hex::encode(mac.chain_update(place).chain_update([0]).chain_update(text).finalize().into_bytes()))
    }

    /// `None` if no key fits. What was stored before there was a key is given as it is.
    pub fn open(&self, place: &[u8], stored: &str) -> Option<SecretString> {
        if !stored.starts_with(MARK) {
            return Some(stored.into());
        }
        self.key.iter().chain(&self.old_keys).find_map(|key| open_with(key, place, stored))
    }

    /// The value under the present key, if it is not under that yet and can be put there.
    pub fn renew(&self, place: &[u8], stored: &str) -> Option<String> {
        if open_with(&self.key?, place, stored).is_some() {
            return None;
        }
        self.close(place, self.open(place, stored)?.expose_secret())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_opens_only_in_its_place_and_with_its_key_or_a_successor() {
        let [first, second] = ["the first of two keys", "the second of two keys"].map(SecretString::from);
        let opened =
            |seal: &Seal, place, stored| seal.open(place, stored).map(|secret| secret.expose_secret().to_string());
        let (old, new) = (Seal::new(Some(&first), &[]), Seal::new(Some(&second), &[]));
        let stored = old.close(b"here", "hush").unwrap();
        assert_eq!(opened(&old, b"here", &stored).as_deref(), Some("hush"));
        assert_eq!((opened(&old, b"else", &stored), opened(&new, b"here", &stored)), (None, None));
        assert_eq!((old.renew(b"here", &stored), Seal::default().close(b"here", "hush")), (None, None));
        let renewed = Seal::new(Some(&second), &[first]).renew(b"here", &stored).unwrap();
        assert_eq!(opened(&new, b"here", &renewed).as_deref(), Some("hush"));
    }
}
