//! Turns key stores and trust stores into PEM, in memory. A store's content says what type it is.

use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use formats::files;
use openssl::pkcs12::Pkcs12;
use openssl::pkey::{PKey, Private};
use openssl::provider::Provider;
use openssl::x509::X509;

use super::{Properties, jks};

#[derive(Default)]
pub struct Store {
    /// With its certificate first in its chain.
    pub key: Option<(PKey<Private>, Vec<X509>)>,
    pub trusted: Vec<X509>,
}

/// The certificates to trust, if the properties name any.
pub fn authorities(properties: &Properties) -> anyhow::Result<Option<String>> {
    let store = match (properties.get("ssl.truststore.certificates"), properties.get("ssl.truststore.location")) {
        (Some(text), _) => from_pem(text, None).context("ssl.truststore.certificates")?,
        (_, Some(path)) => {
            open(path, properties.get("ssl.truststore.password"), None).context("ssl.truststore.location")?
        }
        _ => return Ok(None),
    };
    // As in Java, a key's own certificate is trusted too, and one store often serves as both.
    let all: Vec<X509> = store.trusted.into_iter().chain(store.key.into_iter().flat_map(|(_, chain)| chain)).collect();
    ensure!(!all.is_empty(), "the trust store holds no certificate");
    pem(&all).map(Some)
}

/// The client's certificate chain and its key, if the properties name them.
pub fn identity(properties: &Properties) -> anyhow::Result<Option<(String, String)>> {
    let (password, key_password) = (properties.get("ssl.keystore.password"), properties.get("ssl.key.password"));
    let store = match (properties.get("ssl.keystore.key"), properties.get("ssl.keystore.location")) {
        (Some(key), _) => {
            let chain = properties.get("ssl.keystore.certificate.chain");
            let chain = chain.context("ssl.keystore.key needs ssl.keystore.certificate.chain")?;
            from_pem(&format!("{key}\n{chain}"), Some(key_password.unwrap_or_default())).context("ssl.keystore.key")?
        }
        (_, Some(path)) => open(path, password, Some(key_password.or(password).unwrap_or_default()))
            .context("ssl.keystore.location")?,
        _ => return Ok(None),
    };
    let (key, chain) =
        store.key.filter(|(_, chain)| !chain.is_empty()).context("the key store holds no key with a certificate")?;
    Ok(Some((pem(&chain)?, String::from_utf8(key.private_key_to_pem_pkcs8()?)?)))
}

fn pem(certificates: &[X509]) -> anyhow::Result<String> {
    certificates.iter().map(|certificate| Ok(String::from_utf8(certificate.to_pem()?)?)).collect()
}

/// Without a `key_password`, keys are not wanted.
fn open(path: &str, password: Option<&str>, key_password: Option<&str>) -> anyhow::Result<Store> {
    let bytes = files::bytes_of(std::fs::File::open(path), Path::new(path), files::MAX_BYTES)?;
    let store = match str::from_utf8(&bytes) {
        Ok(text) if text.contains("-----BEGIN") => from_pem(text, key_password),
        _ if bytes.starts_with(&jks::MAGIC) => jks::read(&bytes, password, key_password),
        _ => from_pkcs12(&bytes, password.unwrap_or_default()),
    };
    store.with_context(|| format!("can't open {path}"))
}

fn from_pkcs12(bytes: &[u8], password: &str) -> anyhow::Result<Store> {
    let archive = Pkcs12::from_der(bytes).map_err(|_| anyhow!("it is not a PEM, PKCS#12 or JKS store"))?;
    ensure!(!password.contains('\0'), "its password is wrong");
    let opened = archive.parse2(password).or_else(|_| {
        // Java 8 encrypts with RC2, which OpenSSL 3 keeps apart.
        let _legacy = Provider::try_load(None, "legacy", true)?;
        archive.parse2(password)
    });
    let opened = opened.map_err(|_| anyhow!("its password is wrong or missing"))?;
    let certificates = opened.cert.into_iter().chain(opened.ca.into_iter().flatten()).collect();
    Ok(Store::of(opened.pkey, certificates))
}

/// A properties file joins a PEM's lines with spaces, so each block is wrapped anew.
fn from_pem(text: &str, key_password: Option<&str>) -> anyhow::Result<Store> {
    let (mut key, mut certificates) = (None, Vec::new());
    for block in text.split("-----BEGIN ").skip(1) {
        let (label, body) = block.split_once("-----").context("a PEM block has no header")?;
        let body: String = body.split("-----END").next().unwrap_or_default().split_whitespace().collect();
        let lines: Vec<_> = body.as_bytes().chunks(64).map(String::from_utf8_lossy).collect();
        let block = format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", lines.join("\n"));
        if label == "CERTIFICATE" {
            certificates.push(X509::from_pem(block.as_bytes()).map_err(|_| anyhow!("a certificate is damaged"))?);
        } else if let Some(password) =
            key_password.filter(|word| label.ends_with("PRIVATE KEY") && !word.contains('\0'))
        {
            let opened = PKey::private_key_from_pem_passphrase(block.as_bytes(), password.as_bytes());
            key = Some(opened.map_err(|_| anyhow!("the key is damaged, or ssl.key.password is wrong"))?);
        }
    }
    Ok(Store::of(key, certificates))
}

impl Store {
    fn of(key: Option<PKey<Private>>, certificates: Vec<X509>) -> Self {
        match key {
            Some(key) => Self { key: Some((key, certificates)), trusted: Vec::new() },
            None => Self { key: None, trusted: certificates },
        }
    }
}
