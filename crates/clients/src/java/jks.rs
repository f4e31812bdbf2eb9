//! Reads Java's own key store format, which OpenSSL doesn't know.

use anyhow::{Context, anyhow, bail, ensure};
use openssl::pkey::{PKey, Private};
use openssl::sha::sha1;
use openssl::x509::X509;

use super::stores::Store;

pub const MAGIC: [u8; 4] = [0xfe, 0xed, 0xfe, 0xed];
const DAMAGED: &str = "it is cut short or damaged";
const DIGEST: usize = 20;
const KEY_ENTRY: usize = 1;
const CERTIFICATE_ENTRY: usize = 2;

/// As in Java, the store's password only proves that it is intact, and may be left out.
pub fn read(bytes: &[u8], password: Option<&str>, key_password: Option<&str>) -> anyhow::Result<Store> {
    let (body, digest) = bytes.split_last_chunk::<DIGEST>().context(DAMAGED)?;
    if let Some(password) = password {
        ensure!(sha1(&[&utf16(password), &b"Mighty Aphrodite"[..], body].concat()) == *digest, "its password is wrong");
    }
    let (mut input, mut store) = (Input(body), Store::default());
    input.take(MAGIC.len())?;
    ensure!(input.number(4)? == 2, "only version 2 of JKS is supported");
    for _ in 0..input.number(4)? {
        let kind = input.number(4)?;
        let (_alias, _created) = (input.sized(2)?, input.take(8)?);
        match kind {
            CERTIFICATE_ENTRY => store.trusted.push(input.certificate()?),
            KEY_ENTRY => {
                let sealed = input.sized(4)?;
                let chain = (0..input.number(4)?).map(|_| input.certificate()).collect::<anyhow::Result<Vec<_>>>()?;
                match key_password {
                    Some(_) if store.key.is_some() => bail!("it holds several keys. Keep the client's only."),
                    Some(password) => store.key = Some((unseal(sealed, password)?, chain)),
                    None => store.trusted.extend(chain),
                }
            }
            _ => bail!(DAMAGED),
        }
    }
    Ok(store)
}

/// A key is a salt, its bytes under a chain of SHA-1 digests, and a digest to check them by.
fn unseal(encrypted_key_info: &[u8], password: &str) -> anyhow::Result<PKey<Private>> {
    let mut fields = Input(Input(encrypted_key_info).der()?);
    let (_algorithm, sealed) = (fields.der()?, fields.der()?);
    let (salt, rest) = sealed.split_first_chunk::<DIGEST>().context(DAMAGED)?;
    let (cipher, check) = rest.split_last_chunk::<DIGEST>().context(DAMAGED)?;
    let password = utf16(password);
    let hash = |bytes: &[u8]| sha1(&[&password, bytes].concat());
    let stream = std::iter::successors(Some(hash(salt)), |block| Some(hash(block))).flatten();
    let plain: Vec<u8> = cipher.iter().zip(stream).map(|(byte, mask)| byte ^ mask).collect();
    ensure!(hash(&plain) == *check, "ssl.key.password is wrong");
    PKey::private_key_from_pkcs8(&plain).map_err(|_| anyhow!(DAMAGED))
}

fn utf16(password: &str) -> Vec<u8> {
    password.encode_utf16().flat_map(u16::to_be_bytes).collect()
}

struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    fn take(&mut self, length: usize) -> anyhow::Result<&'a [u8]> {
        self.0.split_off(..length).context(DAMAGED)
    }

    fn number(&mut self, width: usize) -> anyhow::Result<usize> {
        Ok(self.take(width)?.iter().fold(0, |n, byte| n << 8 | usize::from(*byte)))
    }

    /// Bytes that follow their length.
    fn sized(&mut self, width: usize) -> anyhow::Result<&'a [u8]> {
        let length = self.number(width)?;
        self.take(length)
    }

    /// The content of one DER value.
    fn der(&mut self) -> anyhow::Result<&'a [u8]> {
        self.take(1)?;
        match self.number(1)? {
            short @ ..0x80 => self.take(short),
            long => self.sized(long - 0x80),
        }
    }

    fn certificate(&mut self) -> anyhow::Result<X509> {
        let (_type, der) = (self.sized(2)?, self.sized(4)?);
        X509::from_der(der).map_err(|_| anyhow!(DAMAGED))
    }
}
