//! Turns key stores and trust stores into PEM, in memory. A store's content says what type it is.

use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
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

/// Where the certificates to trust may be: Java's keys, then librdkafka's. The first that is set counts.
const TRUST: [&str; 4] = ["ssl.truststore.certificates", "ssl.truststore.location", "ssl.ca.pem", "ssl.ca.location"];
/// The same for the client's key, each with the further properties that go with it.
const IDENTITY: [(&str, &[&str]); 4] = [
    ("ssl.keystore.key", &["ssl.keystore.certificate.chain"]),
    ("ssl.keystore.location", &["ssl.keystore.password"]),
    ("ssl.key.pem", &CERTIFICATE),
    ("ssl.key.location", &CERTIFICATE),
];
const CERTIFICATE: [&str; 2] = ["ssl.certificate.pem", "ssl.certificate.location"];

fn first<'a>(properties: &'a Properties, keys: &[&'static str]) -> Option<(&'static str, &'a str)> {
    keys.iter().find_map(|key| Some((*key, properties.get(key)?)))
}

/// Whether [`authorities`] reads a property.
pub fn is_trust(properties: &Properties, key: &str) -> bool {
    first(properties, &TRUST).is_some_and(|(used, _)| key == used || key == "ssl.truststore.password")
}

/// Whether [`identity`] reads a property.
pub fn is_identity(properties: &Properties, key: &str) -> bool {
    let used = IDENTITY.iter().find(|(key, _)| properties.get(key).is_some());
    used.is_some_and(|(used, more)| key == *used || key == "ssl.key.password" || more.contains(&key))
}

/// What a property holds itself, or names the file of.
fn load((key, value): (&str, &str), password: Option<&str>, key_password: Option<&str>) -> anyhow::Result<Store> {
    let store =
        if key.ends_with(".location") { open(value, password, key_password) } else { from_pem(value, key_password) };
    store.with_context(|| key.to_string())
}

/// librdkafka also takes a folder of PEM files, among whatever else is there.
fn open_folder(path: &str) -> anyhow::Result<Store> {
    let entries = std::fs::read_dir(path).with_context(|| format!("ssl.ca.location: can't read {path}"))?;
    let stores = entries.flatten().take(files::MAX_FILES).filter(|entry| entry.path().is_file());
    let stores = stores.filter_map(|entry| open(entry.path().to_str()?, None, None).ok());
    Ok(Store::of(None, stores.flat_map(|store| store.trusted).collect()))
}

/// The certificates to trust, if the properties name any.
pub fn authorities(properties: &Properties) -> anyhow::Result<Option<String>> {
    let store = match first(properties, &TRUST) {
        // librdkafka's word for the system's own.
        None | Some(("ssl.ca.location", "probe")) => return Ok(None),
        Some(("ssl.ca.location", path)) if Path::new(path).is_dir() => open_folder(path)?,
        Some(source) => load(source, properties.get("ssl.truststore.password"), None)?,
    };
    // As in Java, a key's own certificate is trusted too, and one store often serves as both.
    let all: Vec<X509> = store.trusted.into_iter().chain(store.key.into_iter().flat_map(|(_, chain)| chain)).collect();
    ensure!(!all.is_empty(), "the trust store holds no certificate");
    pem(&all).map(Some)
}

/// The client's certificate chain and its key, if the properties name them.
pub fn identity(properties: &Properties) -> anyhow::Result<Option<(String, String)>> {
    let (password, key_password) = (properties.get("ssl.keystore.password"), properties.get("ssl.key.password"));
    let store = match (first(properties, &IDENTITY.map(|(key, _)| key)), first(properties, &CERTIFICATE)) {
        (None, None) => return Ok(None),
        (Some(source @ ("ssl.keystore.location", _)), _) => {
            load(source, password, Some(key_password.or(password).unwrap_or_default()))?
        }
        (Some(source @ ("ssl.keystore.key", _)), _) => {
            let chain = first(properties, &["ssl.keystore.certificate.chain"]);
            pair(source, chain.context("ssl.keystore.key needs ssl.keystore.certificate.chain")?, key_password)?
        }
        (Some(source), Some(chain)) => pair(source, chain, key_password)?,
        _ => bail!("ssl.key.location and ssl.certificate.location go together, as do their .pem twins"),
    };
    let (key, chain) =
        store.key.filter(|(_, chain)| !chain.is_empty()).context("the key store holds no key with a certificate")?;
    Ok(Some((pem(&chain)?, String::from_utf8(key.private_key_to_pem_pkcs8()?)?)))
}

/// A key and its chain that are given apart.
fn pair(key: (&str, &str), chain: (&str, &str), key_password: Option<&str>) -> anyhow::Result<Store> {
    let key = load(key, None, Some(key_password.unwrap_or_default()))?.key.map(|(key, _)| key);
    Ok(Store::of(key, load(chain, None, None)?.trusted))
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
        let body = body.split("-----END").next().unwrap_or_default();
        // A key that OpenSSL encrypted in its older way has two headers.
        let (headers, body): (Vec<_>, Vec<_>) = body.split_whitespace().partition(|word| word.contains([':', ',']));
        let headers: String = headers.chunks(2).map(|header| header.join(" ") + "\n").collect();
        let (headers, body) = (if headers.is_empty() { headers } else { headers + "\n" }, body.concat());
        let lines: Vec<_> = body.as_bytes().chunks(64).map(String::from_utf8_lossy).collect();
        let block = format!("-----BEGIN {label}-----\n{headers}{}\n-----END {label}-----\n", lines.join("\n"));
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
